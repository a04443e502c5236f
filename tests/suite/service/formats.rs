//! The same pixels give the same frame, and so the same score, however they were saved.

use std::io::Cursor;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, Rgb};
use irislive::capture::{Frame, Limits, Picture, RawShape};
use irislive::verify::Outcome;
use tiff::encoder::{TiffEncoder, colortype};

use crate::common::{LIVE, encode, grey, jpeg, judge, judge_clip, redraw, y4m, zip};

fn decoded(file: Vec<u8>, raw: Option<RawShape>) -> Frame {
    Picture::open(file, raw, &Limits::default()).unwrap().decode().unwrap()
}

/// An ISO/IEC 19794-6:2011 record of a 640×480 image.
pub fn iris_record(format: u8, image: &[u8]) -> Vec<u8> {
    let mut record = b"IIR\x00020\x00\0\0\0\0\0\x01\0\x01".to_vec();
    record.extend(
        [0; 18].into_iter().chain([1, 80, 0, 0, 0, 0, 0, 1, 1, 2, format, 0, 2, 128, 1, 224, 8]).chain([0; 18]),
    );
    record.extend((image.len() as u32).to_be_bytes().iter().chain(image));
    record
}

/// A TIFF whose palette runs from white to black.
fn palette_tiff<Kind: tiff::encoder::TiffKind>(frame: &Frame) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::<_, Kind>::new_generic(&mut file).unwrap();
    let mut page = encoder.new_image::<colortype::Gray8>(640, 480).unwrap();
    let colours: Vec<u16> = (0..768).map(|index| (255 - index % 256) * 257).collect();
    page.encoder().write_tag(tiff::tags::Tag::PhotometricInterpretation, 3u16).unwrap();
    page.encoder().write_tag(tiff::tags::Tag::ColorMap, &colours[..]).unwrap();
    page.write_data(&frame.pixels().iter().map(|grey| !grey).collect::<Vec<_>>()).unwrap();
    file.into_inner()
}

fn profiled_png(frame: &Frame) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = image::codecs::png::PngEncoder::new(&mut file);
    image::ImageEncoder::set_icc_profile(&mut encoder, vec![0; 16 << 20]).unwrap();
    grey(frame).write_with_encoder(encoder).unwrap();
    file
}

/// A BMP whose palette runs from white to black, with each pixel as a run of one.
fn run_length_bmp(frame: &Frame) -> Vec<u8> {
    let runs = |y| frame.row(y).iter().flat_map(|grey| [1, !grey]).chain([0, u8::from(y == 0)]);
    let runs: Vec<u8> = (0..480).rev().flat_map(runs).collect();
    let (start, length) = (54 + 1024, runs.len() as u32);
    let header = [start + length, 0, start, 40, 640, 480, 8 << 16 | 1, 1, length, 0, 0, 256, 0];
    let palette = (0..=255u8).flat_map(|index| [!index, !index, !index, 0]);
    b"BM".iter().copied().chain(header.into_iter().flat_map(u32::to_le_bytes)).chain(palette).chain(runs).collect()
}

