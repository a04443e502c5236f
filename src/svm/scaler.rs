//! Standardising features.

use serde::{Deserialize, Serialize};

use crate::numeric::mean_and_deviation;

/// A feature that varies less than this is constant, and dividing by its deviation would only magnify rounding errors.
const LEAST_DEVIATION: f64 = 1e-12;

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
            moments.map(|(mean, deviation)| (mean, if deviation > LEAST_DEVIATION { deviation } else { 1.0 })).unzip();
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
