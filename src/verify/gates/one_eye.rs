//! Only one eye is in view. A backend that matched another would match one that was never judged.

use super::Answer;
use crate::Reason;

pub(super) fn check(is_alone: bool) -> Answer {
    Answer::Retake(Reason::SeveralEyes).unless(is_alone)
}

#[test]
fn a_second_eye_is_a_retake() {
    assert_eq!([true, false].map(check), [Answer::Pass, Answer::Retake(Reason::SeveralEyes)]);
}
