//! A constriction relative to the iris shows in the pupil's own pixels too. Otherwise it is the iris that grew, whether
//! in truth or by a slip of its outline.

use super::Answer;
use crate::Reason;
use crate::reflex::CurveFeatures;
use crate::verify::measure::ImageEvidence;

/// The share of the constriction that must.
const LEAST_OWN_SHARE: f64 = 0.35;

pub(super) fn check(images: &ImageEvidence, curve: &CurveFeatures) -> Answer {
    let is_own = images.own_constriction >= LEAST_OWN_SHARE * curve.amplitude;
    Answer::Retake(Reason::MovedCloser).unless(is_own || !curve.is_constriction())
}

#[test]
fn a_growing_iris_is_no_constriction() {
    let with = |own_constriction| {
        check(&ImageEvidence { own_constriction, ..ImageEvidence::default() }, &CurveFeatures::TYPICAL)
    };
    assert_eq!(with(0.25), Answer::Pass);
    assert_eq!([0.02, f64::NAN].map(with), [Answer::Retake(Reason::MovedCloser); 2]);
}
