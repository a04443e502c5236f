//! The iris's outer boundary, measured on the two arcs that the lids leave open.

use std::f32::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use super::boundary::{Band, Fit, Prior, STEPS};
use super::rays::{Fan, Lanes, RAYS, at_least, at_most, lane_quantile, lanes};
use super::{Ellipse, Point, Pupil};
use crate::capture::Frame;
use crate::numeric::{dot, vectorised};

/// Each open arc spans this angle.
const ARC: f32 = 80.0 * PI / 180.0;
/// Rays on each arc.
const ARC_RAYS: usize = RAYS / 2;
/// The distance between samples in refinement, as a share of the radius. The limbus is a soft edge.
const STEP: f32 = 0.028;
/// How far an edge may lie from the outline, as a share of the radius.
const TOLERANCE: f32 = 0.055;
/// Rays saturate at this share of the usual rise from iris to sclera.
const KNEE: f32 = 0.6;
/// An edge that rises by less than this, after saturation, counts for less.
const FULL_TRUST_RISE: f32 = 0.15;
/// Rays' worth of pull towards the pupil's centre.
const CENTRE_PULL: f32 = 3.0;
/// A ring that is smaller, or nearer to the pupil, is only the far side of the dark spot's own edge.
const LEAST_RADIUS_PX: f32 = 14.0;
const MOST_DILATION: f32 = 0.84;
/// The support below which an outline could be noise. Rays that see no edge agree by chance about a third of the time.
const LEAST_SUPPORT: f32 = 0.45;

/// The search samples radii in steps of this ratio, from just outside the pupil to 11 times its radius.
const SEARCH_RATIO: f32 = 1.03;
const SEARCH_STEPS: usize = 80;
const SEARCH_START: f32 = 1.1;
/// The limbus is looked for from this step: a pupil of 0.82 of the iris.
const FIRST_STEP: usize = 4;
/// Steps averaged on each side of an edge in the search.
const SEARCH_FLANK: usize = 4;
/// The most steps that the iris's centre may lie from the pupil's, along and across the lids' opening.
const MOST_SHIFT: (i32, i32) = (5, 3);

/// The two open arcs of an upright eye, and of one that the camera sees on its side.
static FANS: LazyLock<[Fan; 2]> = LazyLock::new(|| {
    [0.0, FRAC_PI_2].map(|roll| Fan::new(|ray| roll + (ray / ARC_RAYS) as f32 * PI + ARC * along(ray)))
});

/// How much each ray counts, 1 on average. Those at the ends of an arc often meet a lid.
static OPENNESS: LazyLock<Lanes> = LazyLock::new(|| lanes(|ray| 1.4 - 1.2 * (2.0 * along(ray)).powi(2)));

/// Where a ray lies on its arc, from −½ to ½.
fn along(ray: usize) -> f32 {
    ((ray % ARC_RAYS) as f32 + 0.5) / ARC_RAYS as f32 - 0.5
}

/// An iris's outer boundary and the evidence for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Iris {
    /// The boundary.
    pub outline: Ellipse,
    /// The share of the open arcs along which an edge was seen, weighted towards the clearer arc.
    pub support: f32,
    /// Whether the lids lie left and right, as a camera on its side sees them.
    pub is_sideways: bool,
}

impl Iris {
    /// The direction in which the eye is open, and along which the boundary is best known.
    pub fn axis(&self) -> Point {
        if self.is_sideways { Point { x: 0.0, y: 1.0 } } else { Point { x: 1.0, y: 0.0 } }
    }

    /// The block size at which this iris is about `radius_cells` in radius, or 1 if it is smaller.
    pub(crate) fn scale_for(&self, radius_cells: f32) -> usize {
        (self.outline.radius() / radius_cells).round().max(1.0) as usize
    }

    /// The iris around `pupil`, at any plausible size.
    pub(super) fn search(frame: &Frame, pupil: &Pupil) -> Option<Self> {
        let find = |is_sideways| {
            let outline = vectorised!(strongest_ring(frame, pupil, &FANS[usize::from(is_sideways)], is_sideways));
            Self { outline, support: 0.0, is_sideways }.refine(frame, pupil)
        };
        // Lids also make strong edges, so the sideways reading has to be clearly the better one.
        let upright = find(false);
        let support = upright.map_or(0.0, |iris| iris.support);
        let to_beat = if upright.is_some() { (support + 0.18).max(0.9).min(support + 0.25) } else { 0.65 };
        (to_beat < 1.0).then(|| find(true)).flatten().filter(|sideways| sideways.support > to_beat).or(upright)
    }

