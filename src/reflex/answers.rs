//! Whether a pupil answered exactly the flashes of a challenge.
//!
//! A flash that finds the pupil still recovering starts no clean reflex, so no answer is timed on its own. The whole
//! movement is explained by answers on schedule, and that explanation must be nearly as good as any other.

use super::artefacts::{clean, thinned};
use super::movement::{Explanation, MOST_ANSWERS, Movement, SHAPES, best};
use super::window::{Window, covers};
use super::{CHALLENGE_S, Sample};
use crate::Reason;
use crate::capture::{Flash, Trace};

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
/// A later answer is at least this share of the first one's depth, and counts in full from this share.
const ANSWER_SHARES: (f64, f64) = (0.2, 0.5);
/// A reaction to nothing counts from this share of the first answer's depth. Pupils wander nearly so far.
const LEAST_UNASKED: f64 = 0.3;
/// This many of them are looked for.
const MOST_UNASKED: usize = 3;
/// The answers leave at most this share of the pupil's movement unexplained.
const MOST_UNEXPLAINED: f64 = 0.6;
/// No shape fits a real reflex exactly. This share of the first answer's cost stands for that, however clean the trace.
const SHAPE_ERROR: f64 = 0.15;
/// What a better explanation takes from the weakest answer's share: with the answers moved, and with more of them. These
/// and the share that must be left were fitted to composed answers and replays.
const DOUBT_WEIGHTS: (f64, f64) = (2.5, 1.0);
const LEAST_LEFT: f64 = 0.05;

/// Checks that the pupil answered each of `flashes` on time, and reacted nowhere else before the challenge's end.
pub fn check_answers(trace: &Trace, flashes: &[Flash]) -> Result<(), Reason> {
    let movement = Movement::of(&samples(trace, flashes)?);
    let asked = on_schedule(&movement, flashes).ok_or(Reason::FitFailed)?;
    let shares = asked.depths[1..flashes.len()].iter().map(|depth| depth / asked.depths[0]);
    let weakest = shares.fold(ANSWER_SHARES.1, f64::min);
    if !(asked.depths[0] > 0.0 && weakest >= ANSWER_SHARES.0) {
        return Err(Reason::FlashUnanswered);
    }
    let moved = off_schedule(&movement, asked.clone());
    let added_cost = with_unasked(&movement, asked.clone()).cost;
    let shape_cost = SHAPE_ERROR * movement.first_answer_cost(&asked);
    let gain = |cost: f64| (asked.cost - cost) / (cost + shape_cost);
    let left = weakest - DOUBT_WEIGHTS.0 * gain(moved.cost) - DOUBT_WEIGHTS.1 * gain(added_cost);
    match left >= LEAST_LEFT {
        true if asked.cost <= MOST_UNEXPLAINED * movement.explain(asked.shape, &[]).cost => Ok(()),
        false if moved.cost < added_cost => Err(Reason::FlashUnanswered),
        _ => Err(Reason::UnaskedReaction),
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
    let tried_s = (0..).map(|step| f64::from(step) * SCAN_S).take_while(|t_s| t_s + 0.4 < CHALLENGE_S).filter(is_free);
    best(
        movement.moves(known, index, tried_s).filter(|moved| moved.depths[index] > least_share * moved.depths[0].abs()),
    )
}

/// The cleaned samples of the challenge, if enough of it was measured.
fn samples(trace: &Trace, flashes: &[Flash]) -> Result<Vec<Sample>, Reason> {
    if !(1..=MOST_ANSWERS - MOST_UNASKED).contains(&flashes.len()) {
        return Err(Reason::FitFailed);
    }
    let window = Window::cut(trace, &Flash::at(0.0), 0.0, CHALLENGE_S - 0.1)?;
    if window.interval_s > LONGEST_INTERVAL_S {
        return Err(Reason::FrameRateTooLow);
    }
    let (samples, interval_s) = (clean(&thinned(&window.samples, THINNED_S)), window.interval_s.max(THINNED_S));
    let is_seen = |flash: &Flash| covers(&samples, interval_s, flash.on_s, flash.on_s + 0.7);
    if !flashes.iter().all(is_seen) || (samples.len() as f64) * interval_s < 0.6 * CHALLENGE_S {
        return Err(Reason::Blink);
    }
    Ok(samples)
}