#[test]
fn every_lossless_image_form_decodes_to_the_same_frame() {
    let (frame, image) = (&LIVE[0], DynamicImage::from(grey(&LIVE[0])));
    let deep = |scale: u16| frame.pixels().iter().map(|&grey| u16::from(grey) * scale).collect::<Vec<_>>();
    let deep_png =
        |scale| encode(&ImageBuffer::<Luma<u16>, _>::from_raw(640, 480, deep(scale)).unwrap().into(), ImageFormat::Png);
    let mut tiff = Cursor::new(Vec::new());
    TiffEncoder::new(&mut tiff).unwrap().write_image::<colortype::Gray16>(640, 480, &deep(16)).unwrap();
    let forms = [
        ("PNG", frame.to_png()),
        ("PNG with a huge colour profile", profiled_png(frame)),
        ("PGM", frame.to_pgm()),
        ("PGM with a comment", [&b"P5 # camera 2\n640 480 255\n"[..], frame.pixels()].concat()),
        (
            "12-bit PGM",
            b"P5\n640 480\n4095\n".iter().copied().chain(deep(16).into_iter().flat_map(u16::to_be_bytes)).collect(),
        ),
        ("palette BMP", encode(&image, ImageFormat::Bmp)),
        ("run-length BMP", run_length_bmp(frame)),
        ("RGB BMP", encode(&image.to_rgb8().into(), ImageFormat::Bmp)),
        ("RGBA PNG", encode(&image.to_rgba8().into(), ImageFormat::Png)),
        ("16-bit RGBA PNG", encode(&image.to_rgba16().into(), ImageFormat::Png)),
        ("10 bits in 16", deep_png(4)),
        ("12 bits in 16", deep_png(16)),
        ("16 bits", deep_png(257)),
        ("12-bit TIFF", tiff.into_inner()),
        ("palette TIFF", palette_tiff::<tiff::encoder::TiffKindStandard>(frame)),
        ("palette BigTIFF", palette_tiff::<tiff::encoder::TiffKindBig>(frame)),
        ("record of PNG", iris_record(14, &frame.to_png())),
        ("record of raw pixels", iris_record(2, frame.pixels())),
    ];
    for (name, file) in forms {
        assert!(decoded(file, None) == *frame, "{name}");
    }
    let raw = RawShape::new(640, 480).ok();
    assert!(decoded(frame.pixels().to_vec(), raw) == *frame);
    assert!(decoded(deep(4).into_iter().flat_map(u16::to_le_bytes).collect(), raw) == *frame);
}

#[test]
fn jpeg_and_pink_infrared_frames_are_live() {
    let pink = |frame: &Frame| {
        let pixels = frame.pixels().iter().flat_map(|&grey| [grey, grey / 4, grey / 4 * 3]).collect::<Vec<_>>();
        encode(&ImageBuffer::<Rgb<u8>, _>::from_raw(640, 480, pixels).unwrap().into(), ImageFormat::Jpeg)
    };
    for save in [jpeg, pink] {
        assert_eq!(
            judge(&LIVE.iter().map(|frame| decoded(save(frame), None)).collect::<Vec<_>>()).verdict,
            Outcome::Live
        );
    }
}

#[test]
fn every_native_clip_form_gives_the_same_score() {
    let numbered =
        LIVE.iter().enumerate().rev().map(|(index, frame)| (format!("Capture 1/{}.PGM", index + 1), frame.to_pgm()));
    let litter = ["__MACOSX/Capture 1/._1.PGM", "Capture 1/Thumbs.db", "Capture 1/.DS_Store", "notes.txt"]
        .map(|name| (name.to_owned(), b"litter".to_vec()));
    let entries: Vec<_> = numbered.chain(litter).collect();
    let mut pages = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut pages).unwrap();
    LIVE.iter().for_each(|frame| encoder.write_image::<colortype::Gray8>(640, 480, frame.pixels()).unwrap());
    let expected = judge(&LIVE).score;
    for (name, clip) in
        [("zip", zip(entries.clone())), ("tar", super::streams::tar(entries)), ("TIFF", pages.into_inner())]
    {
        assert_eq!(judge_clip(&clip, &Limits::default()).unwrap().score, expected, "{name}");
    }
}

#[test]
fn every_y4m_layout_gives_the_same_score_even_at_odd_sizes() {
    let frames: Vec<Frame> = LIVE.iter().map(|frame| redraw(frame, (639, 479), |x, y| Some((x, y)), 0)).collect();
    let expected = judge(&frames).score;
    let layouts = [
        ("Cmono", 8, 0),
        ("Cmono12", 12, 0),
        ("C420jpeg XCOLORRANGE=FULL", 8, 2 * 320 * 240),
        ("C420p10 XCOLORRANGE=FULL", 10, 2 * 320 * 240),
        ("C422 XCOLORRANGE=FULL", 8, 2 * 320 * 479),
        ("C444alpha XCOLORRANGE=FULL", 8, 3 * 639 * 479),
    ];
    for (tags, bits, other_samples) in layouts {
        let planes = |luma: &[u8]| {
            let samples = luma.iter().copied().chain(std::iter::repeat_n(128, other_samples));
            let deep = |grey: u8| (u16::from(grey) << (bits - 8)).to_le_bytes();
            if bits == 8 { samples.collect() } else { samples.flat_map(deep).collect() }
        };
        assert_eq!(judge_clip(&y4m(&frames, tags, planes), &Limits::default()).unwrap().score, expected, "{tags}");
    }
}
