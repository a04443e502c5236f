//! The scores of one class of presentations.

use serde::{Deserialize, Serialize};

/// The score of a capture that physiology or physics rules out. No threshold is ever as low.
pub const RULED_OUT: f64 = -10.0;
/// Keeps rounding errors from changing a count that is exactly whole, such as 7% of 100.
pub(super) const ROUNDING: f64 = 1e-9;

/// One presentation. A model file holds it as `[score, subject]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(f64, u32)", into = "(f64, u32)")]
pub struct Trial {
    pub(crate) score: f64,
    /// A number that it shares with the other presentations of its subject.
    pub(crate) subject: u32,
}

impl From<(f64, u32)> for Trial {
    fn from((score, subject): (f64, u32)) -> Self {
        Self { score, subject }
    }
}

impl From<Trial> for (f64, u32) {
    fn from(Trial { score, subject }: Trial) -> Self {
        (score, subject)
    }
}

/// The presentations of one class, lowest score first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Trial>")]
pub struct Trials(Vec<Trial>);

impl From<Vec<Trial>> for Trials {
    fn from(mut trials: Vec<Trial>) -> Self {
        trials.sort_by(|a, b| a.score.total_cmp(&b.score));
        Self(trials)
    }
}

impl std::ops::Deref for Trials {
    type Target = [Trial];

    fn deref(&self) -> &[Trial] {
        &self.0
    }
}

impl Trials {
    /// How many score below `threshold`.
    pub fn below(&self, threshold: f64) -> usize {
        self.partition_point(|trial| trial.score < threshold)
    }

    /// The share that score below `threshold`.
    pub fn share_below(&self, threshold: f64) -> f64 {
        self.below(threshold) as f64 / self.len() as f64
    }

    /// The share that reach `threshold`.
    pub fn share_accepted(&self, threshold: f64) -> f64 {
        (self.len() - self.below(threshold)) as f64 / self.len() as f64
    }

    /// The most errors that keep the rate within `share`.
    fn most_errors(&self, share: f64) -> usize {
        ((share * self.len() as f64 + ROUNDING) as usize).min(self.len() - 1)
    }

    /// The lowest score whose accepted share is at most `share`, or else just above the highest.
    pub(super) fn threshold_accepting(&self, share: f64) -> f64 {
        let lowest = self.lowest_threshold_accepting(share);
        self.get(self.below(lowest)).map_or(lowest, |trial| trial.score)
    }

    /// The lowest threshold of all whose accepted share is at most `share`. There must be a trial.
    pub fn lowest_threshold_accepting(&self, share: f64) -> f64 {
        self[self.len() - 1 - self.most_errors(share)].score.next_up()
    }

    /// The highest threshold that rejects at most `share`. There must be a trial.
    pub fn threshold_rejecting(&self, share: f64) -> f64 {
        self[self.most_errors(share)].score
    }
}