    /// The iris whose boundary lies near this one's. Nothing but the starting point carries over: a boundary that
    /// lagged behind a receding print would make its pupil seem to constrict.
    pub(super) fn refine(mut self, frame: &Frame, pupil: &Pupil) -> Option<Self> {
        let width = self.outline.extent(self.axis());
        self.outline = self.outline.with_elongation(view_elongation(pupil));
        self.outline = self.outline.scaled(width / self.outline.extent(self.axis()));
        for _ in 0..3 {
            if vectorised!(self.pass(frame, pupil))? < STEP {
                break;
            }
        }
        let (radius, shift) = (self.outline.radius(), self.outline.centre.distance(pupil.outline.centre));
        let is_around = pupil.outline.radius() + shift < 0.92 * radius && shift < 0.3 * radius;
        let is_own_edge = radius >= LEAST_RADIUS_PX && pupil.outline.radius() < MOST_DILATION * radius;
        (self.support >= LEAST_SUPPORT && is_around && is_own_edge).then_some(self)
    }

    /// Moves the outline to the edges near it, and returns how far.
    #[inline(always)]
    fn pass(&mut self, frame: &Frame, pupil: &Pupil) -> Option<f32> {
        let fan = &FANS[usize::from(self.is_sideways)];
        let mut band = Band::across(frame, fan, &self.outline, STEP);
        for greys in &mut band.greys {
            *greys = along_arc(greys);
        }
        // A wide pupil reaches into the band, and its edge is not the one wanted.
        let pupil_reach =
            1.08 * pupil.outline.radius() / self.outline.radius() + self.outline.reach(pupil.outline.centre);
        let first = ((STEPS as f32 / 2.0 + 1.0 - (1.0 - pupil_reach) / STEP) as usize).min(STEPS / 2 - 2);
        let clear = band.greys[first];
        band.greys[..first].fill(clear);
        // The limbus fades out over many pixels, and lids beyond it are brighter still. Saturating each ray above its
        // own iris grey puts the steepest point where the iris is seen to end, and lets the first rise win.
        let floor = lanes(|ray| (2..=STEPS / 2).fold(f32::MAX, |least, at| at_most(band.greys[at][ray], least)));
        let lift = lanes(|ray| band.greys[STEPS - 6][ray] - floor[ray]);
        let knee = at_least(KNEE * lane_quantile(&lift, 0.5), 0.5);
        for greys in &mut band.greys {
            *greys = lanes(|ray| (greys[ray] - floor[ray]) / (at_least(greys[ray] - floor[ray], 0.0) + knee));
        }
        let edges = band.edges(|_| 1.0);
        let openness = &*OPENNESS;
        let trust = lanes(|ray| openness[ray] * band.inside[ray] * at_most(edges.rise[ray] / FULL_TRUST_RISE, 1.0));
        // The open arcs say little of the centre across the lids, so there it leans on the pupil's.
        let lean = (pupil.outline.centre - self.outline.centre) * (1.0 / self.outline.radius());
        let prior = match self.is_sideways {
            false => Prior { change: [0.0, 0.0, lean.y, 0.0, 0.0], weight: [0.01, 1.0, CENTRE_PULL, 1e6, 1e6] },
            true => Prior { change: [0.0, lean.x, 0.0, 0.0, 0.0], weight: [0.01, CENTRE_PULL, 1.0, 1e6, 1e6] },
        };
        let fit = Fit::through(fan, &edges.offset, &trust, (1.3 * band.reach(), TOLERANCE), &prior)?;
        let seen = lanes(|ray| at_most(1.5 * fit.agreement[ray], 1.0));
        let [one, other] =
            [0..ARC_RAYS, ARC_RAYS..RAYS].map(|arc| dot(&seen[arc.clone()], &trust[arc]) / ARC_RAYS as f32);
        self.support = 0.65 * one.max(other) + 0.35 * one.min(other);
        self.outline = self.outline.adjusted(fit.change);
        Some(fit.movement())
    }
}

/// The part of the pupil's elongation that comes from the angle of view, and so applies to the iris too.
/// The first few percent are the pupil's own.
fn view_elongation(pupil: &Pupil) -> Point {
    let elongation = pupil.outline.elongation();
    elongation * (1.0 - 0.05 / elongation.length().max(0.05))
}

