//! Czajka's experiment (section VI): the method as published, leaving out one subject at a time.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

use super::TraceSample;
use super::folds::{FoldedExamples, ramp_loss};
use crate::reflex::{FeatureSet, Response};
use crate::svm::{Example, Kernel, Settings};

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

/// The paper's observation times: every 0.2 s from 1.6 to 5 s.
pub(crate) const PAPER_WINDOWS_S: [f64; 18] =
    [1.6, 1.8, 2.0, 2.2, 2.4, 2.6, 2.8, 3.0, 3.2, 3.4, 3.6, 3.8, 4.0, 4.2, 4.4, 4.6, 4.8, 5.0];
/// The paper's three kernels. It tunes the polynomial's order and the radial kernel's attenuation on each gallery.
pub(super) const PAPER_KERNELS: [(&str, &[Kernel]); 3] = [
    ("linear", &[Kernel::Dot]),
    ("polynomial", &[Kernel::Polynomial { d: 2 }, Kernel::Polynomial { d: 3 }]),
    ("radial basis", &[Kernel::Rbf { r: 0.04 }, Kernel::Rbf { r: 0.15 }, Kernel::Rbf { r: 0.6 }]),
];
/// For that tuning, the subjects of a gallery (the paper's word for a training set) are dealt into this many folds.
const TUNING_FOLDS: usize = 3;

/// `kernels`, at the cost of a margin violation that the paper leaves at its default.
pub(super) fn paper_settings(kernels: &[Kernel]) -> Vec<Settings> {
    kernels.iter().map(|&kernel| Settings { kernel, cost: 1.0 }).collect()
}

/// The errors of each kernel at each of `windows_s` for which both classes have captures that long.
pub fn czajka_experiment(samples: &[TraceSample], windows_s: &[f64]) -> Vec<CzajkaRow> {
    windows_s.par_iter().flat_map_iter(|&window_s| at_window(samples, window_s)).collect()
}

/// One capture, as the paper measures it.
struct Case<'a> {
    subject: &'a String,
    example: Example,
    goodness_of_fit: f64,
}

fn at_window<'a>(samples: &'a [TraceSample], window_s: f64) -> Vec<CzajkaRow> {
    let measure = |sample: &'a TraceSample| {
        let response = Response::measure(&sample.trace, &sample.flash, FeatureSet::Paper, window_s).ok()?;
        let example = Example { features: response.features(FeatureSet::Paper), is_live: sample.label.is_live() };
        Some(Case { subject: &sample.label.subject, example, goodness_of_fit: response.goodness_of_fit })
    };
    let cases: Vec<Case> = samples.iter().filter_map(measure).collect();
    let subjects: BTreeSet<&String> = cases.iter().map(|case| case.subject).collect();
    let fold_of = |subject: &String| subjects.range::<&String, _>(..subject).count() % TUNING_FOLDS;
    let row = |(name, kernels): (&str, &[Kernel])| {
        let (mut live, mut attacks, mut rejected, mut accepted, mut accepted_by_svm) = (0, 0, 0, 0, 0);
        for &subject in &subjects {
            let (probe, gallery): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.subject == subject);
            let folded =
                FoldedExamples(gallery.iter().map(|case| (case.example.clone(), fold_of(case.subject))).collect());
            let candidates = paper_settings(kernels);
            // A gallery too small to fold keeps the first candidate.
            let tuned = (candidates.len() > 1).then(|| folded.choose(&candidates, TUNING_FOLDS, ramp_loss).ok());
            let svm = folded.train(tuned.flatten().unwrap_or(candidates[0]), None).ok()?;
            // The paper's threshold is the one that rejects no live capture of the gallery.
            let least_fit =
                gallery.iter().filter(|case| case.example.is_live).map(|case| case.goodness_of_fit).fold(1.0, f64::min);
            for Case { example, goodness_of_fit, .. } in probe {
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
            kernel: name.to_owned(),
            window_s,
            live,
            attacks,
            npcer: share(rejected, live),
            apcer: share(accepted, attacks),
            apcer_svm_only: share(accepted_by_svm, attacks),
        })
    };
    PAPER_KERNELS.into_iter().filter_map(row).collect()
}
