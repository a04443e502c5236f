//! Traces derived from real ones: the attacks that any recording allows, and the variety that few recordings lack.

use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rand_distr::{Distribution, StandardNormal, Triangular};

use super::manifest::RESTING;
use super::{Label, TraceSample};
use crate::capture::{Flash, Trace};
use crate::numeric::median;
use crate::reflex::{CHALLENGE_S, Response, Sample};

/// How far the claimed light of a mistimed copy is from the real one.
pub const MISTIMED_BY_S: [f64; 6] = [-1.0, -0.7, -0.5, 0.5, 0.7, 1.0];

/// The frame rates, depths and latencies that live variants range over.
const RATES: [f64; 8] = [9.0, 12.0, 15.0, 25.0, 25.0, 30.0, 30.0, 60.0];
const DEPTHS: Range<f64> = 0.115..0.62;
const LATENCIES_S: Range<f64> = -0.04..0.55;
/// How deep a pupil dips with no light.
const DIP_DEPTHS: Range<f64> = 0.04..0.12;
/// The latencies of mistimed variants.
const TOO_SOON_S: Range<f64> = -0.4..-0.1;
const TOO_LATE_S: Range<f64> = 0.62..0.9;
/// How much faster or slower than its source a variant runs.
const PACES: Range<f64> = 0.75..1.35;
/// This share of variants answer a short flash, and turn back this long after they began.
const SHORT_FLASH_SHARE: f64 = 0.4;
const TURNS_S: Range<f64> = 0.25..0.65;
/// A pupil takes about this long to turn, and recovers with this time constant.
const TURNING_S: f64 = 0.15;
const RECOVERY_S: f64 = 0.9;
/// The noisiest tracker, as a share of the size, and how fast a pupil may be drifting until its reflex begins.
const MOST_NOISE: f64 = 0.04;
const SLOPES: Range<f64> = -0.08..0.25;
/// This share of variants have a gap, of this length.
const GAP_SHARE: f64 = 0.2;
const GAPS_S: Range<f64> = 0.05..0.22;
/// In a challenge, later answers are this share of the first one's depth, and this much later.
const LATER_DEPTHS: Range<f64> = 0.5..0.9;
const LATER_DELAYS_S: Range<f64> = 0.0..0.04;
/// A challenge is composed at this many samples a second.
const CHALLENGE_RATE: f64 = 30.0;

/// A copy of a live `sample` that claims the light `by_s` after it really came, as a replayed recording would.
pub fn mistimed(sample: &TraceSample, by_s: f64, window_s: f64) -> Option<TraceSample> {
    let flash = Flash { on_s: sample.flash.on_s + by_s, off_s: sample.flash.off_s.map(|off_s| off_s + by_s) };
    let measured: Vec<Sample> = sample.trace.measured().collect();
    let interval_s = median(measured.windows(2).map(|pair| pair[1].0 - pair[0].0)).max(0.005);
    // Where the recording does not reach, the pupil is held at its nearest size.
    let held = |ends: &[Sample], from_s: f64, span_s: f64, step_s: f64| {
        let size = median(ends.iter().map(|at| at.1));
        (1..=(span_s / interval_s).ceil() as u32).map(move |step| (from_s + f64::from(step) * step_s, size))
    };
    let (first, last) = (measured.first_chunk::<3>()?, measured.last_chunk::<3>()?);
    let before = held(first, first[0].0, first[0].0 - flash.on_s, -interval_s).rev();
    let after = held(last, last[2].0, flash.on_s + window_s - last[2].0, interval_s);
    let (t_s, sizes): (Vec<f64>, Vec<f64>) = before.chain(measured.iter().copied()).chain(after).unzip();
    let trace = Trace::new(t_s, sizes.into_iter().map(Some)).ok()?;
    Some(TraceSample { label: relabelled(sample, Some("mistimed")), trace, flash, is_exact: true, iris: None })
}

/// How far into its constriction a pupil is, and how much of that it keeps, `since_s` after it began to answer a flash
/// that makes it turn back after `turn_s`.
fn turned(since_s: f64, turn_s: f64) -> (f64, f64) {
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
        if since_s < -TURNING_S / 2.0 { 0.0 } else { at(&reflex.samples, latency_s + since_s) * kept }
    };
    let wander: Vec<Sample> = resting.map_or(vec![(0.0, 1.0)], |resting| resting.measured().collect());
    let (first_s, length_s) = (wander.first()?.0, (wander.last()?.0 - wander.first()?.0).max(1.0));
    // A short recording runs forwards and then backwards.
    let resting_size = |t_s: f64| at(&wander, first_s + length_s - (t_s % (2.0 * length_s) - length_s).abs());
    let size = |&t_s: &f64| {
        Some(answers.iter().fold(resting_size(t_s), |size, (on_s, depth)| size * (1.0 + depth * answer(t_s - on_s))))
    };
    let t_s: Vec<f64> =
        (0..(CHALLENGE_S * CHALLENGE_RATE) as u32).map(|step| f64::from(step) / CHALLENGE_RATE).collect();
    Trace::new(t_s.clone(), t_s.iter().map(size)).ok()
}

