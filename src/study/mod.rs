//! Data sets, cross-validation and reports: from a manifest of captures to a calibrated model and its evaluation.
//!
//! Captures are measured by the same code that serves them.

mod calibrate;
mod comparison;
mod czajka;
mod derive;
mod evaluate;
mod experiment;
mod extract;
mod folds;
mod lee_son;
mod manifest;
mod plots;
mod recording;
mod report;
mod report_page;
mod requirement;
mod train;
mod train_pair;
mod train_reflex;
mod wording;

pub use czajka::{CzajkaRow, PAPER_WINDOWS_S, czajka_experiment};
pub use derive::{MISTIMED_BY_S, composed, mistimed};
pub use evaluate::{Evaluation, Judged};
pub use experiment::Experiment;
pub use extract::{Extracted, Label, PairSample, TraceSample, Unusable};
pub use lee_son::{LeeSonResults, lee_son_experiment};
pub use manifest::{Manifest, Row};
use recording::Recording;
pub use recording::{Reading, judge_path};
pub use report::Report;
pub use requirement::Requirement;
pub use train::{Trained, Training};

/// Told each time a capture has been measured, from any thread.
pub type Tick<'a> = &'a (dyn Fn() + Sync);
