//! Rendered eyes and artefacts, for tests, demos and load.
//!
//! The images follow from optics (mirrors, relief, cast shadow, a thin lens) and not from what the detector looks for.
//! Error rates on them show that the pipeline works, and say nothing of a real rig.

mod camera;
mod data_set;
mod pairs;
mod render;
mod seeds;
mod sequences;
mod shot;
mod subject;
mod surface;
mod texture;

pub use data_set::pair_data_set;
pub use pairs::SimulatedPair;
pub use render::Truth;
#[cfg(feature = "cli")]
pub(crate) use seeds::data_set_subject;
#[cfg(feature = "study")]
pub(crate) use seeds::numbered_rng;
pub use sequences::{Behaviour, Recording};
pub use shot::Shot;
pub use subject::{Presentation, Subject};
