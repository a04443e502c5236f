//! At an early look, the reflex is already beyond doubt. Anything less waits for the full window.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// A pupil dips nearly this far with no light.
const LEAST_AMPLITUDE: f64 = 0.17;
/// A fall that is faster, in amplitudes a second, or that has begun to turn back, could be a lid.
const MOST_SPEED: f64 = 4.2;
const MOST_RECOVERY: f64 = 0.12;
/// So could one with artefacts in it.
const MOST_UNSEEN_FALL: f64 = 0.25;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    Answer::Retake(Reason::TooShort).unless(
        curve.amplitude >= LEAST_AMPLITUDE
            && curve.peak_speed <= MOST_SPEED
            && curve.recovery <= MOST_RECOVERY
            && coverage.unseen_fall <= MOST_UNSEEN_FALL,
    )
}

#[test]
fn a_shallow_fast_or_turning_fall_waits() {
    let plain = CurveFeatures::TYPICAL;
    assert_eq!(check(&Coverage::TYPICAL, &plain), Answer::Pass);
    for curve in [
        CurveFeatures { amplitude: 0.14, ..plain },
        CurveFeatures { peak_speed: 5.0, ..plain },
        CurveFeatures { recovery: 0.3, ..plain },
    ] {
        assert_eq!(check(&Coverage::TYPICAL, &curve), Answer::Retake(Reason::TooShort));
    }
}
