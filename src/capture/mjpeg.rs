//! A Motion JPEG stream: JPEG files end to end, with no times.
//!
//! A frame's time comes from its place, so a frame that was passed over would make every later one early. Any damage
//! to the stream's structure is therefore an error.

use super::format::found_instead;
use super::source::{CLIP_FORMATS, Splitter};
use super::{ClipFrame, Limits, Picture, corrupt};
use crate::{Error, Result};

/// A marker is this byte and then one of those below.
const MARKER: u8 = 0xff;
const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
/// The segments that may come between the scans of one image: Huffman tables, a scan, quantisers, a count of lines and
/// a restart interval. None is longer than this.
const BETWEEN_SCANS: [u8; 5] = [0xc4, START_OF_SCAN, 0xdb, 0xdc, 0xdd];
const MOST_BETWEEN_SCANS_BYTES: usize = 1024;
/// Zeros aside, this much may lie between two images: a MIME header, but not an image that has lost its start.
const MOST_FILLER_BYTES: usize = 256;

/// What the next byte of the stream is.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// Filler, or the first byte of an image.
    Image,
    /// The second byte of an image.
    ImageCode,
    /// Coded pixels, or the first byte of a marker.
    Marker,
    /// The second byte of a marker.
    MarkerCode,
    /// The high byte of a segment's length, and then the low one.
    LengthHigh,
    LengthLow(u8),
    /// One of this many that are left of a segment. A segment may hold a whole thumbnail, so it is not looked into.
    Segment(usize),
}

pub(super) struct Mjpeg {
    limits: Limits,
    next: Next,
    /// The image so far.
    image: Vec<u8>,
    /// How many scans it has started.
    scans: usize,
    filler_bytes: usize,
    frame_count: usize,
}

impl Mjpeg {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, next: Next::Image, image: Vec::new(), scans: 0, filler_bytes: 0, frame_count: 0 }
    }

    /// Moves past the start of `input`, which is not empty, and says by how many bytes.
    fn advance(&mut self, input: &[u8]) -> Result<usize> {
        let (next, used) = match (self.next, input[0]) {
            (Next::Image | Next::ImageCode, MARKER) => (Next::ImageCode, 1),
            (Next::ImageCode, START_OF_IMAGE) => {
                (self.scans, self.filler_bytes) = (0, 0);
                self.image.push(MARKER);
                (Next::Marker, 1)
            }
            (Next::Image | Next::ImageCode, byte) => {
                self.filler_bytes += usize::from(byte != 0);
                if self.filler_bytes > MOST_FILLER_BYTES {
                    return Err(damaged("a frame does not start where the one before ends"));
                }
                (Next::Image, 1)
            }
            (Next::Marker, _) => {
                memchr::memchr(MARKER, input).map_or((Next::Marker, input.len()), |at| (Next::MarkerCode, at + 1))
            }
            (Next::MarkerCode, MARKER) => (Next::MarkerCode, 1),
            // An escaped byte of coded pixels, or a restart among them.
            (Next::MarkerCode, 0 | 0xd0..=0xd7) => (Next::Marker, 1),
            (Next::MarkerCode, END_OF_IMAGE) => (Next::Image, 1),
            (Next::MarkerCode, code)
                if code == START_OF_IMAGE || (self.scans > 0 && !BETWEEN_SCANS.contains(&code)) =>
            {
                return Err(damaged("a frame is cut short"));
            }
            (Next::MarkerCode, code) => {
                self.scans += usize::from(code == START_OF_SCAN);
                (Next::LengthHigh, 1)
            }
            (Next::LengthHigh, high) => (Next::LengthLow(high), 1),
            (Next::LengthLow(high), low) => match usize::from(u16::from_be_bytes([high, low])) {
                length if self.scans > 0 && length > MOST_BETWEEN_SCANS_BYTES => {
                    return Err(damaged("a frame is cut short"));
                }
                // The length counts its own two bytes.
                length => (Next::Segment(length.saturating_sub(2)), 1),
            },
            (Next::Segment(left), _) if left > input.len() => (Next::Segment(left - input.len()), input.len()),
            (Next::Segment(left), _) => (Next::Marker, left),
        };
        self.next = next;
        Ok(used)
    }
}

impl Splitter for Mjpeg {
    fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>> {
        while !input.is_empty() {
            let piece;
            (piece, *input) = input.split_at(self.advance(input)?);
            if self.image.is_empty() {
                continue;
            }
            self.limits.check_frame_bytes(self.image.len() + piece.len())?;
            self.image.extend_from_slice(piece);
            if self.next == Next::Image {
                self.frame_count += 1;
                let picture = Picture::open(self.image.clone(), None, &self.limits)?;
                self.image.clear();
                return Ok(Some(ClipFrame { picture, time_s: None }));
            }
        }
        Ok(None)
    }

    fn footprint(&self) -> usize {
        self.image.capacity()
    }

    fn finish(&self) -> Result<()> {
        match (self.image.is_empty(), self.frame_count) {
            (true, 2..) => Ok(()),
            (true, 1) => Err(found_instead(CLIP_FORMATS, "a single image")),
            _ => Err(damaged("it ends before a frame does")),
        }
    }
}

fn damaged(problem: &str) -> Error {
    corrupt("Motion JPEG")(problem)
}
