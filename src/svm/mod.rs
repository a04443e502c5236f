//! Support vector machines: kernels, training on linfa-svm, and decision values.

mod factor;
mod kernel;
mod train;

use serde::{Deserialize, Serialize};

pub use kernel::Kernel;
#[cfg(feature = "study")]
pub(crate) use train::spread;
pub use train::{Example, Settings};

use crate::numeric::mean_and_deviation;

/// A trained classifier. Its decision is `Σ αᵢ·k(xᵢ, x) − ρ` on standardised features, and positive is live.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Svm {
    kernel: Kernel,
    scaler: Scaler,
    support_vectors: Vec<Vec<f64>>,
    alpha: Vec<f64>,
    rho: f64,
}

impl Svm {
    /// The decision value for `features`, or NaN if they are not the features that it was trained on.
    pub fn decide(&self, features: &[f64]) -> f64 {
        if !self.takes(features.len()) {
            return f64::NAN;
        }
        let point = self.scaler.apply(features);
        let terms =
            self.support_vectors.iter().zip(&self.alpha).map(|(vector, alpha)| alpha * self.kernel.of(vector, &point));
        terms.sum::<f64>() - self.rho
    }

    /// The kernel.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    fn takes(&self, features: usize) -> bool {
        self.scaler.mean.len() == features
    }

    /// Whether the parts agree with each other and with a count of `features`, as they may not in an edited file.
    pub fn is_sound(&self, features: usize) -> bool {
        self.kernel.is_sound()
            && self.scaler.is_sound(features)
            && !self.alpha.is_empty()
            && self.alpha.len() == self.support_vectors.len()
            && self.support_vectors.iter().all(|vector| vector.len() == features)
    }
}

/// Shifts and scales each feature to a mean of 0 and a deviation of 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scaler {
    /// The mean of each feature.
    pub mean: Vec<f64>,
    /// The standard deviation of each feature, or 1 for a constant one.
    pub deviation: Vec<f64>,
}

impl Scaler {
    /// The scaler of `rows`.
    pub fn fit<'a>(rows: impl Iterator<Item = &'a [f64]> + Clone) -> Self {
        let features = rows.clone().next().map_or(0, <[f64]>::len);
        let moments = (0..features).map(|feature| mean_and_deviation(rows.clone().map(|row| row[feature])));
        let (mean, deviation) =
            moments.map(|(mean, deviation)| (mean, if deviation > 1e-12 { deviation } else { 1.0 })).unzip();
        Self { mean, deviation }
    }

    /// The standardised `features`.
    pub fn apply(&self, features: &[f64]) -> Vec<f64> {
        features
            .iter()
            .zip(&self.mean)
            .zip(&self.deviation)
            .map(|((value, mean), deviation)| (value - mean) / deviation)
            .collect()
    }

    /// Whether it scales exactly this many `features`.
    pub fn is_sound(&self, features: usize) -> bool {
        self.mean.len() == features
            && self.deviation.len() == features
            && self.deviation.iter().all(|&deviation| deviation > 0.0)
    }
}
