//! Tells a file's format from its first bytes.

use crate::{Code, Error};

/// How many leading bytes [`Format::of`] needs: a tar header.
pub(super) const HEAD_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Png,
    Bmp,
    Jpeg,
    Tiff,
    Pnm,
    Jpeg2000,
    IrisRecord,
    Zip,
    Tar,
    Y4m,
    /// A video container, by the name of its ffmpeg demuxer.
    Video(&'static str),
}

impl Format {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(magic));
        // A tar starts with a file name, which can look like anything below.
        if at(257, b"ustar\0") || at(257, b"ustar  \0") {
            return Some(Self::Tar);
        }
        Some(match head {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, _, 0, 0, 0, ..] => Self::Bmp,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [b'P', b'2' | b'3' | b'5' | b'6' | b'7', space, ..] if space.is_ascii_whitespace() => Self::Pnm,
            [0, 0, 0, 12, b'j', b'P', ..] | [0xff, 0x4f, 0xff, 0x51, ..] => Self::Jpeg2000,
            [b'I', b'I', b'R', 0, ..] => Self::IrisRecord,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0x1a, 0x45, 0xdf, 0xa3, ..] => Self::Video("matroska"),
            _ if at(0, b"YUV4MPEG2") => Self::Y4m,
            _ if at(0, b"RIFF") && at(8, b"AVI ") => Self::Video("avi"),
            _ if [b"ftyp", b"moov", b"mdat", b"wide", b"free"].iter().any(|atom| at(4, *atom)) => Self::Video("mov"),
            _ => return None,
        })
    }

    pub(super) fn is_image(self) -> bool {
        !matches!(self, Self::Zip | Self::Tar | Self::Y4m | Self::Video(_))
    }
}

/// The error for content that is none of the `expected` formats, naming what it is where that is a common mistake.
pub(super) fn unsupported(head: &[u8], expected: &str) -> Error {
    let found = match Format::of(head) {
        Some(format) if format.is_image() => "a single image",
        Some(_) => "a video or an archive",
        None if head.is_empty() => "an empty file",
        None if head.starts_with(b"#EXTM3U") || head.starts_with(b"ffconcat") => "a playlist",
        None if head.starts_with(&[0x1f, 0x8b]) => "gzip (decompress it first)",
        None if head.starts_with(b"GIF8") => "a GIF",
        None => "content of no known format",
    };
    Error::new(Code::UnsupportedFormat, format!("expected {expected}, found {found}"))
}
