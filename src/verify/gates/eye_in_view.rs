//! An open eye was in view for long enough to measure its reflex.

use super::Answer;
use crate::Reason;
use crate::verify::measure::Footage;

/// A dark spot that is less like an eye than this may be a clump of lashes on a closed lid.
const LEAST_EYE_LIKENESS: f32 = 0.18;

/// `unmeasured` is why the trace gave no reflex, if it gave none. The frames know better why it has gaps.
pub(super) fn check(footage: &Footage, unmeasured: Option<Reason>) -> Answer {
    match unmeasured {
        Some(Reason::Blink | Reason::NoEye) if !footage.is_unbroken => Answer::Retake(Reason::TrackBroken),
        Some(reason @ (Reason::Blink | Reason::NoEye)) => Answer::Retake(footage.cause_of_gaps.unwrap_or(reason)),
        Some(reason) => Answer::Retake(reason),
        None => Answer::Retake(Reason::NoEye).unless(footage.eye_likeness >= LEAST_EYE_LIKENESS),
    }
}

#[test]
fn gaps_take_their_cause_from_the_frames_and_a_vague_spot_is_no_eye() {
    let cause_of_gaps = Some(Reason::Blurred);
    let footage = Footage { is_unbroken: true, cause_of_gaps, eye_likeness: 0.6, ..Footage::default() };
    assert_eq!(check(&footage, None), Answer::Pass);
    assert_eq!(check(&footage, Some(Reason::Blink)), Answer::Retake(Reason::Blurred));
    assert_eq!(check(&footage, Some(Reason::TooShort)), Answer::Retake(Reason::TooShort));
    assert_eq!(check(&Footage { eye_likeness: f32::NAN, ..footage }, None), Answer::Retake(Reason::NoEye));
}
