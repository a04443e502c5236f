//! The image formats: the size that each header states, and the grey pixels behind it.

use std::io::Cursor;

use bytes::Bytes;
use image::codecs::{bmp::BmpDecoder, png::PngDecoder, pnm};
use image::{ImageDecoder, ImageResult};
use zune_core::{colorspace::ColorSpace, options::DecoderOptions};

use super::format::{Format, unsupported};
use super::frame::luma;
use super::tiff_pages::TiffPages;
use super::{Frame, Limits, corrupt, jpeg2000};
use crate::Result;

pub(super) const IMAGE_FORMATS: &str = "a PNG, BMP, JPEG, TIFF, PGM or JPEG 2000 image, an ISO/IEC 19794-6 record, \
                                        or raw pixels with their width and height";

/// The pixels of an image whose header gave `size`. A PGM's of 8 bits are not copied.
pub(super) fn decode(format: Format, image: &Bytes, size: (usize, usize)) -> Result<Frame> {
    let bytes = Cursor::new(&image[..]);
    match format {
        Format::Png => read_any(png_decoder(image), "PNG"),
        Format::Bmp => read_bmp(image),
        Format::Pnm => match binary_pgm_pixels(image)? {
            Some(pixels) => Frame::from_raw(size, pixels, u16::from_be_bytes),
            None => read_any(pnm::PnmDecoder::new(bytes), "PGM"),
        },
        Format::Jpeg => read_jpeg(image, size),
        Format::Tiff => TiffPages::new(bytes)?.read_page(),
        _ => jpeg2000::read(image),
    }
}

/// What a header says of the work that its image takes.
pub(super) struct Header {
    pub(super) size: (usize, usize),
    /// The most that the decoder holds besides the file and the grey frame.
    pub(super) scratch_bytes: usize,
}

impl Header {
    /// Samples are read whole, and those of 16 bits are copied twice more on their way to 8.
    fn of(decoder: &impl ImageDecoder) -> Self {
        let (width, height) = decoder.dimensions();
        Self {
            size: (width as usize, height as usize),
            scratch_bytes: (decoder.total_bytes() as usize).saturating_mul(3),
        }
    }
}

/// Reads a header. Also checks that the file is whole where that is cheap, so that a cut frame is refused even if it is
/// never decoded.
pub(super) fn header(format: Format, image: &Bytes, limits: &Limits) -> Result<Header> {
    let bytes = Cursor::new(&image[..]);
    match format {
        Format::Png if !image.windows(4).rev().any(|tag| tag == b"IEND") => Err(corrupt("PNG")("it has no end")),
        Format::Png => Ok(Header::of(&png_decoder(image).map_err(corrupt("PNG"))?)),
        Format::Bmp => Ok(Header::of(&BmpDecoder::new(bytes).map_err(corrupt("BMP"))?)),
        Format::Pnm => {
            let header = Header::of(&pnm::PnmDecoder::new(bytes).map_err(corrupt("PGM"))?);
            limits.check_size(header.size)?;
            binary_pgm_pixels(image).map(|_| header)
        }
        Format::Jpeg => {
            let mut decoder = jpeg_decoder(image, ColorSpace::Luma);
            decoder.decode_headers().map_err(corrupt("JPEG"))?;
            if !image.windows(2).rev().any(|marker| marker == [0xff, 0xd9]) {
                return Err(corrupt("JPEG")("it has no end marker"));
            }
            let size @ (width, height) = decoder.dimensions().unwrap_or_default();
            // A progressive file keeps two bytes of coefficients beside each sample.
            let components = decoder.info().map_or(0, |info| usize::from(info.components));
            Ok(Header { size, scratch_bytes: 3 * components * width * height })
        }
        Format::Tiff => {
            let (size, scratch_bytes) = TiffPages::new(bytes)?.only_page()?;
            Ok(Header { size, scratch_bytes })
        }
        Format::Jpeg2000 => jpeg2000::outline(image).map(|(size, scratch_bytes)| Header { size, scratch_bytes }),
        _ => Err(unsupported(image, IMAGE_FORMATS)),
    }
}

