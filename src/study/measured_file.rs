//! A clip or a trace on disk, read once and then judged at any of its lights.

use std::path::Path;

use crate::capture::{Clip, Flash, Limits, RawShape, Timing, Trace, TraceFile, TraceLayout};
use crate::reflex::LEAD_IN_S;
use crate::verify::{Judge, Outcome, Sequence, Stimulus, Verdict};
use crate::{Error, Reason, Result};

/// A recording of a resting pupil gives a window this often.
const RESTING_STEP_S: f64 = 0.5;
/// The trace around a light keeps this much before it, for mistimed copies and for the paper's median.
const KEPT_BEFORE_S: f64 = 1.6;
/// It keeps this much beyond what was asked for, from which challenges are composed.
const KEPT_AFTER_S: f64 = 3.0;

/// How a file is to be read.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadOptions {
    /// The times of a clip's frames.
    pub(crate) timing: Timing,
    /// The shape of its frames, where they are raw pixels.
    pub(crate) raw: Option<RawShape>,
    /// A trace's columns and units.
    pub(crate) layout: TraceLayout,
}

impl From<Timing> for ReadOptions {
    fn from(timing: Timing) -> Self {
        Self { timing, ..Self::default() }
    }
}

/// The measurements of a clip, a folder of frames or a trace.
pub(super) enum MeasuredFile {
    Frames(Box<Sequence>, Timing),
    Trace(TraceFile),
}

impl MeasuredFile {
    /// Reads the capture at `path`. A clip is measured only up to `end_s`.
    pub(super) fn read(path: &Path, options: &ReadOptions, end_s: f64, limits: &Limits) -> Result<Self> {
        let &ReadOptions { ref timing, raw, ref layout } = options;
        if !Clip::is_at(path, raw) {
            return TraceFile::read(path, layout, limits).map(Self::Trace);
        }
        layout.check_no_trace()?;
        Ok(Self::Frames(Box::new(Sequence::read(Clip::open(path, raw, limits)?, timing, end_s)?), timing.clone()))
    }

    pub(super) fn judge(&self, judge: &Judge, stimulus: &Stimulus) -> Result<Verdict> {
        match self {
            Self::Frames(sequence, timing) => judge.sequence(sequence, timing, stimulus),
            Self::Trace(file) => judge.trace(&file.trace, stimulus),
        }
    }

    /// The lights that could be claimed for a resting pupil, each with `window_s` of the recording after it.
    pub(super) fn resting_lights(&self, window_s: f64) -> Result<Vec<Flash>> {
        let times_s = match self {
            Self::Frames(sequence, timing) => &sequence.times_s(timing)?,
            Self::Trace(file) => file.trace.t_s(),
        };
        let onsets = (0..times_s.len() as u32).map(|step| times_s[0] + LEAD_IN_S + f64::from(step) * RESTING_STEP_S);
        let lights: Vec<Flash> =
            onsets.take_while(|on_s| on_s + window_s <= times_s[times_s.len() - 1]).map(Flash::at).collect();
        if lights.is_empty() {
            Err(Error::invalid("path", "the recording is shorter than one window"))
        } else {
            Ok(lights)
        }
    }

    /// The trace around `flash`: up to `reach_s` after it or, where the eye leaves the view, `window_s`. For a clip it
    /// comes with what the gate of the iris said. The inner error says why the images cannot be judged.
    pub(super) fn trace(
        &self,
        flash: Flash,
        window_s: f64,
        reach_s: f64,
    ) -> Result<Result<(Trace, Option<Outcome>), Reason>> {
        let light = Stimulus::Light(flash);
        match self {
            Self::Frames(sequence, timing) => {
                // The iris is judged before any score, so the built-in model finds what any model would.
                let verdict = self.judge(&Judge::default(), &light)?;
                let is_refused = matches!(verdict.reasons[..], [Reason::IrisDidNotStretch | Reason::IrisUnproven]);
                let iris = Some(if is_refused { verdict.verdict } else { Outcome::Live });
                let over = |span_s: f64| sequence.trace(timing, &light, light.end_s(span_s));
                Ok(over(reach_s)?.or(over(window_s)?).map(|trace| (trace, iris)))
            }
            Self::Trace(TraceFile { trace, .. }) => {
                flash.check_inside(trace.t_s())?;
                let index = |after_s: f64| trace.t_s().partition_point(|&t_s| flash.until(t_s) < after_s);
                let kept = index(-KEPT_BEFORE_S)..index(reach_s + KEPT_AFTER_S);
                Ok(Ok((Trace::new(trace.t_s()[kept.clone()].into(), trace.size()[kept].iter().copied())?, None)))
            }
        }
    }
}

/// Judges the clip, folder or trace at `path`. `stimulus` is given a trace file's own light times, if it has any.
pub(crate) fn judge_path(
    judge: &Judge,
    path: &Path,
    stimulus: impl Fn(Option<f64>, Option<f64>) -> Result<Stimulus>,
    options: &ReadOptions,
    limits: &Limits,
) -> Result<Verdict> {
    let end_s = if Clip::is_at(path, options.raw) {
        stimulus(None, None)?.end_s(judge.model().reflex()?.window_s)
    } else {
        0.0
    };
    match &MeasuredFile::read(path, options, end_s, limits)? {
        recording @ MeasuredFile::Trace(file) => recording.judge(judge, &stimulus(file.light_on_s, file.light_off_s)?),
        recording => recording.judge(judge, &stimulus(None, None)?),
    }
}
