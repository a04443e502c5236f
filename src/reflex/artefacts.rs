//! Filters that find noise and artefacts without a fit (Czajka, section V.A.2).

use super::Sample;
use super::window::HAIR_S;
use crate::numeric::median;

/// A median's half-width. The paper's half second is longer than the latency that it should preserve.
const MEDIAN_REACH_S: f64 = 0.1;
/// A dip or spike narrower than twice this is a partial blink or a slip of the tracker: no pupil turns so fast.
const BLINK_REACH_S: f64 = 0.15;
/// The depth, as a share of the size, from which such a dip or spike is dropped.
const BLINK_DEPTH: f64 = 0.04;
/// A partial blink is over within twice this.
const LONGEST_DIP_REACH_S: f64 = 0.22;
/// The half-width of the median that takes out a lone spike first: one sample at 30 a second.
const SPIKE_REACH_S: f64 = 0.04;
/// Gaps up to this long are bridged, with samples no closer than this.
const LONGEST_BRIDGE_S: f64 = 4.0 * BLINK_REACH_S;
const LEAST_BRIDGE_STEP_S: f64 = 0.01;
/// The median size of normal noise, in deviations.
const MEDIAN_DEVIATIONS: f64 = 0.6745;

/// The deviation of the noise, from how far each sample lies off the line between its neighbours.
pub(super) fn noise(samples: &[Sample]) -> f64 {
    let off_line = |near: &[Sample]| {
        let share = (near[1].0 - near[0].0) / (near[2].0 - near[0].0).max(HAIR_S);
        let expected = near[0].1 + share * (near[2].1 - near[0].1);
        (near[1].1 - expected).abs() / (1.0 + share * share + (1.0 - share).powi(2)).sqrt()
    };
    median(samples.windows(3).map(off_line)) / MEDIAN_DEVIATIONS
}

/// The size at each sample with any brief dip filled in: a morphological closing, which leaves a constriction as it is.
pub(super) fn without_dips(samples: &[Sample]) -> Vec<f64> {
    // A lone spike would raise the whole roof around it.
    let smooth = running_median(samples, |_| SPIKE_REACH_S);
    let roof = extremes(&extremes(&smooth, LONGEST_DIP_REACH_S, f64::max), LONGEST_DIP_REACH_S, f64::min);
    roof.into_iter().map(|at| at.1).collect()
}

/// The cleaning of a challenge, which no single curve describes: a short median, and then the removal of the partial blinks that outlast it.
pub(super) fn clean(samples: &[Sample]) -> Vec<Sample> {
    let (first_s, last_s) = (samples.first().map_or(0.0, |at| at.0), samples.last().map_or(0.0, |at| at.0));
    // Near the ends the median narrows, since a lopsided one would lag behind a moving pupil.
    let smooth = running_median(&bridged(samples), |t_s| MEDIAN_REACH_S.min(t_s - first_s).min(last_s - t_s));
    // Dips go first, or the sound samples between a blink and a constriction would look like a spike.
    let mut cleaned = without_blips(&bridged(&without_blips(&smooth, f64::max, f64::min)), f64::min, f64::max);
    cleaned.retain(|kept| samples.binary_search_by(|at| at.0.total_cmp(&kept.0)).is_ok());
    cleaned
}

/// Draws a line across each short gap, so that the filters are not lopsided beside it. The line is no measurement,
/// and is taken out again.
fn bridged(samples: &[Sample]) -> Vec<Sample> {
    let interval_s = median(samples.windows(2).map(|pair| pair[1].0 - pair[0].0)).max(LEAST_BRIDGE_STEP_S);
    let across = |pair: &[Sample]| {
        let ((from_s, from), (gap_s, change)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
        let steps = if gap_s < LONGEST_BRIDGE_S { (gap_s / interval_s).round().max(1.0) } else { 1.0 };
        // The offset keeps a drawn sample from taking the time of a dropped one.
        (0..steps as u32)
            .map(move |step| f64::from(step) / (steps + HAIR_S))
            .map(move |share| (from_s + share * gap_s, from + share * change))
    };
    samples.windows(2).flat_map(across).chain(samples.last().copied()).collect()
}

/// Drops the samples that a morphological closing (`first` is the maximum) or opening moves far.
fn without_blips(samples: &[Sample], first: impl Fn(f64, f64) -> f64, second: impl Fn(f64, f64) -> f64) -> Vec<Sample> {
    let levelled = extremes(&extremes(samples, BLINK_REACH_S, first), BLINK_REACH_S, second);
    // At the ends, an honest slope looks like half a blip.
    let is_inside =
        |t_s: f64| t_s - samples[0].0 >= BLINK_REACH_S && samples[samples.len() - 1].0 - t_s >= BLINK_REACH_S;
    let is_sound =
        |&(&(t_s, size), level): &(&Sample, Sample)| !is_inside(t_s) || (level.1 - size).abs() < BLINK_DEPTH * size;
    samples.iter().zip(levelled).filter(is_sound).map(|(sample, _)| *sample).collect()
}

fn extremes(samples: &[Sample], reach_s: f64, pick: impl Fn(f64, f64) -> f64) -> Vec<Sample> {
    let extreme =
        |&(t_s, size): &Sample| (t_s, near(samples, t_s, reach_s).iter().fold(size, |best, at| pick(best, at.1)));
    samples.iter().map(extreme).collect()
}

/// Each sample replaced by the median of those within `reach_s` of it. Neither end of that span may move backwards.
pub(super) fn running_median(samples: &[Sample], reach_s: impl Fn(f64) -> f64) -> Vec<Sample> {
    let mut sorted: Vec<f64> = Vec::new();
    let (mut dropped, mut added) = (0, 0);
    let median_at = |&(t_s, _): &Sample| {
        let reach_s = reach_s(t_s) + HAIR_S;
        while let Some(&(_, size)) = samples.get(added).filter(|next| next.0 <= t_s + reach_s) {
            sorted.insert(sorted.partition_point(|&other| other < size), size);
            added += 1;
        }
        while samples[dropped].0 < t_s - reach_s {
            sorted.remove(sorted.partition_point(|&other| other < samples[dropped].1));
            dropped += 1;
        }
        (t_s, (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0)
    };
    samples.iter().map(median_at).collect()
}

/// The samples within `reach_s` of `t_s`.
fn near(samples: &[Sample], t_s: f64, reach_s: f64) -> &[Sample] {
    let start = samples.partition_point(|at| at.0 < t_s - reach_s - HAIR_S);
    &samples[start..samples.partition_point(|at| at.0 <= t_s + reach_s + HAIR_S).max(start)]
}
