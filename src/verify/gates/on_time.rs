use super::Answer;
use crate::Reason;
use crate::reflex::CurveFeatures;
pub(super) fn check(curve: &CurveFeatures) -> Answer {
    Answer::Attack(Reason::ReflexMistimed).unless((0.08..=0.6).contains(&curve.latency_s) && curve.steepest_s <= 0.78)
}
