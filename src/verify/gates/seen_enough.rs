//! Enough of the reflex was seen. A step that hides in a gap is never a reflex.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// The resting size must be seen by this long after the light, while the pupil still holds it.
const LATEST_FIRST_SEEN_S: f64 = 0.17;
/// The pupil must be seen this near the end of the window, which shows whether it came back as a lid would.
const MOST_UNSEEN_AT_END_S: f64 = 0.2;
/// The most that is bridged while the constriction is due. Gaps add up, or a few stills would do for a reflex.
pub(super) const MOST_MISSING_S: f64 = 0.252;
/// With more of the fall unseen, a resting pupil's wander and a step could make the rest.
const MOST_UNSEEN_FALL: f64 = 0.55;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    Answer::Retake(Reason::Blink).unless(
        coverage.first_seen_s <= LATEST_FIRST_SEEN_S
            && coverage.unseen_at_end_s <= MOST_UNSEEN_AT_END_S
            && coverage.missing_s <= MOST_MISSING_S
            && (coverage.unseen_fall <= MOST_UNSEEN_FALL || !curve.is_constriction()),
    )
}

#[test]
fn a_late_start_an_early_end_a_long_gap_or_a_hidden_fall_is_a_blink() {
    let whole = Coverage::TYPICAL;
    assert_eq!(check(&Coverage { missing_s: 0.2, unseen_fall: 0.5, ..whole }, &CurveFeatures::TYPICAL), Answer::Pass);
    for coverage in [
        Coverage { first_seen_s: 0.25, ..whole },
        Coverage { unseen_at_end_s: 0.3, ..whole },
        Coverage { missing_s: 0.3, ..whole },
        Coverage { missing_s: 0.15, unseen_fall: 0.9, ..whole },
    ] {
        assert_eq!(check(&coverage, &CurveFeatures::TYPICAL), Answer::Retake(Reason::Blink));
    }
}
