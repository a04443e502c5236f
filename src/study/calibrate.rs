//! The scores from which a reflex model's rates follow: of whole verdicts, of streams, and of challenges. Each capture
//! is judged by a model that has not seen its subject, with the code that serves.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::derive::{MISTIMED_BY_S, composed, mistimed};
use super::label::RESTING;
use super::variants::VariantMaker;
use super::{Label, TraceSample};
use crate::capture::Flash;
use crate::model::ReflexModel;
use crate::rates::{RULED_OUT, Scope, Scores};
use crate::reflex::{FeatureSet, Response, draw_flashes};
use crate::simulate::numbered_rng;
use crate::svm::spread;
use crate::verify::{Outcome, Stimulus};

/// At most this many captures of each class are scored. More would only grow the model's file.
const MOST_OF_A_CLASS: usize = 1500;
/// For the same reason, attacks are derived from at most this many live captures.
const MOST_SOURCES: usize = 250;
/// Each early look is one more chance for an attack, so its threshold accepts at most this share of any species.
const LOOK_APCER: f64 = 0.001;
/// The threshold then stands this much higher, for attacks that the calibration lacks.
const LOOK_MARGIN: f64 = 0.1;
/// However low the attacks scored, a look accepts only a score that is nearly outside the SVM's margin.
const LEAST_LOOK_THRESHOLD: f64 = 0.9;
/// Challenges composed: those that are answered, and replays of the answers to others.
const ANSWERED_CHALLENGES: usize = 300;
const REPLAYS: usize = 1000;

/// A capture with its reflex fitted.
pub(super) type Fitted<'a> = (&'a TraceSample, Response);

/// A capture's score over the whole window, and at each look. There is none where a gate asked for a retake.
struct CaptureScores {
    label: Label,
    whole: Option<f64>,
    looks: Vec<Option<f64>>,
}

/// A model's calibration.
pub(super) struct Calibration {
    pub(super) whole: Scores,
    pub(super) others: BTreeMap<Scope, Scores>,
    pub(super) look_thresholds: Vec<f64>,
}

/// What calibration works on.
pub(super) struct Calibrator<'a> {
    pub(super) fitted: &'a [Fitted<'a>],
    /// The live captures that could not even be fitted.
    pub(super) retakes: &'a [Label],
    /// One model for each fold, which has not seen it.
    pub(super) out_of_fold: &'a [ReflexModel],
    pub(super) fold_of: &'a (dyn Fn(&Label) -> usize + Sync),
    pub(super) seed: u64,
}

