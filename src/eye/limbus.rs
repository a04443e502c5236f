//! Evidence for the limbus, the edge between iris and sclera, and the search for it around a pupil.
//!
//! In near infrared the limbus can be a step of two greys, or only a faint dark line, while lids and lashes beside it
//! are ten times as steep. So an edge votes by its direction and not by its height: the limbus runs around the pupil,
//! and lids and lashes cut across.

use std::f32::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use super::rays::{Fan, Lanes, RAYS, at_least, at_most, lanes};
use super::{Ellipse, Point};
use crate::capture::Frame;

/// Each of the two arcs that the lids leave open spans this angle.
const ARC: f32 = 80.0 * PI / 180.0;
/// Rays on each arc.
pub(super) const ARC_RAYS: usize = RAYS / 2;

/// The weights of the rays at an arc's middle and at its ends.
const MIDDLE_WEIGHT: f32 = 1.25;
const END_WEIGHT: f32 = 0.5;

/// Samples on each side of an edge that measure its slope, and their weights: a Gaussian's derivative.
pub(super) const FLANK: usize = 4;
const SLOPE_TAPS: [f32; FLANK] = [0.097, 0.1, 0.05, 0.013];
/// Slopes are relative to the grey plus this, so that the noise of a black region is no edge.
const DARK_GREY: f32 = 20.0;
/// A clean edge gets half a vote where the grey rises by this share from one sample to the next.
const FAINT_SLOPE: f32 = 0.004;
/// How much a slope along the ring counts against one across it, in squares.
const CROSSING_WEIGHT: f32 = 4.0;
/// A fall in grey counts this much against a ring. A dark limbal ring falls just before it rises.
const FALL_WEIGHT: f32 = 0.3;
/// The weaker arc counts this much more than the clearer one, so that one lid's edge is no ring.
const BOTH_ARCS_WEIGHT: f32 = 0.5;

/// The search samples radii in steps of this ratio, from just outside the pupil to 11 times its radius.
const SEARCH_RATIO: f32 = 1.03;
const SEARCH_STEPS: usize = 80;
const SEARCH_START: f32 = 1.1;
/// The limbus is looked for from this step: a pupil of 0.81 of the iris.
const FIRST_STEP: usize = 4;
/// The most steps that the iris's centre may lie from the pupil's, along and across the lids' opening.
const MOST_SHIFT_ALONG: i32 = 7;
const MOST_SHIFT_ACROSS: i32 = 3;
/// Room for the largest shift at either end of a ray's votes.
const MARGIN: usize = 8;
/// A ring loses this share of its votes for each squared step that it is off centre.
const SHIFT_COST: f32 = 0.004;
/// The pupil's usual shares of the iris. Beyond them, a ring loses votes by the square of the logarithm of the excess.
const LEAST_USUAL_DILATION: f32 = 0.2;
const MOST_USUAL_DILATION: f32 = 0.6;
const WIDE_PUPIL_COST: f32 = 2.0;
const NARROW_PUPIL_COST: f32 = 0.8;

/// A ring with this much support may be a cut opening. One that is this many steps outside it, a third larger, is
/// preferred to it from this support.
const OPENING_SUPPORT: f32 = 0.75;
const OUTER_RING_STEPS: usize = 10;
const PLAIN_OUTER_SUPPORT: f32 = 0.68;

/// The two open arcs of an upright eye, and of one that the camera sees on its side.
static FANS: LazyLock<[Fan; 2]> = LazyLock::new(|| {
    [0.0, FRAC_PI_2].map(|roll| Fan::new(|ray| roll + (ray / ARC_RAYS) as f32 * PI + ARC * along(ray)))
});

/// How much each ray counts, 1 on average. Those at the ends of an arc often meet a lid.
pub(super) static OPENNESS: LazyLock<Lanes> =
    LazyLock::new(|| lanes(|ray| MIDDLE_WEIGHT - (MIDDLE_WEIGHT - END_WEIGHT) * (2.0 * along(ray)).powi(2)));

/// The weight of a ring at each step of the search, by how usual a pupil of that share of the iris is.
static LIKELIHOODS: LazyLock<[f32; SEARCH_STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let dilation = 1.0 / (SEARCH_START * SEARCH_RATIO.powi(step as i32));
        // Worked in double precision, so that the last bit does not depend on the C library.
        let excess = |ratio: f32| f64::from(ratio).ln().max(0.0).powi(2) as f32;
        let cost = WIDE_PUPIL_COST * excess(dilation / MOST_USUAL_DILATION)
            + NARROW_PUPIL_COST * excess(LEAST_USUAL_DILATION / dilation);
        if step < FIRST_STEP { 0.0 } else { 1.0 - cost }
    })
});

