//! Judging a reflex, from a trace or a sequence, whole or at an early look: measure, gate, decide.

use super::decide::{Bar, decide};
use super::gates::{self, ReflexCase};
use super::measure::{Capture, Plan};
use super::{Detail, Judge, Outcome, ReflexDetail, Sequence, Stimulus, Verdict};
use crate::Result;
use crate::capture::{Timing, Trace};
use crate::model::Look;

impl Judge {
    /// Judges a trace from a sensor that measures the pupil itself. A trace shows a reflex, and not whose iris it is.
    pub fn trace(&self, trace: &Trace, stimulus: &Stimulus) -> Result<Verdict> {
        self.reflex(Capture::Trace(trace), stimulus, None)
    }

    /// Judges a frame sequence.
    pub fn sequence(&self, sequence: &Sequence, timing: &Timing, stimulus: &Stimulus) -> Result<Verdict> {
        self.reflex(Capture::Frames(sequence, &sequence.times_s(timing)?), stimulus, None)
    }

    /// The verdict on `capture` up to `look` or, with none, over the model's whole window.
    pub(super) fn reflex(&self, capture: Capture, stimulus: &Stimulus, look: Option<&Look>) -> Result<Verdict> {
        let (model, threshold) = (self.model.reflex()?, self.operating_point().threshold);
        let (window_s, svm, threshold) = match look {
            Some(look) => (look.window_s, &look.svm, look.threshold.max(threshold)),
            None => (model.window_s, &model.svm, threshold),
        };
        let plan = Plan { stimulus, features: model.features, window_s, enrolled_ratio: self.options.enrolled_ratio };
        let measured = capture.measure(plan)?;

        let case = ReflexCase {
            response: measured.response.as_ref().map_err(|&reason| reason),
            answers: measured.answers,
            footage: matches!(capture, Capture::Frames(..)).then_some(&measured.footage),
            features: model.features,
            least_goodness_of_fit: model.least_goodness_of_fit,
            is_early: look.is_some(),
        };
        let score = case.response.map_or(f64::NAN, |response| svm.decide(&model.features.of(response)));
        let decision = decide(case.answers_of_gates(), Bar::Score { score, threshold, if_low: gates::Answer::Pass });

        let detail = self.options.detail.then(|| Detail::Reflex(Box::new(ReflexDetail::of(capture, plan, &measured))));
        let is_live = decision.outcome == Outcome::Live;
        Ok(Verdict {
            threshold: Some(threshold),
            capture_digest: Some(measured.digest),
            best_frames: if is_live { measured.footage.best_frames } else { Vec::new() },
            detail,
            reflex: measured.response.ok().map(|response| (response.curve.amplitude, response.curve.latency_s)),
            signature: measured.footage.signature,
            ..Verdict::of(decision, Some(self))
        })
    }
}
