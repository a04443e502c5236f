//! Equation 2: bounded least squares, by a projected Levenberg–Marquardt solver for argmin.

use argmin::core::{Error, Executor, IterState, KV, Problem, Solver, State, TerminationReason, TerminationStatus};

use super::{Parameters, Sample};
use crate::numeric::{dot, solve, vectorised};

/// The seven parameters, the level at the onset, and the slope until then.
pub(super) type Unknowns = [f64; UNKNOWNS];
const UNKNOWNS: usize = 9;
/// The places of the two delays and of the level among them.
const TAU1: usize = 3;
const TAU2: usize = 6;
const LEVEL: usize = 7;
/// The weighted Jacobian, then the weighted residuals.
type Columns = [Vec<f64>; UNKNOWNS + 1];

const MOST_STEPS: u64 = 100;
/// Steps that improve the cost by less than this share end the fit. The curve has stopped moving by the first, while
/// the parameters slide on along their valley, which matters only to the paper's plain fit, whose features they are.
const LEAST_GAIN: f64 = 5e-3;
const LEAST_PLAIN_GAIN: f64 = 5e-5;
/// With this much damping no step helps: the fit is at a corner of the cost.
const MOST_DAMPING: f64 = 1e4;
/// Samples are padded to a multiple of this, the widest vector.
pub(super) const LANES: usize = 8;

/// How the samples are fitted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// Plain least squares, with both delays free.
    Paper,
    /// A Cauchy loss, in which residuals far beyond `scale` hardly count. The second delay is counted from the first,
    /// so that the two channels draw one constriction and not two.
    Robust { scale: f64 },
}

/// The fitted curve: `level + slope·min(t − τ1, 0)`, plus equation 1.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub(super) parameters: Parameters,
    pub(super) level: f64,
    pub(super) slope: f64,
}

/// The samples to fit, and how.
pub(super) struct Fitting {
    t_s: Vec<f64>,
    change: Vec<f64>,
    /// The weight of each sample, and 0 for the padding.
    weight: Vec<f64>,
    light_s: Option<f64>,
    method: Method,
}

/// `values`, with zeros up to a multiple of [`LANES`].
pub(super) fn padded(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.resize(values.len().next_multiple_of(LANES), 0.0);
    values
}

/// The cost at one point, with the normal equations of the next step.
#[derive(Clone, Copy)]
struct Local {
    cost: f64,
    curvature: [[f64; UNKNOWNS]; UNKNOWNS],
    descent: Unknowns,
}

impl Fitting {
    pub(super) fn new(samples: &[Sample], weights: &[f64], light_s: Option<f64>, method: Method) -> Self {
        Self {
            t_s: padded(samples.iter().map(|at| at.0)),
            change: padded(samples.iter().map(|at| at.1)),
            weight: padded(weights.iter().copied()),
            light_s: light_s.filter(|&light_s| samples.last().is_some_and(|last| light_s < last.0)),
            method,
        }
    }

    /// The best fit from `start` within `[low, high]`, with `T1 ≤ T2`.
    pub(super) fn solve(self, start: Unknowns, low: Unknowns, high: Unknowns) -> Option<Fit> {
        let method = self.method;
        let start = std::array::from_fn(|index| start[index].clamp(low[index], high[index]));
        let mut columns = std::array::from_fn(|_| vec![0.0; self.t_s.len()]);
        let solver = LevenbergMarquardt {
            here: self.local(&start, &mut columns),
            columns,
            low,
            high,
            damping: 0.03,
            least_gain: if method == Method::Paper { LEAST_PLAIN_GAIN } else { LEAST_GAIN },
            small_gains: 0,
        };
        let cost = solver.here.cost;
        let run = Executor::new(self, solver)
            .configure(|state| state.param(start).cost(cost).max_iters(MOST_STEPS))
            .timer(false);
        let best = *run.run().ok()?.state.get_best_param()?;
        let fit @ Fit { parameters: Parameters { t1, t2, .. }, .. } = Fit::of(&best, method);
        let parameters = Parameters { t1: t1.min(t2), t2: t1.max(t2), ..fit.parameters };
        best.iter().all(|value| value.is_finite()).then_some(Fit { parameters, ..fit })
    }