/// The pixel bytes of a binary PGM, or `None` for the other Netpbm forms.
fn binary_pgm_pixels(file: &Bytes) -> Result<Option<Bytes>> {
    let decoder = pnm::PnmDecoder::new(Cursor::new(&file[..])).map_err(corrupt("PGM"))?;
    if decoder.subtype() != pnm::PnmSubtype::Graymap(pnm::SampleEncoding::Binary) {
        return Ok(None);
    }
    let length = decoder.total_bytes();
    let pixels = file.slice(decoder.into_inner().0.position() as usize..);
    if (pixels.len() as u64) < length {
        return Err(corrupt("PGM")(format!("{} of {length} pixel bytes are there", pixels.len())));
    }
    Ok(Some(pixels.slice(..length as usize)))
}

fn read_any(decoder: ImageResult<impl ImageDecoder>, format: &'static str) -> Result<Frame> {
    let decoder = decoder.map_err(corrupt(format))?;
    let (width, height) = (decoder.dimensions().0 as usize, decoder.dimensions().1 as usize);
    let colour = decoder.color_type();
    let channels = usize::from(colour.channel_count());
    let mut bytes = vec![0; decoder.total_bytes() as usize];
    decoder.read_image(&mut bytes).map_err(corrupt(format))?;
    if usize::from(colour.bytes_per_pixel()) == channels {
        return Frame::from_samples(width, height, channels, bytes);
    }
    let samples: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect();
    Frame::from_deep_samples(width, height, channels, &samples)
}

/// A colour profile is inflated with the header, a thousandfold if it likes. Past this limit it is skipped.
fn png_decoder(file: &[u8]) -> ImageResult<PngDecoder<Cursor<&[u8]>>> {
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(4 * file.len() as u64 + (1 << 20));
    PngDecoder::with_limits(Cursor::new(file), limits)
}

/// Iris cameras write palette BMPs, which are some eighty times quicker to read as indices than as colours.
fn read_bmp(file: &[u8]) -> Result<Frame> {
    let mut decoder = BmpDecoder::new(Cursor::new(file)).map_err(corrupt("BMP"))?;
    // The decoder panics if asked for indices that are packed or run-length coded. Bytes 28 to 33 of every header but
    // OS/2's short one hold the depth and the compression.
    let is_plain = file[14] >= 40 && file.get(28..34) == Some(&[8, 0, 0, 0, 0, 0]);
    let Some(palette) = decoder.get_palette().filter(|_| is_plain) else { return read_any(Ok(decoder), "BMP") };
    let greys: [u8; 256] = std::array::from_fn(|index| palette.get(index).map_or(0, |colour| luma(colour)));
    decoder.set_indexed_color(true);
    let indices = read_any(Ok(decoder), "BMP")?;
    Ok(if greys.iter().copied().eq(0..=255) { indices } else { indices.map(&greys) })
}

fn read_jpeg(file: &[u8], (width, height): (usize, usize)) -> Result<Frame> {
    let mut decoder = jpeg_decoder(file, ColorSpace::Luma);
    decoder.decode_headers().map_err(corrupt("JPEG"))?;
    // zune-jpeg 0.5 runs out of data when it skips chroma that is halved only vertically, as ffmpeg writes it.
    let is_halved =
        decoder.info().is_some_and(|info| info.components > 1 && info.sample_ratio == zune_jpeg::SampleRatios::V);
    if is_halved || !matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr)) {
        decoder = jpeg_decoder(file, ColorSpace::RGB);
    }
    let samples = decoder.decode().map_err(corrupt("JPEG"))?;
    Frame::from_samples(width, height, samples.len() / (width * height), samples)
}

/// Strict, because otherwise a cut file decodes to a half-grey image.
fn jpeg_decoder(file: &[u8], colours: ColorSpace) -> zune_jpeg::JpegDecoder<Cursor<&[u8]>> {
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(colours);
    let any_side = usize::from(u16::MAX);
    zune_jpeg::JpegDecoder::new_with_options(
        Cursor::new(file),
        options.set_max_width(any_side).set_max_height(any_side),
    )
}
