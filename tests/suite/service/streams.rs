//! Clips as cameras save them without a container: Motion JPEG, raw frames end to end, frames named by their time, and
//! tars that are read as they arrive.

use std::sync::Arc;

use irislive::capture::{Clip, Frame, Limits, RawShape};
use irislive::internals::{Arriving, Streaming, Unlimited};
use irislive::{Code, Result};

use crate::common::server::Server;
use crate::common::{LIVE, form, jpeg, judge, judge_clip, live_form, zip};

pub fn tar(entries: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, &content[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

fn flat(grey: u8) -> Frame {
    Frame::new(16, 8, vec![grey; 128]).unwrap()
}

/// The first grey of each frame of an upload, and how many of them came before its end.
fn arrive(clip: &[u8], piece_bytes: usize) -> Result<(Vec<u8>, usize)> {
    let mut arriving = Arriving::new(clip, None, Streaming::Always, &Limits::default())?;
    let mut frames = Vec::new();
    for mut piece in clip.chunks(piece_bytes) {
        while let Some(frame) = arriving.read(&mut piece)? {
            frames.push(Ok(frame));
        }
    }
    let streamed = frames.len();
    frames.extend(arriving.finish(None, &Limits::default(), Arc::new(Unlimited))?);
    let greys = frames.into_iter().map(|frame: Result<_>| Ok(frame?.picture.decode()?.pixels()[0]));
    Ok((greys.collect::<Result<_>>()?, streamed))
}

fn numbered_tar(numbers: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let frames = numbers.into_iter().map(|at| (format!("{}/eye {at}.pgm", "long".repeat(40)), flat(at).to_pgm()));
    tar([("notes.txt".to_owned(), b"litter".to_vec())].into_iter().chain(frames))
}

#[test]
fn a_sorted_tar_streams_and_any_other_is_held_and_put_in_order() {
    let in_order: Vec<u8> = (1..=20).collect();
    let mut as_text = in_order.clone();
    as_text.sort_by_key(ToString::to_string);
    let orders = [
        (in_order.clone(), 20),
        (as_text, 0),
        ((1..=20).rev().collect(), 0),
        ((5..=20).chain(1..5).collect(), 0),
        ((1..=10).chain([12, 11]).chain(13..=20).collect(), 10),
    ];
    for ((order, streamed), piece_bytes) in orders.into_iter().zip([1, 511, 512, 700, usize::MAX]) {
        assert_eq!(arrive(&numbered_tar(order), piece_bytes), Ok((in_order.clone(), streamed)));
    }
}

#[test]
fn a_tar_that_is_cut_damaged_or_only_starts_in_order_is_refused() {
    let mut damaged = numbered_tar(1..=20);
    damaged[1024] ^= 1;
    let cases = [
        (numbered_tar((1..=20).chain([0])), "--sort=name"),
        (numbered_tar(1..=20)[..10_900].to_vec(), "ends inside a file"),
        (damaged, "checksum"),
        (numbered_tar((1..=20).chain([20])), "twice"),
        (numbered_tar((1..=20).rev().chain([7])), "twice"),
    ];
    for (clip, cause) in cases {
        assert!(arrive(&clip, 999).unwrap_err().message.contains(cause), "{cause}");
    }
}

#[test]
fn motion_jpeg_is_cut_at_its_frames_whatever_lies_in_or_between_them() {
    let images = [40, 80, 120].map(|grey| jpeg(&flat(grey)));
    let with_thumbnail = |image: &Vec<u8>| {
        let length = (images[0].len() as u16 + 2).to_be_bytes();
        [&image[..2], &[0xff, 0xe5], &length, &images[0], &image[2..]].concat()
    };
    let served = |image: &Vec<u8>| [b"--frame\r\nContent-Type: image/jpeg\r\n\r\n", &image[..], b"\r\n"].concat();
    let padded = |image: &Vec<u8>| [&image[..], &[0; 5000]].concat();
    let forms = [
        images.clone(),
        images.each_ref().map(with_thumbnail),
        images.each_ref().map(served),
        images.each_ref().map(padded),
    ];
    for (saved, piece_bytes) in forms.into_iter().zip([usize::MAX, 1, 7, 300]) {
        assert_eq!(arrive(&saved.concat(), piece_bytes), Ok((vec![40, 80, 120], 3)));
    }
}

#[test]
fn motion_jpeg_never_loses_a_frame_in_silence() {
    let image = jpeg(&LIVE[0]);
    let (whole, half) = (&image[..], image.len() / 2);
    for middle in [&image[..half], &image[half..], &image[2..]] {
        assert_eq!(arrive(&[whole, middle, whole].concat(), 4096).unwrap_err().code, Code::CorruptInput);
    }
    assert_eq!(arrive(&[whole, whole, &image[..half]].concat(), 4096).unwrap_err().code, Code::CorruptInput);
    assert!(arrive(whole, 4096).unwrap_err().message.contains("found a single image"));
}

#[test]
fn one_file_of_raw_frames_is_read_at_either_depth() {
    let (folder, shape) = (tempfile::tempdir().unwrap(), RawShape::new(640, 480).ok());
    let read = |bytes: Vec<u8>| {
        std::fs::write(folder.path().join("all.raw"), bytes).unwrap();
        let clip = Clip::open(&folder.path().join("all.raw"), shape, &Limits::default())?;
        clip.map(|frame| frame?.picture.decode()).collect::<Result<Vec<_>>>()
    };
    let greys = || LIVE[..4].iter().flat_map(Frame::pixels).copied();
    assert!(read(greys().collect()).unwrap() == LIVE[..4]);
    for scale in [4, 16, 256, 257] {
        assert!(read(greys().flat_map(|grey| (u16::from(grey) * scale).to_le_bytes()).collect()).unwrap() == LIVE[..4]);
    }
    let like_jpeg = [0xff, 0xd8, 0xff].into_iter().chain(greys().skip(3));
    assert_eq!(read(like_jpeg.collect()).unwrap().len(), 4);
    assert!(read(greys().skip(1).collect()).unwrap_err().message.contains("not a whole number of raw frames"));
}

#[test]
fn frames_named_by_their_time_are_taken_in_that_order_and_at_those_times() {
    let named = |start_s: f64, dropped: std::ops::Range<usize>| {
        let kept = LIVE.iter().enumerate().filter(|(index, _)| !dropped.contains(index));
        let name = |index: usize| format!("{}.pgm", ((start_s + index as f64 / 30.0) * 1e3).round() / 1e3);
        zip(kept.map(|(index, frame)| (name(index), frame.to_pgm())))
    };
    let expected = judge(&LIVE);
    assert_eq!(judge_clip(&named(0.0, 0..0), &Limits::default()).unwrap().score, expected.score);
    let with_gap = judge_clip(&named(1.7e9, 1..5), &Limits::default()).unwrap();
    assert!((with_gap.reflex().unwrap().1 - expected.reflex().unwrap().1).abs() < 0.01);
}

#[test]
fn a_stray_image_among_frames_named_by_their_time_is_refused_and_does_not_scramble_them() {
    let files =
        |names: &[&str]| tar(names.iter().zip(1..).map(|(name, grey)| (format!("{name}.pgm"), flat(grey).to_pgm())));
    assert_eq!(arrive(&files(&["-0.1_a", "9.5e-07_a", "0.133_a", "0.2_a"]), 999), Ok((vec![1, 2, 3, 4], 0)));
    let error = arrive(&files(&["0.1", "0.133", "0.2", "preview"]), 999).unwrap_err();
    assert!(error.message.contains(r#"the order of "0.2.pgm" and "0.133.pgm" is unknown"#), "{error}");
}

#[test]
fn over_http_each_gives_the_score_of_the_same_frames_as_parts() {
    let server = Server::start("");
    let score = |form: &mut _| server.form("verify/sequence", form).json["score"].as_f64().unwrap();
    let files = || LIVE.iter().enumerate().map(|(index, frame)| (format!("{index}.pgm"), frame.to_pgm()));
    let raw: Vec<u8> = LIVE.iter().flat_map(Frame::pixels).copied().collect();
    let scores = [
        score(form().add("clip", tar(files()))),
        score(form().add("clip", tar(files().rev()))),
        score(form().add("clip", raw).add("width", "640").add("height", "480")),
    ];
    assert_eq!(scores, [score(&mut live_form()); 3]);
    let jpegs: Vec<Vec<u8>> = LIVE.iter().map(jpeg).collect();
    assert_eq!(score(form().add("clip", jpegs.concat())), score(form().add_all("frame", jpegs)));
}
