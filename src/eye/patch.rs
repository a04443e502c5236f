//! A small picture of the iris, of one size whatever the camera. It is all that a sequence keeps of a frame's pixels,
//! and it lives only as long as the request.

use super::limbus::open_arcs;
use super::plane::Plane;
use super::rays::{Lanes, RAYS, ROUND, at_least, at_most, lane_quantile};
use super::{Ellipse, Iris, Point, Pupil, SATURATED};
use crate::capture::Frame;
use crate::numeric::{ROUNDER, median, vectorised};

/// Cells along each side of a patch.
pub const SIDE: usize = 80;
/// The iris's radius in cells. The patch ends a little inside the limbus, where tissue hardly moves.
pub const IRIS_CELLS: f32 = 43.0;
/// The level of the iris's usual grey.
pub const IRIS_LEVEL: f32 = 128.0;
/// Levels are in proportion to greys, unless haze would then leave fewer than this between the pupil and the iris.
const LEAST_PUPIL_LEVELS: f32 = 24.0;
/// The level of a cell that is saturated or outside the frame.
pub const UNSEEN: u8 = u8::MAX;
/// The frame is first averaged in whole blocks, to about this many across the iris's radius.
const BLOCKS_IN_RADIUS: f32 = 55.0;

/// Sharpness leaves out cells darker than this, which are pupil, and counts no detail for more than this.
const DARKEST_IRIS_LEVEL: i32 = 90;
const MOST_DETAIL_LEVELS: u32 = 10;

/// The pupil's edge is measured over this many cells on either side, and over this many rays at a time.
const EDGE_REACH_CELLS: i8 = 4;
const EDGE_RAYS: usize = 4;

/// The square around an iris, with the lids above and below, and its greys relative to the iris's own.
#[derive(Clone)]
pub struct Patch {
    /// The levels, row by row.
    pub levels: Box<[[u8; SIDE]; SIDE]>,
    /// The pupil, in cells from the first one.
    pub pupil: Ellipse,
    /// The iris, likewise.
    pub iris: Ellipse,
    /// The side of a cell.
    pub cell_px: f32,
    /// The frame's position of the first cell.
    origin: Point,
    /// Whether rows and columns are swapped, for a camera on its side.
    is_transposed: bool,
}

/// Eye images are biometric data, so no log line can show the levels.
impl std::fmt::Debug for Patch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Patch")
    }
}

impl Patch {
    /// The patch of the eye in `frame`.
    pub fn of(frame: &Frame, pupil: &Pupil, iris: &Iris) -> Self {
        let cell_px = iris.outline.long_radius() / IRIS_CELLS;
        let half_px = cell_px * (SIDE - 1) as f32 / 2.0;
        let origin = iris.outline.centre - Point { x: half_px, y: half_px };
        let scale = iris.scale_for(BLOCKS_IN_RADIUS);
        let plane = Plane::around(frame, &Ellipse::round(iris.outline.centre, half_px + 2.0 * scale as f32), scale);
        let mut levels = Box::new([[UNSEEN; SIDE]; SIDE]);
        vectorised!({
            let fan = open_arcs(iris.is_sideways);
            let middle = fan.points(&pupil.outline, |_| 1.0).towards(&fan.points(&iris.outline, |_| 1.0), 0.5);
            let grey = at_least(lane_quantile(&middle.greys(frame), 0.5), 1.0);
            let gain = at_least(LEAST_PUPIL_LEVELS / at_least(grey - pupil.grey, pupil.contrast), IRIS_LEVEL / grey);
            resample(&plane, origin, cell_px, |found| IRIS_LEVEL + gain * (found - grey), &mut levels);
        });
        if iris.is_sideways {
            levels = Box::new(std::array::from_fn(|row| std::array::from_fn(|column| levels[column][row])));
        }
        let in_cells = |outline: &Ellipse| {
            let cells = outline.scaled(1.0 / cell_px).moved_to((outline.centre - origin) * (1.0 / cell_px));
            if iris.is_sideways { cells.transposed() } else { cells }
        };
        let (pupil, is_transposed) = (in_cells(&pupil.outline), iris.is_sideways);
        Self { levels, pupil, iris: in_cells(&iris.outline), cell_px, origin, is_transposed }
    }

