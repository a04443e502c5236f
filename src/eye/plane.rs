//! A copy of part of a frame at a chosen scale, so that work on it costs the same whatever the camera.

use super::rays::{at_least, at_most};
use super::{Ellipse, Point};
use crate::capture::Frame;
use crate::numeric::vectorised;

/// Frames are shrunk to about this many pixels, whatever their size, which fixes the cost of a search.
const WORKING_PIXELS: f32 = 160.0 * 120.0;
/// A scale is rounded up from a third over a whole number, since a search on too many cells is slow.
const ROUND_UP: f32 = 0.65;
/// Rows read from each block of a large frame. More would only lower noise that is already low.
const MOST_ROWS: usize = 4;

/// The columns and the rows of a part of a frame.
pub(super) type Window = (std::ops::Range<usize>, std::ops::Range<usize>);

/// Greys on a grid, each covering `scale × scale` pixels of the frame.
#[derive(Clone)]
pub(crate) struct Plane {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) scale: usize,
    /// The frame's column and row at which the grid starts.
    pub(super) origin: (usize, usize),
    pub(crate) greys: Vec<f32>,
}

impl Plane {
    /// The scale at which `frame` is first searched.
    pub(super) fn working_scale(frame: &Frame) -> usize {
        let scale = (frame.pixels().len() as f32 / WORKING_PIXELS).sqrt();
        ((scale + ROUND_UP) as usize).clamp(1, frame.width().min(frame.height()))
    }

    /// The means of the blocks in the given columns and rows of `frame`.
    #[inline(always)]
    pub(super) fn shrunk(frame: &Frame, window: &Window, scale: usize) -> Self {
        let (width, height) = (window.0.len() / scale, window.1.len() / scale);
        let origin = (window.0.start, window.1.start);
        let rows = scale.min(MOST_ROWS);
        let unit = 1.0 / (rows * scale) as f32;
        let mut greys = vec![0.0; width * height];
        let mut sums = vec![0u16; width * scale];
        for (y, greys) in greys.chunks_exact_mut(width).enumerate() {
            sums.fill(0);
            for row in 0..rows {
                for (sum, &pixel) in sums
                    .iter_mut()
                    .zip(&frame.row(origin.1 + y * scale + (2 * row + 1) * scale / (2 * rows))[origin.0..])
                {
                    *sum += u16::from(pixel);
                }
            }
            // A literal block width lets the common sizes vectorise.
            match scale {
                1 => add_blocks(&sums, 1, unit, greys),
                2 => add_blocks(&sums, 2, unit, greys),
                3 => add_blocks(&sums, 3, unit, greys),
                4 => add_blocks(&sums, 4, unit, greys),
                5 => add_blocks(&sums, 5, unit, greys),
                6 => add_blocks(&sums, 6, unit, greys),
                _ => add_blocks(&sums, scale, unit, greys),
            }
        }
        Self { width, height, scale, origin, greys }
    }

    /// The part of `frame` that holds `outline`, in blocks of `scale` pixels.
    pub(crate) fn around(frame: &Frame, outline: &Ellipse, scale: usize) -> Self {
        vectorised!(Self::shrunk(frame, &window_around(frame, outline, scale), scale))
    }

    /// Where in the frame the centre of the cell at `index` lies.
    #[inline(always)]
    pub(crate) fn position(&self, index: usize) -> Point {
        self.position_of(index % self.width, index / self.width)
    }

    /// Where in the frame the centre of the cell in `column` and `row` lies.
    #[inline(always)]
    pub(crate) fn position_of(&self, column: usize, row: usize) -> Point {
        let along = |cell: usize, origin: usize| (cell as i32 as f32 + 0.5) * self.scale as f32 + origin as f32 - 0.5;
        Point { x: along(column, self.origin.0), y: along(row, self.origin.1) }
    }

    /// The plane at half the size.
    #[inline(always)]
    pub(super) fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut greys = vec![0.0; width * height];
        for (greys, rows) in greys.chunks_exact_mut(width).zip(self.greys.chunks_exact(2 * self.width)) {
            let (upper, lower) = rows.split_at(self.width);
            for ((grey, upper), lower) in greys.iter_mut().zip(upper.as_chunks::<2>().0).zip(lower.as_chunks::<2>().0) {
                *grey = 0.25 * ((upper[0] + upper[1]) + (lower[0] + lower[1]));
            }
        }
        Self { width, height, scale: 2 * self.scale, origin: self.origin, greys }
    }

    /// Removes bright spots up to `2 × radius` cells wide, and leaves larger shapes as they are: a grey opening.
    #[inline(always)]
    pub(super) fn remove_reflections(&mut self, radius: usize) {
        let mut scratch = self.greys.clone();
        for stride in std::iter::repeat_n([1, self.width], radius).flatten() {
            spread(&mut self.greys, &mut scratch, stride, at_most);
        }
        for stride in std::iter::repeat_n([1, self.width], radius).flatten() {
            spread(&mut self.greys, &mut scratch, stride, at_least);
        }
    }
}

/// The square around `outline`, cut to the frame but never to less than one block of `scale` pixels.
pub(super) fn window_around(frame: &Frame, outline: &Ellipse, scale: usize) -> Window {
    let radius = outline.radius() * (1.0 + outline.elongation().length());
    let span = |centre: f32, length: usize| {
        let start = ((centre - radius) as usize).min(length.saturating_sub(scale));
        start..((centre + radius) as usize).clamp(start + scale, length.max(scale))
    };
    (span(outline.centre.x, frame.width()), span(outline.centre.y, frame.height()))
}

#[inline(always)]
fn add_blocks(sums: &[u16], scale: usize, unit: f32, greys: &mut [f32]) {
    for (grey, block) in greys.iter_mut().zip(sums.chunks_exact(scale)) {
        *grey = block.iter().map(|&sum| i32::from(sum)).sum::<i32>() as f32 * unit;
    }
}

/// Replaces each value by the `pick` of itself and its two neighbours `stride` away.
#[inline(always)]
fn spread(values: &mut Vec<f32>, scratch: &mut Vec<f32>, stride: usize, pick: impl Fn(f32, f32) -> f32) {
    let neighbours = values.iter().zip(&values[stride..]).zip(&values[2 * stride..]);
    for (out, ((&before, &here), &after)) in scratch[stride..].iter_mut().zip(neighbours) {
        *out = pick(pick(before, here), after);
    }
    std::mem::swap(values, scratch);
}
