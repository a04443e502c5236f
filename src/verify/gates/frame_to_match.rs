//! At least one frame is fit to be matched, so that `live` never leaves a backend to choose its own.

use super::Answer;
use crate::Reason;
use crate::verify::BestFrame;

pub(super) fn check(best_frames: &[BestFrame]) -> Answer {
    Answer::Retake(Reason::IrisUnproven).unless(!best_frames.is_empty())
}

#[test]
fn with_no_frame_to_offer_the_iris_is_unproven() {
    assert_eq!(check(&[]), Answer::Retake(Reason::IrisUnproven));
}
