//! The iris of a best frame, cut out for the matcher.

use serde::Deserialize;

use crate::Result;
use crate::capture::{Frame, Picture};

/// The margins of ISO/IEC 19794-6's cropped image, in iris radii: at each side, and above and below.
const SIDE_MARGIN: f64 = 0.6;
const TOP_MARGIN: f64 = 0.2;

/// A best frame, as an answer has it.
#[derive(Deserialize)]
pub(super) struct OfferedFrame {
    pub(super) index: usize,
    iris: Iris,
}

#[derive(Deserialize)]
struct Iris {
    x: f64,
    y: f64,
    r: f64,
}

impl OfferedFrame {
    /// The iris in `picture` as a PNG: centred, at its own scale, and black where the margins leave the frame.
    pub(super) fn crop(&self, picture: &Picture) -> Result<Vec<u8>> {
        let (frame, Iris { x, y, r }) = (picture.decode()?, &self.iris);
        let [width, height] = [SIDE_MARGIN, TOP_MARGIN].map(|margin| (2.0 * (1.0 + margin) * r).round() as usize);
        let [left, top] =
            [(x, width), (y, height)].map(|(centre, side)| (centre - (side as f64 - 1.0) / 2.0).round() as isize);
        let grey = |column: usize, row: usize| {
            let row = row.checked_add_signed(top).filter(|&row| row < frame.height())?;
            frame.row(row).get(column.checked_add_signed(left)?).copied()
        };
        let pixels: Vec<u8> =
            (0..height).flat_map(|row| (0..width).map(move |column| grey(column, row).unwrap_or(0))).collect();
        Ok(Frame::new(width, height, pixels)?.to_png())
    }
}
