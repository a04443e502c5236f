//! The persisted bundle: classifier, thresholds and provenance, in one versioned, digest-checked JSON file.

mod built_in;
pub(crate) mod content;
mod file;
mod soundness;

pub use built_in::{BUILT_IN_NAMES, REFLEX_DEFAULT, SIMULATED_RIG, built_in};
pub use content::{Bands, Kind, TrainedOn};
pub use file::{Model, ModelRef};

pub(crate) use content::{Classifier, Content, Look, Method, PairModel, ReflexModel, Rig};
#[cfg(feature = "study")]
pub(crate) use content::{Provenance, ZIr};
