//! The shape of a fitted constriction: its depth, its timing and how well it fits.

use serde::Serialize;

use super::Sample;
use super::artefacts::running_median;
use crate::numeric::median;

/// The fitted curve is read at this interval.
const GRID_S: f64 = 0.02;
/// Its speed is taken over this many of those.
const SPEED_STEPS: usize = 4;
/// Its distance from the samples is taken after a median of this half-width, so that noise is not read as misfit.
const MISFIT_REACH_S: f64 = 0.1;
/// Its recovery is read from the samples of this last part of the window.
const LAST_S: f64 = 0.12;

/// A resting pupil wanders by this share in a second, so a smaller change is no constriction.
const LEAST_CONSTRICTION: f64 = 0.03;
/// With no light it seldom dips by this much.
pub(crate) const DEEP: f64 = 0.15;

/// The latency is read from the line through the moments at which these shares of the depth are reached.
const LINE_FROM: f64 = 0.25;
const LINE_TO: f64 = 0.6;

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
    /// Its fastest speed, in amplitudes a second.
    pub peak_speed: f64,
    /// The share of it that is undone by the end of the window.
    pub recovery: f64,
    /// The typical distance of a sample from the curve, in amplitudes. Artefacts and the worst tenth are left out.
    pub misfit: f64,
}

impl CurveFeatures {
    /// Reads `reflex` from `onset_s`. `samples` are all of them, and `misses` the distances of the sound ones from it.
    pub(super) fn of(
        reflex: impl Fn(f64) -> f64,
        onset_s: f64,
        samples: &[Sample],
        misses: &[Sample],
        end_s: f64,
    ) -> Self {
        let time_of = |step: f64| onset_s.min(end_s) + step * GRID_S;
        let steps = 0..=((end_s - onset_s) / GRID_S) as u32;
        let depths: Vec<f64> = steps.map(|step| -reflex(time_of(step.into()))).collect();
        let peak = (0..depths.len()).max_by(|&a, &b| depths[a].total_cmp(&depths[b])).unwrap_or(0);
        let amplitude = depths[peak].max(1e-3);
        let reaches = |share: f64| match depths.windows(2).position(|pair| pair[1] >= share * amplitude) {
            Some(at) => time_of(at as f64 + (share * amplitude - depths[at]) / (depths[at + 1] - depths[at])),
            None => end_s,
        };
        let falls = depths.windows(SPEED_STEPS + 1).map(|span| span[SPEED_STEPS] - span[0]);
        let lit = &misses[misses.partition_point(|at| at.0 < 0.0).min(misses.len() - 1)..];
        let mut squares: Vec<f64> = running_median(lit, |_| MISFIT_REACH_S).iter().map(|at| at.1 * at.1).collect();
        let kept = squares.len() - squares.len() / 10;
        squares.select_nth_unstable_by(kept - 1, f64::total_cmp);
        // Artefacts count here: after a lid has lifted, it is the samples off the curve that are true.
        let last_s = samples[samples.len() - 1].0 - LAST_S;
        let last_depth = median(samples.iter().rev().take_while(|at| at.0 > last_s).map(|at| -at.1));
        Self {
            amplitude,
            peak_s: time_of(peak as f64),
            latency_s: reaches(LINE_FROM) - (reaches(LINE_TO) - reaches(LINE_FROM)) * LINE_FROM / (LINE_TO - LINE_FROM),
            rise_s: reaches(0.75) - reaches(0.25),
            peak_speed: falls.fold(0.0, f64::max) / (SPEED_STEPS as f64 * GRID_S * amplitude),
            misfit: (squares[..kept].iter().sum::<f64>() / kept as f64).sqrt() / amplitude,
            recovery: (1.0 - last_depth / amplitude).clamp(0.0, 1.0),
        }
    }

    /// Whether the pupil shrank by more than it wanders.
    pub fn is_constriction(&self) -> bool {
        self.amplitude >= LEAST_CONSTRICTION
    }

    /// Whether it shrank by as much as the capture guide asks of a light.
    pub fn is_deep(&self) -> bool {
        self.amplitude >= DEEP
    }

    /// A textbook reflex.
    #[cfg(test)]
    pub(crate) const TYPICAL: Self = Self {
        amplitude: 0.3,
        peak_s: 1.0,
        latency_s: 0.25,
        rise_s: 0.3,
        peak_speed: 2.2,
        recovery: 0.0,
        misfit: 0.02,
    };
}
