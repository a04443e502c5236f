//! The two images of a pair are different pictures.

use super::Answer;
use crate::Reason;

pub(super) fn check(is_same_image: bool) -> Answer {
    Answer::Attack(Reason::SameImage).unless(!is_same_image)
}

#[test]
fn one_picture_sent_twice_is_an_attack() {
    assert_eq!([false, true].map(check), [Answer::Pass, Answer::Attack(Reason::SameImage)]);
}
