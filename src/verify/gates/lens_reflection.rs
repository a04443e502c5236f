//! The lens behind the pupil mirrors the lamp: the fourth Purkinje image.

use super::Answer;
use crate::Reason;

/// `f1` is 0 where there is no such image. `focus` is whether the pair is sharp enough to have shown one.
pub(super) fn check(f1: f64, focus: Answer) -> Answer {
    match focus {
        Answer::Pass => Answer::Attack(Reason::NoFourthPurkinje),
        blurred => blurred,
    }
    .unless(f1 > 0.0)
}

#[test]
fn its_absence_is_an_attack_only_in_a_sharp_pair() {
    let blurred = Answer::Retake(Reason::Blurred);
    assert_eq!(check(0.0, Answer::Pass), Answer::Attack(Reason::NoFourthPurkinje));
    assert_eq!([check(0.0, blurred), check(9.0, blurred)], [blurred, Answer::Pass]);
}
