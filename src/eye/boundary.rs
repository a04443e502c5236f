//! Sub-pixel refinement of an outline: the dark-to-bright edge on each ray, and a robust fit through those edges.

use fearless_simd::Simd;

use super::Ellipse;
use super::rays::{Fan, Lanes, RAYS, at_least, lane_dot, lanes};
use crate::capture::Frame;
use crate::numeric::{solve, vectorised};

/// Samples along each ray.
pub(super) const STEPS: usize = 24;
/// Samples averaged on each side of an edge.
const FLANK: usize = 4;
/// Their weights, which sum to 1. Dim cameras blur an edge over half the pupil's radius, so the filter is wide.
const TAPER: [f32; FLANK] = [0.28, 0.32, 0.26, 0.14];
/// Rounds of reweighting, over which the tolerance narrows from the whole band to its final value.
const ROUNDS: usize = 6;
/// Each round keeps this share of the tolerance.
const NARROWING: f32 = 0.62;
/// For this many rounds lids still count as boundary. The shape is held meanwhile, by half of the rays' weight, or it
/// would bend to take them in.
const ROUNDS_WITH_LIDS: usize = 2;
const SHAPE_HOLD: f32 = RAYS as f32 / 2.0;
/// The terms of a fit from this one on are the shape's. Those before it are the size and the centre.
const FIRST_SHAPE_TERM: usize = 3;
/// The pull on a term that should be free. It only keeps the equations solvable.
pub(super) const FREE: f32 = 0.01;

/// Greys across an outline, from inside it to outside.
pub(super) struct Band {
    pub(super) greys: [Lanes; STEPS],
    /// 1 for each ray that meets the outline inside the frame.
    pub(super) inside: Lanes,
    /// The distance between samples, as a share of the radius.
    step: f32,
}

impl Band {
    #[inline(always)]
    pub(super) fn across(frame: &Frame, fan: &Fan, outline: &Ellipse, step: f32) -> Self {
        let mut greys = [[0.0; RAYS]; STEPS];
        for (index, greys) in greys.iter_mut().enumerate() {
            *greys = fan.points(outline, |ray| 1.0 + offset(index as f32, ray) * step).greys(frame);
        }
        Self { greys, inside: fan.points(outline, |_| 1.0 + 2.0 * step).inside(frame), step }
    }

    /// The steepest rise on each ray, after `favour` has weighed it by the grey that it starts from.
    #[inline(always)]
    pub(super) fn edges(&self, favour: impl Fn(f32) -> f32) -> Edges {
        let greys = &self.greys;
        let mut rises = [[0.0; RAYS]; STEPS];
        for at in FLANK..STEPS - FLANK {
            rises[at] = lanes(|ray| {
                (1..FLANK + 1)
                    .fold(0.0, |sum, far| sum + TAPER[far - 1] * (greys[at + far][ray] - greys[at - far][ray]))
            });
        }
        // All rays are scanned together for the place of their edge, and only there is the edge worked out.
        let (mut best, mut places) = ([0.0; RAYS], [0u32; RAYS]);
        for at in FLANK + 1..STEPS - FLANK - 1 {
            for ray in 0..RAYS {
                let here = rises[at][ray];
                let merit = here * favour(greys[at - FLANK][ray]);
                let is_best = (here >= rises[at - 1][ray]) & (here > rises[at + 1][ray]) & (merit > best[ray]);
                best[ray] = if is_best { merit } else { best[ray] };
                places[ray] = if is_best { at as u32 } else { places[ray] };
            }
        }
        let mut edges = Edges::default();
        for (ray, at) in places.into_iter().map(|at| at as usize).enumerate() {
            if (FLANK + 1..STEPS - FLANK - 1).contains(&at) {
                let (before, here, after) = (rises[at - 1][ray], rises[at][ray], rises[at + 1][ray]);
                let vertex = 0.5 * (after - before) / at_least(2.0 * here - before - after, 1e-6);
                edges.offset[ray] = offset(at as f32 + vertex, ray) * self.step;
                edges.rise[ray] = here;
                edges.beyond[ray] = at_least(at_least(greys[at - 3][ray], greys[at + 1][ray]), greys[at + FLANK][ray]);
            }
        }
        edges
    }

