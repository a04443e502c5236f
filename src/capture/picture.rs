//! One image, from its file to a grey frame.

use std::sync::Arc;

use bytes::Bytes;

use super::decoders::{Header, IMAGE_FORMATS, decode, header};
use super::format::{Format, unsupported};
use super::limits::check_same_size;
use super::{Digest, Frame, Limits, RawShape, iso};
use crate::Result;
use crate::error::fail;

/// Any header within a file this small is read in a few milliseconds.
#[cfg(feature = "server")]
const QUICK_BYTES: usize = 512 << 10;
/// A PGM header with no comment is no longer than this.
#[cfg(feature = "server")]
const PLAIN_HEADER_BYTES: usize = 32;

/// One image whose header has been checked, ready to be decoded on any thread.
///
/// ```
/// use irislive::capture::{Limits, Picture};
///
/// let file = b"P5 2 2 255 \x00\x40\x80\xff".to_vec(); // a PGM; PNG, JPEG and the rest open the same way
/// let frame = Picture::open(file, None, &Limits::default())?.decode()?;
/// assert_eq!(frame.row(1), [0x80, 0xff]);
/// # Ok::<(), irislive::Error>(())
/// ```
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
#[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only the service budgets memory"))]
enum Coding {
    File {
        format: Format,
        scratch_bytes: usize,
    },
    /// One byte a pixel, or two with the low byte first.
    Raw,
    /// The same, out of a clip that has no file for each frame. Black may be at 16 and white at 235.
    Luma {
        is_limited: bool,
    },
    /// Still in its archive, from which `unpack` takes its `bytes`.
    Packed {
        bytes: usize,
        unpack: Arc<dyn Fn() -> Result<Picture> + Send + Sync>,
    },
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
            (None, Some(format), _) => {
                let Header { size, scratch_bytes } = header(format, &image, limits)?;
                (Coding::File { format, scratch_bytes }, size)
            }
            (None, None, Some(RawShape { width, height })) => {
                fail!(CorruptInput, "{} bytes are not {width}×{height} raw pixels of 8 or 16 bits", image.len())
            }
            (None, None, None) => return Err(unsupported(&image, IMAGE_FORMATS)),
        };
        limits.check_size(size)?;
        Ok(Self { file, image, coding, size })
    }

    /// Whether [`open`](Self::open) is sure to be quick. A header can be as long as its file.
    #[cfg(feature = "server")]
    pub(crate) fn is_quick_to_open(file: &[u8], raw: Option<RawShape>) -> bool {
        let is_plain_pgm = || {
            let words = file[..PLAIN_HEADER_BYTES].split(u8::is_ascii_whitespace).skip(1).take(4);
            let is_number = |word: &&[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
            file.starts_with(b"P5") && words.clone().count() == 4 && words.take(3).filter(is_number).count() == 3
        };
        file.len() <= QUICK_BYTES || raw.is_some_and(|raw| raw.fits(file.len())) || is_plain_pgm()
    }

    /// The luma plane of a video's frame.
    pub(super) fn of_luma(size: (usize, usize), luma: Vec<u8>, is_limited: bool) -> Self {
        let luma = Bytes::from(luma);
        Self { file: luma.clone(), image: luma, coding: Coding::Luma { is_limited }, size }
    }

    /// An archive's image, which should turn out to be of this `size`.
    pub(super) fn packed(
        size: (usize, usize),
        bytes: usize,
        unpack: impl Fn() -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        Self { coding: Coding::Packed { bytes, unpack: Arc::new(unpack) }, ..Self::unread(size) }
    }

    /// The image, out of its archive if it was left there.
    pub(crate) fn unpacked(&self) -> Result<Self> {
        let Coding::Packed { unpack, .. } = &self.coding else { return Ok(self.clone()) };
        unpack().and_then(|picture| check_same_size(picture.size, self.size).map(|()| picture))
    }

    /// Stands for a frame that comes too late to be worth reading. It cannot be decoded.
    pub(crate) fn unread(size: (usize, usize)) -> Self {
        Self::of_luma(size, Vec::new(), false)
    }

    /// Reads the image file at `path`.
    pub fn read(path: &std::path::Path, raw: Option<RawShape>, limits: &Limits) -> Result<Self> {
        super::read_file(path, limits)
            .and_then(|file| Self::open(file, raw, limits).map_err(|e| e.about(path.display())))
    }

    /// Whether it is a JPEG file. One whose header can be read is of a kind that can be decoded.
    pub(super) fn is_jpeg(&self) -> bool {
        matches!(self.coding, Coding::File { format: Format::Jpeg, .. })
    }

    /// Width and height in pixels.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// The bytes of its file, which it holds or, once unpacked, will.
    #[cfg(feature = "server")]
    pub(crate) fn file_bytes(&self) -> usize {
        if let Coding::Packed { bytes, .. } = self.coding { bytes } else { self.file.len() }
    }

    /// The bytes that its decoded frame adds to those. Raw and PGM pixels of 8 bits add none.
    #[cfg(feature = "server")]
    pub(crate) fn frame_bytes(&self) -> usize {
        if self.is_grey_already() { 0 } else { self.size.0 * self.size.1 }
    }

    /// The most that decoding it holds for a while besides. A packed picture tells once it is unpacked.
    #[cfg(feature = "server")]
    pub(crate) fn scratch_bytes(&self) -> usize {
        match self.coding {
            _ if self.is_grey_already() => 0,
            Coding::File { scratch_bytes, .. } => scratch_bytes,
            _ => self.image.len(),
        }
    }

    #[cfg(feature = "server")]
    fn is_grey_already(&self) -> bool {
        let is_plain = match self.coding {
            Coding::Raw | Coding::Luma { is_limited: false } => true,
            Coding::File { format: Format::Pnm, .. } => self.image.starts_with(b"P5"),
            _ => false,
        };
        is_plain && self.image.len() < 2 * self.size.0 * self.size.1
    }

    /// The bytes as they arrived.
    #[cfg(feature = "server")]
    pub(crate) fn into_file(self) -> Bytes {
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
            Coding::File { format, .. } => decode(format, &self.image, self.size),
            Coding::Luma { is_limited: true } => raw().map(|frame| frame.to_full_range()),
            Coding::Luma { .. } | Coding::Raw => raw(),
            Coding::Packed { .. } => self.unpacked()?.decode(),
        }
    }
}
