//! The iris's size through a sequence, settled over its frames.
//!
//! One frame's limbus can be a percent off, or on the wrong edge altogether. The true size changes only as the head
//! moves, which is smooth.

use crate::numeric::median;

/// Between two frames the iris's size changes by at most this share, and by this much more each second, up to the
/// longest gap that a track bridges. A larger step is the tracker moving to another edge.
const MOST_STEP: f32 = 0.05;
const MOST_CHANGE_PER_S: f32 = 0.8;
const LONGEST_GAP_S: f64 = 0.25;
/// Sizes are averaged over this long on either side. The span is even, so a receding print gains nothing from a lag.
const SMOOTHING_S: f64 = 0.12;

/// The settled width at each of `frames`, which are `(time, width where it was seen)`. There is none if none was seen.
pub(super) fn settle(frames: &[(f64, Option<f32>)]) -> Option<Vec<f32>> {
    let mut seen: Vec<(f64, f32)> = frames.iter().filter_map(|&(t_s, width)| Some((t_s, width?))).collect();
    let mut corrections = vec![1.0];
    for pair in seen.windows(2) {
        let (ratio, gap_s) = (pair[0].1 / pair[1].1, (pair[1].0 - pair[0].0).min(LONGEST_GAP_S));
        let is_step = (ratio - 1.0).abs() > MOST_STEP + MOST_CHANGE_PER_S * gap_s as f32;
        corrections.push(corrections[corrections.len() - 1] * if is_step { ratio } else { 1.0 });
    }
    // The edge that most frames found is the limbus.
    let usual = median(corrections.iter().copied());
    seen.iter_mut().zip(corrections).for_each(|((_, width), correction)| *width *= correction / usual);
    let (first_s, last_s) = (seen.first()?.0, seen.last()?.0);
    let at = |&(t_s, _): &(f64, Option<f32>)| {
        let reach_s = SMOOTHING_S.min(t_s - first_s).min(last_s - t_s) + 1e-4;
        let start = seen.partition_point(|at| at.0 < t_s - reach_s).min(seen.len() - 1);
        let mut near: Vec<f32> = seen[start..].iter().take_while(|at| at.0 <= t_s + reach_s).map(|at| at.1).collect();
        near.sort_by(f32::total_cmp);
        let middle = &near[near.len() / 4..near.len() - near.len() / 4];
        if middle.is_empty() { seen[start].1 } else { middle.iter().sum::<f32>() / middle.len() as f32 }
    };
    Some(frames.iter().map(at).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(width: impl Fn(u8) -> Option<f32>) -> Vec<f32> {
        settle(&(0..40).map(|index| (f64::from(index) / 30.0, width(index))).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_wrong_start_a_slip_and_a_hidden_limbus_take_the_size_of_the_rest() {
        let widths = settled(|index| match index {
            0..8 => Some(70.0),
            20 => Some(130.0),
            25..33 | 38.. => None,
            _ => Some(100.0),
        });
        assert!(widths.iter().all(|width| (width - 100.0).abs() < 0.01), "{widths:?}");
    }

    #[test]
    fn a_receding_iris_is_followed_with_no_lag() {
        let widths = settled(|index| Some(100.0 - f32::from(index)));
        assert!((0..40).all(|index| (widths[index] - (100.0 - index as f32)).abs() < 0.01), "{widths:?}");
    }

    #[test]
    fn a_limbus_that_was_never_seen_has_no_size() {
        assert_eq!(settle(&[(0.0, None)]), None);
    }
}
