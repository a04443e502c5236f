//! The pupil's boundary, refined from a guess, with the evidence for it.

use super::Ellipse;
use super::boundary::{Band, FREE, Fit, Prior, STEPS, Tolerance};
use super::rays::{Lanes, RAYS, ROUND, at_least, at_most, lane_quantile, lanes};
use crate::capture::Frame;
use crate::numeric::{dot, vectorised};

/// The distance between samples, and its bounds as shares of the radius. Edges are found within eight steps, which is
/// more than a pupil changes in a frame. A wide pupil needs the finer steps to keep its edge apart from the limbus.
const STEP_PX: f32 = 3.0;
const LEAST_STEP: f32 = 0.04;
const MOST_STEP: f32 = 0.06;
/// Smaller pupils cannot be told from specks.
const LEAST_RADIUS_PX: f32 = 4.0;
/// A pupil seen from 65° off axis is this flat.
const LEAST_ASPECT: f32 = 0.42;
/// An edge that ends this many contrasts above the pupil's grey is a reflection or a lid.
const GLARE_CONTRASTS: f32 = 3.5;
/// An edge that rises by less than this share of the contrast counts for less.
const FULL_TRUST_RISE: f32 = 0.35;
/// How far an edge may lie from the ellipse: real pupils are irregular by a few percent, and pixels are coarse.
const TOLERANCE: f32 = 0.13;
const LEAST_TOLERANCE_PX: f32 = 1.0;
/// The outline is sampled afresh when a fit moves it by more than this share of its radius.
const SETTLED: f32 = 0.03;
const MOST_PASSES: usize = 4;
/// A blob that has less support than this after two passes is no pupil, and gets no more.
const HOPELESS_SUPPORT: f32 = 0.3;
/// Rays' worth of pull towards a circle, which matters only where much of the boundary is hidden.
const ROUNDNESS_PULL: f32 = 8.0;

/// The samples at which the grey is read: inside the pupil, just outside it, and well into the iris.
const INSIDE_STEP: usize = 2;
const NEAR_STEP: usize = STEPS / 2 + 1;
const FAR_STEP: usize = STEPS - 8;
/// The pupil's grey is this quantile of the rays', a little under the median since glints only brighten.
const GREY_QUANTILE: f32 = 0.4;
/// The contrast just outside the edge counts as this share of the full one at least, since a blurred edge starts slowly.
const LEAST_NEAR_CONTRAST: f32 = 0.4;
/// An edge that starts this many near contrasts above the pupil's grey is a ridge of the iris, and keeps only the
/// second figure of its height.
const RIDGE_CONTRASTS: f32 = 1.6;
const RIDGE_WEIGHT: f32 = 0.02;
/// The fit's first round takes in this many times the band's reach, and so every edge.
const FIRST_TOLERANCE_REACHES: f32 = 1.3;
/// A ray that agrees with the fit by this much supports it in full.
const FULL_AGREEMENT: f32 = 2.0 / 3.0;
/// The inside is sampled on these rings, as shares of the radius.
const CORE_RINGS: [f32; 4] = [0.1, 0.25, 0.4, 0.55];
/// Its unevenness is the spread between these two low quantiles, which no glint reaches.
const CORE_QUANTILES: [f32; 2] = [0.1, 0.3];
/// An edge's rise is taken over this many steps.
const RISE_STEPS: f32 = 4.5;

/// How much brighter than a pupil its iris is, as a share of the pupil's grey; and the same in haze, with this support.
const LEAST_CONTRAST: f32 = 0.1;
const HAZY_CONTRAST: f32 = 0.04;
const HAZY_SUPPORT: f32 = 0.65;

/// A pupil's boundary and the evidence for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pupil {
    /// The boundary.
    pub outline: Ellipse,
    /// The share of the boundary along which an edge was seen. Lids, lashes and reflections lower it.
    pub support: f32,
    /// The grey just inside the boundary.
    pub grey: f32,
    /// How much brighter the iris is just outside it.
    pub contrast: f32,
    /// The width of the edge as a share of the radius.
    pub edge_width: f32,
    /// How uneven the inside is, as a share of the contrast. It is high where an iris was taken for the pupil.
    pub unevenness: f32,
}

impl Pupil {
    /// Whether it is dark enough to be a hole, and not a shade of skin. Even a washed-out pupil is an eighth darker
    /// than its iris, unless haze lifts the whole picture, and then its edge is still seen nearly all round.
    pub(super) fn is_dark(&self) -> bool {
        self.contrast >= self.grey * if self.support >= HAZY_SUPPORT { HAZY_CONTRAST } else { LEAST_CONTRAST }
    }