/// The rays of the two open arcs.
pub(super) fn open_arcs(is_sideways: bool) -> &'static Fan {
    &FANS[usize::from(is_sideways)]
}

/// Where a ray lies on its arc, from −½ to ½.
fn along(ray: usize) -> f32 {
    ((ray % ARC_RAYS) as f32 + 0.5) / ARC_RAYS as f32 - 0.5
}

/// Applies `filter` to each ray and its two neighbours on either side, mirrored at the ends of its arc.
#[inline(always)]
fn filter_arcs(values: &Lanes, filter: impl Fn([f32; 5]) -> f32) -> Lanes {
    let (mut padded, mut filtered) = ([0.0; ARC_RAYS + 4], [0.0; RAYS]);
    for (values, filtered) in values.as_chunks::<ARC_RAYS>().0.iter().zip(filtered.as_chunks_mut::<ARC_RAYS>().0) {
        padded[2..ARC_RAYS + 2].copy_from_slice(values);
        [padded[0], padded[1]] = [values[2], values[1]];
        [padded[ARC_RAYS + 2], padded[ARC_RAYS + 3]] = [values[ARC_RAYS - 2], values[ARC_RAYS - 3]];
        for ray in 0..ARC_RAYS {
            filtered[ray] = filter([padded[ray], padded[ray + 1], padded[ray + 2], padded[ray + 3], padded[ray + 4]]);
        }
    }
    filtered
}

/// Averages each ray with its neighbours, which lifts a faint limbus out of the noise.
#[inline(always)]
pub(super) fn along_arc(greys: &Lanes) -> Lanes {
    filter_arcs(greys, |[a, b, c, d, e]| 0.25 * (b + c + d + 0.5 * (a + e)))
}

/// The relative slopes of the grey at one ring of samples.
pub(super) struct Slopes {
    outward: Lanes,
    /// The square of the slope along the ring.
    crossing: Lanes,
}

impl Slopes {
    /// The slopes at the ring `at` of `greys`, which have been averaged [`along_arc`].
    #[inline(always)]
    pub(super) fn at(greys: &[Lanes], at: usize) -> Self {
        let near = &greys[at - FLANK..=at + FLANK];
        let grey = lanes(|ray| 0.4 * near[FLANK][ray] + 0.3 * (near[FLANK - 1][ray] + near[FLANK + 1][ray]));
        let per_grey = lanes(|ray| 1.0 / (grey[ray] + DARK_GREY));
        let rise = |ray: usize| {
            (1..=FLANK)
                .fold(0.0, |sum, far| sum + SLOPE_TAPS[far - 1] * (near[FLANK + far][ray] - near[FLANK - far][ray]))
        };
        let steps_between_rays = ARC / ARC_RAYS as f32 / (SEARCH_RATIO - 1.0);
        let sideways = filter_arcs(&grey, |[_, before, _, after, _]| (after - before) * (0.5 / steps_between_rays));
        Self {
            outward: lanes(|ray| rise(ray) * per_grey[ray]),
            crossing: along_arc(&lanes(|ray| (sideways[ray] * per_grey[ray]).powi(2))),
        }
    }

    /// How surely each ray crosses a ring's edge from dark to bright here, up to 1.
    #[inline(always)]
    pub(super) fn votes(&self) -> Lanes {
        lanes(|ray| {
            let (slope, doubt) = (self.outward[ray], CROSSING_WEIGHT * self.crossing[ray] + FAINT_SLOPE * FAINT_SLOPE);
            slope * slope / (slope * slope + doubt) * if slope > 0.0 { 1.0 } else { -FALL_WEIGHT }
        })
    }
}

/// The evidence for a ring, from the mean votes of its two arcs.
#[inline(always)]
pub(super) fn both_arcs(one: f32, other: f32) -> f32 {
    (one + other + BOTH_ARCS_WEIGHT * at_most(one, other)) / (2.0 + BOTH_ARCS_WEIGHT)
}

