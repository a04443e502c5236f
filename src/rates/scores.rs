//! Scored presentations, by class.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Rate;
use super::trials::{RULED_OUT, Trial, Trials};

/// Live presentations, and attacks by species. No species is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scores {
    /// The live presentations.
    pub live: Trials,
    /// The attacks of each species.
    pub attacks: BTreeMap<String, Trials>,
    /// The subject of each live presentation that a gate sent back to be retaken, where those were counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live_retakes: Option<Vec<u32>>,
}

impl Scores {
    /// Gathers `(species, subject, score)` rows, where a live presentation has no species. A presentation with no
    /// subject counts as a subject of its own.
    pub fn gather<'a>(rows: impl IntoIterator<Item = (Option<&'a str>, Option<&'a str>, f64)>) -> Self {
        let scored = rows.into_iter().map(|(species, subject, score)| (species, subject, Some(score)));
        Self { live_retakes: None, ..Self::gather_with_retakes(scored) }
    }

    /// Gathers rows in which a presentation that must be retaken has no score. Such an attack counts as not accepted.
    pub fn gather_with_retakes<'a>(
        rows: impl IntoIterator<Item = (Option<&'a str>, Option<&'a str>, Option<f64>)>,
    ) -> Self {
        let (mut numbers, mut live_retakes) = (BTreeMap::new(), Vec::new());
        let mut classes: BTreeMap<Option<&str>, Vec<Trial>> = BTreeMap::new();
        for (index, (species, subject, score)) in rows.into_iter().enumerate() {
            let next = numbers.len() as u32;
            let subject = *numbers.entry(subject.ok_or(index)).or_insert(next);
            match score.or(species.map(|_| RULED_OUT)) {
                Some(score) => classes.entry(species).or_default().push(Trial { score, subject }),
                None => live_retakes.push(subject),
            }
        }
        let live = classes.remove(&None).unwrap_or_default().into();
        let attacks = classes.into_iter().filter_map(|(species, trials)| Some((species?.to_owned(), trials.into())));
        Self { live, attacks: attacks.collect(), live_retakes: Some(live_retakes) }
    }

    /// The share of live presentations that were sent back to be retaken, where those were counted.
    pub fn retakes(&self) -> Option<Rate> {
        let retakes = self.live_retakes.as_ref()?.iter().map(|&subject| Trial { score: RULED_OUT, subject });
        Some(Rate::of(retakes.len(), &self.live.iter().copied().chain(retakes).collect::<Vec<_>>()))
    }

    /// The threshold that holds every species to an APCER of `share`, where there are attacks.
    pub fn threshold_for_apcer(&self, share: f64) -> Option<f64> {
        self.attacks.values().map(|trials| trials.threshold_accepting(share)).reduce(f64::max)
    }

    /// The NPCER at `threshold`.
    pub fn npcer(&self, threshold: f64) -> Rate {
        Rate::of(self.live.below(threshold), &self.live)
    }

    /// The APCER of each species at `threshold`.
    pub fn apcers(&self, threshold: f64) -> BTreeMap<String, Rate> {
        let rate = |trials: &Trials| Rate::of(trials.len() - trials.below(threshold), trials);
        self.attacks.iter().map(|(species, trials)| (species.clone(), rate(trials))).collect()
    }

    /// The attacks of all species together.
    pub fn pooled_attacks(&self) -> Trials {
        self.attacks.values().flat_map(|trials| trials.iter().copied()).collect::<Vec<_>>().into()
    }

    /// Every distinct score, and one above them all: the thresholds at which a rate changes.
    pub fn thresholds(&self) -> Vec<f64> {
        let mut scores: Vec<f64> = self
            .attacks
            .values()
            .chain([&self.live])
            .flat_map(|trials| trials.iter().map(|trial| trial.score))
            .collect();
        scores.sort_by(f64::total_cmp);
        scores.dedup();
        scores.extend(scores.last().map(|highest| highest.next_up()));
        scores
    }

    /// The equal error rate with the attacks pooled: the mean of the two rates where they are nearest.
    pub fn eer(&self) -> Option<f64> {
        let attacks = self.pooled_attacks();
        if attacks.is_empty() || self.live.is_empty() {
            return None;
        }
        let rates = self.thresholds().into_iter().map(|at| (attacks.share_accepted(at), self.live.share_below(at)));
        let key = |&(apcer, npcer): &(f64, f64)| ((apcer - npcer).abs(), apcer + npcer);
        rates
            .min_by(|a, b| key(a).0.total_cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)))
            .map(|(apcer, npcer)| (apcer + npcer) / 2.0)
    }
}
