//! The pupil did not jump from one steady size to another in plain view, as it does when stills are swapped.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// A cut is plain where a staircase misses the samples by less than this share of its height, and the best reflex misses
/// them by this many times as much.
const PLAIN_STAIRCASE_MISS: f64 = 0.025;
const PLAIN_LEAD: f64 = 3.0;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    // The fit may have taken one side of the step for an artefact, and then it misses that side by the step's height.
    let height = curve.amplitude.max(2.0 * coverage.whole_curve_miss);
    let is_cut = CurveFeatures { amplitude: height, ..*curve }.is_deep()
        && coverage.unmeasured_s == 0.0
        && coverage.whole_staircase_miss <= PLAIN_STAIRCASE_MISS * height
        && coverage.whole_curve_miss >= PLAIN_LEAD * coverage.whole_staircase_miss;
    Answer::Attack(Reason::UnnaturalReflex).unless(!is_cut)
}

#[test]
fn a_step_is_an_attack_only_in_plain_view() {
    let step = Coverage { whole_staircase_miss: 0.002, whole_curve_miss: 0.05, ..Coverage::TYPICAL };
    let answers =
        [step, Coverage { unmeasured_s: 0.2, ..step }, Coverage::TYPICAL].map(|it| check(&it, &CurveFeatures::TYPICAL));
    assert_eq!(answers, [Answer::Attack(Reason::UnnaturalReflex), Answer::Pass, Answer::Pass]);
}
