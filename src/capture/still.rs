//! One image, from its file to a grey frame.

use std::io::Cursor;

use bytes::Bytes;
use image::codecs::{bmp::BmpDecoder, png::PngDecoder, pnm};
use image::{ImageDecoder, ImageResult};
use zune_core::{colorspace::ColorSpace, options::DecoderOptions};

use super::format::{Format, unsupported};
use super::frame::luma;
use super::tiff_pages::TiffPages;
use super::{Digest, Frame, Limits, corrupt, iso};
use crate::Result;
use crate::error::fail;

const IMAGE_FORMATS: &str = "a PNG, BMP, JPEG, TIFF, PGM or JPEG 2000 image, an ISO/IEC 19794-6 record, \
                             or raw pixels with their width and height";

/// The dimensions of headerless pixels: one byte each, or two with the low byte first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawShape {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl RawShape {
    /// The shape that an optional `width` and `height` give: both or neither.
    pub fn from_fields(width: Option<usize>, height: Option<usize>) -> Result<Option<Self>> {
        match (width, height) {
            (Some(width @ 1..=65_535), Some(height @ 1..=65_535)) => Ok(Some(Self { width, height })),
            (Some(1..=65_535), Some(_)) => Err(crate::Error::invalid("height", "it must be from 1 to 65535")),
            (Some(_), Some(_)) => Err(crate::Error::invalid("width", "it must be from 1 to 65535")),
            (None, None) => Ok(None),
            (None, _) => Err(crate::Error::missing("width")),
            (_, None) => Err(crate::Error::missing("height")),
        }
    }

    /// Whether `length` bytes are exactly one frame.
    pub(super) fn fits(self, length: usize) -> bool {
        let pixels = self.width.saturating_mul(self.height);
        length == pixels || length == pixels.saturating_mul(2)
    }
}

/// One image whose header has been checked, ready to be decoded on any thread.
#[derive(Clone)]
pub struct Picture {
    /// The bytes as they arrived, which the digest covers.
    file: Bytes,
    /// The image itself, which is less than `file` in an iris record.
    image: Bytes,
    /// `None` for raw pixels.
    format: Option<Format>,
    size: (usize, usize),
}

impl From<Frame> for Picture {
    fn from(frame: Frame) -> Self {
        let size = (frame.width(), frame.height());
        let pixels = frame.into_bytes();
        Self { file: pixels.clone(), image: pixels, format: None, size }
    }
}

impl Picture {
    /// Reads the header of an image file, or takes `file` as raw pixels if it is as long as `raw` says.
    pub fn open(file: impl Into<Bytes>, raw: Option<RawShape>, limits: &Limits) -> Result<Self> {
        let file: Bytes = file.into();
        limits.check_frame_bytes(file.len())?;
        let is_raw = |bytes: &Bytes, raw: Option<RawShape>| raw.filter(|shape| shape.fits(bytes.len()));
        let (image, raw) = match Format::of(&file) {
            Some(Format::IrisRecord) if is_raw(&file, raw).is_none() => iso::image_of(&file)?,
            _ => (file.clone(), raw),
        };
        let (format, size) = match (is_raw(&image, raw), Format::of(&image), raw) {
            (Some(shape), ..) => (None, (shape.width, shape.height)),
            (None, Some(format), _) => (Some(format), header_size(format, &image, limits)?),
            (None, None, Some(RawShape { width, height })) => {
                fail!(CorruptInput, "{} bytes are not {width}×{height} raw pixels of 8 or 16 bits", image.len())
            }
            (None, None, None) => return Err(unsupported(&image, IMAGE_FORMATS)),
        };
        limits.check_size(size)?;
        Ok(Self { file, image, format, size })
    }

    /// Reads the image file at `path`.
    pub fn read(path: &std::path::Path, raw: Option<RawShape>, limits: &Limits) -> Result<Self> {
        super::read_file(path, limits)
            .and_then(|file| Self::open(file, raw, limits).map_err(|e| e.about(path.display())))
    }

    /// Width and height in pixels.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// About how many bytes the picture holds between its arrival and the end of its measuring.
    pub fn footprint(&self) -> usize {
        self.file.len() + if self.format.is_some() { self.size.0 * self.size.1 } else { 0 }
    }

    /// The bytes as they arrived.
    pub fn into_file(self) -> Bytes {
        self.file
    }

