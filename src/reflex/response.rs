//! A pupil's answer to one light: fitted, and described. The fit decides which samples are artefacts.

use super::artefacts::{noise, running_median};
use super::first_guess::first_guess;
use super::fit::{Fit, Fitting, Method, Unknowns};
use super::window::{LEAD_IN_S, Window, thinned};
use super::{Coverage, CurveFeatures, FeatureSet, Parameters, Sample};
use crate::Reason;
use crate::capture::{Flash, Trace};
use crate::numeric::median;

/// Faster traces are thinned to these intervals: for the default features, and for the paper's.
const CURVE_INTERVAL_S: f64 = 0.03;
const PAPER_INTERVAL_S: f64 = 0.004;
/// A tracker sees little in the dark, so samples from before the light have this weight.
const DARK_WEIGHT: f64 = 0.33;
/// Residuals count for less beyond this share of the resting size, or this many deviations of the noise.
const OUTLIER_SCALE: f64 = 0.015;
const OUTLIER_DEVIATIONS: f64 = 2.0;
/// A sample is an artefact where it lies this far from the fit, and this many deviations more.
const ARTEFACT_DISTANCE: f64 = 0.045;
const ARTEFACT_DEVIATIONS: f64 = 2.5;

/// How fast a pupil may be narrowing or widening when the light comes, in shares of its size a second.
const SLOPES: std::ops::Range<f64> = -0.1..0.35;
/// The size that a fit starts from is the median of this many samples after the light.
const FIRST_SAMPLES: usize = 5;
/// The default bounds, of Kr, T1, T2, τ1, Ki, T3, τ2 − τ1, the resting level and the slope.
/// They allow a constriction at any moment, and none as abrupt as a lid or a cut.
const LOW: Unknowns = [0.0, 0.14, 0.32, -0.6, 0.0, 0.16, 0.0, -0.6, SLOPES.start];
const HIGH: Unknowns = [5.0, 5.0, 5.0, 1.1, 2.0, 10.0, 0.15, 0.6, SLOPES.end];

/// The bounds of the author's released code, with no resting level and no slope.
const PAPER_LOW: Unknowns = [0.0, 1e-3, 1e-3, 0.0, 0.0, 1e-3, 0.0, 0.0, 0.0];
const PAPER_HIGH: Unknowns = [100.0, 25.0, 25.0, 28.0, 100.0, 40.0, 35.0, 0.0, 0.0];
/// Half the paper's one-second median.
const PAPER_MEDIAN_REACH_S: f64 = 0.5;

/// A measured light reflex, or the lack of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// The samples that are no artefacts, as relative changes from the resting size.
    pub(crate) samples: Vec<Sample>,
    /// The size at which the constriction began, in the trace's unit.
    pub resting_size: f64,
    /// How fast the pupil was widening until then, in resting sizes a second.
    pub slope: f64,
    /// The fitted model.
    pub parameters: Parameters,
    /// How long the light lasted, where known.
    pub light_s: Option<f64>,
    /// Equation 3.
    pub goodness_of_fit: f64,
    /// What the fitted curve looks like.
    pub curve: CurveFeatures,
    /// How well the samples bear it out.
    pub coverage: Coverage,
}

impl Response {
    /// Measures the first `window_s` of the answer to `flash`, or says why there is nothing to fit.
    pub fn measure(trace: &Trace, flash: &Flash, features: FeatureSet, window_s: f64) -> Result<Self, Reason> {
        let light_s = flash.length_s();
        let (window, first_size, noise, fit) = match features {
            FeatureSet::Curve => robust_fit(trace, flash, window_s)?,
            FeatureSet::Paper => paper_fit(trace, flash, window_s)?,
        };
        // Everything is now put relative to the size at the onset.
        let (Fit { parameters, slope, .. }, gain) = (fit, 1.0 / (1.0 + fit.level));
        let parameters = Parameters { kr: gain * parameters.kr, ki: gain * parameters.ki, ..parameters };
        let (resting_size, slope, curve) = (first_size / gain, gain * slope, parameters.curve());
        let reflex = |t_s: f64| curve.at(t_s, light_s).0;
        let all = changes(&window.samples, resting_size);
        let misses: Vec<Sample> = all
            .iter()
            .map(|&(t_s, change)| (t_s, change - Fit { parameters, level: 0.0, slope }.at(t_s, light_s)))
            .collect();
        let limit =
            if features == FeatureSet::Paper { f64::INFINITY } else { ARTEFACT_DISTANCE + ARTEFACT_DEVIATIONS * noise };
        let (samples, kept_misses): (Vec<Sample>, Vec<Sample>) =
            all.iter().zip(&misses).filter(|(_, miss)| miss.1.abs() <= limit).map(|(at, miss)| (*at, *miss)).unzip();
        if !(samples.len() > 3 && resting_size > 0.0) {
            return Err(Reason::NoisyTrace);
        }
        let curve = CurveFeatures::of(reflex, parameters.tau1.min(parameters.tau2), &all, &kept_misses, window_s);
        let response = Self {
            coverage: Coverage::of(
                [(&all, &misses), (&samples, &kept_misses)],
                reflex,
                &curve,
                window.interval_s,
                noise,
                window_s,
            ),
            goodness_of_fit: goodness_of_fit(&samples, &kept_misses),
            samples,
            resting_size,
            slope,
            parameters,
            light_s,
            curve,
        };
        if response.features(features).iter().all(|value| value.is_finite()) {
            Ok(response)
        } else {
            Err(Reason::FitFailed)
        }
    }

