//! Lee and Son's experiment (their section 3): every fusion rule, on five random halvings of a data set.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::Serialize;

use super::PairSample;
use super::czajka::paper_settings;
use super::folds::{Folds, ramp_loss};
use super::train_pair::{Case, KERNELS, cases, fused, fusion_examples};
use crate::Result;
use crate::model::{Bands, Classifier, PairModel, Rig};
use crate::numeric::mean_and_deviation;
use crate::rates::Scores;

/// The paper halves its data at random this many times.
const REPEATS: u64 = 5;
/// Errors by distance are given in bands this wide.
const BAND_MM: f64 = 50.0;
/// The rule whose errors are given by distance.
const CHOSEN: &str = "SVM, kernel chosen by cross-validation";

/// A way to score a pair.
type Rule<'a> = &'a dyn Fn(&Case) -> f64;

/// Equal error rates, each the mean of the five halvings. The checks that need no training are left out, as in the paper.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeeSonResults {
    /// The EER of each rule.
    pub rules: Vec<(String, f64)>,
    /// The EER of SVM fusion in each band of distances, by the band's start in millimetres.
    pub by_distance_mm: BTreeMap<u32, f64>,
}

/// Runs the experiment. Live subjects fall wholly in one half. As in the paper, each artefact falls in both.
pub(super) fn lee_son_experiment(samples: &[PairSample], seed: u64) -> Result<LeeSonResults> {
    let runs = (0..REPEATS)
        .into_par_iter()
        .map(|repeat| halving(samples, seed.wrapping_add(repeat)))
        .collect::<Result<Vec<_>>>()?;
    let mean = |rates: &dyn Fn(&LeeSonResults) -> Option<f64>| {
        mean_and_deviation(runs.iter().filter_map(rates).collect::<Vec<_>>().into_iter()).0
    };
    Ok(LeeSonResults {
        rules: runs[0]
            .rules
            .iter()
            .enumerate()
            .map(|(at, (name, _))| (name.clone(), mean(&|run| Some(run.rules[at].1))))
            .collect(),
        by_distance_mm: runs[0]
            .by_distance_mm
            .keys()
            .map(|&band| (band, mean(&|run| run.by_distance_mm.get(&band).copied())))
            .collect(),
    })
}

