//! Centre-lit and side-lit images to Purkinje points and sub-band deviations, after Lee and Son's fake iris detection
//! from optical and 3D textural features.
//!
//! Nothing here knows the rig. Its constants and the inner SVM are applied in [`verify`](crate::verify).

#[cfg(feature = "study")]
mod fourier;
mod measure;
mod shadow;
mod view;
mod z_spot;

#[cfg(feature = "study")]
pub(crate) use fourier::print_pattern_strength;
pub use measure::PairCapture;
pub(crate) use measure::{PairMeasurement, PairReadings};
pub(crate) use view::LEAST_FOCUS;
pub(crate) use view::View;
