//! The constriction is deeper than the dips of a resting pupil.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// No model may accept a shallower one.
const LEAST_AMPLITUDE: f64 = 0.08;
/// The latencies of most reflexes, and the most that a clean one misses its samples by, as a share of its depth.
pub(in crate::verify) const USUAL_LATENCIES_S: std::ops::RangeInclusive<f64> = 0.17..=0.4;
const CLEAN_MISS: f64 = 0.05;

pub(super) fn check(curve: &CurveFeatures) -> Answer {
    Answer::Retake(Reason::WeakReflex).unless(curve.amplitude >= LEAST_AMPLITUDE)
}

/// Whether a low score counts against the eye: only where the light, the tracker and the clock cannot explain it.
pub(super) fn check_if_low(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    if !curve.is_deep() {
        Answer::Retake(Reason::WeakReflex)
    } else if coverage.unseen_fall > 0.0 {
        Answer::Retake(Reason::Blink)
    } else if coverage.whole_curve_miss > CLEAN_MISS * curve.amplitude {
        Answer::Retake(Reason::NoisyTrace)
    } else {
        Answer::Retake(Reason::TimingUnclear).unless(USUAL_LATENCIES_S.contains(&curve.latency_s))
    }
}

#[test]
fn a_shallow_reflex_is_weak_and_never_an_attack() {
    let of = |amplitude| CurveFeatures { amplitude, ..CurveFeatures::TYPICAL };
    assert_eq!([0.06, 0.12].map(|depth| check(&of(depth))), [Answer::Retake(Reason::WeakReflex), Answer::Pass]);
    let if_low = [0.12, 0.3].map(|depth| check_if_low(&Coverage::TYPICAL, &of(depth)));
    assert_eq!(if_low, [Answer::Retake(Reason::WeakReflex), Answer::Pass]);
}
