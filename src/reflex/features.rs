//! What the classifier sees of a response, and the limits of physiology that hold whatever it says.

use serde::{Deserialize, Serialize};

use super::{Response, Sample};

/// The fitted curve is read at this interval.
const GRID_S: f64 = 0.02;
/// Speeds are taken over at least this long, so that noise between close samples is not read as speed.
const SPEED_SPAN_S: f64 = 0.06;

const JOLT_ALLOWANCE_S: f64 = 0.05;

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

    /// The features of `response`. Curve features level off where more says nothing new: a deeper or cleaner reflex
    /// than any in training is not a stranger one.
    pub fn of(self, response: &Response) -> Vec<f64> {
        let curve = &response.curve;
        match self {
            Self::Curve => vec![
                curve.amplitude.clamp(0.03, 0.3).ln(),
                curve.latency_s.clamp(-0.05, 0.75),
                curve.rise_s.clamp(0.05, 0.7).ln(),
                curve.peak_speed.clamp(1.0, 12.0).ln(),
                curve.recovery,
                curve.misfit.clamp(0.015, 0.3).ln(),
            ],
            Self::Paper => response.parameters.to_array().to_vec(),
        }
    }
}

/// The shape of a fitted constriction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct CurveFeatures {
    /// The deepest constriction, as a share of the resting size.
    pub amplitude: f64,
    /// When it is deepest.
    pub peak_s: f64,
    /// When it starts: where the line through 25% and 60% of it meets the resting size. A drift before the reflex
    /// does not move this, as it does the first crossing of any level.
    pub latency_s: f64,
    /// How long it takes from 25% to 75% of it.
    pub rise_s: f64,
    /// When the fitted curve falls fastest.
    pub steepest_s: f64,
    /// The fastest constriction in the samples, in amplitudes a second.
    pub peak_speed: f64,
    /// The largest constriction between two samples, in amplitudes.
    pub jump: f64,
    /// The same over the time that it took, in amplitudes a second, with an allowance for noise between close samples.
    pub jolt: f64,
    /// The share of it that is undone by the end of the window.
    pub recovery: f64,
    /// The typical distance of a sample from the curve, in amplitudes. The worst tenth are left out.
    pub misfit: f64,
}

impl CurveFeatures {
    pub(super) fn of(samples: &[Sample], fitted: impl Fn(f64) -> f64) -> Self {
        let end_s = samples.last().map_or(0.0, |last| last.0);
        let depths: Vec<f64> = (0..=(end_s / GRID_S) as u32).map(|step| -fitted(f64::from(step) * GRID_S)).collect();
        let peak = (0..depths.len()).max_by(|&a, &b| depths[a].total_cmp(&depths[b])).unwrap_or(0);
        let amplitude = depths[peak].max(1e-3);
        let reaches = |share: f64| match depths.windows(2).position(|pair| pair[1] >= share * amplitude) {
            Some(at) => GRID_S * (at as f64 + (share * amplitude - depths[at]) / (depths[at + 1] - depths[at])),
            None => end_s,
        };
        // One sample more, since the fall may end inside a gap.
        let falling = &samples[..(samples.partition_point(|at| at.0 <= reaches(0.95) + 0.13) + 1).min(samples.len())];
        let drops = falling.windows(2).map(|pair| ((pair[0].1 - pair[1].1) / amplitude, pair[1].0 - pair[0].0));
        let speed = |(index, from): (usize, &Sample)| {
            falling[index..].iter().find(|to| to.0 - from.0 >= SPEED_SPAN_S).map(|to| (from.1 - to.1) / (to.0 - from.0))
        };
        let fall = |at: usize| depths[at + 5] - depths[at];
        let steepest = (0..depths.len().saturating_sub(5)).max_by(|&a, &b| fall(a).total_cmp(&fall(b))).unwrap_or(0);
        let mut misses: Vec<f64> = samples.iter().map(|&(t_s, change)| (change - fitted(t_s)).powi(2)).collect();
        let kept = misses.len() - misses.len() / 10;
        misses.select_nth_unstable_by(kept - 1, f64::total_cmp);
        let last_depth =
            crate::numeric::median(samples.iter().rev().take_while(|at| at.0 > end_s - 0.1).map(|at| -at.1));
        Self {
            amplitude,
            peak_s: peak as f64 * GRID_S,
            latency_s: reaches(0.25) - (reaches(0.6) - reaches(0.25)) * 0.25 / 0.35,
            rise_s: reaches(0.75) - reaches(0.25),
            steepest_s: GRID_S * (steepest as f64 + 2.5),
            misfit: (misses[..kept].iter().sum::<f64>() / kept as f64).sqrt() / amplitude,
            peak_speed: falling.iter().enumerate().filter_map(speed).fold(0.0, f64::max) / amplitude,
            jump: drops.clone().map(|(drop, _)| drop).fold(0.0, f64::max),
            jolt: drops.map(|(drop, span_s)| drop / (span_s + JOLT_ALLOWANCE_S)).fold(0.0, f64::max),
            recovery: (1.0 - last_depth / amplitude).clamp(0.0, 1.0),
        }
    }

    /// Whether the pupil shrank by more than it wanders in a second.
    pub fn is_constriction(&self) -> bool {
        self.amplitude >= 0.05
    }

    /// Whether it shrank by more than it ever dips with no light.
    pub fn is_deep(&self) -> bool {
        self.amplitude >= 0.15
    }

    /// A textbook reflex.
    #[cfg(test)]
    pub(crate) const TYPICAL: Self = Self {
        amplitude: 0.3,
        peak_s: 1.0,
        latency_s: 0.25,
        rise_s: 0.3,
        steepest_s: 0.4,
        peak_speed: 2.2,
        jump: 0.1,
        jolt: 1.0,
        recovery: 0.0,
        misfit: 0.02,
    };
}
