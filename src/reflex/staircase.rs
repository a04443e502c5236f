//! The other account of a shrinking pupil: stills that were swapped, or a tracker that settled on another edge.

use super::Sample;
use crate::numeric::median;

/// A drop that is not undone within this time is a step. A lid comes back sooner.
const LASTING_S: f64 = 0.3;
/// A drop that is followed this soon by a gap is the edge of a blink.
const EDGE_S: f64 = 0.07;

/// The least sum of squares that is left when `samples` are drawn as at most three levels, with two steps between.
pub(super) fn staircase_cost(samples: &[Sample]) -> f64 {
    let mut totals = vec![(0.0, 0.0)];
    for &(_, size) in samples {
        let (sum, squares) = totals[totals.len() - 1];
        totals.push((sum + size, squares + size * size));
    }
    let level = |from: usize, to: usize| {
        let (sum, squares) = (totals[to].0 - totals[from].0, totals[to].1 - totals[from].1);
        squares - sum * sum / (to - from).max(1) as f64
    };
    let end = samples.len();
    let lasts: Vec<f64> = (0..=end).map(|second| level(second, end)).collect();
    let from = |first: usize| {
        level(0, first) + (first..=end).map(|second| level(first, second) + lasts[second]).fold(f64::MAX, f64::min)
    };
    (0..=end).map(from).fold(f64::MAX, f64::min).max(0.0)
}

/// How far the largest lasting drop between neighbouring `samples` goes beyond the fall of `curve`.
pub(super) fn largest_step(samples: &[Sample], shortest_gap_s: f64, curve: impl Fn(f64) -> f64) -> f64 {
    // A median of three keeps a step, and takes out a stray sample.
    let steady: Vec<Sample> = samples.windows(3).map(|near| (near[1].0, median(near.iter().map(|at| at.1)))).collect();
    let step = |index: usize| {
        let (before, after) = (steady[index - 1], steady[index]);
        let later = steady[index..].iter().take_while(|at| at.0 <= after.0 + LASTING_S);
        let mut next = steady[index..].windows(2).take_while(|pair| pair[0].0 <= after.0 + EDGE_S);
        if next.any(|pair| pair[1].0 - pair[0].0 > shortest_gap_s) {
            return 0.0;
        }
        let (_, rebound) = later.fold((after.1, 0.0_f64), |(low, most), at| (low.min(at.1), most.max(at.1 - low)));
        before.1 - after.1 - rebound - (curve(before.0) - curve(after.0)).max(0.0)
    };
    (1..steady.len().saturating_sub(1)).map(step).fold(0.0, f64::max)
}

#[test]
fn a_drop_is_a_step_only_where_it_lasts_and_the_curve_does_not_make_it() {
    let step = |low: std::ops::Range<u8>, curve: fn(f64) -> f64| {
        let samples: Vec<Sample> =
            (0..36).map(|at| (f64::from(at) / 30.0, if low.contains(&at) { -0.25 } else { 0.0 })).collect();
        largest_step(&samples, 0.1, curve)
    };
    assert_eq!([step(10..36, |_| 0.0), step(10..15, |_| 0.0), step(10..36, |t_s| -9.0 * t_s)], [0.25, 0.0, 0.0]);
}

#[test]
fn two_steps_cost_nothing_and_a_ramp_does() {
    let cost = |size: fn(u8) -> f64| staircase_cost(&(0..30).map(|at| (f64::from(at), size(at))).collect::<Vec<_>>());
    assert!(cost(|at| 1.0 - 0.1 * f64::from(at / 11)) < 1e-12);
    assert!((cost(f64::from) - 3.0 * 82.5).abs() < 1e-9);
}
