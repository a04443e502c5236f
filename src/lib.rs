//! Iris liveness detection.
pub mod capture;
mod error;
mod numeric;
pub use error::{Code, Error, Result};
pub mod eye;
