//! Equation 2: bounded least squares, by a projected Levenberg–Marquardt solver for argmin.

use argmin::core::{Error, Executor, IterState, KV, Problem, Solver, State, TerminationReason, TerminationStatus};

use super::{Parameters, Sample};
use crate::numeric::{dot, solve, vectorised};

/// The seven parameters, then the resting level.
pub(super) type Unknowns = [f64; 8];

const MOST_STEPS: u64 = 100;
/// Steps that improve the cost by less than this share end the fit. The curve has stopped moving by the first, while
/// the parameters slide on along their valley, which matters only to the paper's plain fit, whose features they are.
const LEAST_GAIN: f64 = 2e-3;
const LEAST_PLAIN_GAIN: f64 = 5e-5;
/// With this much damping no step helps: the fit is at a corner of the cost.
const MOST_DAMPING: f64 = 1e4;
/// Samples are padded to a multiple of this, the widest vector.
const LANES: usize = 8;

/// The samples to fit, and how.
pub(super) struct Fitting {
    t_s: Vec<f64>,
    change: Vec<f64>,
    /// 1 for each sample, and 0 for the padding.
    presence: Vec<f64>,
    light_s: Option<f64>,
    /// Residuals beyond this count linearly (pseudo-Huber loss). Infinity gives plain least squares.
    outlier_scale: f64,
}

/// The cost at one point, with the normal equations of the next step.
#[derive(Clone, Copy)]
struct Local {
    cost: f64,
    curvature: [[f64; 8]; 8],
    descent: [f64; 8],
}

impl Fitting {
    pub(super) fn new(samples: &[Sample], light_s: Option<f64>, outlier_scale: f64) -> Self {
        let padded = |value: fn(&Sample) -> f64| {
            samples
                .iter()
                .map(value)
                .chain(std::iter::repeat(0.0))
                .take(samples.len().next_multiple_of(LANES))
                .collect()
        };
        let light_s = light_s.filter(|&light_s| samples.last().is_some_and(|last| light_s < last.0));
        Self { t_s: padded(|at| at.0), change: padded(|at| at.1), presence: padded(|_| 1.0), light_s, outlier_scale }
    }

    /// The best fit from `start` within `[low, high]`: the parameters with `T1 ≤ T2`, and the resting level.
    pub(super) fn solve(self, start: Unknowns, low: Unknowns, high: Unknowns) -> Option<(Parameters, f64)> {
        let start = std::array::from_fn(|index| start[index].clamp(low[index], high[index]));
        let mut columns = std::array::from_fn(|_| vec![0.0; self.t_s.len()]);
        let solver = LevenbergMarquardt {
            here: self.local(&start, &mut columns),
            columns,
            low,
            high,
            damping: 0.03,
            least_gain: if self.outlier_scale.is_finite() { LEAST_GAIN } else { LEAST_PLAIN_GAIN },
            small_gains: 0,
        };
        let cost = solver.here.cost;
        let run = Executor::new(self, solver)
            .configure(|state| state.param(start).cost(cost).max_iters(MOST_STEPS))
            .timer(false);
        let best = *run.run().ok()?.state.get_best_param()?;
        let (parameters, level) = split(&best);
        let ordered =
            Parameters { t1: parameters.t1.min(parameters.t2), t2: parameters.t1.max(parameters.t2), ..parameters };
        best.iter().all(|value| value.is_finite()).then_some((ordered, level))
    }

    /// `columns` is scratch space for the weighted Jacobian and residuals.
    fn local(&self, unknowns: &Unknowns, columns: &mut [Vec<f64>; 9]) -> Local {
        vectorised!({
            // Each branch has its own copy of the loop, so that neither holds a test.
            let cost = match self.light_s {
                Some(light_s) => self.weigh(unknowns, Some(light_s), columns),
                None => self.weigh(unknowns, None, columns),
            };
            let mut local = Local { cost, curvature: [[0.0; 8]; 8], descent: [0.0; 8] };
            for row in 0..8 {
                local.descent[row] = dot(&columns[row], &columns[8]);
                for column in 0..=row {
                    local.curvature[row][column] = dot(&columns[row], &columns[column]);
                }
            }
            local
        })
    }