fn halving(samples: &[PairSample], seed: u64) -> Result<LeeSonResults> {
    let (training, testing) = halves(samples, seed);
    let (rig, folds) = (Rig::calibrate(samples), Folds::deal(samples.iter().map(|sample| &sample.label), seed)?);
    let on = |rig: &Rig| (cases(training.iter().copied(), rig, &folds), cases(testing.iter().copied(), rig, &folds));
    let (scaled_training, scaled_testing) = on(&rig);
    let rig = Rig { reference_mm: None, ..rig };
    let (training, testing) = on(&rig);
    let model =
        |bands, settings| fused(&training, bands, settings).map(|classifier| PairModel { rig, bands, classifier });
    let fusion = |model: PairModel| {
        move |case: &Case| match &model.classifier {
            Classifier::Fused { outer, .. } => {
                outer.decide(&[case.features.f1, model.f2(&case.features).unwrap_or(f64::NAN)])
            }
            Classifier::Envelope(_) => f64::NAN,
        }
    };
    let candidates = paper_settings(&KERNELS);
    let chosen = fusion_examples(&training, Bands::All)?.choose(&candidates, folds.count, ramp_loss)?;
    let (all_bands, hh_only) = (model(Bands::All, chosen)?, model(Bands::Hh, chosen)?);

    // On its own, F1 is scored by its nearness to the live mean: fakes lie on both sides of it.
    let live: Vec<&Case> = training.iter().filter(|case| case.sample.label.is_live()).collect();
    let live_f1 = mean_and_deviation(live.iter().map(|case| case.features.f1)).0;
    let raw = |case: &Case| [-(case.features.f1 - live_f1).abs(), all_bands.f2(&case.features).unwrap_or(f64::NAN)];
    let sorted = |cases: &mut dyn Iterator<Item = &Case>| {
        let (mut f1, mut f2): (Vec<f64>, Vec<f64>) = cases.map(|case| raw(case).into()).unzip();
        [&mut f1, &mut f2].into_iter().for_each(|scores| scores.sort_by(f64::total_cmp));
        [f1, f2]
    };
    let (of_all, of_live) = (sorted(&mut training.iter()), sorted(&mut live.into_iter()));
    // Score rules work on min-max scaled scores. Decision rules sweep two thresholds that reject equal shares of live eyes.
    let scaled = |case: &Case| {
        let raw = raw(case);
        [0, 1].map(|at| (raw[at] - of_all[at][0]) / (of_all[at][of_all[at].len() - 1] - of_all[at][0]))
    };
    let ranked = |case: &Case| {
        let raw = raw(case);
        [0, 1].map(|at| of_live[at].partition_point(|&score| score <= raw[at]) as f64)
    };
    let weighted = |weight: f64| move |case: &Case| weight * scaled(case)[0] + (1.0 - weight) * scaled(case)[1];
    let weights =
        (1..10).map(|tenths| f64::from(tenths) / 10.0).map(|weight| (weight, eer(training.iter(), &weighted(weight))));
    let weight = weights.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.5, |best| best.0);
    let best = fusion(all_bands.clone());
    let simple: [(&str, Rule); 11] = [
        (CHOSEN, &best),
        ("SVM, HH band only", &fusion(hh_only)),
        ("weighted sum", &weighted(weight)),
        ("sum", &weighted(0.5)),
        ("max", &|case| scaled(case).into_iter().fold(f64::MIN, f64::max)),
        ("min", &|case| scaled(case).into_iter().fold(f64::MAX, f64::min)),
        ("AND", &|case| ranked(case).into_iter().fold(f64::MAX, f64::min)),
        ("OR", &|case| ranked(case).into_iter().fold(f64::MIN, f64::max)),
        ("F1 alone", &|case| raw(case)[0]),
        ("F2 alone", &|case| raw(case)[1]),
        ("Daugman's Fourier test", &|case| -case.sample.print_pattern),
    ];
    let mut rules: Vec<_> =
        simple.iter().map(|(name, score)| ((*name).to_owned(), eer(testing.iter(), score))).collect();
    for &settings in &candidates {
        rules.push((format!("SVM, {}", settings.kernel), eer(testing.iter(), &fusion(model(Bands::All, settings)?))));
    }
    let for_scaled = fusion_examples(&scaled_training, Bands::All)?.choose(&candidates, folds.count, ramp_loss)?;
    let default = PairModel { rig, bands: Bands::All, classifier: fused(&scaled_training, Bands::All, for_scaled)? };
    rules.push(("SVM, features scaled for the lamp's angle".to_owned(), eer(scaled_testing.iter(), &fusion(default))));
    let band = |case: &Case| ((case.features.distance_mm / BAND_MM).floor() * BAND_MM) as u32;
    let bands: BTreeSet<u32> = testing.iter().map(band).collect();
    let by_distance =
        bands.into_iter().map(|start| (start, eer(testing.iter().filter(|case| band(case) == start), &best)));
    Ok(LeeSonResults { rules, by_distance_mm: by_distance.filter(|(_, eer)| eer.is_finite()).collect() })
}

fn eer<'a>(cases: impl Iterator<Item = &'a Case<'a>>, score: Rule) -> f64 {
    Scores::gather(cases.map(|case| case.sample.label.scored(score(case)))).eer().unwrap_or(f64::NAN)
}

fn halves(samples: &[PairSample], seed: u64) -> (Vec<&PairSample>, Vec<&PairSample>) {
    let mut shuffled: Vec<&PairSample> = samples.iter().collect();
    shuffled.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
    let (mut live_turns, mut artefact_turns) = (BTreeMap::new(), BTreeMap::new());
    shuffled.into_iter().partition(|sample| {
        let next = live_turns.len();
        let turn = match sample.label.is_live() {
            true => *live_turns.entry(&sample.label.subject).or_insert(next),
            false => *artefact_turns.entry(&sample.label.subject).and_modify(|turn| *turn += 1).or_insert(0),
        };
        turn % 2 == 0
    })
}
