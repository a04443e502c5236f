//! The change of shadow on the iris between the two lamps (Lee and Son, section 2.3.2).

use super::View;
use crate::eye::{Plane, Point, SATURATED};
use crate::numeric::{mean_and_deviation, median};

/// Larger irises are shrunk to about this radius, the size at which the paper's camera saw them.
const RADIUS_CELLS: f32 = 120.0;
/// The glint's halo reaches this share of the iris's radius.
const HALO: f32 = 0.2;
/// Details are capped at this many times their median size, about three deviations. One lash would otherwise count
/// for more than all the shadows.
const MOST_MEDIANS: f64 = 4.5;
/// Whether the iris is open varies slowly, so it is tested once for this many cells of a row.
const RUN_CELLS: usize = 6;
/// With fewer 2×2 blocks of open iris, the deviations mean little.
const LEAST_BLOCKS: usize = 150;

/// The arguments of equation 2: for HL, LH and HH, the side-lit deviation less the centre-lit one, each as a
/// percentage of its image's grey so that exposure cancels.
///
/// Both images contribute the same pieces of open iris. They are aligned to the nearest pixel, since resampling one
/// of them would smooth it and pose as a change of shadow.
pub(super) fn band_changes(centre: &View, side: &View) -> Option<[f64; 3]> {
    let scale = centre.iris.scale_for(RADIUS_CELLS);
    let regions = [centre, side].map(|view| Plane::around(&view.frame, &view.iris.outline, scale));
    let shift = side.pupil.outline.centre - centre.pupil.outline.centre;
    let cells = (regions[0].position_of(0, 0) + shift - regions[1].position_of(0, 0)) * (1.0 / scale as f32);
    let (across, down) = (cells.x.round() as isize, cells.y.round() as isize);
    let is_usable = |view: &View, at: Point| {
        view.purkinje.p1.is_none_or(|glint| glint.distance(at) > HALO * view.iris.outline.radius())
            && view.open.holds(at)
    };
    let mut blocks: [Vec<[f32; 4]>; 2] = Default::default();
    for row in (0..regions[0].height).step_by(2) {
        for first in (0..regions[0].width).step_by(RUN_CELLS) {
            let at = regions[0].position_of(first + RUN_CELLS / 2, row);
            if !(is_usable(centre, at) && is_usable(side, at + shift)) {
                continue;
            }
            for column in (first..first + RUN_CELLS).step_by(2) {
                let there = column.checked_add_signed(across).zip(row.checked_add_signed(down));
                if let (Some(one), Some(other)) =
                    (haar(&regions[0], (column, row)), there.and_then(|at| haar(&regions[1], at)))
                {
                    blocks[0].push(one);
                    blocks[1].push(other);
                }
            }
        }
    }
    if blocks[0].len() < LEAST_BLOCKS {
        return None;
    }
    let [centre, side] = blocks.map(|blocks| {
        let band = |band: usize| blocks.iter().map(move |block| f64::from(block[band]));
        let grey = band(0).sum::<f64>() / blocks.len() as f64;
        [1, 2, 3].map(|index| {
            let limit = MOST_MEDIANS * median(band(index).step_by(3).map(f64::abs)).max(1.0);
            100.0 * mean_and_deviation(band(index).map(|detail| detail.clamp(-limit, limit))).1 / grey
        })
    });
    Some([0, 1, 2].map(|band| side[band] - centre[band]))
}

/// One level of the Haar transform, `[LL, HL, LH, HH]`, of the block at a column and row, unless it is saturated.
fn haar(plane: &Plane, (column, row): (usize, usize)) -> Option<[f32; 4]> {
    if column + 1 >= plane.width || row + 1 >= plane.height {
        return None;
    }
    let [a, b, c, d] = [0, 1, plane.width, plane.width + 1].map(|step| plane.greys[row * plane.width + column + step]);
    (a.max(b).max(c).max(d) <= SATURATED).then_some([a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d])
}
