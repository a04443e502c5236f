//! The pages of a TIFF file.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::{ByteOrder, CompressionMethod, PhotometricInterpretation, Tag};
use tiff::{ColorType, TiffError};

use super::frame::luma;
use super::{Frame, corrupt};
use crate::error::fail;
use crate::{Code, Error, Result};

/// The most that a page's tags may take. Each byte becomes up to forty in memory. This admits tiles of 16×16 pixels.
const MOST_TAG_BYTES: u64 = 1 << 20;
/// Samples are copied this many times on their way to a frame: from a strip, between planes, and down to 8 bits.
const SAMPLE_COPIES: usize = 4;
/// A JPEG tile may be this large even where its page is smaller.
const USUAL_TILE_SIDE: usize = 1024;
/// The header of a strip's JPEG lies within this many of its bytes.
const JPEG_HEADER_BYTES: u64 = 4096;

pub(super) struct TiffPages<R: Read + Seek>(Decoder<Bounded<R>>);

impl<R: Read + Seek> TiffPages<R> {
    pub(super) fn new(file: R) -> Result<Self> {
        Decoder::new(Bounded { file, left: MOST_TAG_BYTES }).map(Self).map_err(tiff_error)
    }

    /// The size of a single image, and the most memory that decoding it takes.
    pub(super) fn only_page(mut self) -> Result<((usize, usize), usize)> {
        let (size, scratch_bytes) = (self.size()?, self.scratch_bytes()?);
        // A second page that is smaller is a thumbnail.
        if self.0.more_images() && self.next_page().is_ok() && self.size()? == size {
            fail!(UnsupportedFormat, "the TIFF has several pages; send it as a clip");
        }
        Ok((size, scratch_bytes))
    }

    fn next_page(&mut self) -> Result<()> {
        self.0.inner().left = MOST_TAG_BYTES;
        self.0.next_image().map_err(tiff_error)
    }

    pub(super) fn scratch_bytes(&mut self) -> Result<usize> {
        let (width, height) = self.size()?;
        let pixels = self.most_jpeg_side()?.map_or(width.saturating_mul(height), |side| side.saturating_mul(side));
        // The decoder gives no type for a palette.
        let pixel_bytes = self
            .0
            .colortype()
            .map_or(1, |colour| usize::from(colour.num_samples()) * usize::from(colour.bit_depth().div_ceil(8)));
        Ok(pixels.saturating_mul(pixel_bytes * SAMPLE_COPIES))
    }

    /// Where the page's strips or tiles are JPEG images, the longest side that one may have.
    fn most_jpeg_side(&mut self) -> Result<Option<usize>> {
        let (width, height) = self.size()?;
        let compression = self.0.find_tag_unsigned(Tag::Compression).map_err(tiff_error)?;
        let is_jpeg = compression == Some(CompressionMethod::ModernJPEG.to_u16());
        Ok(is_jpeg.then(|| width.max(height).max(USUAL_TILE_SIDE).next_multiple_of(16)))
    }

    /// The decoder believes the size that each strip's JPEG states, whatever the page's is.
    fn check_jpeg_sizes(&mut self) -> Result<()> {
        let Some(most_side) = self.most_jpeg_side()? else { return Ok(()) };
        let offsets = self.0.get_tag_u64_vec(Tag::StripOffsets).or_else(|_| self.0.get_tag_u64_vec(Tag::TileOffsets));
        let tables = self.0.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
        for offset in offsets.map_err(tiff_error)? {
            // Shared tables lose their end marker, and the strip its start marker.
            let mut head = tables[..tables.len().saturating_sub(2)].to_vec();
            let file = &mut self.0.inner().file;
            file.seek(SeekFrom::Start(offset.saturating_add(if tables.is_empty() { 0 } else { 2 })))?;
            file.take(JPEG_HEADER_BYTES).read_to_end(&mut head)?;
            let mut strip = zune_jpeg::JpegDecoder::new(Cursor::new(head));
            strip.decode_headers().map_err(corrupt("TIFF"))?;
            if strip.dimensions().is_none_or(|(width, height)| width.max(height) > most_side) {
                return Err(corrupt("TIFF")("a strip is larger than its page"));
            }
        }
        Ok(())
    }

    pub(super) fn size(&mut self) -> Result<(usize, usize)> {
        self.0.dimensions().map(|(width, height)| (width as usize, height as usize)).map_err(tiff_error)
    }