    /// How far outside the outline the edge lies on each ray, as a share of the radius, or 0 where it was not seen.
    pub(super) fn edge_offsets(&self, frame: &Frame) -> Lanes {
        let band = Band::across(frame, &ROUND, &self.outline, step_for(self.outline.radius()));
        let edges =
            band.edges(|before| at_least(1.0 - at_least(before - self.grey, 0.0) / self.contrast, RIDGE_WEIGHT));
        let is_seen = |ray: usize| {
            edges.offset[ray].abs() < 2.0 * TOLERANCE && edges.beyond[ray] < self.grey + GLARE_CONTRASTS * self.contrast
        };
        lanes(|ray| if is_seen(ray) { edges.offset[ray] } else { 0.0 })
    }

    /// The pupil whose boundary lies near `guess`.
    pub(super) fn refine(frame: &Frame, guess: Ellipse) -> Option<Self> {
        let mut outline = guess;
        for pass in 1.. {
            let (pupil, movement) = vectorised!(Self::pass(frame, outline))?;
            outline = pupil.outline;
            if !(outline.radius() >= LEAST_RADIUS_PX && outline.aspect() >= LEAST_ASPECT) {
                break;
            }
            if movement < SETTLED || pass == MOST_PASSES || (pass > 1 && pupil.support < HOPELESS_SUPPORT) {
                return Some(pupil);
            }
        }
        None
    }

    #[inline(always)]
    fn pass(frame: &Frame, guess: Ellipse) -> Option<(Self, f32)> {
        let radius = guess.radius();
        let step = step_for(radius);
        let band = Band::across(frame, &ROUND, &guess, step);
        let level = |first: usize| {
            lanes(|ray| (band.greys[first][ray] + band.greys[first + 1][ray] + band.greys[first + 2][ray]) / 3.0)
        };
        let inner = level(INSIDE_STEP);
        let grey = lane_quantile(&inner, GREY_QUANTILE);
        let contrast = lane_quantile(&level(FAR_STEP), 0.5) - grey;
        if contrast < 1.0 {
            return None;
        }
        // Around a wide pupil, the band's outer end is already on the sclera.
        let near_contrast = at_least(lane_quantile(&level(NEAR_STEP), 0.5) - grey, LEAST_NEAR_CONTRAST * contrast);
        // The pupil's edge starts from the pupil's grey. The iris's own ridges, however steep, start higher.
        let edges = band.edges(|before| {
            at_least(1.0 - at_least(before - grey, 0.0) / (RIDGE_CONTRASTS * near_contrast), RIDGE_WEIGHT)
        });
        let unlit = lanes(|ray| f32::from(u8::from(edges.beyond[ray] < grey + GLARE_CONTRASTS * contrast)));
        // A reflection's halo reaches the rays beside it.
        let clear = lanes(|ray| unlit[(ray + RAYS - 1) % RAYS] * unlit[ray] * unlit[(ray + 1) % RAYS]);
        let trust: Lanes =
            lanes(|ray| clear[ray] * band.inside[ray] * at_most(edges.rise[ray] / (FULL_TRUST_RISE * contrast), 1.0));
        let elongation = guess.elongation();
        let prior = Prior {
            change: [0.0, 0.0, 0.0, -elongation.x, -elongation.y],
            weight: [FREE, FREE, FREE, ROUNDNESS_PULL, ROUNDNESS_PULL],
        };
        let tolerance = Tolerance {
            first: FIRST_TOLERANCE_REACHES * band.reach(),
            last: TOLERANCE.max(LEAST_TOLERANCE_PX / radius),
        };
        let fit = Fit::through(&ROUND, &edges.offset, &trust, tolerance, &prior)?;
        let seen = lanes(|ray| trust[ray] * at_most(fit.agreement[ray] * (1.0 / FULL_AGREEMENT), 1.0));
        let support = dot(&seen, &ROUND.0[0]);
        let outline = guess.adjusted(fit.change);
        let core = ROUND.points(&outline, |ray| CORE_RINGS[ray % CORE_RINGS.len()]).greys(frame);
        let [darkest, usual] = [lane_quantile(&core, CORE_QUANTILES[0]), lane_quantile(&core, CORE_QUANTILES[1])];
        let pupil = Self {
            outline,
            // A ray lost in glare is less of a doubt than one that contradicts the outline.
            support: support / (0.5 * (RAYS as f32 + dot(&clear, &ROUND.0[0]))),
            grey,
            contrast,
            edge_width: RISE_STEPS * step * contrast * support / at_least(dot(&seen, &edges.rise), 1e-3),
            unevenness: (usual.max(grey) - darkest.min(grey)) / contrast,
        };
        Some((pupil, fit.movement()))
    }
}

/// The distance between samples across the edge of a pupil of `radius_px`, as a share of it.
#[inline(always)]
fn step_for(radius_px: f32) -> f32 {
    (STEP_PX / radius_px).clamp(LEAST_STEP, MOST_STEP)
}
