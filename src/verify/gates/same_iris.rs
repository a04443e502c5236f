//! Every image of a capture shows the same iris.

use super::Answer;
use crate::Reason;

/// A sequence's iris and a pair's that correlate this well are one. Below the second figure they are two.
const SAME_EYE: f32 = 0.45;
const OTHER_EYE: f32 = 0.3;

pub(super) fn check_pair(is_one_eye: bool) -> Answer {
    Answer::Attack(Reason::DifferentEyes).unless(is_one_eye)
}

/// `similarity` is the correlation of the two parts of a combined capture, where both show an iris.
pub(super) fn check_parts(similarity: Option<f32>) -> Answer {
    match similarity {
        Some(similarity) if similarity >= SAME_EYE => Answer::Pass,
        Some(similarity) if similarity < OTHER_EYE => Answer::Attack(Reason::DifferentEyes),
        _ => Answer::Retake(Reason::SameEyeUnproven),
    }
}

#[test]
fn unlike_irises_are_an_attack_and_doubtful_ones_a_retake() {
    assert_eq!([check_parts(Some(0.7)), check_pair(true)], [Answer::Pass; 2]);
    assert_eq!([check_parts(Some(0.1)), check_pair(false)], [Answer::Attack(Reason::DifferentEyes); 2]);
    assert_eq!([Some(0.4), Some(f32::NAN), None].map(check_parts), [Answer::Retake(Reason::SameEyeUnproven); 3]);
}
