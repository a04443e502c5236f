//! Data sets, cross-validation and reports: from a manifest of captures to a calibrated model and its evaluation.
//!
//! Captures are measured by the same code that serves them.

mod czajka;
mod derive;
mod evaluate;
mod experiment;
mod extract;
mod folds;
mod lee_son;
mod manifest;
mod plots;
mod report;
mod train;
mod train_pair;
mod train_reflex;

pub use czajka::{CzajkaRow, czajka_experiment};
pub use derive::{MISTIMED_BY_S, mistimed};
pub use evaluate::{Evaluation, Judged};
pub use experiment::Experiment;
pub use extract::{Extracted, Label, PairSample, TraceSample, Unusable, judge_path};
pub use lee_son::{LeeSonResults, lee_son_experiment};
pub use manifest::{Manifest, Row};
pub use train::{Trained, Training};

/// Told each time a capture has been measured, from any thread.
pub type Tick<'a> = &'a (dyn Fn() + Sync);
