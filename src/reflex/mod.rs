//! Pupil trace to Kohn–Clynes fit to features, after Czajka, "Pupil dynamics for iris liveness detection" (2015).
//!
//! Times in this module count from the light, and sizes are relative, so the features carry over between cameras.

mod answers;
mod artefacts;
mod coverage;
mod curve;
mod features;
mod first_guess;
mod fit;
mod kohn_clynes;
mod movement;
mod response;
mod schedule;
mod staircase;
mod window;

pub use answers::Answers;
pub use coverage::Coverage;
pub use curve::CurveFeatures;
pub(crate) use curve::DEEP as DEEP_CONSTRICTION;
pub use features::FeatureSet;
pub use kohn_clynes::Parameters;
#[doc(hidden)]
pub use response::Response;
pub(crate) use schedule::challenge_start_s;
#[cfg(feature = "study")]
pub(crate) use schedule::split_into_challenges;
pub use schedule::{CHALLENGE_S, draw_flashes};
pub use window::{LEAD_IN_S, WINDOW_S};

/// One measurement: seconds since the light, and a size.
pub(crate) type Sample = (f64, f64);
