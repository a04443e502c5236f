//! The images are sharp enough for what is measured on them.

use super::Answer;
use crate::Reason;

/// A pupil's edge that is wider than this share of the iris's radius is washed out, and a missing reflex says nothing.
const MOST_BLUR: f32 = 0.2;
/// Below this focus value the fourth Purkinje image and the iris's shadows are lost on any rig.
const LEAST_PAIR_FOCUS: f64 = crate::pair::LEAST_FOCUS as f64;

const BLURRED: Answer = Answer::Retake(Reason::Blurred);

pub(super) fn check_sequence(blur: f32) -> Answer {
    BLURRED.unless(blur <= MOST_BLUR)
}

pub(super) fn check_pair(focus: f64) -> Answer {
    BLURRED.unless(focus >= LEAST_PAIR_FOCUS)
}

/// Whether a pair is as sharp as its rig's live ones. Blur wipes out both the fourth Purkinje image and the shadows.
pub(super) fn check_on_rig(focus: f64, soft_focus: f64) -> Answer {
    BLURRED.unless(focus >= soft_focus)
}

#[test]
fn blur_and_unknown_focus_are_retakes() {
    assert_eq!([0.1, 0.3, f32::NAN].map(check_sequence), [Answer::Pass, BLURRED, BLURRED]);
    assert_eq!([5.0, 2.0, f64::NAN].map(check_pair), [Answer::Pass, BLURRED, BLURRED]);
    assert_eq!([4.0, 6.0].map(|soft_focus| check_on_rig(5.0, soft_focus)), [Answer::Pass, BLURRED]);
}
