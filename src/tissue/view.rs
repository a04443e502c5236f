//! One frame's iris with everything that is not tissue taken out: the pupil, the lids and reflections.

use crate::eye::patch::{IRIS_CELLS, SIDE, UNSEEN};
use crate::eye::{Ellipse, Lids, Patch, Point};
use crate::numeric::{ROUNDER, median, vectorised};

/// The edges of the pupil and of the lids blur this many cells into the iris.
const PUPIL_RIM_CELLS: f32 = 1.5;
const LID_RIM_CELLS: f32 = 1.5;
/// The limbus's own edge begins at this share of the iris's radius.
const LIMBUS_RIM: f32 = 0.94;
/// A cell is a reflection or a lash if it differs from the mean within this reach by this many times the usual
/// difference, and by this many levels. Crypts and the collarette stand out less.
const SURROUND_CELLS: usize = 4;
const INTRUDER_MEDIANS: f32 = 5.5;
const LEAST_INTRUDER_LEVELS: f32 = 28.0;
/// No crypt is this much darker than what surrounds it, however rich the texture.
const LASH_LEVELS: f32 = 36.0;
/// The halo of a reflection reaches this many cells, and the blur of a lash this many.
const HALO_CELLS: usize = 2;
const LASH_BLUR_CELLS: usize = 1;

/// A frame that shows the whole eye.
#[derive(Clone, Copy, Debug)]
pub struct IrisImage<'a> {
    /// Its place in the sequence.
    pub index: usize,
    /// Its iris.
    pub patch: &'a Patch,
    /// The iris's true size over the size that this frame alone gave, as the frames around it tell.
    pub size_correction: f32,
}

impl IrisImage<'_> {
    /// The pupil's width over the iris's.
    pub fn dilation(&self) -> f32 {
        let along = Point { x: 1.0, y: 0.0 };
        self.patch.pupil.extent(along) / (self.size_correction * self.patch.iris.extent(along))
    }
}

/// The bare tissue of a [`IrisImage`]. Places on it are given from the pupil's centre, in cells of an iris that faces
/// the camera, so that they mean the same in every frame.
pub(super) struct View<'a> {
    pub(super) image: IrisImage<'a>,
    /// The pupil's radius.
    pub(super) pupil_cells: f32,
    /// Turns a place into a position in the patch.
    frame: Ellipse,
    /// The patch's levels, with NaN where there is no tissue.
    levels: Vec<f32>,
}

impl<'a> View<'a> {
    /// The tissue of `image`, between the middle ones of `lids`, which were found in it and in frames like it.
    pub(super) fn of(image: IrisImage<'a>, lids: &[Lids]) -> Self {
        let Patch { pupil, iris, .. } = image.patch;
        let limbus = iris.scaled(image.size_correction);
        let (inner, outer) = (pupil.scaled(1.0 + PUPIL_RIM_CELLS / pupil.radius()), limbus.scaled(LIMBUS_RIM));
        let open_rows: [(f32, f32); SIDE] = std::array::from_fn(|column| {
            let rows = lids.iter().map(|lids| lids.open_rows(column as f32));
            (median(rows.clone().map(|rows| rows.0)) + LID_RIM_CELLS, median(rows.map(|rows| rows.1)) - LID_RIM_CELLS)
        });
        let mut levels: Vec<f32> = image.patch.levels.as_flattened().iter().map(|&level| level.into()).collect();
        vectorised!({
            for (row, levels) in levels.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
                for column in 0..SIDE {
                    let (at, (first, last)) = (Point { x: column as f32, y: row as f32 }, open_rows[column]);
                    let is_open = (inner.reach(at) > 1.0) & (outer.reach(at) < 1.0) & (at.y > first) & (at.y < last);
                    levels[column] = if is_open { levels[column] } else { f32::NAN };
                }
            }
            hide_intruders(&mut levels, image.patch.levels.as_flattened());
        });
        Self {
            image,
            pupil_cells: IRIS_CELLS * image.dilation(),
            frame: limbus.scaled(1.0 / IRIS_CELLS).moved_to(pupil.centre),
            levels,
        }
    }

    /// Where `place` lies in the patch.
    #[inline(always)]
    pub(super) fn in_patch(&self, place: Point) -> Point {
        self.frame.centre + self.frame.stretch(place)
    }

    /// The level at each of `places`, interpolated, or NaN where there is no tissue.
    #[inline(always)]
    pub(super) fn levels<const N: usize>(&self, places: impl Fn(usize) -> Point) -> [f32; N] {
        let (mut cells, mut across, mut down) = ([0u32; N], [0.0; N], [0.0; N]);
        for lane in 0..N {
            let Point { x, y } = self.in_patch(places(lane));
            let is_inside = (x > 0.0) & (x < SIDE as f32 - 1.01) & (y > 0.0) & (y < SIDE as f32 - 1.01);
            let (column, row) = (x - 0.5 + ROUNDER, y - 0.5 + ROUNDER);
            // The first cell is a corner of the patch, which is never tissue.
            cells[lane] = if is_inside { (row.to_bits() & 0xff) * SIDE as u32 + (column.to_bits() & 0xff) } else { 0 };
            (across[lane], down[lane]) = (x - (column - ROUNDER), y - (row - ROUNDER));
        }
        let mut levels = [0.0; N];
        for lane in 0..N {
            let block = &self.levels[cells[lane] as usize..][..SIDE + 2];
            let top = block[0] + across[lane] * (block[1] - block[0]);
            let bottom = block[SIDE] + across[lane] * (block[SIDE + 1] - block[SIDE]);
            levels[lane] = top + down[lane] * (bottom - top);
        }
        levels
    }
}

