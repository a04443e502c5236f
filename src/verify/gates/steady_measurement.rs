//! The trace is steady enough for its fit to mean something, whichever way that goes.

use super::Answer;
use crate::Reason;
use crate::reflex::{Coverage, CurveFeatures};

/// With more artefacts than this, it is the fit that may be the artefact.
const MOST_ARTEFACT_SHARE: f64 = 0.35;
/// A depth that is known to within this is known well enough to say that there was no constriction.
const SURE_DEPTH_ERROR: f64 = 0.008;
/// Otherwise the depth must be this many times its error, which noise alone does not reach at any onset.
const LEAST_DEPTH_ERRORS: f64 = 6.0;

pub(super) fn check(coverage: &Coverage, curve: &CurveFeatures) -> Answer {
    let is_known = coverage.depth_error <= SURE_DEPTH_ERROR.max(curve.amplitude / LEAST_DEPTH_ERRORS);
    Answer::Retake(Reason::NoisyTrace).unless(is_known && coverage.artefact_share <= MOST_ARTEFACT_SHARE)
}

#[test]
fn noise_is_a_retake_unless_the_reflex_stands_well_above_it() {
    let (noisy, deep) = (Coverage { depth_error: 0.025, ..Coverage::TYPICAL }, CurveFeatures::TYPICAL);
    assert_eq!(check(&noisy, &deep), Answer::Pass);
    for (coverage, amplitude) in [(noisy, 0.12), (noisy, 0.0), (Coverage { artefact_share: 0.5, ..noisy }, 0.3)] {
        assert_eq!(check(&coverage, &CurveFeatures { amplitude, ..deep }), Answer::Retake(Reason::NoisyTrace));
    }
}