    /// Half the band's width, as a share of the radius.
    pub(super) fn reach(&self) -> f32 {
        self.step * (STEPS / 2 - FLANK) as f32
    }
}

/// Steps from the outline to a sample. Neighbouring rays are staggered, so that sharp edges do not alias.
#[inline(always)]
fn offset(index: f32, ray: usize) -> f32 {
    index - STEPS as f32 / 2.0 + 0.25 + (ray % 2) as f32 * 0.5
}

/// The edge that each ray found.
pub(super) struct Edges {
    /// How far outside the outline it lies, as a share of the radius.
    pub(super) offset: Lanes,
    /// Its height in greys, or 0 where there is none.
    pub(super) rise: Lanes,
    /// The brightest grey near it.
    pub(super) beyond: Lanes,
}

impl Default for Edges {
    fn default() -> Self {
        Self { offset: [0.0; RAYS], rise: [0.0; RAYS], beyond: [0.0; RAYS] }
    }
}

/// What a fit is pulled towards where the rays leave it free, and how hard, in rays' worth of weight.
pub(super) struct Prior {
    pub(super) change: [f32; 5],
    pub(super) weight: [f32; 5],
}

/// How far an edge may lie from the fit, as a share of the radius: in its first round, and in its last.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub(super) first: f32,
    pub(super) last: f32,
}

/// An outline's correction, for [`Ellipse::adjusted`], and how well each ray agrees with it, from 0 to 1.
pub(super) struct Fit {
    pub(super) change: [f32; 5],
    pub(super) agreement: Lanes,
}

impl Fit {
    /// Fits the harmonics of `fan` to `offsets` with Tukey's biweight, which ends up ignoring lids and lashes.
    pub(super) fn through(
        fan: &Fan,
        offsets: &Lanes,
        trust: &Lanes,
        tolerance: Tolerance,
        prior: &Prior,
    ) -> Option<Self> {
        vectorised!(simd => Self::reweighted(simd, fan, (offsets, trust), tolerance, prior))
    }

    #[inline(always)]
    fn reweighted(
        simd: impl Simd,
        fan: &Fan,
        (offsets, trust): (&Lanes, &Lanes),
        tolerance: Tolerance,
        prior: &Prior,
    ) -> Option<Self> {
        let mut change = [0.0; 5];
        let mut agreement = [1.0; RAYS];
        for round in 0..ROUNDS {
            let weights = lanes(|ray| trust[ray] * agreement[ray]);
            let (mut matrix, mut right) = ([[0.0; 5]; 5], [0.0; 5]);
            for row in 0..5 {
                let weighted = lanes(|ray| weights[ray] * fan.0[row][ray]);
                for (entry, harmonic) in matrix[row][..=row].iter_mut().zip(&fan.0) {
                    *entry = f64::from(lane_dot(simd, &weighted, harmonic));
                }
                let pull = prior.weight[row]
                    + if row >= FIRST_SHAPE_TERM && round < ROUNDS_WITH_LIDS { SHAPE_HOLD } else { 0.0 };
                matrix[row][row] += f64::from(pull);
                right[row] = f64::from(lane_dot(simd, &weighted, offsets) + pull * prior.change[row]);
            }
            change = solve(matrix, right)?.map(|value| value as f32);
            let limit = at_least(tolerance.first * NARROWING.powi(round as i32), tolerance.last);
            let limit = if round + 1 == ROUNDS { tolerance.last } else { limit };
            agreement = lanes(|ray| {
                let fitted = (0..5).fold(0.0, |sum, term| sum + change[term] * fan.0[term][ray]);
                let miss = (offsets[ray] - fitted) / limit;
                at_least(1.0 - miss * miss, 0.0).powi(2)
            });
        }
        Some(Self { change, agreement })
    }

    /// The most that the fit moves any part of the outline, roughly, as a share of the radius.
    pub(super) fn movement(&self) -> f32 {
        self.change.iter().map(|term| term * term).sum::<f32>().sqrt()
    }
}