/// Turns the reflections and lashes in `levels` to NaN. `whole` is the patch with its pupil and lids.
#[inline(always)]
fn hide_intruders(levels: &mut [f32], whole: &[u8]) {
    let mapped = |values: &[f32], to: fn(f32) -> f32| values.iter().map(|&value| to(value)).collect::<Vec<f32>>();
    let sums = box_sums(&mapped(levels, |level| if level.is_nan() { 0.0 } else { level }), SURROUND_CELLS);
    let counts = box_sums(&mapped(levels, |level| if level.is_nan() { 0.0 } else { 1.0 }), SURROUND_CELLS);
    let excess: Vec<f32> =
        levels.iter().zip(sums).zip(counts).map(|((level, sum), count)| level - sum / count).collect();
    let usual = median(excess.iter().step_by(7).filter(|excess| !excess.is_nan()).map(|excess| excess.abs()));
    let limit = (INTRUDER_MEDIANS * usual).max(LEAST_INTRUDER_LEVELS);
    let is_bright = |(&excess, &level): (&f32, &u8)| f32::from(u8::from((excess > limit) | (level == UNSEEN)));
    let halos = box_sums(&excess.iter().zip(whole).map(is_bright).collect::<Vec<_>>(), HALO_CELLS);
    let is_dark = |&excess: &f32| f32::from(u8::from(excess < -limit.min(LASH_LEVELS)));
    let lashes = box_sums(&excess.iter().map(is_dark).collect::<Vec<_>>(), LASH_BLUR_CELLS);
    for ((level, halo), lash) in levels.iter_mut().zip(halos).zip(lashes) {
        *level = if halo + lash > 0.0 { f32::NAN } else { *level };
    }
}

/// The sum of the square within `reach` of each cell. Beyond the patch, its nearest cell stands in.
#[inline(always)]
fn box_sums(values: &[f32], reach: usize) -> Vec<f32> {
    let (mut sums, mut padded) = (vec![0.0; SIDE * SIDE], [0.0; SIDE + 2 * SURROUND_CELLS]);
    for (row, sums) in sums.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
        padded.fill(0.0);
        for near in (row..=row + 2 * reach).map(|near| near.saturating_sub(reach).min(SIDE - 1)) {
            padded[reach..].iter_mut().zip(&values[near * SIDE..][..SIDE]).for_each(|(sum, value)| *sum += value);
        }
        let (first, last) = (padded[reach], padded[reach + SIDE - 1]);
        padded[..reach].fill(first);
        padded[reach + SIDE..].fill(last);
        for step in 0..=2 * reach {
            sums.iter_mut().zip(&padded[step..][..SIDE]).for_each(|(sum, value)| *sum += value);
        }
    }
    sums
}
