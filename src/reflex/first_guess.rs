//! Where the fit starts. Its cost has a local minimum at nearly every delay, and at every blink, so a coarse search
//! tries a few shapes at every onset first.

use super::Sample;
use super::artefacts::without_dips;
use super::fit::{LANES, Unknowns, padded};
use crate::numeric::{decay, median, solve, vectorised};

/// The onsets tried, from well before the light, as a recording that was started too soon has them.
const FIRST_ONSET_S: f64 = -0.45;
const ONSET_STEP_S: f64 = 0.05;
const LAST_ONSET_S: f64 = 1.0;
/// The time constants tried: of a constriction that holds, and of one that turns back.
const SUSTAINED_S: [f64; 3] = [0.22, 0.45, 1.0];
const TRANSIENT_S: [f64; 2] = [0.4, 0.7];
/// The transient channel's two time constants start at these shares of that, since equal ones would stay equal.
const TRANSIENT_SPREAD: [f64; 2] = [0.9, 1.1];
/// The channel that a shape does not use starts with no gain, and with usual times: T1, T2, T3 and τ2 − τ1.
const UNUSED_CHANNEL_S: [f64; 4] = [0.3, 0.6, 0.5, 0.02];
/// A sample that lies this far under its neighbours, or a dark one this far from the first lit ones, has half its weight.
const DIP_SCALE: f64 = 0.04;
const DARK_SCALE: f64 = 0.08;
/// How hard the slope is held at 0, in samples' worth of a second's drift.
const SLOPE_RESTRAINT: f64 = 0.02;

/// The unknowns of the best of the shapes. `weights` are the samples' own, and `scale` is that of an outlier.
pub(super) fn first_guess(changes: &[Sample], weights: &[f64], scale: f64, slopes: std::ops::Range<f64>) -> Unknowns {
    let level = median(changes.iter().filter(|at| at.0 >= 0.0).take(3).map(|at| at.1));
    let trusted =
        without_dips(changes).into_iter().zip(changes).zip(weights).map(|((roof, &(t_s, change)), weight)| {
            let dark = if t_s < 0.0 { (change - level) / (DARK_SCALE + scale) } else { 0.0 };
            weight / (1.0 + ((roof - change) / (DIP_SCALE + scale)).powi(4) + dark.powi(4))
        });
    let (t_s, change) = (padded(changes.iter().map(|at| at.0)), padded(changes.iter().map(|at| at.1)));
    let (trust, weights) = (padded(trusted), padded(weights.iter().copied()));
    let shapes = SUSTAINED_S.map(|time_s| (time_s, false)).into_iter().chain(TRANSIENT_S.map(|time_s| (time_s, true)));
    let (mut best, mut least_cost) = ([0.0; 9], f64::INFINITY);
    vectorised!(for (time_s, is_transient) in shapes {
        let decays: Vec<f64> = t_s.iter().map(|t_s| decay((t_s - FIRST_ONSET_S).max(0.0) / time_s)).collect();
        let mut columns = [vec![0.0; t_s.len()], vec![0.0; t_s.len()]];
        for onset_s in
            (0..).map(|step| FIRST_ONSET_S + f64::from(step) * ONSET_STEP_S).take_while(|&at| at < LAST_ONSET_S)
        {
            let regain = 1.0 / decay((onset_s - FIRST_ONSET_S) / time_s);
            let [drift, shape] = &mut columns;
            for (((drift, shape), &t_s), &decayed) in drift.iter_mut().zip(shape.iter_mut()).zip(&t_s).zip(&decays) {
                let (since, left) = (t_s - onset_s, decayed * regain);
                let fall = if is_transient { -since / time_s * left } else { left - 1.0 };
                (*drift, *shape) = if since > 0.0 { (0.0, fall) } else { (since, 0.0) };
            }
            let Some([level, slope, depth]) = best_scaling(&columns, &change, &trust) else { continue };
            let (slope, depth) = (slope.clamp(slopes.start, slopes.end), depth.max(0.0));
            let mut costs = [0.0; LANES];
            let [drift, shape, change, weights] =
                [&columns[0], &columns[1], &change, &weights].map(|all| all.as_chunks::<LANES>().0);
            for (((drift, shape), change), weights) in drift.iter().zip(shape).zip(change).zip(weights) {
                for lane in 0..LANES {
                    let square = (change[lane] - level - slope * drift[lane] - depth * shape[lane]).powi(2);
                    costs[lane] += weights[lane] * square / (square + 4.0 * scale * scale);
                }
            }
            let cost = costs.iter().sum::<f64>();
            if cost < least_cost {
                least_cost = cost;
                let [t1, t2, t3, lag] = UNUSED_CHANNEL_S;
                let [shorter, longer] = TRANSIENT_SPREAD.map(|share| share * time_s);
                best = match is_transient {
                    true => [depth * time_s, shorter, longer, onset_s, 0.0, t3, lag, level, slope],
                    false => [0.0, t1, t2, onset_s, depth, time_s, 0.0, level, slope],
                };
            }
        }
    });
    best
}

/// The level and the multiples of both `columns` that fit `change`, by least squares with these weights.
#[inline(always)]
fn best_scaling([drift, shape]: &[Vec<f64>; 2], change: &[f64], weights: &[f64]) -> Option<[f64; 3]> {
    let mut sums = [[0.0; LANES]; 8];
    let [drift, shape, change, weights] = [drift, shape, change, weights].map(|all| all.as_chunks::<LANES>().0);
    for (((drift, shape), change), weights) in drift.iter().zip(shape).zip(change).zip(weights) {
        for lane in 0..LANES {
            let (weight, change) = (weights[lane], change[lane]);
            let (weighted_drift, weighted_shape) = (weight * drift[lane], weight * shape[lane]);
            sums[0][lane] += weight;
            sums[1][lane] += weighted_drift;
            sums[2][lane] += weighted_drift * drift[lane];
            sums[3][lane] += weighted_shape;
            sums[4][lane] += weighted_shape * shape[lane];
            sums[5][lane] += weight * change;
            sums[6][lane] += weighted_drift * change;
            sums[7][lane] += weighted_shape * change;
        }
    }
    let [ones, drifts, drift_squares, shapes, shape_squares, right @ ..] =
        sums.map(|[a, b, c, d, e, f, g, h]| ((a + e) + (c + g)) + ((b + f) + (d + h)));
    // The drift ends where the shape begins, so their product is 0.
    solve(
        [[ones, 0.0, 0.0], [drifts, drift_squares + SLOPE_RESTRAINT, 0.0], [shapes, 0.0, shape_squares + 1e-6]],
        right,
    )
}
