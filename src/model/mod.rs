//! The persisted bundle: classifier, thresholds and provenance, in one versioned, digest-checked JSON file.

mod built_in;
mod content;
mod file;

pub use built_in::{BUILT_IN_NAMES, REFLEX_DEFAULT, SIMULATED_RIG, built_in};
pub use content::{
    Bands, Classifier, Content, Kind, Look, Method, PairModel, Provenance, ReflexModel, Rig, TrainedOn, ZIr,
};
pub use file::{FORMAT, Model, ModelRef};