    /// What a classifier of this feature `set` sees.
    pub(crate) fn features(&self, set: FeatureSet) -> Vec<f64> {
        set.of(&self.curve, self.parameters)
    }

    /// The fitted size at `t_s` after the light, in the trace's unit.
    pub fn fitted_size(&self, t_s: f64) -> f64 {
        self.resting_size
            * (1.0 + Fit { parameters: self.parameters, level: 0.0, slope: self.slope }.at(t_s, self.light_s))
    }
}

/// The samples, the size that the fit is relative to, the deviation of their noise, and the fit.
type Fitted = Result<(Window, f64, f64, Fit), Reason>;

/// Fits every sample as it is, with a loss that lets artefacts go.
fn robust_fit(trace: &Trace, flash: &Flash, window_s: f64) -> Fitted {
    let mut fresh = Window::cut(trace, flash, -LEAD_IN_S, window_s)?;
    let repeats = fresh.take_repeats()?;
    let samples = thinned(&fresh.samples, CURVE_INTERVAL_S);
    let lit = &samples[samples.partition_point(|at| at.0 < 0.0)..];
    if lit.len() < 3 {
        return Err(Reason::Blink);
    }
    let first_size = median(lit.iter().take(FIRST_SAMPLES).map(|at| at.1));
    let changes = changes(&samples, first_size);
    let noise = noise(&changes[changes.len() - lit.len()..]);
    let scale = OUTLIER_SCALE.max(OUTLIER_DEVIATIONS * noise);
    let weights: Vec<f64> = changes.iter().map(|at| if at.0 < 0.0 { DARK_WEIGHT } else { 1.0 }).collect();
    let fitting = Fitting::new(&changes, &weights, flash.length_s(), Method::Robust { scale });
    let fit = fitting.solve(first_guess(&changes, &weights, scale, SLOPES), LOW, HIGH).ok_or(Reason::FitFailed)?;
    // A repeat that lies on the curve is a steady pupil after all.
    let is_true = |&(t_s, size): &Sample| (size / first_size - 1.0 - fit.at(t_s, flash.length_s())).abs() < scale;
    fresh.samples.extend(repeats.into_iter().filter(is_true));
    fresh.samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let interval_s = fresh.interval_s.max(CURVE_INTERVAL_S);
    Ok((Window { samples: thinned(&fresh.samples, CURVE_INTERVAL_S), interval_s }, first_size, noise, fit))
}

/// The paper's fit: a one-second median, then least squares from the first sample after the light.
fn paper_fit(trace: &Trace, flash: &Flash, window_s: f64) -> Fitted {
    let Window { samples, interval_s } = Window::cut(trace, flash, -PAPER_MEDIAN_REACH_S, window_s)?;
    let mut samples = running_median(&thinned(&samples, PAPER_INTERVAL_S), |_| PAPER_MEDIAN_REACH_S);
    samples.retain(|at| at.0 >= 0.0);
    // The paper fits across any gap, but seven parameters need seven samples.
    if samples.len() < 7 {
        return Err(Reason::Blink);
    }
    let (first_size, changes) = (samples[0].1, changes(&samples, samples[0].1));
    let fitting = Fitting::new(&changes, &vec![1.0; changes.len()], flash.length_s(), Method::Paper);
    let fit = fitting.solve(paper_start(&changes), PAPER_LOW, PAPER_HIGH).ok_or(Reason::FitFailed)?;
    Ok((Window { samples, interval_s }, first_size, 0.0, fit))
}

fn changes(sizes: &[Sample], resting_size: f64) -> Vec<Sample> {
    sizes.iter().map(|&(t_s, size)| (t_s, size / resting_size - 1.0)).collect()
}

/// A reflex as deep as the smoothed samples, that starts where they do. The paper does not say where its fit starts.
fn paper_start(changes: &[Sample]) -> Unknowns {
    let deepest = (0..changes.len()).min_by(|&a, &b| changes[a].1.total_cmp(&changes[b].1)).unwrap_or(0);
    let depth = (-changes[deepest].1).max(0.01);
    let passes = |share: f64| changes[..=deepest].iter().rfind(|at| at.1 > -share * depth).map_or(0.0, |at| at.0);
    let rise_s = (passes(0.6) - passes(0.2)).max(0.05);
    let delay_s = (passes(0.2) - 0.4 * rise_s).max(0.01);
    [0.3 * depth, 1.2 * rise_s, 2.4 * rise_s, delay_s, 0.8 * depth, 2.5 * rise_s, delay_s + 0.03, 0.0, 0.0]
}

/// Equation 3: 1 for a perfect fit, and 0 for one no better than the mean.
fn goodness_of_fit(samples: &[Sample], misses: &[Sample]) -> f64 {
    let mean = samples.iter().map(|at| at.1).sum::<f64>() / samples.len() as f64;
    let spread: f64 = samples.iter().map(|at| (at.1 - mean).powi(2)).sum();
    (1.0 - (misses.iter().map(|at| at.1 * at.1).sum::<f64>() / spread).sqrt()).max(0.0)
}
