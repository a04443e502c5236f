//! Czajka's pupil detector (section V.A.1): a Hough transform on gradient direction, sensitive to dark circles only.
//!
//! Each centre gathers its votes, where the textbook form scatters them, so that a radius costs sixteen shifted
//! additions of whole planes. Radii beyond the first few are found on halved copies.

use super::Ellipse;
use super::plane::Plane;
use super::rays::{at_least, at_most};
use crate::numeric::{ROUNDER, dot};

/// Directions over half a turn. The opposite ones reuse their votes with the sign turned.
const DIRECTIONS: [(f32, f32); 8] = [
    (1.0, 0.0),
    (0.924, 0.383),
    (0.707, 0.707),
    (0.383, 0.924),
    (0.0, 1.0),
    (-0.383, 0.924),
    (-0.707, 0.707),
    (-0.924, 0.383),
];
/// Radii in cells, a third of an octave apart. The first two are tried on the finest plane only.
const RADII: [f32; 5] = [2.5, 3.2, 4.0, 5.0, 6.3];
/// A perfect vote.
const FULL_VOTE: f32 = 127.0;
/// The share of the votes that makes a centre a candidate. A half-covered pupil gets about this.
const LEAST_VOTES: f32 = 0.25;
/// Candidates with less than this share of the best one's votes are dropped.
const RIVAL_VOTES: f32 = 0.6;

/// A circle of the scene's typical grey loses this share of its merit.
const PALENESS_COST: f32 = 0.6;

/// A scene's greys are judged from about this many cells. Its typical one is this quantile, which lies on skin.
const SCENE_SAMPLES: usize = 800;
const TYPICAL_QUANTILE: f64 = 0.6;
/// A plane with a shorter side than this has no room for the largest circle.
const LEAST_SIDE_CELLS: usize = 12;
/// A gradient gets half a vote at this share of the scene's root mean square one, and at this many greys at least.
const HALF_VOTE_SHARE: f32 = 0.35;
const LEAST_HALF_VOTE_GREYS: f32 = 2.0;
/// The largest radius, rounded up.
const PADDING_CELLS: usize = 7;

/// A place where a pupil may be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) outline: Ellipse,
    /// The share of the votes, weighted by how dark the inside is.
    pub(super) merit: f32,
}

/// The greys of the darkest and of a typical part of the scene.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scene {
    darkest: f32,
    typical: f32,
}

impl Scene {
    #[inline(always)]
    pub(super) fn of(plane: &Plane) -> Self {
        // Flat cells are borders or saturation, and say nothing of the eye.
        let cells = plane
            .greys
            .windows(3)
            .step_by((plane.greys.len() / SCENE_SAMPLES) | 1)
            .filter(|cells| cells[0] != cells[1] || cells[1] != cells[2]);
        let mut greys: Vec<f32> = cells.map(|cells| cells[1]).collect();
        let typical = crate::numeric::quantile(&mut greys, TYPICAL_QUANTILE);
        Self { darkest: greys.iter().copied().fold(typical, at_most), typical }
    }

    /// The spread of greys from the darkest to the typical.
    pub(super) fn range(&self) -> f32 {
        at_least(self.typical - self.darkest, 1.0)
    }

    /// 0 for the darkest grey and 1 for the typical one, steepest in the shadows, where a pupil's edge is.
    #[inline(always)]
    fn shadows_lifted(&self, grey: f32) -> f32 {
        let level = at_least(grey - self.darkest, 0.0) / self.range();
        3.0 * level / (2.0 + level)
    }

    /// 1 for the darkest grey, falling to 0 at the typical one.
    pub(super) fn darkness(&self, grey: f32) -> f32 {
        at_most(at_least((self.typical - grey) / self.range(), 0.0), 1.0)
    }
}

/// Which circles a search is for.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    /// The darkest, which is usually the pupil.
    Darkest,
    /// All, however pale, but for those inside this outline.
    Outside(Option<Ellipse>),
}

/// The best dark circle in `plane` and its near equals, best first.
#[inline(always)]
pub(super) fn dark_circles(mut plane: Plane, scene: Scene, wanted: Wanted) -> Vec<Candidate> {
    let mut candidates = Candidates { found: Vec::new(), best: 0.0, wanted };
    let mut radii = &RADII[..];
    for grey in &mut plane.greys {
        *grey = scene.shadows_lifted(*grey);
    }
    while plane.width.min(plane.height) >= LEAST_SIDE_CELLS {
        let votes = Votes::of(&plane, scene.range());
        for &radius in radii {
            votes.add_candidates(&plane, radius, &mut candidates);
        }
        (plane, radii) = (plane.halved(), &RADII[2..]);
    }
    let Candidates { mut found, best, .. } = candidates;
    found.retain(|candidate| candidate.merit >= RIVAL_VOTES * best);
    found.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    found
}

/// The candidates so far, and the best merit among them.
struct Candidates {
    found: Vec<Candidate>,
    best: f32,
    wanted: Wanted,
}

/// For each direction, how surely each cell's gradient points that way. Padded above and below with no votes.
struct Votes {
    planes: Vec<i8>,
    padding: usize,
}

