//! Frame to pupil, iris, reflections and quality; and the tracker that follows them through a sequence.
//!
//! Every threshold is relative to the eye's own size and contrast, so there is nothing to tune for a camera.
//! Pixel coordinates put (0, 0) at the centre of the top-left pixel.

mod boundary;
mod geometry;
mod hough;
mod iris;
mod lids;
mod limbus;
mod limbus_checks;
mod occlusion;
pub(crate) mod patch;
mod plane;
mod pupil;
mod purkinje;
mod quality;
mod rays;
mod search;
pub(crate) mod second_eye;
mod signature;
mod thumbnail;
mod tracker;

pub use geometry::{Circle, Ellipse, Point};
pub use iris::Iris;
pub(crate) use lids::Lids;
pub(crate) use occlusion::OpenIris;
pub(crate) use patch::Patch;
pub(crate) use plane::Plane;
pub use pupil::Pupil;
pub use purkinje::Purkinje;
pub(crate) use purkinje::SATURATED;
pub use quality::Quality;
pub(crate) use quality::focus;
pub use search::{Eye, locate};
pub(crate) use second_eye::{SecondEye, SecondEyeDetector};
pub(crate) use signature::Signature;
pub(crate) use thumbnail::Thumbnail;
pub use tracker::Tracker;
