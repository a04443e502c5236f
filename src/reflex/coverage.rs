//! How well a trace's samples bear its fitted curve out: what was seen, how noisy it was, and what else would fit.

use serde::Serialize;

use super::staircase::{largest_step, staircase_cost};
use super::window::{LONGEST_INTERVAL_S, missing_s, thinned};
use super::{CurveFeatures, Sample};

/// The constriction that is due lies within this span after the light.
const DUE_S: std::ops::Range<f64> = 0.15..0.8;
/// A step of this many usual intervals has lost a sample, and one of this many is a gap that a blink may hide in.
const LOST_SAMPLE_INTERVALS: f64 = 1.6;
const BLINK_INTERVALS: f64 = 2.5;
/// A staircase is fitted from this long before the reflex, so that a pupil's drift is not counted against it.
const STAIRS_FROM_S: f64 = 0.2;
/// It is fitted to at most this many samples.
const MOST_STAIR_SAMPLES: f64 = 60.0;
/// Steps are looked for between samples this far apart, or further.
const STEP_INTERVAL_S: f64 = 0.012;
/// A sample that misses the curve by more than this share of the depth is a lid or a slip, and no stair.
const FURTHEST_STEP: f64 = 0.5;

/// What stands behind a fitted curve. A sample is *sound* where it is no artefact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Coverage {
    /// When the first sound sample was taken, after the light.
    pub first_seen_s: f64,
    /// How long before the end of the window the last was.
    pub unseen_at_end_s: f64,
    /// The time lost to gaps and artefacts while the constriction is due.
    pub missing_s: f64,
    /// The same, to gaps alone.
    pub unmeasured_s: f64,
    /// The share of the fitted constriction that fell within gaps and artefacts.
    pub unseen_fall: f64,
    /// The share of the samples after the light that are artefacts.
    pub artefact_share: f64,
    /// The deviation of the noise, as a share of the resting size.
    pub noise: f64,
    /// The standard error of the depth, in the same unit.
    pub depth_error: f64,
    /// The root mean square distance of the sound samples from the curve, in the same unit.
    pub curve_miss: f64,
    /// The same from the best staircase of two steps.
    pub staircase_miss: f64,
    /// The same two distances over all the samples.
    pub whole_curve_miss: f64,
    /// See `whole_curve_miss`.
    pub whole_staircase_miss: f64,
    /// The largest lasting drop between neighbouring samples that the curve does not make, in the same unit.
    pub unexplained_step: f64,
    /// How many sound samples those distances rest on.
    pub sound_samples: usize,
}

impl Coverage {
    /// Takes all the samples and the sound ones, each with their distances from the fit.
    pub(super) fn of(
        [all, sound]: [(&[Sample], &[Sample]); 2],
        reflex: impl Fn(f64) -> f64,
        curve: &CurveFeatures,
        interval_s: f64,
        noise: f64,
        window_s: f64,
    ) -> Self {
        let from = |samples: &[Sample], t_s: f64| samples.partition_point(|at| at.0 < t_s);
        let distances = |(samples, misses): (&[Sample], &[Sample])| {
            let first = from(samples, (curve.latency_s - STAIRS_FROM_S).clamp(0.0, DUE_S.start));
            let few = thinned(&samples[first..], window_s / MOST_STAIR_SAMPLES);
            let curve_cost: f64 = misses[first..].iter().map(|at| at.1 * at.1).sum();
            let count = samples.len() - first;
            (count, (curve_cost / count.max(1) as f64).sqrt(), (staircase_cost(&few) / few.len().max(1) as f64).sqrt())
        };
        let ((sound_samples, curve_miss, staircase_miss), whole) = (distances(sound), distances(all));
        let is_near = |(at, miss): &(&Sample, &Sample)| at.0 >= 0.0 && miss.1.abs() <= FURTHEST_STEP * curve.amplitude;
        let near: Vec<Sample> = all.0.iter().zip(all.1).filter(is_near).map(|(at, _)| *at).collect();
        let unexplained_step =
            largest_step(&thinned(&near, STEP_INTERVAL_S), BLINK_INTERVALS * interval_s.max(STEP_INTERVAL_S), &reflex);
        let (all, sound) = (all.0, sound.0);
        let gaps = sound
            .windows(2)
            .filter(|pair| pair[1].0 - pair[0].0 > (LOST_SAMPLE_INTERVALS * interval_s).min(LONGEST_INTERVAL_S));
        let falls = gaps.map(|pair| (reflex(pair[0].0) - reflex(pair[1].0)).max(0.0));
        let lit = |samples: &[Sample]| (samples.len() - from(samples, 0.0)) as f64;
        let before = from(sound, curve.latency_s.max(DUE_S.start));
        Self {
            first_seen_s: sound[0].0,
            unseen_at_end_s: window_s - sound[sound.len() - 1].0,
            missing_s: missing_s(sound, interval_s, DUE_S),
            unmeasured_s: missing_s(all, interval_s, DUE_S),
            unseen_fall: falls.sum::<f64>() / curve.amplitude,
            artefact_share: 1.0 - lit(sound) / lit(all),
            noise,
            // The depth is a difference of two levels, and about half of the later samples lie near the lower one.
            depth_error: noise * (1.0 / before.max(1) as f64 + 2.0 / (sound.len() - before).max(1) as f64).sqrt(),
            curve_miss,
            staircase_miss,
            whole_curve_miss: whole.1,
            whole_staircase_miss: whole.2,
            unexplained_step,
            sound_samples,
        }
    }

    /// That of a textbook reflex, from a good tracker.
    #[cfg(test)]
    pub(crate) const TYPICAL: Self = Self {
        first_seen_s: -0.3,
        unseen_at_end_s: 0.0,
        missing_s: 0.0,
        unmeasured_s: 0.0,
        unseen_fall: 0.0,
        artefact_share: 0.0,
        noise: 0.003,
        depth_error: 0.001,
        curve_miss: 0.004,
        staircase_miss: 0.03,
        whole_curve_miss: 0.004,
        whole_staircase_miss: 0.03,
        unexplained_step: 0.005,
        sound_samples: 35,
    };
}
