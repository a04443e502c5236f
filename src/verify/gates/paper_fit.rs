//! The model fits the trace at least as well as the worst live one in training did (Czajka, section VI.B).

use super::Answer;
use crate::Reason;

/// A model of the paper's features that holds no such threshold cannot be the paper's method.
pub(super) fn check(goodness_of_fit: f64, least: Option<f64>) -> Answer {
    least.map_or(Answer::Retake(Reason::FitFailed), |least| {
        Answer::Attack(Reason::UnnaturalReflex).unless(goodness_of_fit >= least)
    })
}

#[test]
fn a_worse_fit_than_any_live_one_is_an_attack() {
    assert_eq!([0.7, 0.5].map(|fit| check(fit, Some(0.6))), [Answer::Pass, Answer::Attack(Reason::UnnaturalReflex)]);
    assert_eq!(check(0.9, None), Answer::Retake(Reason::FitFailed));
}
