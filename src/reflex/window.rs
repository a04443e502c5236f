//! The part of a trace that is judged, as samples that each say something new.

use super::Sample;
use crate::Reason;
use crate::capture::{Flash, Trace};
use crate::numeric::median;

/// How long after the light the default features look.
pub const WINDOW_S: f64 = 1.2;
/// How long before the light samples are used, where the capture has them.
pub const LEAD_IN_S: f64 = 0.3;
/// With samples further apart, a cut between two stills cannot be told from a constriction.
pub(super) const LONGEST_INTERVAL_S: f64 = 0.13;
/// A value that stays the same for longer than this is a steady pupil, and not a tracker that is holding it.
const LONGEST_HOLD_S: f64 = 0.3;
/// A video encoder's copy of a frame gives a size within this share of the original's.
const SAME_SIZE: f64 = 6e-4;
/// A held value ends with a change of at least this share, as the tracker catches up.
const LEAST_CATCH_UP: f64 = 4e-3;
/// This many falls of this share are a constriction, and not the last digit of a steady pupil.
const LEAST_HELD_STEPS: usize = 3;
const PLAIN_CATCH_UP: f64 = 0.015;
/// A step of this many usual intervals has lost a sample.
const GAP_INTERVALS: f64 = 1.5;
/// Times are rounded, so a capture may end this much too soon.
const ROUNDING_S: f64 = 0.002;
/// Times are whole milliseconds, and this keeps rounding from deciding which samples are neighbours.
pub(super) const HAIR_S: f64 = 1e-6;

/// The measured samples of a span of a trace, timed from the light.
pub(super) struct Window {
    pub(super) samples: Vec<Sample>,
    /// The usual time between samples.
    pub(super) interval_s: f64,
}

impl Window {
    /// The samples from `start_s` to `end_s` after the light.
    pub(super) fn cut(trace: &Trace, flash: &Flash, start_s: f64, end_s: f64) -> Result<Self, Reason> {
        let times = trace.t_s();
        let span = times.partition_point(|&at| flash.until(at) < start_s)
            ..times.partition_point(|&at| flash.until(at) <= end_s);
        let interval_s = usual_interval(times[span.clone()].iter().map(|&at| flash.until(at)));
        // The last frame stands for the interval that follows it.
        if times.last().is_none_or(|&last| flash.until(last) + interval_s.min(LONGEST_INTERVAL_S) + ROUNDING_S < end_s)
        {
            return Err(Reason::TooShort);
        }
        if interval_s > LONGEST_INTERVAL_S {
            return Err(Reason::FrameRateTooLow);
        }
        let samples: Vec<Sample> =
            span.filter_map(|index| Some((flash.until(times[index]), trace.size()[index]?))).collect();
        match samples.len() {
            0 if interval_s.is_finite() => Err(Reason::NoEye),
            0..=3 => Err(Reason::Blink),
            _ => Ok(Self { samples, interval_s }),
        }
    }

    /// Takes out the repeats of a tracker that holds its value, or of an encoder that pads its rate, and returns them.
    pub(super) fn take_repeats(&mut self) -> Result<Vec<Sample>, Reason> {
        let differ_by = |a: &Sample, b: &Sample, share: f64| (a.1 - b.1).abs() > share * a.1;
        let (mut fresh, mut repeats, mut holds_s, mut rest) = (Vec::new(), Vec::new(), Vec::new(), &self.samples[..]);
        while let Some(first) = rest.first() {
            let length = rest.iter().take_while(|at| !differ_by(first, at, SAME_SIZE)).count().max(1);
            let (run, after) = rest.split_at(length);
            let next = after.first().filter(|_| run[length - 1].0 - first.0 <= LONGEST_HOLD_S);
            let kept = if next.is_some_and(|next| differ_by(first, next, LEAST_CATCH_UP)) { 1 } else { length };
            fresh.extend(&run[..kept]);
            repeats.extend(&run[kept..]);
            let fall = next.filter(|next| next.1 < (1.0 - PLAIN_CATCH_UP) * first.1);
            holds_s.extend(fall.map(|next| next.0 - first.0));
            rest = after;
        }
        // Where a whole constriction comes in held steps, they are the true interval.
        if holds_s.len() >= LEAST_HELD_STEPS {
            self.interval_s = self.interval_s.max(median(holds_s));
        }
        self.samples = fresh;
        if self.interval_s > LONGEST_INTERVAL_S { Err(Reason::FrameRateTooLow) } else { Ok(repeats) }
    }
}

fn usual_interval(times_s: impl Iterator<Item = f64> + Clone) -> f64 {
    median(times_s.clone().zip(times_s.skip(1)).map(|(before, after)| after - before).filter(|&step| step > 0.0))
}

/// One sample for every `interval_s`, the middle one by size, so that a fast sensor costs no more than a slow one.
pub(super) fn thinned(samples: &[Sample], interval_s: f64) -> Vec<Sample> {
    let slot = |at: &Sample| ((at.0 + HAIR_S) / interval_s).floor();
    let middle = |group: &[Sample]| match group {
        [only] => *only,
        [one, other] => ((one.0 + other.0) / 2.0, (one.1 + other.1) / 2.0),
        _ => (group[group.len() / 2].0, median(group.iter().map(|at| at.1))),
    };
    samples.chunk_by(|a, b| slot(a) == slot(b)).map(middle).collect()
}

/// The time that is missing from `samples` within `span_s`, in gaps that are too long to be a slow camera's.
pub(super) fn missing_s(samples: &[Sample], interval_s: f64, span_s: std::ops::Range<f64>) -> f64 {
    let gaps =
        samples.windows(2).filter(|pair| pair[1].0 - pair[0].0 > LONGEST_INTERVAL_S.max(GAP_INTERVALS * interval_s));
    let within = |pair: &[Sample]| {
        (pair[1].0 - interval_s / 2.0).min(span_s.end) - (pair[0].0 + interval_s / 2.0).max(span_s.start)
    };
    gaps.map(|pair| within(pair).max(0.0)).sum()
}
