//! The frames are one unbroken view of one eye.

use super::Answer;
use crate::Reason;
use crate::verify::measure::Footage;

/// Where neighbouring frames usually correlate less than this, a change of eye would go unseen.
const LEAST_LIKENESS: f32 = 0.3;

pub(super) fn check(footage: &Footage) -> Answer {
    match footage.likeness >= LEAST_LIKENESS {
        true => Answer::Retake(Reason::TrackBroken).unless(footage.is_unbroken),
        false => Answer::Retake(Reason::IrisUnproven),
    }
}

#[test]
fn faint_texture_is_a_retake_and_does_not_turn_the_check_off() {
    let with = |likeness, is_unbroken| check(&Footage { likeness, is_unbroken, ..Footage::default() });
    assert_eq!(with(0.8, true), Answer::Pass);
    assert_eq!(with(0.8, false), Answer::Retake(Reason::TrackBroken));
    assert_eq!([0.1, f32::NAN].map(|likeness| with(likeness, true)), [Answer::Retake(Reason::IrisUnproven); 2]);
}
