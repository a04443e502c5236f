//! What the classifier sees of a response.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Parameters;
use super::curve::CurveFeatures;

/// The ranges beyond which each feature says nothing new. Stored models depend on them.
const AMPLITUDES: Range<f64> = 0.03..0.3;
const LATENCIES_S: Range<f64> = -0.05..0.75;
const RISES_S: Range<f64> = 0.05..0.7;
const PEAK_SPEEDS: Range<f64> = 1.0..12.0;
const MISFITS: Range<f64> = 0.015..0.3;

/// Which numbers describe a response to the classifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum FeatureSet {
    /// The shape of the fitted curve, which carries over between devices
    #[default]
    Curve,
    /// The seven raw parameters after a one-second median, as published
    Paper,
}

impl FeatureSet {
    /// The name of each feature.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Curve => &["log_amplitude", "latency_s", "log_rise_s", "log_peak_speed", "recovery", "log_misfit"],
            Self::Paper => &["kr", "t1", "t2", "tau1", "ki", "t3", "tau2"],
        }
    }

    /// The features of a fit. Curve features level off where more says nothing new: a deeper or cleaner reflex
    /// than any in training is not a stranger one.
    pub(super) fn of(self, curve: &CurveFeatures, parameters: Parameters) -> Vec<f64> {
        let within = |value: f64, range: Range<f64>| value.clamp(range.start, range.end);
        match self {
            Self::Curve => vec![
                within(curve.amplitude, AMPLITUDES).ln(),
                within(curve.latency_s, LATENCIES_S),
                within(curve.rise_s, RISES_S).ln(),
                within(curve.peak_speed, PEAK_SPEEDS).ln(),
                curve.recovery,
                within(curve.misfit, MISFITS).ln(),
            ],
            Self::Paper => parameters.to_array().to_vec(),
        }
    }
}
