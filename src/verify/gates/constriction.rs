use super::Answer;
use crate::Reason;
use crate::reflex::CurveFeatures;
pub(super) fn check(curve: &CurveFeatures) -> Answer {
    Answer::Attack(Reason::NoReflex).unless(curve.is_constriction())
}