    /// `columns` is scratch space for the weighted Jacobian and residuals.
    fn local(&self, unknowns: &Unknowns, columns: &mut Columns) -> Local {
        vectorised!({
            // Each branch has its own copy of the loop, so that neither holds a test.
            let cost = match self.light_s {
                Some(light_s) => self.weigh(unknowns, Some(light_s), columns),
                None => self.weigh(unknowns, None, columns),
            };
            let mut local = Local { cost, curvature: [[0.0; UNKNOWNS]; UNKNOWNS], descent: [0.0; UNKNOWNS] };
            for row in 0..UNKNOWNS {
                local.descent[row] = dot(&columns[row], &columns[UNKNOWNS]);
                for column in 0..=row {
                    local.curvature[row][column] = dot(&columns[row], &columns[column]);
                }
            }
            local
        })
    }

    #[inline(always)]
    fn weigh(&self, unknowns: &Unknowns, light_s: Option<f64>, columns: &mut Columns) -> f64 {
        let Fit { parameters, level, slope } = Fit::of(unknowns, self.method);
        let (per_scale, tied) = match self.method {
            Method::Paper => (0.0, 0.0),
            Method::Robust { scale } => (1.0 / scale, 1.0),
        };
        let (curve, mut squares, mut products) = (parameters.curve(), [0.0; LANES], [1.0; LANES]);
        let [t_s, change, weights] = [&self.t_s, &self.change, &self.weight].map(|all| all.as_chunks::<LANES>().0);
        for (index, ((t_s, change), weights)) in t_s.iter().zip(change).zip(weights).enumerate() {
            let mut block = [[0.0; LANES]; UNKNOWNS + 1];
            for lane in 0..LANES {
                let (value, mut slopes) = curve.at(t_s[lane], light_s);
                let since = t_s[lane] - parameters.tau1;
                let (drift, drift_by_delay) = if since < 0.0 { (since, -slope) } else { (0.0, 0.0) };
                slopes[TAU1] += tied * slopes[TAU2] + drift_by_delay;
                let residual = change[lane] - level - slope * drift - value;
                // The loss is the sum of the logarithms of these, which is taken once, of their product.
                let loss = 1.0 + weights[lane] * (residual * per_scale).powi(2);
                (squares[lane], products[lane]) =
                    (squares[lane] + weights[lane] * residual * residual, products[lane] * loss);
                let weight = (weights[lane] / loss).sqrt();
                for (row, slope) in slopes.into_iter().enumerate() {
                    block[row][lane] = weight * slope;
                }
                (block[LEVEL][lane], block[LEVEL + 1][lane]) = (weight, weight * drift);
                block[UNKNOWNS][lane] = weight * residual;
            }
            for (column, values) in columns.iter_mut().zip(block) {
                column.as_chunks_mut::<LANES>().0[index] = values;
            }
        }
        if self.method == Method::Paper {
            squares.iter().sum()
        } else {
            products.iter().map(|product| product.ln()).sum()
        }
    }
}

impl Fit {
    /// The change at `t_s` after a light that lasts `light_s`.
    pub(super) fn at(&self, t_s: f64, light_s: Option<f64>) -> f64 {
        self.level + self.slope * (t_s - self.parameters.tau1).min(0.0) + self.parameters.response(t_s, light_s)
    }

    #[inline(always)]
    fn of(&[kr, t1, t2, tau1, ki, t3, tau2, level, slope]: &Unknowns, method: Method) -> Self {
        let tau2 = if method == Method::Paper { tau2 } else { tau1 + tau2 };
        Self { parameters: Parameters::from_array([kr, t1, t2, tau1, ki, t3, tau2]), level, slope }
    }
}

/// The damping falls by this factor after a step that gains, down to the second figure, and rises by the third after
/// one that does not.
const DAMPING_FALL: f64 = 4.0;
const LEAST_DAMPING: f64 = 1e-7;
const DAMPING_RISE: f64 = 6.0;
/// An unknown that has no effect yet is damped as if it had this share of the resting level's.
const CURVATURE_FLOOR: f64 = 1e-4;

struct LevenbergMarquardt {
    here: Local,
    columns: Columns,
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
        let floor = CURVATURE_FLOOR * curvature[LEVEL][LEVEL];
        for index in 0..UNKNOWNS {
            curvature[index][index] += self.damping * (curvature[index][index] + floor);
            if (at[index] <= self.low[index] && descent[index] <= 0.0)
                || (at[index] >= self.high[index] && descent[index] >= 0.0)
            {
                curvature.iter_mut().for_each(|row| row[index] = 0.0);
                curvature[index] = [0.0; UNKNOWNS];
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
                (self.here, self.damping) = (there, (self.damping / DAMPING_FALL).max(LEAST_DAMPING));
                Ok((state.param(trial).cost(there.cost), None))
            }
            _ => {
                self.damping *= DAMPING_RISE;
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
