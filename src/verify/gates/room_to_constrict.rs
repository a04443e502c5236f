//! The pupil had room to constrict, or did so anyway.

use super::Answer;
use crate::Reason;
use crate::reflex::CurveFeatures;

/// A pupil below this share of the iris, about 2.6 mm, has little room left.
const SMALL_DILATION: f64 = 0.22;

pub(super) fn check(resting_dilation: f64, curve: &CurveFeatures) -> Answer {
    Answer::Retake(Reason::PupilTooSmall).unless(resting_dilation >= SMALL_DILATION || curve.is_deep())
}

#[test]
fn a_small_pupil_is_a_retake_unless_it_constricted_well() {
    let still = CurveFeatures { amplitude: 0.02, ..CurveFeatures::TYPICAL };
    assert_eq!(check(0.18, &still), Answer::Retake(Reason::PupilTooSmall));
    assert_eq!([check(0.18, &CurveFeatures::TYPICAL), check(0.4, &still)], [Answer::Pass; 2]);
}
