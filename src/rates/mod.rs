//! Error rates, confidence bounds and operating points, aligned with ISO/IEC 30107-3.
//!
//! A presentation is accepted when its score is at least the threshold.

mod bounds;
mod operating_point;
#[cfg(feature = "study")]
pub(crate) mod score_file;
pub(crate) mod scores;
mod spelling;
mod summary;
#[cfg(test)]
mod tests;
mod trials;

pub use bounds::Rate;
pub use operating_point::{OperatingPoint, Scope, Target};
pub use summary::Summary;
pub use trials::RULED_OUT;

pub(crate) use scores::Scores;
#[cfg(feature = "study")]
pub(crate) use {
    bounds::subjects_needed,
    score_file::{as_text, plain_name, write_scores},
    spelling::{counted, percent},
    trials::Trials,
};