/// The ring of the shape of `pupil`, and nearly its centre, that gets the most votes, and its share of them. This is
/// Daugman's operator on a log-polar grid, where every candidate ring is a shifted sum.
#[inline(always)]
pub(super) fn strongest_ring(frame: &Frame, pupil: &Ellipse, is_sideways: bool) -> (Ellipse, f32) {
    let (fan, base, openness) = (open_arcs(is_sideways), pupil.scaled(SEARCH_START), &*OPENNESS);
    // The first ring is repeated inwards, so that the pupil's own edge stays out.
    let (mut greys, mut inside) = ([[0.0; RAYS]; FLANK + SEARCH_STEPS], [[0.0; RAYS]; SEARCH_STEPS]);
    let mut reach = 1.0;
    for step in 0..SEARCH_STEPS {
        let points = fan.points(&base, |_| reach);
        (greys[FLANK + step], inside[step]) = (along_arc(&points.greys(frame)), points.inside(frame));
        reach *= SEARCH_RATIO;
    }
    let first = greys[FLANK];
    greys[..FLANK].fill(first);
    let mut votes = [[0.0; SEARCH_STEPS + 2 * MARGIN]; RAYS];
    let mut gentlest = [f32::MAX; RAYS];
    for step in 0..SEARCH_STEPS - FLANK {
        let mut slopes = Slopes::at(&greys, FLANK + step);
        // A blurred pupil's edge trails far outwards. Only what is steeper than that trail is another edge.
        gentlest = lanes(|ray| at_most(slopes.outward[ray], gentlest[ray]));
        slopes.outward = lanes(|ray| slopes.outward[ray] - at_least(gentlest[ray], 0.0));
        for (ray, vote) in slopes.votes().into_iter().enumerate() {
            votes[ray][MARGIN + step] = vote * inside[step + 1][ray] * openness[ray];
        }
    }
    let (mut supports, mut shifts) = ([0.0; SEARCH_STEPS], [[0.0; SEARCH_STEPS]; 2]);
    for (along, across) in (-MOST_SHIFT_ALONG..=MOST_SHIFT_ALONG)
        .flat_map(|along| (-MOST_SHIFT_ACROSS..=MOST_SHIFT_ACROSS).map(move |across| (along, across)))
    {
        let (x, y) = if is_sideways { (across, along) } else { (along, across) };
        let shift = Point { x: x as f32, y: y as f32 };
        let starts = lanes(|ray| MARGIN as f32 + 0.5 + shift.dot(fan.direction(ray)));
        let arcs = [sum_arc(&votes[..ARC_RAYS], &starts[..ARC_RAYS]), sum_arc(&votes[ARC_RAYS..], &starts[ARC_RAYS..])];
        let weight = (1.0 - SHIFT_COST * shift.dot(shift)) / (ARC_RAYS / 2) as f32;
        for step in 0..SEARCH_STEPS {
            let support = weight * both_arcs(arcs[0][step], arcs[1][step]);
            let keep = |old: f32, new: f32| if support > supports[step] { new } else { old };
            (shifts[0][step], shifts[1][step]) = (keep(shifts[0][step], shift.x), keep(shifts[1][step], shift.y));
            supports[step] = at_least(support, supports[step]);
        }
    }
    let step = likeliest_step(&supports);
    let (ring, shift) = (base.scaled(SEARCH_RATIO.powi(step as i32)), Point { x: shifts[0][step], y: shifts[1][step] });
    (ring.moved_to(ring.centre + ring.stretch(shift * (SEARCH_RATIO - 1.0))), supports[step])
}

/// The votes of every other ray of an arc, each read from its own start. The sums stay in registers.
#[inline(always)]
fn sum_arc(votes: &[[f32; SEARCH_STEPS + 2 * MARGIN]], starts: &[f32]) -> [f32; SEARCH_STEPS] {
    let mut sums = [0.0; SEARCH_STEPS];
    for pair in 0..ARC_RAYS / 2 {
        let votes = &votes[2 * pair][starts[2 * pair] as u8 as usize..][..SEARCH_STEPS];
        for step in 0..SEARCH_STEPS {
            sums[step] += votes[step];
        }
    }
    sums
}

/// The step of the best ring or, where a plain ring lies well outside it, of that one. A lens's opening and the hole in
/// a print make better edges than the limbus around them, and it is the limbus that a matcher will find.
fn likeliest_step(supports: &[f32; SEARCH_STEPS]) -> usize {
    let likelihoods = &*LIKELIHOODS;
    let merit = |step: &usize| supports[*step] * likelihoods[*step];
    let best_from = |first: usize| (first..SEARCH_STEPS).max_by(|a, b| merit(a).total_cmp(&merit(b)));
    let best = best_from(FIRST_STEP).unwrap_or(FIRST_STEP);
    let is_plain = |step: &usize| {
        supports[best] >= OPENING_SUPPORT && merit(step) >= PLAIN_OUTER_SUPPORT && supports[*step] > supports[step - 1]
    };
    best_from(best + OUTER_RING_STEPS).filter(is_plain).unwrap_or(best)
}
