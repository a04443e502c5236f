//! Data sets, cross-validation and reports: from a manifest of captures to a calibrated model and its evaluation.
//!
//! Captures are measured by the same code that serves them.
//!
//! ```
//! use irislive::capture::Limits;
//! use irislive::simulate::{Behaviour, Recording};
//! use irislive::study::{Evaluation, Manifest, Report, Training};
//! use irislive::verify::{Judge, Options};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // Simulated traces stand in for a camera's captures, with one person for each seed.
//! let folder = tempfile::tempdir()?;
//! let manifest = |seeds: std::ops::Range<u64>| {
//!     let mut table = "path,subject,label,light_on_s\n".to_owned();
//!     for seed in seeds {
//!         let trace = Recording::new(Behaviour::Live, seed).trace()?;
//!         let rows: String = trace.measured().map(|(t_s, size)| format!("{t_s},{size}\n")).collect();
//!         std::fs::write(folder.path().join(format!("{seed}.csv")), format!("t_s,size\n{rows}"))?;
//!         table += &format!("{seed}.csv,p{seed},live,0.5\n");
//!     }
//!     Manifest::parse(table.as_bytes(), folder.path())
//! };
//! let training = Training { name: "lobby-1".into(), ..Training::default() };
//! let model = training.run(&manifest(0..3)?, &Limits::default(), &|| ()).model?;
//!
//! let judge = Judge::new(model.into(), "default".parse()?, Options::default())?;
//! let evaluation = Evaluation::run(&manifest(3..6)?, &judge, &Limits::default(), &|| ())?;
//! let report = Report::new(evaluation, None, &["npcer<0.05".parse()?]);
//! // Three people cannot show a rate under 5%, even with no error.
//! assert_eq!(report.unmet_requirements().count(), 1);
//! println!("{report}");
//! # Ok(())
//! # }
//! ```

mod calibrate;
mod comparison;
pub(crate) mod czajka;
pub(crate) mod derive;
mod evaluate;
mod experiment;
mod extract;
mod folds;
mod label;
mod lee_son;
mod manifest;
pub(crate) mod measured_file;
mod plots;
mod report;
mod report_page;
mod requirement;
mod train;
mod train_pair;
mod train_reflex;
mod variants;
mod wording;

pub use evaluate::{Evaluation, JudgedCapture};
pub use experiment::Experiment;
pub use extract::{Extracted, PairSample, TraceSample, Unusable};
pub use label::Label;
pub use manifest::{Manifest, OnProgress, Row};
pub use report::Report;
pub use requirement::Requirement;
pub use train::{Trained, Training};

use czajka::{CzajkaRow, PAPER_WINDOWS_S, czajka_experiment};
use lee_son::{LeeSonResults, lee_son_experiment};
use measured_file::MeasuredFile;
