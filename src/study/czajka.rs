//! Czajka's experiment (section VI): the method as published, leaving out one subject at a time.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

use super::TraceSample;
use super::train_reflex::PAPER_CANDIDATES;
use crate::reflex::{FeatureSet, Response};
use crate::svm::{Example, Settings};

/// One point of the paper's figures 6 to 8.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CzajkaRow {
    /// The kernel.
    pub kernel: String,
    /// The observation time.
    pub window_s: f64,
    /// How many live captures run that long.
    pub live: usize,
    /// How many attacks do.
    pub attacks: usize,
    /// The share of live captures rejected by the SVM and the goodness of fit together.
    pub npcer: f64,
    /// The share of attacks accepted by both.
    pub apcer: f64,
    /// The share of attacks accepted by the SVM alone.
    pub apcer_svm_only: f64,
}

/// The errors of each kernel every 0.2 s from 1.6 to 5 s, as far as both classes have captures that long.
pub fn czajka_experiment(samples: &[TraceSample]) -> Vec<CzajkaRow> {
    (8..=25).into_par_iter().flat_map_iter(|fifths| at_window(samples, f64::from(fifths) / 5.0)).collect()
}

fn at_window(samples: &[TraceSample], window_s: f64) -> Vec<CzajkaRow> {
    let measure = |sample: &TraceSample| {
        let response = Response::measure(&sample.trace, &sample.flash, FeatureSet::Paper, window_s).ok()?;
        let example = Example { features: FeatureSet::Paper.of(&response), is_live: sample.label.is_live() };
        Some((sample.label.subject.clone(), example, response.goodness_of_fit))
    };
    let cases: Vec<(String, Example, f64)> = samples.iter().filter_map(measure).collect();
    let subjects: BTreeSet<&String> = cases.iter().map(|case| &case.0).collect();
    let row = |(kernel, cost)| {
        let (mut live, mut attacks, mut rejected, mut accepted, mut accepted_by_svm) = (0, 0, 0, 0, 0);
        for &subject in &subjects {
            let (probe, gallery): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.0 == *subject);
            let svm = Settings { kernel, cost }.train(&gallery.iter().map(|case| &case.1).collect::<Vec<_>>()).ok()?;
            // The paper's threshold is the one that rejects no live capture of the gallery.
            let least_fit = gallery.iter().filter(|case| case.1.is_live).map(|case| case.2).fold(1.0, f64::min);
            for (_, example, goodness_of_fit) in probe {
                let by_svm = svm.decide(&example.features) >= 0.0;
                let by_both = by_svm && *goodness_of_fit >= least_fit;
                match example.is_live {
                    true => (live, rejected) = (live + 1, rejected + usize::from(!by_both)),
                    false => {
                        (attacks, accepted, accepted_by_svm) =
                            (attacks + 1, accepted + usize::from(by_both), accepted_by_svm + usize::from(by_svm))
                    }
                }
            }
        }
        let share = |errors: usize, count: usize| errors as f64 / count as f64;
        (live > 0 && attacks > 0).then(|| CzajkaRow {
            kernel: kernel.to_string(),
            window_s,
            live,
            attacks,
            npcer: share(rejected, live),
            apcer: share(accepted, attacks),
            apcer_svm_only: share(accepted_by_svm, attacks),
        })
    };
    PAPER_CANDIDATES.into_iter().filter_map(row).collect()
}
