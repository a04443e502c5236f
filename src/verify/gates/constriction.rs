//! The pupil constricted.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// Where more than this was lost while the constriction was due, a weak one could have gone unseen.
const MOST_MISSING_S: f64 = 0.1;
/// So could one where the curve misses the samples by this share of the resting size, and by twice their noise.
const MOST_MISS: f64 = 0.02;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    absence(coverage, Reason::NoReflex).unless(curve.is_constriction())
}

/// The answer where no reflex was found when it was due: an attack for `reason`, if one would have been seen.
pub(super) fn absence(coverage: &Coverage, reason: Reason) -> Answer {
    if coverage.missing_s > MOST_MISSING_S {
        Answer::Retake(Reason::Blink)
    } else if coverage.whole_curve_miss <= MOST_MISS.max(2.0 * coverage.noise) {
        Answer::Attack(reason)
    } else {
        Answer::Retake(Reason::NoisyTrace)
    }
}

#[test]
fn a_still_pupil_is_an_attack_only_where_it_was_well_seen() {
    let still = |coverage| check(&coverage, &CurveFeatures { amplitude: 0.01, ..CurveFeatures::TYPICAL });
    assert_eq!(check(&Coverage::TYPICAL, &CurveFeatures::TYPICAL), Answer::Pass);
    assert_eq!(still(Coverage::TYPICAL), Answer::Attack(Reason::NoReflex));
    assert_eq!(still(Coverage { missing_s: 0.2, ..Coverage::TYPICAL }), Answer::Retake(Reason::Blink));
    assert_eq!(still(Coverage { whole_curve_miss: 0.05, ..Coverage::TYPICAL }), Answer::Retake(Reason::NoisyTrace));
}
