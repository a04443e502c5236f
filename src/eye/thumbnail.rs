//! A frame's greys on a coarse grid: enough to tell that the scene or its brightness has changed, and far too little to
//! show an iris.

use super::Point;
use crate::capture::Frame;
use crate::numeric::median;

const COLUMNS: usize = 32;
const ROWS: usize = 24;
/// A grey outside these says nothing of a change of brightness, since noise or saturation hides it.
const TELLING_GREYS: std::ops::RangeInclusive<u8> = 8..=250;

/// The pixel at the middle of each cell, row by row. That of a frame that was not decoded is empty.
#[derive(Clone, Default)]
pub(crate) struct Thumbnail(Vec<u8>);

impl std::fmt::Debug for Thumbnail {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Thumbnail")
    }
}

impl Thumbnail {
    pub(crate) fn of(frame: &Frame) -> Self {
        let columns: [usize; COLUMNS] = std::array::from_fn(|column| middle(column, COLUMNS, frame.width()));
        let mut greys = Vec::with_capacity(COLUMNS * ROWS);
        for row in (0..ROWS).map(|row| frame.row(middle(row, ROWS, frame.height()))) {
            greys.extend(columns.map(|x| row[x]));
        }
        Self(greys)
    }

    pub(super) fn greys(&self) -> &[u8] {
        &self.0
    }

    /// Where in `frame` the grey at `index` was taken.
    pub(super) fn position(frame: &Frame, index: usize) -> Point {
        Point {
            x: middle(index % COLUMNS, COLUMNS, frame.width()) as f32,
            y: middle(index / COLUMNS, ROWS, frame.height()) as f32,
        }
    }

    /// How many times as bright as `earlier` most of it is, or NaN where that cannot be told.
    pub(crate) fn gain_over(&self, earlier: &Self) -> f32 {
        let telling = self.0.iter().zip(&earlier.0).filter(|(_, before)| TELLING_GREYS.contains(before));
        median(telling.map(|(&after, &before)| f32::from(after) / f32::from(before)))
    }
}

fn middle(cell: usize, cells: usize, length: usize) -> usize {
    (2 * cell + 1) * length / (2 * cells)
}