impl Calibrator<'_> {
    pub(super) fn run(&self) -> Calibration {
        let trials: Vec<CaptureScores> = self.captures().par_iter().map(|sample| self.trial(sample)).collect();
        let gather = |score: &dyn Fn(&CaptureScores) -> Option<f64>| {
            let scored = trials.iter().map(|trial| trial.label.trial(score(trial)));
            Scores::gather_with_retakes(scored.chain(self.retakes.iter().map(|label| label.trial(None))))
        };
        let mut others = BTreeMap::new();
        if !self.out_of_fold[0].looks.is_empty() {
            let thresholds: Vec<Vec<f64>> =
                (0..self.out_of_fold.len()).map(|fold| self.look_thresholds(&trials, Some(fold))).collect();
            // A stream is accepted at any threshold that its whole score reaches, or the score of a look that it passed.
            let streamed = |trial: &CaptureScores| {
                let looks = trial.looks.iter().zip(&thresholds[(self.fold_of)(&trial.label)]);
                looks
                    .filter_map(|(score, least)| score.filter(|score| score >= least))
                    .chain(trial.whole)
                    .reduce(f64::max)
            };
            others.insert(Scope::Early, gather(&streamed));
            others.insert(Scope::Challenge, self.challenges());
        }
        others.retain(|_, scores| !scores.live.is_empty());
        Calibration {
            whole: gather(&|trial| trial.whole),
            others,
            look_thresholds: self.look_thresholds(&trials, None),
        }
    }

    fn live(&self) -> Vec<&Fitted<'_>> {
        self.fitted.iter().filter(|(sample, _)| sample.is_exact && sample.label.is_live()).collect()
    }

    fn rng(&self, index: usize) -> Pcg64Mcg {
        // The seed is inverted so that these draws differ from those of the training variants.
        numbered_rng(!self.seed, index)
    }

    /// The captures as they are and, beyond the paper's method, the attacks that each live one allows.
    fn captures(&self) -> Vec<TraceSample> {
        let mut classes: BTreeMap<_, Vec<&TraceSample>> = BTreeMap::new();
        for (sample, _) in self.fitted.iter().filter(|(sample, _)| sample.is_exact) {
            classes.entry(&sample.label.species).or_default().push(sample);
        }
        let mut captures: Vec<TraceSample> =
            classes.values().flat_map(|class| spread(class, MOST_OF_A_CLASS)).cloned().collect();
        let ReflexModel { features, window_s, .. } = self.out_of_fold[0];
        let sources = if features == FeatureSet::Curve { spread(&self.live(), MOST_SOURCES) } else { Vec::new() };
        for (index, (sample, response)) in sources.into_iter().enumerate() {
            let mut maker = VariantMaker::new(sample, response, window_s, self.rng(index));
            let drawn = [maker.cut(1), maker.cut(2), maker.partial_blink(), maker.partial_blink()];
            captures
                .extend(MISTIMED_BY_S.map(|by_s| mistimed(sample, by_s, window_s)).into_iter().chain(drawn).flatten());
        }
        captures
    }

    fn trial(&self, sample: &TraceSample) -> CaptureScores {
        let model = &self.out_of_fold[(self.fold_of)(&sample.label)];
        let score = |look| match sample.iris {
            None | Some(Outcome::Live) => model.score(&sample.trace, &Stimulus::Light(sample.flash), look),
            Some(Outcome::Attack) => Some(RULED_OUT),
            Some(Outcome::Undetermined) => None,
        };
        CaptureScores {
            label: sample.label.clone(),
            whole: score(None),
            looks: model.looks.iter().map(|look| score(Some(look))).collect(),
        }
    }

    /// The threshold of each look, from the attacks of every fold but `held_out`.
    fn look_thresholds(&self, trials: &[CaptureScores], held_out: Option<usize>) -> Vec<f64> {
        let seen =
            trials.iter().filter(|trial| self.out_of_fold.len() == 1 || Some((self.fold_of)(&trial.label)) != held_out);
        let threshold = |look: usize| {
            let scores = Scores::gather_with_retakes(seen.clone().map(|trial| trial.label.trial(trial.looks[look])));
            let above_attacks =
                scores.attacks.values().map(|trials| trials.lowest_threshold_accepting(LOOK_APCER) + LOOK_MARGIN);
            above_attacks.fold(self.out_of_fold[0].looks[look].threshold.max(LEAST_LOOK_THRESHOLD), f64::max)
        };
        (0..self.out_of_fold[0].looks.len()).map(threshold).collect()
    }

    /// Challenges composed of the live reflexes, shown to their own schedules and to others.
    fn challenges(&self) -> Scores {
        let is_resting = |(sample, response): &&Fitted| {
            sample.label.species.as_deref() == Some(RESTING) && response.coverage.artefact_share == 0.0
        };
        let (live, resting) = (self.live(), self.fitted.iter().filter(is_resting).collect::<Vec<_>>());
        let trial = |index: usize| {
            let (mut rng, (sample, response)) = (self.rng(MOST_SOURCES + index), *live.get(index % live.len().max(1))?);
            let (asked, is_replay) = (draw_flashes(&mut rng), index >= ANSWERED_CHALLENGES);
            let shown: Vec<Flash> = if is_replay { draw_flashes(&mut rng) } else { asked.clone() };
            let wander = resting.choose(&mut rng).map(|(resting, _)| &resting.trace);
            let trace =
                composed(response, wander, &shown.iter().map(|flash| flash.on_s).collect::<Vec<_>>(), &mut rng)?;
            let model = &self.out_of_fold[(self.fold_of)(&sample.label)];
            // Most replays miss the first flash, and need not be fitted any further.
            let first = model.score(&trace, &Stimulus::Light(asked[0]), None);
            let score = first
                .filter(|&score| score > RULED_OUT)
                .map_or(first, |_| model.score(&trace, &Stimulus::Challenge(asked), None));
            Some((Label { species: is_replay.then(|| "replay".into()), ..sample.label.clone() }, score))
        };
        let trials: Vec<_> = (0..ANSWERED_CHALLENGES + REPLAYS).into_par_iter().filter_map(trial).collect();
        Scores::gather_with_retakes(trials.iter().map(|(label, score)| label.trial(*score)))
    }
}
