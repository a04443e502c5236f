//! Judging a reflex, from a trace or a sequence, whole or at an early look: measure, gate, decide.

use super::decide::{Decision, Requirement, decide};
use super::gates::ReflexCase;
use super::measure::{Capture, Measurements, MeasuringPlan};
use super::{Detail, Judge, Outcome, ReflexDetail, Sequence, Stimulus, Verdict};
use crate::Result;
use crate::capture::{Clip, Timing, Trace};
use crate::model::{Look, ReflexModel};
use crate::rates::Scope;

/// When a capture is judged.
#[derive(Clone, Copy)]
pub(super) enum Moment<'a> {
    /// Once, when all of it has arrived.
    Whole,
    /// At an early look into a stream.
    Look(&'a Look),
    /// At the end of a stream, which no look found live.
    AfterLooks,
}

impl Judge {
    /// Judges a trace from a sensor that measures the pupil itself. A trace shows a reflex, and not whose iris it is.
    /// [`Judge`] has an example.
    pub fn trace(&self, trace: &Trace, stimulus: &Stimulus) -> Result<Verdict> {
        self.reflex(Capture::Trace(trace), stimulus, Moment::Whole)
    }

    /// Judges a frame sequence. [`Sequence`] has an example.
    pub fn sequence(&self, sequence: &Sequence, timing: &Timing, stimulus: &Stimulus) -> Result<Verdict> {
        self.reflex(Capture::Frames(sequence, &sequence.times_s(timing)?), stimulus, Moment::Whole)
    }

    /// Judges a clip. Only the frames that can change the verdict are decoded.
    ///
    /// ```
    /// use irislive::capture::{Clip, Flash, Limits, Timing};
    /// use irislive::verify::{Judge, Outcome, Stimulus};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (path, recording) = (folder.path().join("eye.mjpeg"), irislive::simulate::Recording::new(irislive::simulate::Behaviour::Live, 1));
    /// # std::fs::write(&path, (0..52).flat_map(|index| recording.frame(index).to_jpeg(90)).collect::<Vec<_>>())?;
    /// let clip = Clip::open(&path, None, &Limits::default())?;
    /// let verdict = Judge::default().clip(clip, &Timing::Rate(30.0), &Stimulus::Light(Flash::at(0.5)))?;
    /// assert_eq!(verdict.verdict, Outcome::Live);
    /// # Ok::<(), irislive::Error>(())
    /// ```
    pub fn clip(&self, clip: Clip, timing: &Timing, stimulus: &Stimulus) -> Result<Verdict> {
        let end_s = stimulus.end_s(self.model.reflex()?.window_s);
        self.sequence(&Sequence::read(clip, timing, end_s)?, timing, stimulus)
    }

    pub(super) fn reflex(&self, capture: Capture, stimulus: &Stimulus, moment: Moment) -> Result<Verdict> {
        stimulus.check()?;
        let (model, point) = (self.model.reflex()?, self.operating_point());
        let look = if let Moment::Look(look) = moment { Some(look) } else { None };
        let threshold = look.map_or(point.threshold, |look| look.threshold.max(point.threshold));
        let plan = MeasuringPlan { enrolled_ratio: self.options.enrolled_ratio, ..model.plan(stimulus, look) };
        let measured = capture.measure(plan)?;
        let decision = model.gate_and_decide(&measured, look, threshold);

        let rates = match (stimulus, moment) {
            (Stimulus::Challenge(_), _) => self.model.rates_for(Scope::Challenge, point),
            (_, Moment::Look(_) | Moment::AfterLooks) => self.model.rates_for(Scope::Early, point),
            (_, Moment::Whole) => point.clone(),
        };
        let detail = self
            .options
            .detail
            .then(|| Detail::Reflex(Box::new(ReflexDetail::of(capture, plan, &measured, decision.reason))));
        let images = measured.images.unwrap_or_default();
        Ok(Verdict {
            threshold: Some(threshold),
            operating_point: Some(rates),
            capture_digest: Some(measured.digest),
            best_frames: if decision.outcome == Outcome::Live { images.best_frames } else { Vec::new() },
            detail,
            reflex: measured.response.ok().map(|response| (response.curve.amplitude, response.curve.latency_s)),
            signature: images.signature,
            ..Verdict::of(decision, Some(self))
        })
    }
}

impl ReflexModel {
    fn plan<'a>(&self, stimulus: &'a Stimulus, look: Option<&Look>) -> MeasuringPlan<'a> {
        let window_s = look.map_or(self.window_s, |look| look.window_s);
        MeasuringPlan { stimulus, features: self.features, window_s, enrolled_ratio: None }
    }

    fn gate_and_decide(&self, measured: &Measurements, look: Option<&Look>, threshold: f64) -> Decision {
        let case = ReflexCase {
            response: measured.response.as_ref().map_err(|&reason| reason),
            answers: measured.answers,
            images: measured.images.as_ref(),
            features: self.features,
            least_goodness_of_fit: self.least_goodness_of_fit,
            is_early: look.is_some(),
        };
        let svm = look.map_or(&self.svm, |look| &look.svm);
        let score = case.response.map_or(f64::NAN, |response| svm.decide(&response.features(self.features)));
        decide(case.answers_of_gates(), Requirement::Score { score, threshold, if_low: case.answer_if_low() })
    }

    /// The score that `trace` has at any threshold, or `None` where a gate asks for a retake. Calibration uses this.
    #[cfg(feature = "study")]
    pub(crate) fn score(&self, trace: &Trace, stimulus: &Stimulus, look: Option<&Look>) -> Option<f64> {
        let measured = Capture::Trace(trace).measure(self.plan(stimulus, look)).ok()?;
        self.gate_and_decide(&measured, look, f64::MIN).score
    }
}
