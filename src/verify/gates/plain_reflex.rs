use super::Answer;
use crate::Reason;
use crate::reflex::CurveFeatures;
pub(super) fn check(curve: &CurveFeatures) -> Answer {
    Answer::Retake(Reason::TooShort).unless(curve.amplitude >= 0.17 && curve.jump <= 0.4)
}
