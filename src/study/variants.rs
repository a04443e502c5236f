//! Random variants of a real trace: the attacks that any recording allows, and the variety that a few recordings lack.

use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rand_distr::{Distribution, StandardNormal, Triangular};

use super::TraceSample;
use super::derive::{TURNS_S, interpolate, relabelled, turned};
use super::label::RESTING;
use crate::capture::{Flash, Trace};
use crate::reflex::{Response, Sample};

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
/// This share of variants answer a short flash.
const SHORT_FLASH_SHARE: f64 = 0.4;
/// The noisiest tracker, as a share of the size, and how fast a pupil may be drifting until its reflex begins.
const MOST_NOISE: f64 = 0.04;
const SLOPES: Range<f64> = -0.08..0.25;
/// This share of variants have a gap, of this length.
const GAP_SHARE: f64 = 0.2;
const GAPS_S: Range<f64> = 0.05..0.22;
/// Most latencies lie near this, with a tail of dim lights, old eyes and late clocks.
const USUAL_LATENCY_S: f64 = 0.23;
/// A constriction is usually near its deepest this long after the light.
const USUAL_PEAK_S: f64 = 0.9;
/// A pupil's drift ends when its reflex would begin.
const DRIFT_END_S: f64 = 0.25;
/// A camera starts up to this long before the light.
const MOST_LEAD_IN_S: f64 = 0.3;
/// Curves are read and drawn at this interval.
const STEP_S: f64 = 0.04;
/// A variant reaches its depth within this many steps of its start, which is about a second.
const DEPTH_STEPS: u32 = 24;
/// A source that hardly moves is scaled as if it had this depth, so that nothing is divided by zero.
const LEAST_SOURCE_DEPTH: f64 = 1e-3;
/// A resting pupil's wander is scaled by this, in either direction.
const WANDER_GAINS: Range<f64> = -2.5..2.5;
/// A dip may start at any moment at which it could pass for a reflex.
const DIP_LATENCIES_S: Range<f64> = 0.0..0.7;
/// A restless pupil moves by this share of its size a second, and keeps this much of its speed from step to step.
const RESTLESS_SPEEDS: Range<f64> = 0.04..0.16;
const RESTLESS_MEMORIES: Range<f64> = 0.85..0.96;
/// Its path has this many steps beyond the window's, to cover the lead-in and a slow camera's last frame.
const SPARE_STEPS: u32 = 12;
/// Stills are swapped while a reflex would be under way: first this long after the light, and then this far apart.
const FIRST_CUTS_S: Range<f64> = 0.2..0.6;
const CUT_INTERVALS_S: Range<f64> = 0.25..0.4;
/// A partial blink starts when a reflex would, and lasts this long.
const BLINK_STARTS_S: Range<f64> = 0.15..0.45;
const BLINK_LENGTHS_S: Range<f64> = 0.25..0.7;
/// A lid falls in a third of a blink's time, and a third to this power is a half.
const BLINK_SKEW: f64 = 0.63;

/// Makes variants of one real trace.
pub(super) struct VariantMaker<'a, R> {
    sample: &'a TraceSample,
    /// Its measured samples, timed from the light, as changes from the resting size.
    changes: Vec<Sample>,
    response: &'a Response,
    window_s: f64,
    rng: R,
}

