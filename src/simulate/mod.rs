//! Rendered eyes and artefacts, for tests, demos and load.
//!
//! The images follow from optics (mirrors, relief, cast shadow, a thin lens) and not from what the detector looks for.
//! Error rates on them show that the pipeline works, and say nothing of a real rig.

mod camera;
mod data_set;
mod pairs;
mod render;
mod sequences;
mod subject;
mod texture;

pub use data_set::pair_data_set;
pub use pairs::SimulatedPair;
pub use render::{Shot, Truth};
pub use sequences::{Behaviour, Recording};
pub use subject::{Presentation, Subject};
