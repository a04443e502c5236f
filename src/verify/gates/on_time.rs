//! The constriction began when the light calls for it.

use std::ops::RangeInclusive;

use super::Answer;
use super::constriction::absence;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// A constriction starts 0.17 to 0.45 s after the light. The rest allows for a clock that is 80 ms off, and a slow camera.
const LATENCIES_S: RangeInclusive<f64> = 0.0..=0.55;
/// Within these, a slow camera or a weak reflex could explain it.
const DOUBTFUL_LATENCIES_S: RangeInclusive<f64> = -0.09..=0.68;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    // A shallow dip at the wrong moment is a resting pupil's, and no reflex at all.
    let reason = if curve.is_deep() { Reason::ReflexMistimed } else { Reason::NoReflex };
    match DOUBTFUL_LATENCIES_S.contains(&curve.latency_s) {
        true => Answer::Retake(Reason::TimingUnclear).unless(LATENCIES_S.contains(&curve.latency_s)),
        false => absence(coverage, reason),
    }
}

#[test]
fn a_little_off_is_a_retake_and_far_off_an_attack() {
    let at = |latency_s| check(&Coverage::TYPICAL, &CurveFeatures { latency_s, ..CurveFeatures::TYPICAL });
    assert_eq!([0.1, 0.5].map(at), [Answer::Pass; 2]);
    assert_eq!([-0.04, 0.6].map(at), [Answer::Retake(Reason::TimingUnclear); 2]);
    assert_eq!([-0.25, 0.75].map(at), [Answer::Attack(Reason::ReflexMistimed); 2]);
}
