//! An open eye was in view for long enough to measure its reflex.

use super::Answer;
use crate::Reason;
use crate::verify::measure::ImageEvidence;

/// A dark spot that is less like an eye than this may be a clump of lashes on a closed lid.
const LEAST_EYE_SIMILARITY: f32 = 0.18;

/// `unmeasured` is why the trace gave no reflex, if it gave none. The frames know better why it has gaps.
pub(super) fn check(images: &ImageEvidence, unmeasured: Option<Reason>) -> Answer {
    match unmeasured {
        Some(Reason::Blink | Reason::NoEye) if !images.is_unbroken => Answer::Retake(Reason::TrackBroken),
        Some(reason @ (Reason::Blink | Reason::NoEye)) => Answer::Retake(images.cause_of_gaps.unwrap_or(reason)),
        Some(reason) => Answer::Retake(reason),
        None => Answer::Retake(Reason::NoEye).unless(images.eye_similarity >= LEAST_EYE_SIMILARITY),
    }
}

#[test]
fn gaps_take_their_cause_from_the_frames_and_a_vague_spot_is_no_eye() {
    let cause_of_gaps = Some(Reason::Blurred);
    let images = ImageEvidence { is_unbroken: true, cause_of_gaps, eye_similarity: 0.6, ..ImageEvidence::default() };
    assert_eq!(check(&images, None), Answer::Pass);
    assert_eq!(check(&images, Some(Reason::Blink)), Answer::Retake(Reason::Blurred));
    assert_eq!(check(&images, Some(Reason::TooShort)), Answer::Retake(Reason::TooShort));
    assert_eq!(check(&ImageEvidence { eye_similarity: f32::NAN, ..images }, None), Answer::Retake(Reason::NoEye));
}