    /// The digest of the bytes as they arrived.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.file)
    }

    /// The grey pixels. Raw and PGM pixels of 8 bits are not copied.
    pub fn decode(&self) -> Result<Frame> {
        let (width, height) = self.size;
        let bytes = Cursor::new(&self.image[..]);
        match self.format {
            None => Frame::from_raw(self.size, self.image.clone(), u16::from_le_bytes),
            Some(Format::Png) => read_any(PngDecoder::new(bytes), "PNG"),
            Some(Format::Bmp) => read_bmp(BmpDecoder::new(bytes).map_err(corrupt("BMP"))?),
            Some(Format::Pnm) => match binary_pgm_pixels(&self.image)? {
                Some(pixels) => Frame::from_raw(self.size, pixels, u16::from_be_bytes),
                None => read_any(pnm::PnmDecoder::new(bytes), "PGM"),
            },
            Some(Format::Jpeg) => {
                let mut decoder = jpeg_decoder(&self.image, ColorSpace::Luma);
                decoder.decode_headers().map_err(corrupt("JPEG"))?;
                // zune-jpeg 0.5 runs out of data when it skips chroma that is halved only vertically, as ffmpeg writes it.
                if decoder
                    .info()
                    .is_some_and(|info| info.components > 1 && info.sample_ratio == zune_jpeg::SampleRatios::V)
                {
                    decoder = jpeg_decoder(&self.image, ColorSpace::RGB);
                }
                let samples = decoder.decode().map_err(corrupt("JPEG"))?;
                Frame::from_samples(width, height, samples.len() / (width * height), samples)
            }
            Some(Format::Tiff) => TiffPages::new(bytes)?.read_page(),
            Some(_) => read_jpeg2000(&self.image),
        }
    }
}

/// The size that the header states. Also checks that the file is whole where that is cheap, so that a cut frame is
/// refused even if it is never decoded.
fn header_size(format: Format, image: &Bytes, limits: &Limits) -> Result<(usize, usize)> {
    let bytes = Cursor::new(&image[..]);
    let (width, height) = match format {
        Format::Png if !image.windows(4).rev().any(|tag| tag == b"IEND") => {
            return Err(corrupt("PNG")("it has no end"));
        }
        Format::Png => PngDecoder::new(bytes).map_err(corrupt("PNG"))?.dimensions(),
        Format::Bmp => BmpDecoder::new(bytes).map_err(corrupt("BMP"))?.dimensions(),
        Format::Pnm => {
            let (width, height) = pnm::PnmDecoder::new(bytes).map_err(corrupt("PGM"))?.dimensions();
            limits.check_size((width as usize, height as usize))?;
            binary_pgm_pixels(image).map(|_| (width, height))?
        }
        Format::Jpeg => {
            let mut decoder = jpeg_decoder(image, ColorSpace::Luma);
            decoder.decode_headers().map_err(corrupt("JPEG"))?;
            if !image.windows(2).rev().any(|marker| marker == [0xff, 0xd9]) {
                return Err(corrupt("JPEG")("it has no end marker"));
            }
            return Ok(decoder.dimensions().unwrap_or_default());
        }
        Format::Tiff => return TiffPages::new(bytes)?.only_page_size(),
        Format::Jpeg2000 => jpeg2000_header(image).map(|header| (header.width(), header.height()))?,
        _ => return Err(unsupported(image, IMAGE_FORMATS)),
    };
    Ok((width as usize, height as usize))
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

pub(super) fn read_any(decoder: ImageResult<impl ImageDecoder>, format: &'static str) -> Result<Frame> {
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

/// Iris cameras write palette BMPs, which are some eighty times quicker to read as indices than as colours.
fn read_bmp(mut decoder: BmpDecoder<Cursor<&[u8]>>) -> Result<Frame> {
    let Some(palette) = decoder.get_palette() else { return read_any(Ok(decoder), "BMP") };
    let greys: [u8; 256] = std::array::from_fn(|index| palette.get(index).map_or(0, |colour| luma(colour)));
    decoder.set_indexed_color(true);
    let indices = read_any(Ok(decoder), "BMP")?;
    Ok(if greys.iter().copied().eq(0..=255) { indices } else { indices.map(&greys) })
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

fn jpeg2000_header(file: &[u8]) -> Result<hayro_jpeg2000::Image<'_>> {
    let settings = hayro_jpeg2000::DecodeSettings { strict: true, ..Default::default() };
    let header = hayro_jpeg2000::Image::new(file, &settings).map_err(corrupt("JPEG 2000"))?;
    if header.color_space().num_channels() > 3 {
        fail!(UnsupportedFormat, "the JPEG 2000 image is neither grey nor RGB");
    }
    Ok(header)
}

fn read_jpeg2000(file: &[u8]) -> Result<Frame> {
    let header = jpeg2000_header(file)?;
    let mut context = hayro_jpeg2000::DecoderContext::default();
    let image = header.decode(&mut context).map_err(corrupt("JPEG 2000"))?;
    let planes = image.components();
    let (width, height) = (header.width() as usize, header.height() as usize);
    let mut samples = vec![0; width * height * planes.len()];
    for (channel, plane) in planes.iter().enumerate() {
        let brightest = 2f32.powi(plane.bit_depth().into()) - 1.0;
        for (sample, value) in samples[channel..].iter_mut().step_by(planes.len()).zip(plane.samples()) {
            *sample = (value.min(brightest) + 0.5) as u16;
        }
    }
    Frame::from_deep_samples(width, height, planes.len(), &samples)
}
