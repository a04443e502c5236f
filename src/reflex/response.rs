//! A pupil's answer to one light: cleaned, fitted and described.

use super::artefacts::{clean, running_median, thinned};
use super::fit::{Fitting, Unknowns};
use super::window::{LEAD_IN_S, STILL_S, Window, covers};
use super::{CurveFeatures, FeatureSet, Parameters, Sample};
use crate::Reason;
use crate::capture::{Flash, Trace};
use crate::numeric::median;

/// Faster traces are thinned to these intervals: for the default features, and for the paper's.
const CURVE_INTERVAL_S: f64 = 0.016;
const PAPER_INTERVAL_S: f64 = 0.004;
/// Samples wanted for the resting size. Dark ones are used only to make up this number, since the light changes the
/// picture and so, slightly, the measured size.
const RESTING_SAMPLES: usize = 3;
/// Residuals beyond this share of the resting size are treated as outliers.
const OUTLIER_SCALE: f64 = 0.02;

/// The default bounds: wide enough for any pupil, and for a constriction that comes too early or too late.
const LOW: Unknowns = [0.0, 0.03, 0.03, 0.0, 0.0, 0.05, 0.0, -0.5];
const HIGH: Unknowns = [5.0, 5.0, 5.0, 1.2, 2.0, 10.0, 1.2, 0.5];

/// The bounds of the author's released code, with no resting level.
const PAPER_LOW: Unknowns = [0.0, 1e-3, 1e-3, 0.0, 0.0, 1e-3, 0.0, 0.0];
const PAPER_HIGH: Unknowns = [100.0, 25.0, 25.0, 28.0, 100.0, 40.0, 35.0, 0.0];
/// Half the paper's one-second median.
const PAPER_MEDIAN_REACH_S: f64 = 0.5;

/// A measured light reflex, or the lack of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// The cleaned samples, as relative changes from the resting size.
    pub samples: Vec<Sample>,
    /// The resting size, in the trace's unit.
    pub resting_size: f64,
    /// The fitted model.
    pub parameters: Parameters,
    /// How long the light lasted, where known.
    pub light_s: Option<f64>,
    /// Equation 3.
    pub goodness_of_fit: f64,
    /// What the fitted curve looks like.
    pub curve: CurveFeatures,
}

impl Response {
    /// Measures the first `window_s` of the answer to `flash`, or says why it cannot be judged.
    pub fn measure(trace: &Trace, flash: &Flash, features: FeatureSet, window_s: f64) -> Result<Self, Reason> {
        let light_s = flash.length_s();
        let (sizes, resting_size, (parameters, level)) = match features {
            FeatureSet::Curve => {
                let sizes = curve_samples(trace, flash, window_s)?;
                let resting_size = median(sizes.iter().take_while(|at| at.0 <= STILL_S).map(|at| at.1));
                let changes = changes(&sizes, resting_size);
                let fitted = Fitting::new(&changes, light_s, OUTLIER_SCALE).solve(first_guess(&changes), LOW, HIGH);
                (sizes, resting_size, fitted.ok_or(Reason::FitFailed)?)
            }
            FeatureSet::Paper => {
                let sizes = paper_samples(trace, flash, window_s)?;
                let resting_size = sizes[0].1;
                let changes = changes(&sizes, resting_size);
                let fitted =
                    Fitting::new(&changes, light_s, f64::INFINITY).solve(first_guess(&changes), PAPER_LOW, PAPER_HIGH);
                (sizes, resting_size, fitted.ok_or(Reason::FitFailed)?)
            }
        };
        let resting_size = resting_size * (1.0 + level);
        let parameters =
            Parameters { kr: parameters.kr / (1.0 + level), ki: parameters.ki / (1.0 + level), ..parameters };
        let samples = changes(&sizes, resting_size);
        let curve = parameters.curve();
        let fitted = |t_s| curve.at(t_s, light_s).0;
        let response = Self {
            goodness_of_fit: goodness_of_fit(&samples, fitted),
            curve: CurveFeatures::of(&samples, fitted),
            samples,
            resting_size,
            parameters,
            light_s,
        };
        let is_finite = response.samples.iter().all(|at| at.1.is_finite())
            && features.of(&response).iter().all(|value| value.is_finite());
        if is_finite { Ok(response) } else { Err(Reason::FitFailed) }
    }

    /// The fitted size at `t_s` after the light, in the trace's unit.
    pub fn fitted_size(&self, t_s: f64) -> f64 {
        self.resting_size * (1.0 + self.parameters.response(t_s, self.light_s))
    }
}

fn curve_samples(trace: &Trace, flash: &Flash, window_s: f64) -> Result<Vec<Sample>, Reason> {
    let window = Window::cut(trace, flash, -LEAD_IN_S, window_s)?;
    let mut sizes = clean(&thinned(&window.samples, CURVE_INTERVAL_S));
    if !covers(&sizes, window.interval_s.max(CURVE_INTERVAL_S), 0.0, window_s) {
        return Err(Reason::Blink);
    }
    let (lit, moving) = (sizes.partition_point(|at| at.0 < 0.0), sizes.partition_point(|at| at.0 <= STILL_S));
    sizes.drain(..lit.min(moving.saturating_sub(RESTING_SAMPLES)));
    Ok(sizes)
}

fn paper_samples(trace: &Trace, flash: &Flash, window_s: f64) -> Result<Vec<Sample>, Reason> {
    let window = Window::cut(trace, flash, -PAPER_MEDIAN_REACH_S, window_s)?;
    let mut sizes = running_median(&thinned(&window.samples, PAPER_INTERVAL_S), |_| PAPER_MEDIAN_REACH_S);
    sizes.retain(|at| at.0 >= 0.0);
    // The paper fits across any gap, but seven parameters need seven samples.
    if sizes.len() < 7 { Err(Reason::Blink) } else { Ok(sizes) }
}

fn changes(sizes: &[Sample], resting_size: f64) -> Vec<Sample> {
    sizes.iter().map(|&(t_s, size)| (t_s, size / resting_size - 1.0)).collect()
}

/// A reflex as deep as the samples, that starts where they do. The cost has a local minimum at nearly every delay.
fn first_guess(changes: &[Sample]) -> Unknowns {
    let deepest = (0..changes.len()).min_by(|&a, &b| changes[a].1.total_cmp(&changes[b].1)).unwrap_or(0);
    let depth = (-changes[deepest].1).max(0.01);
    let passes = |share: f64| changes[..=deepest].iter().rfind(|at| at.1 > -share * depth).map_or(0.0, |at| at.0);
    let rise_s = (passes(0.6) - passes(0.2)).max(0.05);
    let delay_s = (passes(0.2) - 0.4 * rise_s).max(0.01);
    [0.3 * depth, 1.2 * rise_s, 2.4 * rise_s, delay_s, 0.8 * depth, 2.5 * rise_s, delay_s + 0.03, 0.0]
}

/// Equation 3: 1 for a perfect fit, and 0 for one no better than the mean.
fn goodness_of_fit(samples: &[Sample], fitted: impl Fn(f64) -> f64) -> f64 {
    let mean = samples.iter().map(|at| at.1).sum::<f64>() / samples.len() as f64;
    let missed: f64 = samples.iter().map(|&(t_s, change)| (change - fitted(t_s)).powi(2)).sum();
    let spread: f64 = samples.iter().map(|at| (at.1 - mean).powi(2)).sum();
    (1.0 - (missed / spread).sqrt()).max(0.0)
}
