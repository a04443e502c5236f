//! How well a pupil answered exactly the flashes of a challenge.
//!
//! A flash that finds the pupil still recovering starts no clean reflex, so no answer is timed on its own. The whole
//! movement is explained by answers on schedule, and that explanation is compared with the best others.

use serde::Serialize;

use super::artefacts::clean;
use super::movement::{Explanation, MOST_ANSWERS, Movement, SHAPES, best};
use super::window::{Window, missing_s, thinned};
use super::{CHALLENGE_S, Sample, challenge_start_s};
use crate::Reason;
use crate::capture::{Flash, Trace};

/// Faster traces are thinned to this interval.
const THINNED_S: f64 = 0.03;
/// Timing to a tenth of a second needs samples at least this close.
const LONGEST_INTERVAL_S: f64 = 0.07;
/// The latencies that are on schedule: tried coarsely with every shape, and then finely.
const LATENCIES_S: [f64; 9] = [0.17, 0.19, 0.21, 0.23, 0.25, 0.27, 0.29, 0.31, 0.33];
/// So are these changes of a later answer's latency from the first's. Weaker reflexes are slower.
const LATENCY_CHANGES_S: [f64; 5] = [-0.025, 0.0, 0.025, 0.05, 0.075];
/// Answers off schedule are looked for at this interval, and no closer than this to another.
const SCAN_S: f64 = 0.04;
const LEAST_APART_S: f64 = 0.4;
/// A reaction to nothing counts from this share of the first answer's depth. Pupils wander nearly so far.
const LEAST_UNASKED: f64 = 0.3;
/// This many of them are looked for.
const MOST_UNASKED: usize = 3;
/// No shape fits a real reflex exactly. This share of the first answer's cost stands for that, however clean the trace.
const SHAPE_ERROR: f64 = 0.15;
/// Each answer is looked at over this span after its flash.
const ANSWER_S: std::ops::Range<f64> = 0.15..0.7;
/// A reaction that starts later than this before the end shows too little to be fitted.
const LEAST_SHOWN_S: f64 = 0.4;
/// A capture may end this much before the challenge does, which allows for a frame or two.
const END_SLACK_S: f64 = 0.1;

/// How well a schedule of flashes explains a pupil's movement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Answers {
    /// The most time that is missing from any one answer.
    pub missing_s: f64,
    /// The share of the whole challenge that was measured.
    pub seen_share: f64,
    /// The depth of the weakest later answer, as a share of the first one's.
    pub weakest: f64,
    /// How much better the movement is explained with the answers moved off schedule, as a share of what is left then.
    pub gain_if_moved: f64,
    /// The same with more reactions than there were flashes.
    pub gain_if_added: f64,
    /// The share of the movement that the answers leave unexplained.
    pub unexplained: f64,
}

impl Answers {
    /// Fits one answer to each of `flashes`, or says why there is nothing to fit.
    pub(crate) fn measure(trace: &Trace, flashes: &[Flash]) -> Result<Self, Reason> {
        if !(1..=MOST_ANSWERS - MOST_UNASKED).contains(&flashes.len()) {
            return Err(Reason::FitFailed);
        }
        let start = Flash::at(challenge_start_s(flashes));
        let flashes: &[Flash] = &flashes.iter().map(|flash| Flash::at(start.until(flash.on_s))).collect::<Vec<_>>();
        let mut window = Window::cut(trace, &start, 0.0, CHALLENGE_S - END_SLACK_S)?;
        window.take_repeats()?;
        if window.interval_s > LONGEST_INTERVAL_S {
            return Err(Reason::FrameRateTooLow);
        }
        let (samples, interval_s) = (clean(&thinned(&window.samples, THINNED_S)), window.interval_s.max(THINNED_S));
        // Time before the first sample and after the last is missing too.
        let bounded: Vec<Sample> = [&[(-1.0, 0.0)], &samples[..], &[(CHALLENGE_S + 1.0, 0.0)]].concat();
        let missing =
            |flash: &Flash| missing_s(&bounded, interval_s, flash.on_s + ANSWER_S.start..flash.on_s + ANSWER_S.end);
        let movement = Movement::of(&samples);
        let asked = on_schedule(&movement, flashes).ok_or(Reason::FitFailed)?;
        let shares = asked.depths[1..flashes.len()].iter().map(|depth| depth / asked.depths[0]);
        let shape_cost = SHAPE_ERROR * movement.first_answer_cost(&asked);
        let gain = |other: Explanation| (asked.cost - other.cost) / (other.cost + shape_cost);
        Ok(Self {
            missing_s: flashes.iter().map(missing).fold(0.0, f64::max),
            seen_share: 1.0 - missing_s(&bounded, interval_s, 0.0..CHALLENGE_S) / CHALLENGE_S,
            weakest: if asked.depths[0] > 0.0 { shares.fold(1.0, f64::min) } else { 0.0 },
            gain_if_moved: gain(off_schedule(&movement, asked.clone())),
            gain_if_added: gain(with_unasked(&movement, asked.clone())),
            unexplained: asked.cost / movement.explain(asked.shape, &[]).cost,
        })
    }
}

/// The best explanation in which each flash has one answer, on time.
fn on_schedule(movement: &Movement, flashes: &[Flash]) -> Option<Explanation> {
    let after = |shape, latency_s: &f64| {
        movement.explain(shape, &flashes.iter().map(|flash| flash.on_s + latency_s).collect::<Vec<_>>())
    };
    let coarse = SHAPES.iter().flat_map(|shape| LATENCIES_S.iter().skip(1).step_by(3).map(move |at| after(shape, at)));
    let shape = best(coarse)?.shape;
    let mut asked = movement.reshape(best(LATENCIES_S.iter().map(|latency_s| after(shape, latency_s)))?);
    for index in 1..flashes.len() {
        let tried_s = LATENCY_CHANGES_S.map(|change_s| asked.starts_s[index] + change_s);
        asked = best(movement.moves(&asked, index, tried_s.into_iter()))?;
    }
    Some(movement.reshape(asked))
}

/// The best explanation with as many answers, wherever they fit.
fn off_schedule(movement: &Movement, mut known: Explanation) -> Explanation {
    for _ in 0..2 {
        for index in (0..known.starts_s.len()).rev() {
            known = anywhere(movement, &known, index, 0.0).filter(|moved| moved.cost < known.cost).unwrap_or(known);
        }
        known = movement.reshape(known);
    }
    known
}

/// `known` with whatever other reactions there are.
fn with_unasked(movement: &Movement, mut known: Explanation) -> Explanation {
    for _ in 0..MOST_UNASKED {
        let Some(added) = anywhere(movement, &known, known.starts_s.len(), LEAST_UNASKED) else { break };
        known = movement.reshape(added);
    }
    known
}

/// `known` with its answer at `index` wherever it fits best as a constriction of over `least_share` of the first.
fn anywhere(movement: &Movement, known: &Explanation, index: usize, least_share: f64) -> Option<Explanation> {
    let is_free = |t_s: &f64| {
        known
            .starts_s
            .iter()
            .enumerate()
            .all(|(other, start_s)| other == index || (start_s - t_s).abs() > LEAST_APART_S)
    };
    let tried_s =
        (0..).map(|step| f64::from(step) * SCAN_S).take_while(|t_s| t_s + LEAST_SHOWN_S < CHALLENGE_S).filter(is_free);
    best(
        movement.moves(known, index, tried_s).filter(|moved| moved.depths[index] > least_share * moved.depths[0].abs()),
    )
}
