//! The pupil shrank gradually and stayed small, as no lid, cut or slip of a tracker does.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// No pupil loses more than this share of its size.
pub(in crate::verify) const MOST_AMPLITUDE: f64 = 0.8;
/// Even after the shortest flash, a pupil has not come this far back within the window. A lid has.
const MOST_RECOVERY: f64 = 0.72;
/// A fall that is faster than this, in amplitudes a second, is a lid's if it comes back by this much.
const LID_SPEED: f64 = 7.3;
const LID_RECOVERY: f64 = 0.4;
/// A staircase must miss the samples by more than the curve does: in squares, by this share of the depth, and by this
/// many times the variance of one sample over them all.
const LEAST_LEAD: f64 = 0.035;
const LEAST_LEAD_VARIANCES: f64 = 3.0;
/// Steps on a wandering pupil are no clean staircase. So the lead must also be this share of the largest step, less this
/// many deviations of the noise.
const LEAD_PER_STEP: f64 = 0.6;
const STEP_DEVIATIONS: f64 = 1.5;
/// Nor may the samples hold a step of this share of the depth, unless it is within this many deviations of the noise.
const MOST_STEP: f64 = 0.14;
const MOST_STEP_DEVIATIONS: f64 = 3.5;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    let lead = coverage.staircase_miss.powi(2) - coverage.curve_miss.powi(2);
    let by_chance = LEAST_LEAD_VARIANCES * coverage.curve_miss.powi(2) / coverage.sound_samples as f64;
    let least_lead = (LEAST_LEAD * curve.amplitude)
        .max(LEAD_PER_STEP * (coverage.unexplained_step - STEP_DEVIATIONS * coverage.noise));
    let is_gradual = lead >= least_lead.powi(2).max(by_chance)
        && coverage.unexplained_step <= (MOST_STEP * curve.amplitude).max(MOST_STEP_DEVIATIONS * coverage.noise);
    let most_recovery = if curve.peak_speed > LID_SPEED { LID_RECOVERY } else { MOST_RECOVERY };
    if curve.recovery > most_recovery {
        Answer::Retake(if curve.is_deep() { Reason::Blink } else { Reason::WeakReflex })
    } else {
        let reason = if coverage.missing_s > 0.0 { Reason::Blink } else { Reason::NoisyTrace };
        Answer::Retake(reason).unless(is_gradual && curve.amplitude <= MOST_AMPLITUDE)
    }
}

#[test]
fn a_dip_or_what_steps_would_explain_is_a_retake() {
    let (coverage, curve) = (Coverage::TYPICAL, CurveFeatures::TYPICAL);
    assert_eq!(check(&coverage, &curve), Answer::Pass);
    assert_eq!(check(&coverage, &CurveFeatures { recovery: 0.9, ..curve }), Answer::Retake(Reason::Blink));
    assert_eq!(check(&Coverage { staircase_miss: 0.006, ..coverage }, &curve), Answer::Retake(Reason::NoisyTrace));
    assert_eq!(check(&coverage, &CurveFeatures { amplitude: 0.9, ..curve }), Answer::Retake(Reason::NoisyTrace));
}
