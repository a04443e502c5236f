//! Artefact removal (Czajka, section V.A.2).

use super::Sample;
use crate::numeric::median;

/// The default median's half-width. The paper's half second is longer than the latency that it should preserve.
const MEDIAN_REACH_S: f64 = 0.1;
/// A dip or spike narrower than twice this is a partial blink or a slip of the tracker: no pupil turns so fast.
const BLINK_REACH_S: f64 = 0.15;
/// The depth, as a share of the size, from which such a dip or spike is dropped.
const BLINK_DEPTH: f64 = 0.04;
/// Times are whole milliseconds, and this keeps rounding from deciding which samples are neighbours.
const HAIR_S: f64 = 1e-6;

/// The default cleaning: a short median, and then the removal of the partial blinks that outlast it.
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
    let interval_s = median(samples.windows(2).map(|pair| pair[1].0 - pair[0].0)).max(0.01);
    let across = |pair: &[Sample]| {
        let ((from_s, from), (gap_s, change)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
        let steps = if gap_s < 4.0 * BLINK_REACH_S { (gap_s / interval_s).round().max(1.0) } else { 1.0 };
        // The offset keeps a drawn sample from taking the time of a dropped one.
        (0..steps as u32)
            .map(move |step| f64::from(step) / (steps + HAIR_S))
            .map(move |share| (from_s + share * gap_s, from + share * change))
    };
    samples.windows(2).flat_map(across).chain(samples.last().copied()).collect()
}

/// Drops the samples that a morphological closing (`first` is the maximum) or opening moves far.
fn without_blips(samples: &[Sample], first: impl Fn(f64, f64) -> f64, second: impl Fn(f64, f64) -> f64) -> Vec<Sample> {
    let levelled = extremes(&extremes(samples, first), second);
    // At the ends, an honest slope looks like half a blip.
    let is_inside =
        |t_s: f64| t_s - samples[0].0 >= BLINK_REACH_S && samples[samples.len() - 1].0 - t_s >= BLINK_REACH_S;
    let is_sound =
        |&(&(t_s, size), level): &(&Sample, Sample)| !is_inside(t_s) || (level.1 - size).abs() < BLINK_DEPTH * size;
    samples.iter().zip(levelled).filter(is_sound).map(|(sample, _)| *sample).collect()
}

fn extremes(samples: &[Sample], pick: impl Fn(f64, f64) -> f64) -> Vec<Sample> {
    let extreme =
        |&(t_s, size): &Sample| (t_s, near(samples, t_s, BLINK_REACH_S).iter().fold(size, |best, at| pick(best, at.1)));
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

/// One sample for every `interval_s`, the middle one by size, so that a fast sensor costs no more than a slow one.
pub(super) fn thinned(samples: &[Sample], interval_s: f64) -> Vec<Sample> {
    let slot = |at: &Sample| ((at.0 + HAIR_S) / interval_s).floor();
    let middle = |group: &[Sample]| match group {
        [only] => *only,
        _ => (group[group.len() / 2].0, median(group.iter().map(|at| at.1))),
    };
    samples.chunk_by(|a, b| slot(a) == slot(b)).map(middle).collect()
}