fn relabelled(sample: &TraceSample, species: Option<&str>) -> Label {
    Label { species: species.map(str::to_owned), ..sample.label.clone() }
}

/// Makes variants of one real trace.
pub(super) struct Deriver<'a, R> {
    sample: &'a TraceSample,
    /// Its measured samples, timed from the light, as changes from the resting size.
    changes: Vec<Sample>,
    response: &'a Response,
    window_s: f64,
    rng: R,
}

impl<'a, R: Rng> Deriver<'a, R> {
    pub(super) fn new(sample: &'a TraceSample, response: &'a Response, window_s: f64, rng: R) -> Self {
        let changes = sample
            .trace
            .measured()
            .map(|(t_s, size)| (sample.flash.until(t_s), size / response.resting_size - 1.0))
            .collect();
        Self { sample, changes, response, window_s, rng }
    }

    /// The same reflex from another person under another light: deeper or shallower, faster or slower, sooner or later.
    pub(super) fn live(&mut self) -> Option<TraceSample> {
        // Most latencies lie near a quarter of a second, with a tail of dim lights, old eyes and late clocks.
        let latency_s = Triangular::new(LATENCIES_S.start, LATENCIES_S.end, 0.23).ok()?.sample(&mut self.rng);
        let depth = self.depth();
        self.reflex(latency_s, depth, None)
    }

    /// Such a reflex, too soon or too late for the light.
    fn mistimed(&mut self) -> Option<TraceSample> {
        let latencies_s = if self.rng.random_bool(0.5) { TOO_SOON_S } else { TOO_LATE_S };
        let latency_s = self.rng.random_range(latencies_s);
        let depth = self.depth();
        self.reflex(latency_s, depth, Some("mistimed"))
    }

    fn reflex(&mut self, latency_s: f64, depth: f64, species: Option<&str>) -> Option<TraceSample> {
        let curve = self.response.curve;
        let pace = self.rng.random_range(PACES);
        // After a short flash the pupil turns back within the window.
        let turn_s =
            if self.rng.random_bool(SHORT_FLASH_SHARE) { self.rng.random_range(TURNS_S) } else { f64::INFINITY };
        let change = |source: &[Sample], t_s: f64| {
            let (since_s, kept) = turned(t_s - latency_s, turn_s);
            at(source, curve.latency_s + since_s * pace) * kept
        };
        let steps = (0..24).map(|step| latency_s + f64::from(step) * 0.04);
        let reached = steps.map(|t_s| -change(&self.response.samples, t_s)).fold(1e-3, f64::max);
        self.film(species, |source, t_s| change(source, t_s) * depth / reached)
    }

    /// Another moment of a trace that has no reflex, from a pupil that wanders more.
    pub(super) fn wandering(&mut self) -> Option<TraceSample> {
        let spare_s = (self.changes.last()?.0 - self.window_s).max(0.0);
        let (start_s, gain) = (self.rng.random_range(0.0..=spare_s), self.rng.random_range(-2.5..2.5));
        let species = self.sample.label.species.clone();
        self.film(species.as_deref(), |source, t_s| gain * (at(source, start_s + t_s) - at(source, start_s)))
    }