    pub(super) fn read_page(&mut self) -> Result<Frame> {
        self.0.inner().left = 2 * MOST_TAG_BYTES;
        self.check_jpeg_sizes()?;
        let photometric = self.0.find_tag_unsigned(Tag::PhotometricInterpretation).map_err(tiff_error)?;
        if photometric == Some(PhotometricInterpretation::RGBPalette.to_u16()) {
            return self.read_palette_page();
        }
        let (width, height) = self.size()?;
        let channels = match self.0.colortype().map_err(tiff_error)? {
            ColorType::Gray(8 | 16) => 1,
            ColorType::GrayA(8 | 16) | ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 } => 2,
            ColorType::RGB(8 | 16) | ColorType::YCbCr(8) => 3,
            ColorType::RGBA(8 | 16) => 4,
            other => fail!(UnsupportedFormat, "TIFF pixels of type {other:?} are not read; save 8 or 16 bits of grey"),
        };
        let is_luma_first = photometric == Some(PhotometricInterpretation::YCbCr.to_u16());
        self.0.inner().left = u64::MAX;
        let mut samples = DecodingResult::U8(Vec::new());
        let planes = self.0.read_image_to_buffer(&mut samples).map_err(tiff_error)?.planes;
        match samples {
            DecodingResult::U8(samples) if is_luma_first => Frame::new(
                width,
                height,
                interleaved(samples, planes).into_iter().step_by(channels).collect::<Vec<_>>(),
            ),
            DecodingResult::U8(samples) => Frame::from_samples(width, height, channels, interleaved(samples, planes)),
            DecodingResult::U16(samples) => {
                Frame::from_deep_samples(width, height, channels, &interleaved(samples, planes))
            }
            _ => fail!(UnsupportedFormat, "signed and floating-point TIFF pixels are not read"),
        }
    }

    /// The decoder refuses palettes, so a second one is shown the page as plain grey and yields the indices.
    fn read_palette_page(&mut self) -> Result<Frame> {
        let colours = self.0.get_tag_u16_vec(Tag::ColorMap).map_err(tiff_error)?;
        if colours.len() != 3 * 256 {
            fail!(UnsupportedFormat, "a TIFF palette must have 256 colours");
        }
        let greys = std::array::from_fn(|index| luma(&[0, 256, 512].map(|plane| (colours[plane + index] >> 8) as u8)));
        let directory = self.0.ifd_pointer().map_or(0, |pointer| pointer.0);
        let low_byte = u64::from(self.0.byte_order() == ByteOrder::BigEndian);
        let photometric = Tag::PhotometricInterpretation.to_u16();
        let entry = self.0.image_ifd().directory().iter().filter(|(tag, _)| tag.to_u16() < photometric).count() as u64;
        let file = &mut self.0.inner().file;
        let mut magic = [0; 4];
        file.rewind().and_then(|()| file.read_exact(&mut magic)).and_then(|()| file.rewind())?;
        // The entries follow their count, sorted by tag, and each ends with its value. BigTIFF's are wider.
        let value_at = if magic.contains(&43) { 8 + 20 * entry + 12 } else { 2 + 12 * entry + 8 };
        let patched = Patched { file, one_at: directory + value_at + low_byte };
        let mut indices = Decoder::new(patched).map_err(tiff_error)?;
        while indices.ifd_pointer().is_some_and(|pointer| pointer.0 != directory) {
            indices.next_image().map_err(tiff_error)?;
        }
        let (width, height) = indices.dimensions().map_err(tiff_error)?;
        let DecodingResult::U8(indices) = indices.read_image().map_err(tiff_error)? else {
            fail!(UnsupportedFormat, "a TIFF palette must have 8-bit indices");
        };
        Ok(Frame::new(width as usize, height as usize, indices)?.map(&greys))
    }

    /// Moves to the next page, and says whether there is one.
    pub(super) fn advance(&mut self) -> Result<bool> {
        let has_more = self.0.more_images();
        has_more.then(|| self.next_page()).transpose().map(|_| has_more)
    }
}

/// Puts each pixel's samples side by side, where the colours lie in `planes` of their own.
fn interleaved<T: Copy>(samples: Vec<T>, planes: usize) -> Vec<T> {
    if planes < 2 {
        return samples;
    }
    let pixels = samples.len() / planes;
    (0..pixels * planes).map(|at| samples[at % planes * pixels + at / planes]).collect()
}

fn tiff_error(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(cause) => Error::new(Code::UnsupportedFormat, format!("TIFF: {cause}")),
        other => corrupt("TIFF")(other),
    }
}

/// A file from which only so many more bytes may be read.
struct Bounded<R> {
    file: R,
    left: u64,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.left =
            self.left.checked_sub(count as u64).ok_or_else(|| io::Error::other("a page's tags are too long"))?;
        Ok(count)
    }
}

impl<R: Seek> Seek for Bounded<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// A file in which the byte at one offset reads as 1, the code for plain grey.
struct Patched<R> {
    file: R,
    one_at: u64,
}

impl<R: Read + Seek> Read for Patched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.file.stream_position()?;
        let count = self.file.read(buffer)?;
        if let Some(byte) = self.one_at.checked_sub(start).and_then(|index| buffer[..count].get_mut(index as usize)) {
            *byte = 1;
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for Patched<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
