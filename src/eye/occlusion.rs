//! Which part of the iris the lids and lashes leave open.

use std::f32::consts::TAU;

use super::rays::{Lanes, RAYS, ROUND, lanes};
use super::{Iris, Lids, Patch, Point, Pupil, SATURATED};
use crate::capture::Frame;
use crate::numeric::{median, vectorised};

/// Rings sampled from the pupil to the limbus.
const RINGS: usize = 12;
/// They keep this share of the way clear of both edges.
const RIM: f32 = 0.1;
/// A ray is on the open sides of the iris where its cosine with the lids' opening is above this: within 25°.
pub(super) const SIDE_COSINE: f32 = 0.9;
/// Shadows are measured between these shares of the way from the pupil to the limbus.
const SHADOW_DEPTHS: std::ops::Range<f32> = 0.33..0.85;
/// Rings over which the usable area is summed.
const AREA_RINGS: usize = 24;
/// A cell is covered if it differs from the open sides of its ring by this share of their grey, plus this many of
/// their own deviations.
const COVERED_SHARE: f32 = 0.1;
const COVERED_DEVIATIONS: f32 = 3.0;

/// How far the iris can be seen in each direction.
#[derive(Clone, Debug)]
pub struct OpenIris {
    pupil: Pupil,
    iris: Iris,
    /// For each ray, the open share of the way from the pupil to the limbus.
    open: Lanes,
    /// The median grey of the open iris.
    pub grey: f32,
}

impl OpenIris {
    /// Finds, on each ray, the point beyond which the grey is mostly unlike the iris's.
    pub fn of(frame: &Frame, pupil: &Pupil, iris: &Iris) -> Self {
        let (inner, outer) = (ROUND.points(&pupil.outline, |_| 1.0), ROUND.points(&iris.outline, |_| 1.0));
        let is_side = |ray: &usize| ROUND.direction(*ray).dot(iris.axis()).abs() > SIDE_COSINE;
        let (mut open, mut best, mut run) = ([1.0; RAYS], [0.0; RAYS], [0.0; RAYS]);
        let mut greys_of_rings = Vec::new();
        for ring in (0..RINGS).rev() {
            let points = inner.towards(&outer, RIM + (1.0 - 2.0 * RIM) * (ring as f32 + 0.5) / RINGS as f32);
            let (greys, inside) = vectorised!((points.greys(frame), points.inside(frame)));
            let sides = || (0..RAYS).filter(is_side).map(|ray| greys[ray]);
            let usual = median(sides());
            let limit = COVERED_SHARE * usual + COVERED_DEVIATIONS * median(sides().map(|grey| (grey - usual).abs()));
            for ray in 0..RAYS {
                run[ray] += if (greys[ray] - usual).abs() > limit || inside[ray] == 0.0 { 1.0 } else { -1.0 };
                if run[ray] > best[ray] {
                    (best[ray], open[ray]) = (run[ray], ring as f32 / RINGS as f32);
                }
            }
            greys_of_rings.push(usual);
        }
        // Lids are smooth, so a ray that disagrees with its neighbours met a crypt or a single lash.
        let open = lanes(|ray| median((RAYS - 2..=RAYS + 2).map(|step| open[(ray + step) % RAYS])));
        Self { pupil: *pupil, iris: *iris, open, grey: median(greys_of_rings) }
    }

    /// The share of the iris ring's area that no lid or reflection covers, and that lies inside `frame`.
    pub fn usable_share(&self, frame: &Frame) -> f32 {
        let patch = Patch::of(frame, &self.pupil, &self.iris);
        let lids = Lids::find(&patch);
        let (inner, outer) = (ROUND.points(&self.pupil.outline, |_| 1.0), ROUND.points(&self.iris.outline, |_| 1.0));
        let (mut usable, mut whole) = (0.0, 0.0);
        for depth in (0..AREA_RINGS).map(|ring| (ring as f32 + 0.5) / AREA_RINGS as f32) {
            let points = inner.towards(&outer, depth);
            let (greys, inside) = (points.greys(frame), points.inside(frame));
            let area = self.pupil.outline.radius() * (1.0 - depth) + self.iris.outline.radius() * depth;
            let is_usable = |&ray: &usize| {
                inside[ray] == 1.0 && greys[ray] < SATURATED && lids.leave_open(patch.in_cells(points.at(ray)))
            };
            usable += area * (0..RAYS).filter(is_usable).count() as f32;
            whole += area * RAYS as f32;
        }
        usable / whole
    }

    /// Whether `point` is on open iris, clear of the limbus and the lids. The inner third is left out, since real iris
    /// shows there through the opening of a patterned lens.
    pub fn holds(&self, point: Point) -> bool {
        let (inner, outer) = (self.pupil.outline.reach(point), self.iris.outline.reach(point));
        let beyond_pupil = (inner - 1.0) * self.pupil.outline.radius();
        let depth = beyond_pupil / (beyond_pupil + (1.0 - outer) * self.iris.outline.radius());
        if !SHADOW_DEPTHS.contains(&depth) {
            return false;
        }
        let Point { x, y } = point - self.pupil.outline.centre;
        depth < self.open[(y.atan2(x) / TAU * RAYS as f32 + RAYS as f32 + 0.5) as usize % RAYS] - RIM
    }
}
