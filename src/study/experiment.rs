//! A paper's own experiment, repeated on a manifest's captures.

use serde::Serialize;

use super::{CzajkaRow, LeeSonResults, Manifest, OnProgress, PAPER_WINDOWS_S, czajka_experiment, lee_son_experiment};
use crate::Result;
use crate::capture::Limits;
use crate::error::fail;
use crate::model::Kind;

/// The results of repeating a paper's own experiment on the captures.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Experiment {
    /// For reflexes.
    Czajka(Vec<CzajkaRow>),
    /// For pairs.
    LeeSon(LeeSonResults),
}

impl Experiment {
    /// Repeats the experiment of the paper whose method `manifest` is for.
    pub fn run(manifest: &Manifest, limits: &Limits, on_progress: OnProgress) -> Result<Self> {
        let [shortest_s, .., longest_s] = PAPER_WINDOWS_S;
        match manifest.kind {
            Kind::Pair => lee_son_experiment(&manifest.pairs(limits, on_progress).samples, 0).map(Self::LeeSon),
            Kind::Reflex => match czajka_experiment(
                &manifest.traces(shortest_s, longest_s, limits, on_progress).samples,
                &PAPER_WINDOWS_S,
            ) {
                rows if rows.is_empty() => fail!(
                    UnusableData,
                    "the experiment needs live captures and attacks of 1.6 s or more, each from 2 or more subjects"
                ),
                rows => Ok(Self::Czajka(rows)),
            },
        }
    }

    /// The results as a table: the header, then each row.
    pub(super) fn table(&self) -> Vec<Vec<String>> {
        let percent = |share: f64| format!("{:.2}%", 100.0 * share);
        let header = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        match self {
            Self::Czajka(rows) => {
                let cells = |row: &CzajkaRow| {
                    let counts = format!("{} / {}", row.live, row.attacks);
                    vec![
                        row.kernel.clone(),
                        format!("{:.1} s", row.window_s),
                        counts,
                        percent(row.npcer),
                        percent(row.apcer),
                        percent(row.apcer_svm_only),
                    ]
                };
                [header(&["Kernel", "Window", "Live / attacks", "NPCER", "APCER", "APCER, SVM only"])]
                    .into_iter()
                    .chain(rows.iter().map(cells))
                    .collect()
            }
            Self::LeeSon(results) => {
                let rules = results.rules.iter().map(|(rule, eer)| vec![rule.clone(), percent(*eer)]);
                let bands = results
                    .by_distance_mm
                    .iter()
                    .map(|(start, eer)| vec![format!("SVM, from {start} mm"), percent(*eer)]);
                [header(&["Rule", "EER"])].into_iter().chain(rules).chain(bands).collect()
            }
        }
    }
}
