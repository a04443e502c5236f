//! Verdicts as soon as the evidence is in, so that a sensor can turn its light off.

use super::measure::Capture;
use super::reflex::Moment;
use super::{Judge, Outcome, Sequence, Stimulus, Verdict};
use crate::capture::{Flash, Timing, Trace};
use crate::eye::SecondEye;
use crate::{Reason, Result};

/// Trouble is reported once it has lasted this many frames, or since the first.
const TROUBLE_FRAMES: usize = 3;
/// Frame times are rounded, so a frame this close to the end of the window is the last.
const ROUNDING_S: f64 = 0.002;

/// What a stream's latest frame has settled.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Nothing yet.
    Waiting,
    /// The frames cannot be measured, for a reason not yet reported. The stream may go on.
    Trouble(Reason),
    /// The verdict. No more frames are needed.
    Done(Box<Verdict>),
}

/// Watches a growing sequence. Each of the model's looks is taken once, so that looking adds no chances of its own.
///
/// ```
/// use irislive::capture::{Flash, Timing};
/// use irislive::simulate::{Behaviour, Recording};
/// use irislive::verify::{Judge, Progress, Sequence, Stimulus, Watch};
///
/// let (camera, judge, light) = (Recording::new(Behaviour::Live, 1), Judge::default(), Stimulus::Light(Flash::at(0.5)));
/// let (mut sequence, mut watch) = (Sequence::default(), Watch::default());
/// let verdict = loop {
///     sequence.push_frame(camera.frame(sequence.frame_count()));
///     if let Progress::Done(verdict) = watch.step(&judge, &sequence, &Timing::Rate(30.0), &light)? {
///         break verdict;
///     }
/// };
/// assert!(verdict.decided_after_s.is_some_and(|after_s| after_s < 1.2));
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Watch {
    looks_taken: usize,
    trouble: Option<Reason>,
}

impl Watch {
    /// Call after each frame.
    pub fn step(
        &mut self,
        judge: &Judge,
        sequence: &Sequence,
        timing: &Timing,
        stimulus: &Stimulus,
    ) -> Result<Progress> {
        stimulus.check()?;
        let times_s = sequence.times_s(timing)?;
        let now_s = times_s[times_s.len() - 1];
        if let Some(verdict) = self.verdict_at(now_s, judge, Capture::Frames(sequence, &times_s), stimulus)? {
            return Ok(Progress::Done(Box::new(verdict)));
        }
        let mut latest = sequence.frames.iter().rev().take(TROUBLE_FRAMES).map(|record| match &record.whole {
            Ok(eye) if eye.second_eye == SecondEye::InView => Some(Reason::SeveralEyes),
            Ok(eye) => (!eye.is_limbus_seen).then_some(Reason::IrisNotFound),
            Err(reason) => Some(*reason),
        });
        let trouble = latest
            .next()
            .flatten()
            .filter(|&reason| reason == Reason::SeveralEyes || latest.all(|earlier| earlier.is_some()));
        let was_troubled = std::mem::replace(&mut self.trouble, trouble).is_some();
        Ok(trouble.filter(|_| !was_troubled).map_or(Progress::Waiting, Progress::Trouble))
    }

    /// The verdict that `capture` has reached by `now_s`. A look can only find it live; all else waits for the end.
    fn verdict_at(
        &mut self,
        now_s: f64,
        judge: &Judge,
        capture: Capture,
        stimulus: &Stimulus,
    ) -> Result<Option<Verdict>> {
        let (model, after_s) = (judge.model.reflex()?, stimulus.first()?.until(now_s));
        let timed = |verdict| Some(Verdict { decided_after_s: Some(after_s), ..verdict });
        if now_s + ROUNDING_S >= stimulus.end_s(model.window_s) {
            return judge.reflex(capture, stimulus, Moment::AfterLooks).map(timed);
        }
        while let Stimulus::Light(_) = stimulus
            && let Some(look) = model.looks.get(self.looks_taken).filter(|look| after_s >= look.window_s)
        {
            self.looks_taken += 1;
            let verdict = judge.reflex(capture, stimulus, Moment::Look(look))?;
            if verdict.verdict == Outcome::Live {
                return Ok(timed(verdict));
            }
        }
        Ok(None)
    }
}

impl Judge {
    /// The verdict that a stream of this trace would get, with `decided_after_s` saying when.
    pub fn trace_early(&self, trace: &Trace, flash: &Flash) -> Result<Verdict> {
        let (mut watch, stimulus) = (Watch::default(), Stimulus::Light(*flash));
        let mut verdicts =
            trace.t_s().iter().map(|&now_s| watch.verdict_at(now_s, self, Capture::Trace(trace), &stimulus));
        verdicts
            .find_map(Result::transpose)
            .unwrap_or_else(|| self.reflex(Capture::Trace(trace), &stimulus, Moment::AfterLooks))
    }
}
