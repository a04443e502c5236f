//! The part of a trace that is judged, and whether enough of it was measured.

use super::Sample;
use crate::Reason;
use crate::capture::{Flash, Trace};
use crate::numeric::median;

/// How long after the light the default features look.
pub const WINDOW_S: f64 = 1.2;
/// How long before the light samples are used, where the capture has them.
pub const LEAD_IN_S: f64 = 0.3;
/// The longest gap that is bridged.
pub const LONGEST_GAP_S: f64 = 0.25;
/// Most of a constriction is over by this time, so a longer gap that starts later and ends in time is bridged too.
const CONSTRICTION_S: f64 = 0.8;
/// The pupil holds still for this long after the light.
pub(super) const STILL_S: f64 = 0.15;
/// It must be seen this close to the end of the window.
const LAST_SEEN_S: f64 = 0.15;
/// With samples further apart, a cut between two stills cannot be told from a constriction.
const LONGEST_INTERVAL_S: f64 = 0.13;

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
        let steps = times[span.clone()].windows(2).map(|pair| flash.until(pair[1]) - flash.until(pair[0]));
        let interval_s = median(steps.filter(|&step| step > 0.0));
        // The last frame stands for the interval that follows it.
        if times.last().is_none_or(|&last| flash.until(last) + interval_s.min(LONGEST_INTERVAL_S) + 0.002 < end_s) {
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
}

/// Whether `samples` cover the answer to a light at `on_s`, up to `end_s`, with no more missing than can be bridged.
pub(super) fn covers(samples: &[Sample], interval_s: f64, on_s: f64, end_s: f64) -> bool {
    let (Some(first), Some(last)) = (samples.first(), samples.last()) else { return false };
    // Gaps add up, or a few stills with gaps between them would do for a constriction.
    let steps = samples.windows(2).filter(|pair| pair[1].0 > on_s + STILL_S && pair[0].0 < on_s + CONSTRICTION_S);
    let gaps_s = steps.map(|pair| pair[1].0 - pair[0].0).filter(|&step_s| step_s > LONGEST_INTERVAL_S);
    // The start gives the resting size, and the end shows whether the pupil came back as a lid would.
    first.0 <= on_s + STILL_S
        && end_s - last.0 <= LAST_SEEN_S
        && gaps_s.map(|gap_s| gap_s - interval_s).sum::<f64>() <= LONGEST_GAP_S + 0.002
}