    #[inline(always)]
    fn weigh(&self, unknowns: &Unknowns, light_s: Option<f64>, columns: &mut [Vec<f64>; 9]) -> f64 {
        let (parameters, level) = split(unknowns);
        let (curve, per_scale) = (parameters.curve(), 1.0 / self.outlier_scale);
        let mut costs = [0.0; LANES];
        let [t_s, change, presence] =
            [&self.t_s, &self.change, &self.presence].map(|values| values.as_chunks::<LANES>().0);
        for (index, ((t_s, change), presence)) in t_s.iter().zip(change).zip(presence).enumerate() {
            let mut block = [[0.0; LANES]; 9];
            for lane in 0..LANES {
                let (value, slopes) = curve.at(t_s[lane], light_s);
                let residual = presence[lane] * (change[lane] - level - value);
                let softening = (1.0 + (residual * per_scale).powi(2)).sqrt();
                let weight = presence[lane] / softening.sqrt();
                costs[lane] += 2.0 * residual * residual / (1.0 + softening);
                for (row, slope) in slopes.into_iter().enumerate() {
                    block[row][lane] = weight * slope;
                }
                (block[7][lane], block[8][lane]) = (weight, weight * residual);
            }
            for (column, values) in columns.iter_mut().zip(block) {
                column.as_chunks_mut::<LANES>().0[index] = values;
            }
        }
        costs.iter().sum()
    }
}

fn split(&[kr, t1, t2, tau1, ki, t3, tau2, level]: &Unknowns) -> (Parameters, f64) {
    (Parameters::from_array([kr, t1, t2, tau1, ki, t3, tau2]), level)
}

struct LevenbergMarquardt {
    here: Local,
    columns: [Vec<f64>; 9],
    low: Unknowns,
    high: Unknowns,
    damping: f64,
    least_gain: f64,
    /// Steps in a row that gained less than that.
    small_gains: u32,
}

impl LevenbergMarquardt {
    /// The damped step from `at`, with every unknown that presses against its bound held there.
    fn step(&self, at: &Unknowns) -> Option<Unknowns> {
        let Local { mut curvature, mut descent, .. } = self.here;
        let floor = 1e-4 * curvature[7][7];
        for index in 0..8 {
            curvature[index][index] += self.damping * (curvature[index][index] + floor);
            if (at[index] <= self.low[index] && descent[index] <= 0.0)
                || (at[index] >= self.high[index] && descent[index] >= 0.0)
            {
                curvature.iter_mut().for_each(|row| row[index] = 0.0);
                curvature[index] = [0.0; 8];
                (curvature[index][index], descent[index]) = (1.0, 0.0);
            }
        }
        let step = solve(curvature, descent)?;
        Some(std::array::from_fn(|index| (at[index] + step[index]).clamp(self.low[index], self.high[index])))
    }
}

type Progress = IterState<Unknowns, (), (), (), (), f64>;

impl Solver<Fitting, Progress> for LevenbergMarquardt {
    fn name(&self) -> &str {
        "projected Levenberg–Marquardt"
    }

    fn next_iter(&mut self, problem: &mut Problem<Fitting>, state: Progress) -> Result<(Progress, Option<KV>), Error> {
        let trial = state.get_param().and_then(|at| self.step(at));
        let tried = trial
            .zip(problem.problem.as_ref())
            .map(|(trial, fitting)| (trial, fitting.local(&trial, &mut self.columns)));
        match tried {
            Some((trial, there)) if there.cost < self.here.cost => {
                let is_small = there.cost > (1.0 - self.least_gain) * self.here.cost;
                self.small_gains = if is_small { self.small_gains + 1 } else { 0 };
                (self.here, self.damping) = (there, (self.damping / 4.0).max(1e-7));
                Ok((state.param(trial).cost(there.cost), None))
            }
            _ => {
                self.damping *= 6.0;
                Ok((state, None))
            }
        }
    }

    fn terminate(&mut self, _: &Progress) -> TerminationStatus {
        match self.small_gains >= 2 || self.damping > MOST_DAMPING {
            true => TerminationStatus::Terminated(TerminationReason::SolverConverged),
            false => TerminationStatus::NotTerminated,
        }
    }
}
