//! Support vector machines: kernels, training on linfa-svm, and decision values.

#[cfg(feature = "study")]
mod factor;
mod kernel;
mod machine;
mod scaler;
#[cfg(all(test, feature = "study"))]
mod tests;
#[cfg(feature = "study")]
mod train;

pub(crate) use kernel::Kernel;
pub(crate) use machine::Svm;
pub(crate) use scaler::Scaler;
#[cfg(feature = "study")]
pub(crate) use train::{Example, Settings, spread};
