//! Traces that are made from the samples of real ones: mistimed copies, and answers to challenges.

use std::ops::Range;

use rand::{Rng, RngExt};

use super::{Label, TraceSample};
use crate::capture::{Flash, Trace};
use crate::numeric::median;
use crate::reflex::{CHALLENGE_S, Response, Sample};

/// How far the claimed light of a mistimed copy is from the real one.
pub const MISTIMED_BY_S: [f64; 6] = [-1.0, -0.7, -0.5, 0.5, 0.7, 1.0];

/// After a short flash, a pupil turns back this long after it began to shrink.
pub(super) const TURNS_S: Range<f64> = 0.25..0.65;
/// A pupil takes about this long to turn, and recovers with this time constant.
const TURNING_S: f64 = 0.15;
const RECOVERY_S: f64 = 0.9;
/// In a challenge, later answers are this share of the first one's depth, and this much later.
const LATER_DEPTHS: Range<f64> = 0.5..0.9;
const LATER_DELAYS_S: Range<f64> = 0.0..0.04;
/// Where a mistimed copy is padded, its samples lie at least this far apart, however fast its sensor was.
const LEAST_HELD_INTERVAL_S: f64 = 0.005;
/// The size that it is padded with is the median of this many samples at its end.
const END_SAMPLES: usize = 3;
/// A challenge is composed at this many samples a second.
const CHALLENGE_RATE: f64 = 30.0;

/// A copy of a live `sample` that claims the light `by_s` after it really came, as a replayed recording would.
pub fn mistimed(sample: &TraceSample, by_s: f64, window_s: f64) -> Option<TraceSample> {
    let flash = Flash { on_s: sample.flash.on_s + by_s, off_s: sample.flash.off_s.map(|off_s| off_s + by_s) };
    let measured: Vec<Sample> = sample.trace.measured().collect();
    let interval_s = median(measured.windows(2).map(|pair| pair[1].0 - pair[0].0)).max(LEAST_HELD_INTERVAL_S);
    // Where the recording does not reach, the pupil is held at its nearest size.
    let held = |ends: &[Sample], from_s: f64, span_s: f64, step_s: f64| {
        let size = median(ends.iter().map(|at| at.1));
        (1..=(span_s / interval_s).ceil() as u32).map(move |step| (from_s + f64::from(step) * step_s, size))
    };
    let (first, last) = (measured.first_chunk::<END_SAMPLES>()?, measured.last_chunk::<END_SAMPLES>()?);
    let last_s = last[END_SAMPLES - 1].0;
    let before = held(first, first[0].0, first[0].0 - flash.on_s, -interval_s).rev();
    let after = held(last, last_s, flash.on_s + window_s - last_s, interval_s);
    let (t_s, sizes): (Vec<f64>, Vec<f64>) = before.chain(measured.iter().copied()).chain(after).unzip();
    let trace = Trace::new(t_s, sizes.into_iter().map(Some)).ok()?;
    Some(TraceSample { label: relabelled(sample, Some("mistimed")), trace, flash, is_exact: true, iris: None })
}

/// Cuts a constriction short, as a brief flash does, by turning it back after `turn_s`. For the moment `since_s` after
/// it began, this gives the time at which to read the full constriction, and the share of that which is left.
pub(super) fn turned(since_s: f64, turn_s: f64) -> (f64, f64) {
    let after_s = (since_s - turn_s).max(0.0);
    let eased_s = after_s * after_s / (TURNING_S + after_s);
    (since_s - eased_s, (-eased_s / RECOVERY_S).exp())
}

/// A challenge's trace: the real constriction of `reflex`, cut short as after a brief flash, at each of `onsets_s`, on
/// the wander of a real `resting` pupil.
pub fn composed(reflex: &Response, resting: Option<&Trace>, onsets_s: &[f64], rng: &mut impl Rng) -> Option<Trace> {
    let (turn_s, latency_s) = (rng.random_range(TURNS_S), reflex.curve.latency_s);
    let later = |on_s: &f64| (on_s + rng.random_range(LATER_DELAYS_S), rng.random_range(LATER_DEPTHS));
    let answers: Vec<(f64, f64)> =
        onsets_s.first().map(|&on_s| (on_s, 1.0)).into_iter().chain(onsets_s.iter().skip(1).map(later)).collect();
    let answer = |t_s: f64| {
        let (since_s, kept) = turned(t_s - latency_s, turn_s);
        // The source's own drift before its reflex is no part of the answer.
        if since_s < -TURNING_S / 2.0 { 0.0 } else { interpolate(&reflex.samples, latency_s + since_s) * kept }
    };
    let wander: Vec<Sample> = resting.map_or(vec![(0.0, 1.0)], |resting| resting.measured().collect());
    let (first_s, length_s) = (wander.first()?.0, (wander.last()?.0 - wander.first()?.0).max(1.0));
    // A short recording runs forwards and then backwards.
    let resting_size = |t_s: f64| interpolate(&wander, first_s + length_s - (t_s % (2.0 * length_s) - length_s).abs());
    let size = |&t_s: &f64| {
        Some(answers.iter().fold(resting_size(t_s), |size, (on_s, depth)| size * (1.0 + depth * answer(t_s - on_s))))
    };
    let t_s: Vec<f64> =
        (0..(CHALLENGE_S * CHALLENGE_RATE) as u32).map(|step| f64::from(step) / CHALLENGE_RATE).collect();
    Trace::new(t_s.clone(), t_s.iter().map(size)).ok()
}

pub(super) fn relabelled(sample: &TraceSample, species: Option<&str>) -> Label {
    Label { species: species.map(str::to_owned), ..sample.label.clone() }
}

/// The value at `t_s`, interpolated, and held beyond the ends.
pub(super) fn interpolate(samples: &[Sample], t_s: f64) -> f64 {
    let next = samples.partition_point(|sample| sample.0 <= t_s);
    match (next.checked_sub(1).map(|before| samples[before]), samples.get(next)) {
        (Some(before), Some(after)) => before.1 + (after.1 - before.1) * (t_s - before.0) / (after.0 - before.0),
        (Some(only), None) | (None, Some(&only)) => only.1,
        (None, None) => 0.0,
    }
}
