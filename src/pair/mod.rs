//! Centre-lit and side-lit images to Purkinje points and sub-band deviations, after Lee and Son's fake iris detection
//! from optical and 3D textural features.
//!
//! Nothing here knows the rig. Its constants and the inner SVM are applied in [`verify`](crate::verify).

mod fourier;
mod measure;
mod shadow;
mod view;
mod z_spot;

pub use fourier::print_pattern_strength;
pub use measure::{PairCapture, PairMeasurement, PairNumbers};
pub(crate) use view::LEAST_FOCUS;
pub use view::View;
