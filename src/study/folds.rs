//! Subject-disjoint cross-validation.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::Label;
use crate::Result;
use crate::error::fail;
use crate::rates::Scores;
use crate::svm::{Example, Settings, Svm, spread};

/// Five folds train on four fifths of the subjects, at five times the cost of one training.
const MOST_FOLDS: usize = 5;
/// Settings are compared on at most this many examples.
const SELECTION_EXAMPLES: usize = 1200;
/// `strict_loss` counts the live examples that are lost at this APCER.
const STRICT_APCER: f64 = 0.002;
/// An example this far on the wrong side of its margin counts as one error, however much further it lies.
const MOST_RAMP_LOSS: f64 = 2.0;

/// The fold of each subject.
pub(super) struct Folds {
    of_subject: BTreeMap<String, usize>,
    pub(super) count: usize,
}

impl Folds {
    /// Deals the subjects out at random, live ones first, so that every fold has its share of each class.
    pub(super) fn deal<'a>(labels: impl Iterator<Item = &'a Label> + Clone, seed: u64) -> Result<Self> {
        let subjects = |is_live: bool| -> BTreeSet<&String> {
            labels.clone().filter(|label| label.is_live() == is_live).map(|label| &label.subject).collect()
        };
        let (live, attacks) = (subjects(true), subjects(false));
        match live.len() {
            0 => fail!(
                UnusableData,
                "there is only one class: no live capture is usable, and {} attack subjects are",
                attacks.len()
            ),
            1 => fail!(UnusableData, "cross-validation needs usable live captures of at least 2 subjects, and has 1"),
            _ => {}
        }
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut groups: [Vec<_>; 2] = [live.iter().collect(), attacks.difference(&live).collect()];
        groups.iter_mut().for_each(|group| group.shuffle(&mut rng));
        let count = live.len().min(MOST_FOLDS);
        let of_subject =
            groups.concat().into_iter().enumerate().map(|(turn, &subject)| (subject.clone(), turn % count)).collect();
        Ok(Self { of_subject, count })
    }

    pub(super) fn of(&self, label: &Label) -> usize {
        self.of_subject[&label.subject]
    }
}

/// Training examples, each with its fold.
#[derive(Clone, Default)]
pub(super) struct FoldedExamples(pub(super) Vec<(Example, usize)>);

impl FoldedExamples {
    /// Trains on every example outside the fold `held_out`.
    pub(super) fn train(&self, settings: Settings, held_out: Option<usize>) -> Result<Svm> {
        settings.train(
            &self.0.iter().filter(|(_, fold)| Some(*fold) != held_out).map(|(example, _)| example).collect::<Vec<_>>(),
        )
    }

    /// Trains on every example, and says how many of them training could not settle.
    pub(super) fn train_and_check(&self, settings: Settings) -> Result<(Svm, usize)> {
        settings.train_and_check(&self.0.iter().map(|(example, _)| example).collect::<Vec<_>>())
    }

    /// For each of `count` folds, the machine that has not seen it.
    pub(super) fn machines(&self, settings: Settings, count: usize) -> Result<Vec<Svm>> {
        (0..count).into_par_iter().map(|fold| self.train(settings, Some(fold))).collect()
    }

    /// The one of `candidates` with the least `loss` out of fold.
    pub(super) fn choose(&self, candidates: &[Settings], count: usize, loss: fn(&Scores) -> f64) -> Result<Settings> {
        let few = Self(spread(&self.0, SELECTION_EXAMPLES));
        let loss = |settings: Settings| -> Result<f64> {
            let machines = few.machines(settings, count)?;
            let scored = |(example, fold): &(Example, usize)| {
                ((!example.is_live).then_some("attack"), None, machines[*fold].decide(&example.features))
            };
            Ok(loss(&Scores::gather(few.0.iter().map(scored))))
        };
        let losses: Vec<Result<f64>> = candidates.par_iter().map(|&settings| loss(settings)).collect();
        let usable =
            candidates.iter().zip(&losses).filter_map(|(settings, loss)| Some((*settings, *loss.as_ref().ok()?)));
        match usable.min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((settings, _)) => Ok(settings),
            None => losses[0].clone().map(|_| candidates[0]),
        }
    }
}

/// The mean ramp loss, which counts errors and also ranks machines that make none by their margins.
pub(super) fn ramp_loss(scores: &Scores) -> f64 {
    let attacks = scores.pooled_attacks();
    let margins = scores.live.iter().map(|trial| trial.score).chain(attacks.iter().map(|trial| -trial.score));
    margins.map(|margin| (1.0 - margin).clamp(0.0, MOST_RAMP_LOSS)).sum::<f64>()
        / (scores.live.len() + attacks.len()) as f64
}

/// The ramp loss, plus the NPCER where nearly every attack is rejected. A hard-margin machine scores highest just
/// inside its boundary, where the best attacks are: it classifies well, and leaves no room to raise the threshold.
pub(super) fn strict_loss(scores: &Scores) -> f64 {
    ramp_loss(scores)
        + scores.threshold_for_apcer(STRICT_APCER).map_or(1.0, |threshold| scores.live.share_below(threshold))
}
