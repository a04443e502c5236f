use super::Answer;
use crate::Reason;
use crate::reflex::CurveFeatures;
pub(super) fn check(curve: &CurveFeatures) -> Answer {
    let is_natural = curve.amplitude <= 0.8 && curve.jump <= 0.8 && curve.jolt <= 4.0 && curve.recovery <= 0.8;
    Answer::Attack(Reason::UnnaturalReflex).unless(is_natural)
}