impl<'a, R: Rng> VariantMaker<'a, R> {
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
        let latency_s =
            Triangular::new(LATENCIES_S.start, LATENCIES_S.end, USUAL_LATENCY_S).ok()?.sample(&mut self.rng);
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
            interpolate(source, curve.latency_s + since_s * pace) * kept
        };
        let steps = (0..DEPTH_STEPS).map(|step| latency_s + f64::from(step) * STEP_S);
        let reached = steps.map(|t_s| -change(&self.response.samples, t_s)).fold(LEAST_SOURCE_DEPTH, f64::max);
        self.film(species, |source, t_s| change(source, t_s) * depth / reached)
    }

    /// Another moment of a trace that has no reflex, from a pupil that wanders more.
    pub(super) fn wandering(&mut self) -> Option<TraceSample> {
        let spare_s = (self.changes.last()?.0 - self.window_s).max(0.0);
        let (start_s, gain) = (self.rng.random_range(0.0..=spare_s), self.rng.random_range(WANDER_GAINS));
        let species = self.sample.label.species.clone();
        self.film(species.as_deref(), |source, t_s| {
            gain * (interpolate(source, start_s + t_s) - interpolate(source, start_s))
        })
    }

    /// One of the attacks that a real reflex allows, in the mix that the classifier is trained on.
    pub(super) fn attack(&mut self) -> Option<TraceSample> {
        type Make<'a, R> = fn(&mut VariantMaker<'a, R>) -> Option<TraceSample>;
        // Dips weigh most, since they are the only attacks that the gates cannot tell from a reflex.
        let mix: [(Make<R>, u32); 6] = [
            (Self::dip, 6),
            (Self::restless, 3),
            (Self::mistimed, 3),
            (Self::partial_blink, 2),
            (|maker| maker.cut(1), 1),
            (|maker| maker.cut(2), 1),
        ];
        mix.choose_weighted(&mut self.rng, |(_, weight)| *weight).ok().and_then(|(make, _)| make(self))
    }

    /// A shallow dip at any moment, as a change of focus or attention causes. It has a reflex's shape, so only a
    /// clean one at just the right moment can be told from it.
    fn dip(&mut self) -> Option<TraceSample> {
        let (latency_s, depth) = (self.rng.random_range(DIP_LATENCIES_S), self.rng.random_range(DIP_DEPTHS));
        self.reflex(latency_s, depth, Some(RESTING))
    }

    /// A pupil that moves for reasons of its own, such as attention and focus: a slope that drifts at random.
    fn restless(&mut self) -> Option<TraceSample> {
        let (speed, memory): (f64, f64) =
            (self.rng.random_range(RESTLESS_SPEEDS), self.rng.random_range(RESTLESS_MEMORIES));
        let (mut change, mut slope) = (0.0, speed * self.rng.sample::<f64, _>(StandardNormal));
        let mut step = |t_s: f64| {
            slope = memory * slope + speed * (1.0 - memory * memory).sqrt() * self.rng.sample::<f64, _>(StandardNormal);
            change += slope * STEP_S;
            (t_s, change)
        };
        let path: Vec<Sample> = (0..(self.window_s / STEP_S) as u32 + SPARE_STEPS)
            .map(|index| step(f64::from(index) * STEP_S - MOST_LEAD_IN_S))
            .collect();
        // Only a constriction could be mistaken for a reflex.
        let sign = (interpolate(&path, 0.0) - interpolate(&path, USUAL_PEAK_S)).signum();
        self.film(Some(RESTING), |_, t_s| sign * interpolate(&path, t_s))
    }

    /// Stills with ever smaller pupils, swapped in `swaps` steps when the reflex is due.
    pub(super) fn cut(&mut self, swaps: usize) -> Option<TraceSample> {
        let (depth, first_s, apart_s) =
            (self.depth(), self.rng.random_range(FIRST_CUTS_S), self.rng.random_range(CUT_INTERVALS_S));
        let swapped = move |t_s: f64| (0..swaps).filter(|&swap| t_s >= first_s + swap as f64 * apart_s).count();
        self.film(Some("cut"), |_, t_s| -depth * swapped(t_s) as f64 / swaps as f64)
    }

    /// A lid that dips over the pupil when the reflex is due, and lifts again.
    pub(super) fn partial_blink(&mut self) -> Option<TraceSample> {
        let (depth, start_s, length_s) =
            (self.depth(), self.rng.random_range(BLINK_STARTS_S), self.rng.random_range(BLINK_LENGTHS_S));
        let closure = move |t_s: f64| {
            (std::f64::consts::PI * ((t_s - start_s) / length_s).clamp(0.0, 1.0).powf(BLINK_SKEW)).sin().powi(2)
        };
        self.film(Some("partial_blink"), |_, t_s| -depth * closure(t_s))
    }

    /// A depth, with the shallow ones drawn more often, since those are harder to tell from a dip.
    fn depth(&mut self) -> f64 {
        self.rng.random_range(DEPTHS.start.sqrt()..DEPTHS.end.sqrt()).powi(2)
    }

    /// Records `change` with some camera: its own rate and noise, perhaps a gap, and a pupil that was already drifting.
    /// Every class goes through here, so that none of this can tell them apart.
    fn film(&mut self, species: Option<&str>, change: impl Fn(&[Sample], f64) -> f64) -> Option<TraceSample> {
        let rng = &mut self.rng;
        let interval_s = 1.0 / RATES.choose(rng)?;
        // Cubing makes most trackers quiet, and a few noisy.
        let noise = rng.random::<f64>().powi(3) * MOST_NOISE;
        let drift = rng.random_range(SLOPES) * rng.random::<f64>();
        let gap_start_s = if rng.random_bool(GAP_SHARE) { rng.random_range(0.0..self.window_s) } else { f64::INFINITY };
        let gap_s = gap_start_s..gap_start_s + rng.random_range(GAPS_S);
        let start_s = -rng.random_range(0.0..MOST_LEAD_IN_S);
        let t_s: Vec<f64> = (0..)
            .map(|step| start_s + f64::from(step) * interval_s)
            .take_while(|&t_s| t_s < self.window_s + interval_s)
            .collect();
        let size = |&t_s: &f64| {
            let size = 1.0
                + change(&self.changes, t_s)
                + drift * (t_s - DRIFT_END_S).min(0.0)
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
