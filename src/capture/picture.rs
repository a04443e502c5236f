//! One image, from its file to a grey frame.

use std::sync::Arc;

use bytes::Bytes;

use super::decoders::{IMAGE_FORMATS, decode, header_size};
use super::format::{Format, unsupported};
use super::limits::check_same_size;
use super::{Digest, Frame, Limits, iso};
use crate::Result;
use crate::error::fail;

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
    coding: Coding,
    size: (usize, usize),
}

#[derive(Clone)]
enum Coding {
    File(Format),
    /// One byte a pixel, or two with the low byte first.
    Raw,
    /// The same, out of a clip that has no file for each frame. Black may be at 16 and white at 235.
    Luma {
        is_limited: bool,
    },
    /// Still in its archive, from which this takes it.
    Packed(Arc<dyn Fn() -> Result<Picture> + Send + Sync>),
}

impl From<Frame> for Picture {
    fn from(frame: Frame) -> Self {
        let size = (frame.width(), frame.height());
        let pixels = frame.into_bytes();
        Self { file: pixels.clone(), image: pixels, coding: Coding::Raw, size }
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
        let (coding, size) = match (is_raw(&image, raw), Format::of(&image), raw) {
            (Some(shape), ..) => (Coding::Raw, (shape.width, shape.height)),
            (None, Some(format), _) => (Coding::File(format), header_size(format, &image, limits)?),
            (None, None, Some(RawShape { width, height })) => {
                fail!(CorruptInput, "{} bytes are not {width}×{height} raw pixels of 8 or 16 bits", image.len())
            }
            (None, None, None) => return Err(unsupported(&image, IMAGE_FORMATS)),
        };
        limits.check_size(size)?;
        Ok(Self { file, image, coding, size })
    }

    /// The luma plane of a video's frame.
    pub(super) fn of_luma(size: (usize, usize), luma: Vec<u8>, is_limited: bool) -> Self {
        let luma = Bytes::from(luma);
        Self { file: luma.clone(), image: luma, coding: Coding::Luma { is_limited }, size }
    }

    /// An archive's image, which should turn out to be of this `size`.
    pub(super) fn packed(size: (usize, usize), unpack: impl Fn() -> Result<Self> + Send + Sync + 'static) -> Self {
        Self { coding: Coding::Packed(Arc::new(unpack)), ..Self::unread(size) }
    }

    /// The image, out of its archive if it was left there.
    pub(crate) fn unpacked(&self) -> Result<Self> {
        let Coding::Packed(unpack) = &self.coding else { return Ok(self.clone()) };
        unpack().and_then(|picture| check_same_size(picture.size, self.size).map(|()| picture))
    }

    /// Stands for a frame that comes too late to be worth reading. It cannot be decoded.
    pub(super) fn unread(size: (usize, usize)) -> Self {
        Self::of_luma(size, Vec::new(), false)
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
        let is_copied = !matches!(self.coding, Coding::Raw | Coding::File(Format::Pnm))
            || self.image.len() >= 2 * self.size.0 * self.size.1;
        self.file.len() + if is_copied { self.size.0 * self.size.1 } else { 0 }
    }

    /// The bytes as they arrived.
    pub fn into_file(self) -> Bytes {
        self.file
    }

    /// The digest of the bytes as they arrived.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.file)
    }

    /// The digest of a sequence's frame: of its file or, where it had none, of the pixels that it was `decoded` to.
    pub(crate) fn frame_digest(&self, decoded: Option<&Frame>) -> Digest {
        match self.coding {
            Coding::Luma { .. } => Digest::of(decoded.map_or(&[], Frame::pixels)),
            _ => self.digest(),
        }
    }

    /// The grey pixels. Raw and PGM pixels of 8 bits are not copied.
    pub fn decode(&self) -> Result<Frame> {
        let raw = || Frame::from_raw(self.size, self.image.clone(), u16::from_le_bytes);
        match self.coding {
            Coding::File(format) => decode(format, &self.image, self.size),
            Coding::Luma { is_limited: true } => raw().map(|frame| frame.to_full_range()),
            Coding::Luma { .. } | Coding::Raw => raw(),
            Coding::Packed(_) => self.unpacked()?.decode(),
        }
    }
}
