//! From a manifest to a calibrated model.

use std::collections::BTreeSet;

use super::{Label, Manifest, OnProgress, Unusable};
use crate::Result;
use crate::capture::Limits;
use crate::model::{Bands, Kind, Model, Provenance, TrainedOn};
use crate::reflex::{FeatureSet, WINDOW_S};

/// The `source` that marks a capture as rendered.
pub(crate) const SIMULATED_SOURCE: &str = "simulated";
/// The window at which the paper's method made no errors.
const PAPER_WINDOW_S: f64 = 3.0;
/// Mistimed copies claim a light up to this much later, and so need this much more of each capture.
const MISTIMED_REACH_S: f64 = 1.0;

/// The choices behind a model. The same captures and choices give the same model. The
/// [module's example](super) trains one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Training {
    /// The model's name.
    pub name: String,
    /// The seed of the folds and the derived captures.
    pub seed: u64,
    /// A reflex model's features.
    pub features: FeatureSet,
    /// How long after the light it looks, if not as long as its features usually do.
    pub window_s: Option<f64>,
    /// A pair model's sub-bands.
    pub bands: Bands,
    /// Credits for the data, in place of the names in the `source` column.
    pub credits: Vec<String>,
}

/// The outcome of training. The captures left out are known even where too few remained to make a model.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model.
    pub model: Result<Model>,
    /// The captures that were left out.
    pub unusable: Vec<Unusable>,
}

impl Training {
    /// Measures the captures of `manifest`, and trains on them.
    pub fn run(&self, manifest: &Manifest, limits: &Limits, on_progress: OnProgress) -> Trained {
        let (trained, mut unusable) = match manifest.kind {
            Kind::Reflex => {
                let extracted =
                    manifest.traces(self.window_s(), self.window_s() + MISTIMED_REACH_S, limits, on_progress);
                (self.reflex(&extracted.samples, &extracted.retakes()), extracted.unusable)
            }
            Kind::Pair => {
                let extracted = manifest.pairs(limits, on_progress);
                (self.pair(&extracted.samples, &extracted.retakes()), extracted.unusable)
            }
        };
        unusable.extend(trained.unusable);
        Trained { model: trained.model, unusable }
    }

    pub(super) fn window_s(&self) -> f64 {
        self.window_s.unwrap_or(match self.features {
            FeatureSet::Curve => WINDOW_S,
            FeatureSet::Paper => PAPER_WINDOW_S,
        })
    }

    pub(super) fn provenance<'a>(
        &self,
        labels: impl Iterator<Item = &'a Label> + Clone,
        procedure: String,
    ) -> Provenance {
        let sources: BTreeSet<_> = labels.clone().map(|label| label.source.as_deref()).collect();
        Provenance {
            trained_on: match sources.contains(&Some(SIMULATED_SOURCE)) {
                false => TrainedOn::Real,
                true if sources.len() == 1 => TrainedOn::Simulated,
                true => TrainedOn::Mixed,
            },
            sources: match self.credits.is_empty() {
                true => sources.into_iter().flatten().map(str::to_owned).collect(),
                false => self.credits.clone(),
            },
            procedure,
            seed: self.seed,
            live_subjects: labels
                .filter(|label| label.is_live())
                .map(|label| Provenance::subject_key(&label.subject))
                .collect(),
        }
    }
}
