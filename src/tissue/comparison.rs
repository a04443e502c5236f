//! How the iris moved between one frame with a wide pupil and one with a narrow pupil.

use serde::Serialize;

use super::IrisImage;
use super::align::Alignment;
use super::evidence::{Products, Regions, SECTOR_ANGLES, ZONES};
use super::motion::{Grid, Motion, term};
use super::texture::Texture;
use super::view::View;
use crate::eye::patch::IRIS_CELLS;
use crate::eye::{Lids, Point};

/// The search for tissue starts from this share of the pupil's change, and also tries these steps from it.
const USUAL_STRETCH: f32 = 0.85;
const STRETCH_STEPS: [f32; 3] = [-0.3, 0.0, 0.3];
/// How many cells each thing may slide against the pupil's centre: tissue, as the eye turns; a lens that sits still,
/// or a print that recedes; and a loose lens or print.
const TISSUE_REACH: i32 = 4;
const STILL_REACH: i32 = 1;
const LOOSE_REACH: i32 = 10;

/// How one part of the iris moved, in the pixels of the frame with the narrow pupil.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Arrow {
    /// Where its texture was while the pupil was wide, with the movement of the whole eye taken out.
    pub from: Point,
    /// Where it is now.
    pub to: Point,
    /// Whether it moved as tissue does.
    pub followed: bool,
}

/// Two frames, and three accounts of the motion between them.
pub(super) struct Comparison {
    pub(super) grid: Grid,
    /// The motion that fits best when the iris is free to stretch.
    pub(super) motion: Motion,
    /// That account against a rigid one that stayed with the limbus, and against the best rigid one anywhere.
    pub(super) against_still: Regions,
    pub(super) against_loose: Regions,
    /// The texture of the narrow frame.
    pub(super) target: Texture,
    /// The correlation of the frames under `motion`.
    pub(super) similarity: f32,
}

impl Comparison {
    pub(super) fn of(wide: &View, narrow: &View) -> Self {
        let (grid, target, tissue) = align_as_tissue(wide, narrow);
        // What tissue explains is taken out first, so that a faint second layer is not lost behind it.
        let rest = target.without(&tissue.texture);
        let unmoved = Alignment::at(wide, &grid, Motion::default());
        let receded = Motion::default().with(term::ZOOM, IRIS_CELLS * grid.pupil_change / grid.pupil_cells);
        let search = |start: &Alignment, reach| start.search(&rest, &grid, reach, &[Motion::default()]);
        let near = search(&unmoved, STILL_REACH);
        let others = [search(&unmoved, LOOSE_REACH), search(&Alignment::at(wide, &grid, receded), TISSUE_REACH)];
        let far = if others[0].1 >= others[1].1 { others[0] } else { others[1] };
        let against = |(start, _)| {
            let rigid = Alignment::refine::<{ term::FLAT }>(wide, &rest, &grid, start);
            Products::by_region(&target, &tissue.texture, &rigid.texture, &grid)
        };
        let against_still = against(near);
        let against_loose = if far.0 == near.0 { against_still } else { against(far) };
        let similarity = tissue.texture.correlation(&target);
        Self { grid, motion: tissue.motion, against_still, against_loose, target, similarity }
    }

    /// How far the middle of `zone` moved, as a share of what an evenly stretching sheet would.
    pub(super) fn following(&self, zone: usize) -> f32 {
        let ring = self.middle_ring(zone);
        self.motion.outward(&self.grid, ring) / (self.grid.pupil_change * (1.0 - self.grid.depth(ring)))
    }

    /// The motion in the middle of a region of `narrow`.
    pub(super) fn arrow(&self, narrow: &View, (zone, sector): (usize, usize), followed: bool) -> Arrow {
        let (ring, angle) = (self.middle_ring(zone), sector * SECTOR_ANGLES + SECTOR_ANGLES / 2);
        let in_frame =
            |motion: Motion| narrow.image.patch.in_frame(narrow.in_patch(motion.places(&self.grid, ring)(angle)));
        Arrow { from: in_frame(self.motion.radial_part(1.0)), to: in_frame(Motion::default()), followed }
    }

    fn middle_ring(&self, zone: usize) -> usize {
        let middle = (ZONES[zone].start + ZONES[zone].end) / 2.0;
        (0..self.grid.rings()).find(|&ring| self.grid.depth(ring) >= middle).unwrap_or(0)
    }
}

fn align_as_tissue(wide: &View, narrow: &View) -> (Grid, Texture, Alignment) {
    let grid = Grid::between(wide, narrow);
    let target = Texture::of(narrow, &grid, &Motion::default());
    let stretch = |share: f32| Motion::default().with(term::STRETCH, share * grid.pupil_change);
    let start = Alignment::at(wide, &grid, stretch(USUAL_STRETCH));
    let (coarse, _) = start.search(&target, &grid, TISSUE_REACH, &STRETCH_STEPS.map(stretch));
    let tissue = Alignment::refine::<{ term::ALL }>(wide, &target, &grid, coarse);
    (grid, target, tissue)
}

/// The correlation of two irises, allowing for any gaze, roll and size of pupil. Two different eyes seldom reach 0.45.
pub fn similarity(one: IrisImage, other: IrisImage) -> f32 {
    let [one, other] = [one, other].map(|image| View::of(image, &[Lids::find(image.patch)]));
    let (_, target, tissue) = align_as_tissue(&one, &other);
    tissue.texture.correlation(&target)
}
