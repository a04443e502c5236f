//! An error rate, with how far it can be trusted.

use std::collections::BTreeMap;

use serde::Serialize;
use statrs::function::beta::inv_beta_reg;

use super::spelling::{counted, percent};
use super::trials::Trial;

/// The confidence of every bound, as is usual in biometric testing.
const CONFIDENCE: f64 = 0.95;

/// A count of errors among presentations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Rate {
    /// Errors over captures.
    pub rate: f64,
    /// The presentations judged wrongly.
    pub errors: usize,
    /// All the presentations.
    pub captures: usize,
    /// The subjects that they came from.
    pub subjects: usize,
    /// The one-sided 95% upper bound on the rate.
    pub upper_bound: f64,
}

impl Rate {
    /// The rate of `errors` among `trials`.
    ///
    /// The bound is Clopper and Pearson's, on the worst assumption about repeats: that all the captures of a subject
    /// succeed or fail together. The sample is then worth Kish's effective count of subjects, `(Σn)² / Σn²`.
    pub(crate) fn of(errors: usize, trials: &[Trial]) -> Self {
        let mut repeats: BTreeMap<u32, f64> = BTreeMap::new();
        trials.iter().for_each(|trial| *repeats.entry(trial.subject).or_default() += 1.0);
        let captures = trials.len();
        let rate = errors as f64 / captures.max(1) as f64;
        let effective_count = (captures as f64).powi(2) / repeats.values().map(|count| count * count).sum::<f64>();
        let upper_bound = match errors < captures {
            true => inv_beta_reg(rate * effective_count + 1.0, (1.0 - rate) * effective_count, CONFIDENCE),
            false => 1.0,
        };
        Self { rate, errors, captures, subjects: repeats.len(), upper_bound }
    }

    /// The most that either of two errors can occur. The counts are those of both measurements together.
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            rate: (self.rate + other.rate).min(1.0),
            errors: self.errors + other.errors,
            captures: self.captures + other.captures,
            subjects: self.subjects + other.subjects,
            upper_bound: (self.upper_bound + other.upper_bound).min(1.0),
        }
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { errors, captures, subjects, .. } = self;
        let (rate, bound, subjects) = (percent(self.rate), percent(self.upper_bound), counted(*subjects, "subject"));
        write!(out, "{rate} ({errors} of {captures}, {subjects}; could be up to {bound})")
    }
}

/// How many subjects it takes, with no error among them, for the upper bound to fall below `rate`.
pub(crate) fn subjects_needed(rate: f64) -> usize {
    ((1.0 - CONFIDENCE).ln() / (-rate).ln_1p()).ceil() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flawless(subjects: u32, repeats: u32) -> f64 {
        Rate::of(0, &(0..subjects * repeats).map(|index| Trial::from((0.0, index / repeats))).collect::<Vec<_>>())
            .upper_bound
    }

    #[test]
    fn it_takes_59_flawless_subjects_to_bound_five_percent_and_299_for_one() {
        assert!(flawless(58, 1) > 0.05 && flawless(59, 1) < 0.05);
        assert!(flawless(298, 1) > 0.01 && flawless(299, 1) < 0.01);
        assert_eq!([0.05, 0.01].map(subjects_needed), [59, 299]);
    }

    #[test]
    fn repeats_of_a_subject_do_not_tighten_the_bound() {
        assert!((flawless(10, 50) - flawless(10, 1)).abs() < 1e-12);
    }
}
