//! The frames are one unbroken view of one eye.

use super::Answer;
use crate::Reason;
use crate::verify::measure::ImageEvidence;

/// Where neighbouring frames usually correlate less than this, a change of eye would go unseen.
const LEAST_SIMILARITY: f32 = 0.3;

pub(super) fn check(images: &ImageEvidence) -> Answer {
    match images.similarity >= LEAST_SIMILARITY {
        true => Answer::Retake(Reason::TrackBroken).unless(images.is_unbroken),
        false => Answer::Retake(Reason::IrisUnproven),
    }
}

#[test]
fn faint_texture_is_a_retake_and_does_not_turn_the_check_off() {
    let with = |similarity, is_unbroken| check(&ImageEvidence { similarity, is_unbroken, ..ImageEvidence::default() });
    assert_eq!(with(0.8, true), Answer::Pass);
    assert_eq!(with(0.8, false), Answer::Retake(Reason::TrackBroken));
    assert_eq!([0.1, f32::NAN].map(|similarity| with(similarity, true)), [Answer::Retake(Reason::IrisUnproven); 2]);
}
