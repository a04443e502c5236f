//! A trained machine, and its decision values.

use serde::{Deserialize, Serialize};

use super::{Kernel, Scaler};

/// A trained classifier. Its decision is `Σ αᵢ·k(xᵢ, x) − ρ` on standardised features, and positive is live.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Svm {
    pub(super) kernel: Kernel,
    pub(super) scaler: Scaler,
    pub(super) support_vectors: Vec<Vec<f64>>,
    pub(super) alpha: Vec<f64>,
    pub(super) rho: f64,
}

impl Svm {
    /// The decision value for `features`, or NaN if they are not the features that it was trained on.
    pub fn decide(&self, features: &[f64]) -> f64 {
        if !self.has_feature_count(features.len()) {
            return f64::NAN;
        }
        let point = self.scaler.apply(features);
        let terms =
            self.support_vectors.iter().zip(&self.alpha).map(|(vector, alpha)| alpha * self.kernel.of(vector, &point));
        terms.sum::<f64>() - self.rho
    }

    fn has_feature_count(&self, features: usize) -> bool {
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
