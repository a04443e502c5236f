//! Tells a file's format from its first bytes.

use crate::{Code, Error};

/// How many leading bytes [`Format::of`] needs: a tar header.
pub(super) const HEAD_BYTES: usize = 512;

/// The packets of an MPEG transport stream start with this byte. Each layout is the offset of the first such byte and
/// the distance to the next: plain, and with the four-byte times that camcorders add.
const TRANSPORT_SYNC: u8 = 0x47;
const TRANSPORT_LAYOUTS: [(usize, usize); 2] = [(0, 188), (4, 192)];

/// Files that are often sent by mistake: how each starts, and what to tell its sender.
const MISTAKES: [(&[u8], &str); 10] = [
    (b"#EXTM3U", "a playlist"),
    (b"ffconcat", "a playlist"),
    (b"\x1f\x8b", "gzip; decompress it first"),
    (b"GIF8", "a GIF"),
    (b"\xd0\xcf\x11\xe0", WORKBOOK),
    (b"SR_RESEARCH", "an EyeLink data file; export a sample report from it, and name its columns"),
    (b"\x93NUMPY", "a NumPy array; save samples as CSV, or pixels with tofile and give their width and height"),
    (b"MATLAB ", "a MATLAB file; save the samples as CSV"),
    (b"\x89HDF", "an HDF5 file; save the samples as CSV"),
    (b"SQLite format", "a SQLite database"),
];
pub(super) const WORKBOOK: &str = "a spreadsheet workbook; save its sheet as CSV";
const CBEFF: &str = "a CBEFF wrapper in XML, as MOSIP writes; decode the base64 in its BDB element, which is an \
                     ISO/IEC 19794-6 record of one image, and send that as an image";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Png,
    Bmp,
    /// One JPEG image, or the first of a Motion JPEG stream.
    Jpeg,
    Tiff,
    Pnm,
    Jpeg2000,
    IrisRecord,
    Zip,
    Tar,
    Y4m,
    /// JPEG images with a MIME header before each, as a network camera serves them.
    MimeJpegs,
    Video(Container),
}

/// What holds a compressed video. Each is spelt as the name of its ffmpeg demuxer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Container {
    Matroska,
    Avi,
    Mov,
    MpegTs,
    /// Bare streams, in no container at all.
    H264,
    Hevc,
}

impl Container {
    /// Whether it records when each frame was taken. ffmpeg makes up a rate for a bare stream.
    pub(super) fn has_times(self) -> bool {
        !matches!(self, Self::H264 | Self::Hevc)
    }
}

impl Format {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let head = &head[..head.len().min(HEAD_BYTES)];
        let at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(magic));
        // A tar starts with a file name, which can look like anything below.
        if at(257, b"ustar\0") || at(257, b"ustar  \0") {
            return Some(Self::Tar);
        }
        let has_packets = |&(first, length): &(usize, usize)| {
            head.contains(&0) && (0..3).all(|packet| at(first + packet * length, &[TRANSPORT_SYNC]))
        };
        Some(match head {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, _, 0, 0, 0, ..] => Self::Bmp,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [b'P', b'2' | b'3' | b'5' | b'6' | b'7', space, ..] if space.is_ascii_whitespace() => Self::Pnm,
            [0, 0, 0, 12, b'j', b'P', ..] | [0xff, 0x4f, 0xff, 0x51, ..] => Self::Jpeg2000,
            [b'I', b'I', b'R', 0, ..] => Self::IrisRecord,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0x1a, 0x45, 0xdf, 0xa3, ..] => Self::Video(Container::Matroska),
            _ if at(0, b"YUV4MPEG2") => Self::Y4m,
            _ if at(0, b"RIFF") && at(8, b"AVI ") => Self::Video(Container::Avi),
            _ if [b"ftyp", b"moov", b"mdat", b"wide", b"free"].iter().any(|atom| at(4, *atom)) => {
                Self::Video(Container::Mov)
            }
            _ if head.trim_ascii_start().starts_with(b"--") && contains(head, b"image/jpeg") => Self::MimeJpegs,
            _ if TRANSPORT_LAYOUTS.iter().any(has_packets) => Self::Video(Container::MpegTs),
            [0, 0, 0, 1, unit @ ..] | [0, 0, 1, unit @ ..] => Self::Video(bare_stream(unit)?),
            _ => return None,
        })
    }

    pub(super) fn is_image(self) -> bool {
        !matches!(self, Self::Zip | Self::Tar | Self::Y4m | Self::MimeJpegs | Self::Video(_))
    }

    /// Whether it is told by so few bytes that raw pixels could start the same way.
    pub(super) fn may_be_raw_pixels(self) -> bool {
        matches!(self, Self::Video(Container::MpegTs | Container::H264 | Container::Hevc)) || self.is_image()
    }
}

/// The codec of a stream whose first network abstraction layer (NAL) `unit` this is.
fn bare_stream(unit: &[u8]) -> Option<Container> {
    match unit {
        // A parameter set, a delimiter, a message or a slice, in H.265's two-byte header.
        [0x40 | 0x46 | 0x4e | 0x02, 1, ..] => Some(Container::Hevc),
        // The same in H.264, whose type is the low five bits.
        [header @ ..0x80, ..] if matches!(header & 0x1f, 1 | 5..=9) => Some(Container::H264),
        _ => None,
    }
}

fn contains(head: &[u8], text: &[u8]) -> bool {
    memchr::memmem::find(head, text).is_some()
}

/// What to tell the sender of `file`, if it is of a kind that is often sent by mistake.
pub(super) fn mistake(file: &[u8]) -> Option<&'static str> {
    let head = &file[..file.len().min(HEAD_BYTES)];
    let text = super::table::text(head);
    match Format::of(head) {
        Some(Format::Zip)
            if ["[Content_Types].xml", "docProps/", "xl/worksheets", "opendocument"]
                .iter()
                .any(|name| text.contains(name)) =>
        {
            Some(WORKBOOK)
        }
        Some(_) => None,
        None if text.trim_start().starts_with('<') => Some(if text.contains("BIR") { CBEFF } else { "XML or HTML" }),
        None => MISTAKES.iter().find(|(start, _)| head.starts_with(start)).map(|(_, advice)| *advice),
    }
}

/// The error for content that is none of the `expected` formats, naming what it is where that is known.
pub(super) fn unsupported(head: &[u8], expected: &str) -> Error {
    let found = mistake(head).unwrap_or(match Format::of(head) {
        Some(format) if format.is_image() => "a single image",
        Some(_) => "a video or an archive",
        None if head.is_empty() => "an empty file",
        None => "content of no known format; if it is raw pixels, give their width and height",
    });
    found_instead(expected, found)
}

pub(super) fn found_instead(expected: &str, found: &str) -> Error {
    Error::new(Code::UnsupportedFormat, format!("expected {expected}, found {found}"))
}