    /// One of the attacks that a real reflex allows, in the mix that the classifier is trained on.
    pub(super) fn attack(&mut self) -> Option<TraceSample> {
        type Make<'a, R> = fn(&mut Deriver<'a, R>) -> Option<TraceSample>;
        let mix: [(Make<R>, u32); 6] = [
            (Self::dip, 6),
            (Self::restless, 3),
            (Self::mistimed, 3),
            (Self::partial_blink, 2),
            (|deriver| deriver.cut(1), 1),
            (|deriver| deriver.cut(2), 1),
        ];
        mix.choose_weighted(&mut self.rng, |kind| kind.1).ok()?.0(self)
    }

    /// A shallow dip at any moment, as a change of focus or attention causes. It has a reflex's shape, so only a
    /// clean one at just the right moment can be told from it.
    fn dip(&mut self) -> Option<TraceSample> {
        let (latency_s, depth) = (self.rng.random_range(0.0..0.7), self.rng.random_range(DIP_DEPTHS));
        self.reflex(latency_s, depth, Some(RESTING))
    }

    /// A pupil that moves for reasons of its own, such as attention and focus: a slope that drifts at random.
    fn restless(&mut self) -> Option<TraceSample> {
        let (speed, memory): (f64, f64) = (self.rng.random_range(0.04..0.16), self.rng.random_range(0.85..0.96));
        let (mut change, mut slope) = (0.0, speed * self.rng.sample::<f64, _>(StandardNormal));
        let mut step = |t_s: f64| {
            slope = memory * slope + speed * (1.0 - memory * memory).sqrt() * self.rng.sample::<f64, _>(StandardNormal);
            change += slope * 0.04;
            (t_s, change)
        };
        let path: Vec<Sample> =
            (0..(self.window_s / 0.04) as u32 + 12).map(|index| step(f64::from(index) * 0.04 - 0.3)).collect();
        // Only a constriction could be mistaken for a reflex.
        let sign = (at(&path, 0.0) - at(&path, 0.9)).signum();
        self.film(Some(RESTING), |_, t_s| sign * at(&path, t_s))
    }

    /// Stills with ever smaller pupils, swapped in `swaps` steps when the reflex is due.
    pub(super) fn cut(&mut self, swaps: usize) -> Option<TraceSample> {
        let (depth, first_s, apart_s) =
            (self.depth(), self.rng.random_range(0.2..0.6), self.rng.random_range(0.25..0.4));
        let swapped = move |t_s: f64| (0..swaps).filter(|&swap| t_s >= first_s + swap as f64 * apart_s).count();
        self.film(Some("cut"), |_, t_s| -depth * swapped(t_s) as f64 / swaps as f64)
    }

    /// A lid that dips over the pupil when the reflex is due, and lifts again.
    pub(super) fn partial_blink(&mut self) -> Option<TraceSample> {
        let (depth, start_s, length_s) =
            (self.depth(), self.rng.random_range(0.15..0.45), self.rng.random_range(0.25..0.7));
        // A lid falls in a third of the blink's time.
        let closure = move |t_s: f64| {
            (std::f64::consts::PI * ((t_s - start_s) / length_s).clamp(0.0, 1.0).powf(0.63)).sin().powi(2)
        };
        self.film(Some("partial_blink"), |_, t_s| -depth * closure(t_s))
    }

    fn depth(&mut self) -> f64 {
        self.rng.random_range(DEPTHS.start.sqrt()..DEPTHS.end.sqrt()).powi(2)
    }

    /// Records `change` with some camera: its own rate and noise, perhaps a gap, and a pupil that was already drifting.
    /// Every class goes through here, so that none of this can tell them apart.
    fn film(&mut self, species: Option<&str>, change: impl Fn(&[Sample], f64) -> f64) -> Option<TraceSample> {
        let rng = &mut self.rng;
        let interval_s = 1.0 / RATES.choose(rng)?;
        let noise = rng.random::<f64>().powi(3) * MOST_NOISE;
        let drift = rng.random_range(SLOPES) * rng.random::<f64>();
        let gap_start_s = if rng.random_bool(GAP_SHARE) { rng.random_range(0.0..self.window_s) } else { f64::INFINITY };
        let gap_s = gap_start_s..gap_start_s + rng.random_range(GAPS_S);
        let start_s = -rng.random_range(0.0..0.3);
        let t_s: Vec<f64> = (0..)
            .map(|step| start_s + f64::from(step) * interval_s)
            .take_while(|&t_s| t_s < self.window_s + interval_s)
            .collect();
        let size = |&t_s: &f64| {
            let size = 1.0
                + change(&self.changes, t_s)
                + drift * (t_s - 0.25).min(0.0)
                + noise * rng.sample::<f64, _>(StandardNormal);
            (!gap_s.contains(&t_s)).then_some(size)
        };
        let sizes: Vec<_> = t_s.iter().map(size).collect();
        Some(TraceSample {
            label: relabelled(self.sample, species),
            trace: Trace::new(t_s, sizes).ok()?,
            flash: Flash::at(0.0),
            is_exact: false,
            iris: None,
        })
    }
}

/// The value at `t_s`, interpolated, and held beyond the ends.
fn at(samples: &[Sample], t_s: f64) -> f64 {
    let next = samples.partition_point(|sample| sample.0 <= t_s);
    match (next.checked_sub(1).map(|before| samples[before]), samples.get(next)) {
        (Some(before), Some(after)) => before.1 + (after.1 - before.1) * (t_s - before.0) / (after.0 - before.0),
        (Some(only), None) | (None, Some(&only)) => only.1,
        (None, None) => 0.0,
    }
}
