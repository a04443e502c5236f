//! The cornea mirrors each lamp, and its reflection moves with the lamp.

use super::Answer;
use crate::Reason;

/// The glint must move across the eye by this share of the iris's radius. Lamps 3° apart move it this far.
pub(in crate::verify) const LEAST_SHIFT: f32 = 0.035;

/// `shift` is how far it moved, where both images have one.
pub(super) fn check(shift: Option<f32>) -> Answer {
    shift.map_or(Answer::Attack(Reason::NoGlint), |shift| {
        Answer::Attack(Reason::GlintDidNotMove).unless(shift >= LEAST_SHIFT)
    })
}

#[test]
fn a_missing_or_printed_glint_is_an_attack() {
    let expected = [Answer::Pass, Answer::Attack(Reason::GlintDidNotMove), Answer::Attack(Reason::NoGlint)];
    assert_eq!([Some(0.2), Some(0.01), None].map(check), expected);
}
