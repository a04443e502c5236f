//! Error rates, confidence bounds and operating points, aligned with ISO/IEC 30107-3.
//!
//! A presentation is accepted when its score is at least the threshold.

mod bounds;
mod operating_point;
#[cfg(feature = "study")]
mod score_file;
mod scores;
mod spelling;
mod summary;

pub use bounds::Rate;
#[cfg(feature = "study")]
pub(crate) use bounds::subjects_needed;
pub use operating_point::{OperatingPoint, Scope, Target};
#[cfg(feature = "study")]
pub use score_file::{as_text, plain_name, read_scores, write_scores};
pub use scores::{Scores, Trial, Trials};
#[cfg(feature = "study")]
pub(crate) use spelling::{counted, percent};
pub use summary::Summary;

/// The score of a capture that physiology or physics rules out. No threshold is ever as low.
pub const RULED_OUT: f64 = -10.0;
