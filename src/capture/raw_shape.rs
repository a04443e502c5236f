//! The size of raw pixels, which have no header to state it.

use crate::{Error, Result};

/// The longest side that any of the image formats can state.
const LONGEST_SIDE: usize = u16::MAX as usize;

/// The dimensions of headerless pixels: one byte each, or two with the low byte first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawShape {
    pub(super) width: usize,
    pub(super) height: usize,
}

impl RawShape {
    /// Frames of `width` by `height` pixels.
    pub fn new(width: usize, height: usize) -> Result<Self> {
        match [("width", width), ("height", height)].into_iter().find(|(_, side)| !(1..=LONGEST_SIDE).contains(side)) {
            Some((name, _)) => Err(Error::invalid(name, format!("it must be from 1 to {LONGEST_SIDE}"))),
            None => Ok(Self { width, height }),
        }
    }

    /// The shape that an optional `width` and `height` give: both or neither.
    #[cfg(feature = "server")]
    pub(crate) fn from_fields(width: Option<usize>, height: Option<usize>) -> Result<Option<Self>> {
        match (width, height) {
            (Some(width), Some(height)) => Self::new(width, height).map(Some),
            (None, None) => Ok(None),
            (None, _) => Err(Error::missing("width")),
            (_, None) => Err(Error::missing("height")),
        }
    }

    pub(super) fn size(self) -> (usize, usize) {
        (self.width, self.height)
    }

    /// Whether `length` bytes are a whole number of frames.
    pub(super) fn divides(self, length: u64) -> bool {
        length.is_multiple_of(self.width.saturating_mul(self.height) as u64)
    }

    /// Whether `length` bytes are exactly one frame.
    pub(super) fn fits(self, length: usize) -> bool {
        let pixels = self.width.saturating_mul(self.height);
        length == pixels || length == pixels.saturating_mul(2)
    }
}
