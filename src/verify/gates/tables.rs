//! Which gates each kind of capture must pass, in order.

use super::Answer::{self, Pass, Retake};
use super::{
    answers_on_schedule, constriction, different_images, eye_in_view, focus, frame_to_match, glint, iris_stretch,
    lens_reflection, natural_shape, no_cut, no_glare, on_time, one_eye, own_constriction, paper_fit, parts,
    plain_reflex, room_to_constrict, same_iris, seen_enough, steady_measurement, strong_reflex, unbroken_track,
};
use crate::Reason;
use crate::model::PairModel;
use crate::pair::PairReadings;
use crate::reflex::{Answers, Coverage, CurveFeatures, FeatureSet, Response};
use crate::verify::measure::ImageEvidence;
use crate::verify::{Outcome, PairFeatures};

type ImageGate = fn(&ImageEvidence, Result<&Response, Reason>) -> Answer;

/// A sequence's images, before its reflex is looked at.
const IMAGES: [ImageGate; 6] = [
    |images, _| one_eye::check(images.is_alone),
    |images, response| eye_in_view::check(images, response.and_then(|it| unmeasured(&it.coverage)).err()),
    |images, _| focus::check_sequence(images.blur),
    |images, _| unbroken_track::check(images),
    |_, response| {
        response.map_or_else(Retake, |response| room_to_constrict::check(response.resting_size, &response.curve))
    },
    |images, response| response.map_or_else(Retake, |response| own_constriction::check(images, &response.curve)),
];
/// The limits of measurement and of physiology, which no model overrules.
const REFLEX: [fn(&Coverage, &CurveFeatures) -> Answer; 7] = [
    no_cut::check,
    seen_enough::check,
    steady_measurement::check,
    constriction::check,
    on_time::check,
    |_, curve| strong_reflex::check(curve),
    natural_shape::check,
];
/// A sequence's iris, once its pupil has passed.
const IRIS: [fn(&ImageEvidence, &iris_stretch::Limits) -> Answer; 2] = [
    |images, limits| iris_stretch::check(images.stretch.as_ref(), limits),
    |images, _| frame_to_match::check(&images.best_frames),
];
/// What physics says of a pair on any rig.
const PAIR: [fn(&PairReadings) -> Answer; 6] = [
    |pair| one_eye::check(pair.is_alone),
    |pair| different_images::check(pair.is_same_image),
    |pair| no_glare::check(pair),
    |pair| focus::check_pair(pair.least_focus),
    |pair| same_iris::check_pair(pair.is_one_eye),
    |pair| glint::check(pair.glint_shift),
];

/// A trace or a sequence, as its gates see it.
#[derive(Clone, Copy)]
pub(in crate::verify) struct ReflexCase<'a> {
    pub(in crate::verify) response: Result<&'a Response, Reason>,
    /// For a challenge, the answers to all its flashes.
    pub(in crate::verify) answers: Option<Result<Answers, Reason>>,
    /// For a sequence, what its frames show.
    pub(in crate::verify) images: Option<&'a ImageEvidence>,
    pub(in crate::verify) features: FeatureSet,
    pub(in crate::verify) least_goodness_of_fit: Option<f64>,
    pub(in crate::verify) is_early: bool,
}

impl ReflexCase<'_> {
    pub(in crate::verify) fn answers_of_gates(&self) -> Vec<Answer> {
        let mut answers: Vec<Answer> = Vec::new();
        answers.extend(self.images.iter().flat_map(|images| IMAGES.map(|gate| gate(images, self.response))));
        let reflex = |gate: &dyn Fn(&Response) -> Answer| self.response.map_or_else(Retake, gate);
        match self.features {
            FeatureSet::Curve => {
                answers.extend(REFLEX.map(|gate| reflex(&|response| gate(&response.coverage, &response.curve))))
            }
            FeatureSet::Paper => {
                answers
                    .push(reflex(&|response| paper_fit::check(response.goodness_of_fit, self.least_goodness_of_fit)));
            }
        }
        answers.extend(
            self.is_early.then(|| reflex(&|response| plain_reflex::check(&response.coverage, &response.curve))),
        );
        answers.extend(self.answers.map(|answers| answers.map_or_else(Retake, |it| answers_on_schedule::check(&it))));
        let limits = if self.is_early { &iris_stretch::EARLY } else { &iris_stretch::WHOLE };
        answers.extend(self.images.iter().flat_map(|images| IRIS.map(|gate| gate(images, limits))));
        answers
    }

    /// Whether the capture is clean enough for a low score to count against it. The paper's rule knows no doubt.
    pub(in crate::verify) fn answer_if_low(&self) -> Answer {
        match self.features {
            FeatureSet::Curve => {
                self.response.map_or_else(Retake, |it| strong_reflex::check_if_low(&it.coverage, &it.curve))
            }
            FeatureSet::Paper => Pass,
        }
    }
}

/// Whether the frames left a gap that no trace could bridge.
fn unmeasured(coverage: &Coverage) -> Result<(), Reason> {
    if coverage.unmeasured_s <= seen_enough::MOST_MISSING_S { Ok(()) } else { Err(Reason::Blink) }
}

/// Whether a reflex passes every limit of measurement and of physiology, so that only its score is left to judge.
pub(crate) fn is_plausible(response: &Response) -> bool {
    REFLEX.into_iter().all(|gate| gate(&response.coverage, &response.curve) == Pass)
}

/// The first objection that physics has to a pair, whatever the rig.
pub(crate) fn pair_physics(pair: &PairReadings) -> Answer {
    PAIR.into_iter().map(|gate| gate(pair)).find(|&answer| answer != Pass).unwrap_or(Pass)
}

/// A pair, as its gates see it.
pub(in crate::verify) struct PairCase<'a> {
    /// Its measurements, or why there are none.
    pub(in crate::verify) readings: Result<&'a PairReadings, Reason>,
    pub(in crate::verify) model: Option<&'a PairModel>,
}

impl PairCase<'_> {
    pub(in crate::verify) fn features(&self) -> Result<PairFeatures, Reason> {
        self.model.ok_or(Reason::RigNotCalibrated)?.rig.features(self.readings?)
    }

    pub(in crate::verify) fn answers_of_gates(&self) -> [Answer; 2] {
        let on_rig = |features: PairFeatures| lens_reflection::check(features.f1, self.answer_if_low());
        [self.readings.map_or_else(Retake, pair_physics), self.features().map_or_else(Retake, on_rig)]
    }

    /// Whether the pair is sharp enough for missing evidence to count against it.
    pub(in crate::verify) fn answer_if_low(&self) -> Answer {
        let focus = self.readings.map_or(f64::NAN, |readings| readings.focus);
        focus::check_on_rig(focus, self.model.map_or(f64::NAN, |model| model.rig.soft_focus))
    }
}

/// A sequence and a pair, as their gates see them.
pub(in crate::verify) struct CombinedCase {
    /// The verdict on each, and its reason.
    pub(in crate::verify) parts: [(Outcome, Option<Reason>); 2],
    /// The correlation of their irises, where both show one.
    pub(in crate::verify) similarity: Option<f32>,
}

impl CombinedCase {
    pub(in crate::verify) fn answers_of_gates(&self) -> [Answer; 2] {
        [parts::check(self.parts), same_iris::check_parts(self.similarity)]
    }
}