    /// How much fine detail the open sides of the iris show, in levels. A glint counts for no more than a crypt.
    pub fn sharpness(&self) -> f32 {
        let rows = &self.levels[SIDE / 4..=3 * SIDE / 4];
        let (mut sum, mut count) = (0u32, 1u32);
        vectorised!(for rows in rows.windows(5).step_by(2) {
            for column in 2..SIDE - 2 {
                let level = |row: usize, column: usize| i32::from(rows[row][column]);
                let around = level(0, column) + level(4, column) + level(2, column - 2) + level(2, column + 2);
                let is_iris = u32::from(level(2, column) > DARKEST_IRIS_LEVEL);
                sum += is_iris * (4 * level(2, column) - around).unsigned_abs().min(4 * MOST_DETAIL_LEVELS);
                count += is_iris;
            }
        });
        sum as f32 / (4 * count) as f32
    }

    /// The width of the pupil's edge as a share of the iris's radius: its height over its steepest slope, on the median
    /// ray. Unlike the texture, this edge is sharp in every eye, so its width is the camera's blur.
    pub(crate) fn pupil_edge_width(&self) -> f32 {
        let Ok(picture) = Frame::new(SIDE, SIDE, self.levels.as_flattened().to_vec()) else { return f32::NAN };
        let ring =
            |cells: i8| ROUND.points(&self.pupil, |_| 1.0 + f32::from(cells) / self.pupil.radius()).greys(&picture);
        let rings: Vec<Lanes> = (-EDGE_REACH_CELLS..=EDGE_REACH_CELLS).map(ring).collect();
        // Rays are summed in groups, since noise would make any one of them steep.
        let width_cells = |first: usize| {
            let levels: Vec<f32> = rings.iter().map(|ring| ring[first..first + EDGE_RAYS].iter().sum()).collect();
            let steepest = levels.windows(2).map(|pair| pair[1] - pair[0]).fold(f32::MIN_POSITIVE, f32::max);
            (levels[levels.len() - 1] - levels[0]) / steepest
        };
        median((0..RAYS).step_by(EDGE_RAYS).map(width_cells)) / IRIS_CELLS
    }

    /// Where in the frame a point of the patch lies.
    pub fn in_frame(&self, cells: Point) -> Point {
        self.origin + if self.is_transposed { Point { x: cells.y, y: cells.x } } else { cells } * self.cell_px
    }

    /// Where in the patch a point of the frame lies.
    pub fn in_cells(&self, point: Point) -> Point {
        let Point { x, y } = (point - self.origin) * (1.0 / self.cell_px);
        if self.is_transposed { Point { x: y, y: x } } else { Point { x, y } }
    }
}

/// Interpolates `plane` at each cell that it covers.
#[inline(always)]
fn resample(
    plane: &Plane,
    origin: Point,
    cell_px: f32,
    level_of: impl Fn(f32) -> f32,
    levels: &mut [[u8; SIDE]; SIDE],
) {
    let (first, step) = ((origin - plane.position_of(0, 0)) * (1.0 / plane.scale as f32), cell_px / plane.scale as f32);
    // The block before a cell, and how far past it the cell lies.
    let place = |first: f32, cell: usize, blocks: usize| {
        let at = first + cell as f32 * step;
        (at >= 0.0 && at + 1.0 < blocks as f32).then_some((at as usize, at.fract()))
    };
    let columns: [_; SIDE] = std::array::from_fn(|column| place(first.x, column, plane.width));
    let (mut blend, mut greys) = (vec![0.0; plane.width], [SATURATED; SIDE]);
    for (row, levels) in levels.iter_mut().enumerate() {
        let Some((above, down)) = place(first.y, row, plane.height) else { continue };
        let (upper, lower) = plane.greys[above * plane.width..].split_at(plane.width);
        for ((blend, upper), lower) in blend.iter_mut().zip(upper).zip(lower) {
            *blend = upper + down * (lower - upper);
        }
        for (grey, column) in greys.iter_mut().zip(&columns) {
            if let Some((left, across)) = *column {
                *grey = blend[left] + across * (blend[left + 1] - blend[left]);
            }
        }
        for (level, &grey) in levels.iter_mut().zip(&greys) {
            let seen = if grey >= SATURATED {
                f32::from(UNSEEN)
            } else {
                at_most(at_least(level_of(grey), 0.0), f32::from(UNSEEN))
            };
            *level = (seen + ROUNDER).to_bits() as u8;
        }
    }
}
