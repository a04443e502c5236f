//! Judging a pupil trace.

use super::detail::Series;
use super::{Detail, Judge, ReflexDetail, Stimulus, Verdict};
use crate::capture::{Flash, Trace};
use crate::model::{Look, ReflexModel};
use crate::rates::RULED_OUT;
use crate::reflex::{FeatureSet, Response, check_answers};
use crate::svm::Svm;
use crate::{Reason, Result};

/// The fitted curve is reported at this interval.
const CURVE_STEP_S: f64 = 0.02;
/// A pupil dips nearly this far with no light, so a shallower constriction waits for the full window.
const LEAST_EARLY_AMPLITUDE: f64 = 0.17;
/// So does one of which more than this share fell between two samples, since it could be the start of a blink.
const MOST_EARLY_JUMP: f64 = 0.4;

impl ReflexModel {
    /// Measures the answer to `flash` as this model was trained to.
    pub fn measure(&self, trace: &Trace, flash: &Flash) -> Result<Response, Reason> {
        Response::measure(trace, flash, self.features, self.window_s)
    }

    /// The score of `response`, and what rules it out if anything does.
    pub fn score(&self, response: &Response) -> (f64, Option<Reason>) {
        if self.least_goodness_of_fit.is_some_and(|least| response.goodness_of_fit < least) {
            return (RULED_OUT, Some(Reason::UnnaturalReflex));
        }
        score(&self.svm, self.features, response)
    }
}

impl Look {
    /// Measures the answer to `flash` up to this look.
    pub fn measure(window_s: f64, trace: &Trace, flash: &Flash) -> Option<Response> {
        Response::measure(trace, flash, FeatureSet::Curve, window_s).ok()
    }

    /// The score of a response measured up to this look.
    pub fn score(&self, response: &Response) -> f64 {
        let is_plain = response.curve.amplitude >= LEAST_EARLY_AMPLITUDE && response.curve.jump <= MOST_EARLY_JUMP;
        if is_plain { score(&self.svm, FeatureSet::Curve, response).0 } else { RULED_OUT }
    }
}

fn score(svm: &Svm, features: FeatureSet, response: &Response) -> (f64, Option<Reason>) {
    match features.objection(response) {
        Some(reason) => (RULED_OUT, Some(reason)),
        None => (svm.decide(&features.of(response)), None),
    }
}

impl Judge {
    /// Judges a trace from a sensor that measures the pupil itself.
    pub fn trace(&self, trace: &Trace, stimulus: &Stimulus) -> Result<Verdict> {
        let (verdict, _) = self.reflex(trace, stimulus)?;
        Ok(Verdict { capture_digest: Some(trace.digest()), ..verdict })
    }

    /// The verdict on `trace` alone, and the response that it rests on.
    pub(super) fn reflex(&self, trace: &Trace, stimulus: &Stimulus) -> Result<(Verdict, Option<Response>)> {
        let (model, flash) = (self.model.reflex()?, stimulus.first()?);
        flash.check_inside(trace.t_s())?;
        let mut verdict = self.blank();
        let response = model.measure(trace, flash);
        match (&response, stimulus) {
            (Err(reason), _) => verdict.object(*reason),
            (Ok(response), Stimulus::Light(_)) => {
                let (score, objection) = model.score(response);
                verdict.decide(score, objection);
            }
            (Ok(response), Stimulus::Challenge(flashes)) => {
                let (score, objection) = model.score(response);
                verdict.decide(score, objection.or_else(|| check_answers(trace, flashes).err()));
            }
        }
        verdict.detail = self.reflex_detail(trace, stimulus, model.features, response.as_ref().ok());
        Ok((verdict, response.ok()))
    }

    /// A `live` verdict if the evidence up to `look` is already enough for one. A look never says `attack`.
    pub(super) fn look(&self, look: &Look, trace: &Trace, flash: &Flash) -> Option<(Verdict, Option<Response>)> {
        let response = Look::measure(look.window_s, trace, flash)?;
        let mut verdict =
            Verdict { threshold: Some(look.threshold.max(self.operating_point().threshold)), ..self.blank() };
        verdict.decide(look.score(&response), None);
        verdict.detail = self.reflex_detail(trace, &Stimulus::Light(*flash), FeatureSet::Curve, Some(&response));
        verdict.reasons.is_empty().then_some((verdict, Some(response)))
    }

    fn reflex_detail(
        &self,
        trace: &Trace,
        stimulus: &Stimulus,
        features: FeatureSet,
        response: Option<&Response>,
    ) -> Option<Detail> {
        let on_s = stimulus.flashes().first().filter(|_| self.options.detail)?.on_s;
        let fitted = |response: &Response| {
            let steps = 0..=(response.samples.last().map_or(0.0, |last| last.0) / CURVE_STEP_S) as u32;
            let size = |t_s| Some(response.resting_size * (1.0 + response.parameters.response(t_s, response.light_s)));
            let (t_s, size) =
                steps.map(|step| f64::from(step) * CURVE_STEP_S).map(|t_s| (on_s + t_s, size(t_s))).unzip();
            Series { t_s, size }
        };
        Some(Detail::Reflex(Box::new(ReflexDetail {
            flashes: stimulus.flashes().to_vec(),
            trace: Series { t_s: trace.t_s().to_vec(), size: trace.size().to_vec() },
            fitted: response.map(fitted),
            parameters: response.map(|response| response.parameters),
            goodness_of_fit: response.map(|response| response.goodness_of_fit),
            curve: response.map(|response| response.curve),
            features: features
                .names()
                .iter()
                .copied()
                .zip(response.into_iter().flat_map(|response| features.of(response)))
                .collect(),
            ..ReflexDetail::default()
        })))
    }
}