impl Votes {
    #[inline(always)]
    fn of(plane: &Plane, greys_in_unit: f32) -> Self {
        let (width, cells) = (plane.width, plane.greys.len());
        let (mut across, mut down, mut weight) = (vec![0.0; cells], vec![0.0; cells], vec![0.0; cells]);
        let inner = cells - 2 * width - 2;
        let grey = |offset: usize| &plane.greys[offset..offset + inner];
        let [a, b, c, d, f, g, h, i] = [0, 1, 2, width, width + 2, 2 * width, 2 * width + 1, 2 * width + 2].map(grey);
        let [dx, dy, size] = [&mut across, &mut down, &mut weight].map(|values| &mut values[width + 1..][..inner]);
        for at in 0..inner {
            dx[at] = (c[at] - a[at]) + 2.0 * (f[at] - d[at]) + (i[at] - g[at]);
            dy[at] = (g[at] - a[at]) + 2.0 * (h[at] - b[at]) + (i[at] - c[at]);
            size[at] = (dx[at] * dx[at] + dy[at] * dy[at]).sqrt();
        }
        for row in weight.chunks_exact_mut(width) {
            (row[0], row[width - 1]) = (0.0, 0.0);
        }
        // The paper ignores gradients below a threshold set for its camera. Here weak ones fade out relative to the
        // scene's own, and strong ones saturate.
        let usual = at_least(
            HALF_VOTE_SHARE * (dot(&weight, &weight) / cells as f32).sqrt(),
            LEAST_HALF_VOTE_GREYS / greys_in_unit,
        );
        for ((dx, dy), size) in across.iter_mut().zip(&mut down).zip(&mut weight) {
            let unit = 1.0 / at_least(*size, 1e-6);
            (*dx, *dy, *size) = (*dx * unit, *dy * unit, FULL_VOTE * *size / (*size + usual));
        }
        let padding = PADDING_CELLS * (width + 1);
        let mut planes = vec![0; DIRECTIONS.len() * (cells + 2 * padding)];
        for (votes, (x, y)) in planes.chunks_exact_mut(cells + 2 * padding).zip(DIRECTIONS) {
            for (((vote, dx), dy), weight) in votes[padding..].iter_mut().zip(&across).zip(&down).zip(&weight) {
                let cosine = dx * x + dy * y;
                *vote = (cosine * cosine * cosine * weight + ROUNDER).to_bits() as i8;
            }
        }
        Self { planes, padding }
    }

    #[inline(always)]
    fn add_candidates(&self, plane: &Plane, radius: f32, candidates: &mut Candidates) {
        let (width, cells) = (plane.width, plane.greys.len());
        let mut sums = vec![0i16; cells];
        let sides: [[&[i8]; 2]; DIRECTIONS.len()] = std::array::from_fn(|direction| {
            let (x, y) = DIRECTIONS[direction];
            let offset = ((y * radius).round() as isize * width as isize + (x * radius).round() as isize) as usize;
            let first = direction * (cells + 2 * self.padding) + self.padding;
            [&self.planes[first + offset..], &self.planes[first - offset..]]
        });
        // Each pass over the sums takes several directions, but no more than there are registers for.
        for &[[a, b], [c, d], [e, f], [g, h]] in sides.as_chunks().0 {
            let (a, b, c, d) = (&a[..cells], &b[..cells], &c[..cells], &d[..cells]);
            let (e, f, g, h) = (&e[..cells], &f[..cells], &g[..cells], &h[..cells]);
            for at in 0..cells {
                let vote = |ahead: &[i8], behind: &[i8]| i16::from(ahead[at]) - i16::from(behind[at]);
                sums[at] += vote(a, b) + vote(c, d) + vote(e, f) + vote(g, h);
            }
        }
        let full = 2.0 * DIRECTIONS.len() as f32 * FULL_VOTE;
        let least = (LEAST_VOTES * full) as i16;
        // A peak is above the four neighbours before it, and not below the four after it.
        let (first, inner) = (width + 1, cells - 2 * width - 2);
        let [a, b, c, d, here, f, g, h, i] =
            [0, 1, 2, width, width + 1, width + 2, 2 * width, 2 * width + 1, 2 * width + 2]
                .map(|at| &sums[at..][..inner]);
        let mut peaks = vec![0u8; inner.next_multiple_of(8)];
        for (at, peak) in peaks[..inner].iter_mut().enumerate() {
            let (before, after) = (a[at].max(b[at]).max(c[at].max(d[at])), f[at].max(g[at]).max(h[at].max(i[at])));
            *peak = u8::from((here[at] > before) & (here[at] >= after.max(least)));
        }
        for (block, &run) in peaks.as_chunks::<8>().0.iter().enumerate() {
            let mut left = u64::from_le_bytes(run);
            while left != 0 {
                let at = first + 8 * block + left.trailing_zeros() as usize / 8;
                left &= left - 1;
                let weight = match candidates.wanted {
                    Wanted::Darkest => 1.0 - PALENESS_COST * at_most(plane.greys[at], 1.0),
                    Wanted::Outside(known) => {
                        f32::from(known.is_none_or(|known| known.reach(plane.position(at)) > 1.0))
                    }
                };
                let merit = f32::from(sums[at]) / full * weight;
                if merit > RIVAL_VOTES * candidates.best {
                    let outline = Ellipse::round(plane.position(at), radius * plane.scale as f32);
                    candidates.found.push(Candidate { outline, merit });
                    candidates.best = at_least(merit, candidates.best);
                }
            }
        }
    }
}
