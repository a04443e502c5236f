//! Frame to pupil, iris, reflections and quality; and the tracker that follows them through a sequence.
//!
//! Every threshold is relative to the eye's own size and contrast, so there is nothing to tune for a camera.
//! Pixel coordinates put (0, 0) at the centre of the top-left pixel.

mod boundary;
mod geometry;
mod hough;
mod iris;
mod plane;
mod pupil;
mod rays;
mod search;
mod signature;
mod tracker;

pub use geometry::{Circle, Ellipse, Point};
pub use iris::Iris;
pub use pupil::Pupil;
pub use search::{Eye, Sighting, locate};
pub use signature::Signature;
pub use tracker::Tracker;