/// Averages each ray with its neighbours, which lifts a faint limbus out of the noise.
#[inline(always)]
fn along_arc(greys: &Lanes) -> Lanes {
    let mut padded = [0.0; RAYS + 4];
    let mut smooth = [0.0; RAYS];
    for (greys, smooth) in greys.chunks_exact(ARC_RAYS).zip(smooth.chunks_exact_mut(ARC_RAYS)) {
        padded[2..ARC_RAYS + 2].copy_from_slice(greys);
        [padded[0], padded[1]] = [greys[2], greys[1]];
        [padded[ARC_RAYS + 2], padded[ARC_RAYS + 3]] = [greys[ARC_RAYS - 2], greys[ARC_RAYS - 3]];
        for ray in 0..ARC_RAYS {
            smooth[ray] =
                0.25 * (padded[ray + 1] + padded[ray + 2] + padded[ray + 3] + 0.5 * (padded[ray] + padded[ray + 4]));
        }
    }
    smooth
}

/// The near-concentric ring along which the grey steps up most consistently: Daugman's operator, on a log-polar grid
/// where every candidate ring is a shifted sum.
#[inline(always)]
fn strongest_ring(frame: &Frame, pupil: &Pupil, fan: &Fan, is_sideways: bool) -> Ellipse {
    const MARGIN: usize = 8;
    let base = pupil.outline.with_elongation(view_elongation(pupil)).scaled(SEARCH_START);
    let (mut greys, mut inside) = ([[0.0; RAYS]; SEARCH_STEPS], [[0.0; RAYS]; SEARCH_STEPS]);
    let mut reach = 1.0;
    for step in 0..SEARCH_STEPS {
        let points = fan.points(&base, |_| reach);
        (greys[step], inside[step]) = (along_arc(&points.greys(frame)), points.inside(frame));
        reach *= SEARCH_RATIO;
    }
    // Rises saturate, so that a few bright rays cannot outvote a faint but unbroken edge.
    let half_strength = 0.5 * pupil.contrast.min(0.6 * (pupil.grey + pupil.contrast)) * SEARCH_FLANK as f32;
    let mut votes = [[0.0; SEARCH_STEPS + 2 * MARGIN]; RAYS];
    for step in FIRST_STEP..SEARCH_STEPS - SEARCH_FLANK {
        let strength = lanes(|ray| {
            let rise = (1..=SEARCH_FLANK).fold(0.0, |sum, far| sum + greys[step + far][ray] - greys[step - far][ray]);
            inside[step + 1][ray] * rise / (rise.abs() + half_strength)
        });
        for ray in 0..RAYS {
            votes[ray][MARGIN + step] = strength[ray];
        }
    }
    let (mut best, mut best_votes) = ((FIRST_STEP, Point::default()), f32::MIN);
    for (along, across) in (-MOST_SHIFT.0..=MOST_SHIFT.0)
        .flat_map(|along| (-MOST_SHIFT.1..=MOST_SHIFT.1).map(move |across| (along, across)))
    {
        let (x, y) = if is_sideways { (across, along) } else { (along, across) };
        let shift = Point { x: x as f32, y: y as f32 };
        let mut arcs = [[0.0; SEARCH_STEPS]; 2];
        for ray in (0..RAYS).step_by(2) {
            let start = (MARGIN as f32 + 0.5 + shift.dot(fan.direction(ray))) as usize;
            for (sum, vote) in arcs[ray / ARC_RAYS].iter_mut().zip(&votes[ray][start..start + SEARCH_STEPS]) {
                *sum += vote;
            }
        }
        let likelihood = 1.0 - 0.006 * shift.dot(shift);
        let mut totals = [0.0; SEARCH_STEPS];
        for (total, (&one, &other)) in totals.iter_mut().zip(arcs[0].iter().zip(&arcs[1])) {
            *total = likelihood * (one + other + 0.5 * at_most(one, other));
        }
        // Few shifts beat the best so far, and only this test of them vectorises.
        if totals[FIRST_STEP..].iter().fold(false, |any, &total| any | (total > best_votes)) {
            for (step, &total) in totals.iter().enumerate().skip(FIRST_STEP) {
                if total > best_votes {
                    (best, best_votes) = ((step, shift), total);
                }
            }
        }
    }
    let ring = base.scaled(SEARCH_RATIO.powi(best.0 as i32));
    ring.moved_to(ring.centre + ring.stretch(best.1 * (SEARCH_RATIO - 1.0)))
}
