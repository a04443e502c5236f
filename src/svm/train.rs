//! Training, on linfa-svm.

use linfa::Dataset;
use linfa::traits::Fit;
use ndarray::{Array1, Array2};

use super::factor::Factor;
use super::{Kernel, Scaler, Svm};
use crate::error::fail;
use crate::{Code, Error, Result};

/// linfa-svm holds the whole kernel matrix, so it is given at most this many examples at a time.
const WORKING_SET: usize = 2400;
/// Times the working set is renewed with the examples that the machine so far gets wrong.
const ROUNDS: usize = 3;
/// The solver stops when no example breaks its optimality condition by more than this.
const TOLERANCE: f64 = 1e-4;
/// The share of the Gram matrix that a factor may leave out. Small pivots of an indefinite kernel are unstable.
const EXACT: f64 = 1e-11;
const INDEFINITE: f64 = 1e-2;

/// One training example.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// Its features, unscaled.
    pub features: Vec<f64>,
    /// Its class.
    pub is_live: bool,
}

/// What to train.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The kernel.
    pub kernel: Kernel,
    /// The cost of a margin violation, `C`.
    pub cost: f64,
}

impl Settings {
    /// Trains on `examples`. The same examples in the same order give the same machine.
    pub fn train(self, examples: &[&Example]) -> Result<Svm> {
        let (live, attacks): (Vec<usize>, Vec<usize>) = (0..examples.len()).partition(|&at| examples[at].is_live);
        if live.is_empty() || attacks.is_empty() {
            fail!(
                UnusableData,
                "training needs both classes, and has {} live and {} attack examples",
                live.len(),
                attacks.len()
            );
        }
        let width = examples[0].features.len();
        if examples
            .iter()
            .any(|example| example.features.len() != width || !example.features.iter().all(|value| value.is_finite()))
        {
            fail!(UnusableData, "every training example needs {width} finite features");
        }
        let scaler = Scaler::fit(examples.iter().map(|example| &example.features[..]));
        if examples.len() <= WORKING_SET {
            return self.solve(&scaler, examples).map(|(svm, _)| svm);
        }
        // Chunking: only support vectors matter, so keep those and bring in the examples inside the margin.
        let mut chosen = [spread(&live, WORKING_SET / 4), spread(&attacks, WORKING_SET / 4)].concat();
        for round in 1.. {
            let (svm, is_support) = self.solve(&scaler, &chosen.iter().map(|&at| examples[at]).collect::<Vec<_>>())?;
            let mut is_chosen = vec![false; examples.len()];
            chosen.iter().for_each(|&at| is_chosen[at] = true);
            let margin = |at: usize| svm.decide(&examples[at].features) * if examples[at].is_live { 1.0 } else { -1.0 };
            let violators: Vec<usize> =
                (0..examples.len()).filter(|&at| round < ROUNDS && !is_chosen[at] && margin(at) < 1.0).collect();
            if violators.is_empty() {
                return Ok(svm);
            }
            let supports: Vec<usize> =
                chosen.iter().zip(is_support).filter_map(|(&at, is_support)| is_support.then_some(at)).collect();
            chosen = spread(&[supports, violators].concat(), WORKING_SET - 400);
            chosen.extend([spread(&live, 200), spread(&attacks, 200)].concat());
            chosen.sort_unstable();
            chosen.dedup();
        }
        unreachable!("the last round returns")
    }

    /// The machine, and which of the examples it rests on.
    fn solve(self, scaler: &Scaler, examples: &[&Example]) -> Result<(Svm, Vec<bool>)> {
        let points: Vec<Vec<f64>> = examples.iter().map(|example| scaler.apply(&example.features)).collect();
        let plain = || Array2::from_shape_fn((points.len(), points[0].len()), |(row, column)| points[row][column]);
        // Shrinking gives wrong models in linfa-svm 0.8.
        let solver =
            linfa_svm::Svm::<f64, bool>::params().pos_neg_weights(self.cost, self.cost).eps(TOLERANCE).shrinking(false);
        let mut indefinite = None;
        let (solver, records) = match self.kernel {
            Kernel::Dot => (solver.linear_kernel(), plain()),
            Kernel::Polynomial { d } => (solver.polynomial_kernel(1.0, d.into()), plain()),
            Kernel::Rbf { r } => (solver.gaussian_kernel(1.0 / r), plain()),
            Kernel::Anova { .. } => (solver.linear_kernel(), Factor::of(self.kernel, &points, EXACT).rows),
            Kernel::Tanh { .. } => {
                (solver.linear_kernel(), indefinite.insert(Factor::of(self.kernel, &points, INDEFINITE)).rows.clone())
            }
        };
        let targets: Array1<bool> = examples.iter().map(|example| example.is_live).collect();
        let fitted =
            solver.fit(&Dataset::new(records, targets)).map_err(|cause| Error::new(Code::UnusableData, cause))?;
        let is_support: Vec<bool> = fitted.alpha.iter().map(|alpha| *alpha != 0.0).collect();
        let (support_vectors, alpha): (Vec<_>, Vec<_>) = match indefinite {
            Some(factor) => {
                factor.pivots.iter().map(|&at| points[at].clone()).zip(factor.pivot_weights(&fitted.alpha)).unzip()
            }
            None => points.into_iter().zip(fitted.alpha.iter().copied()).filter(|(_, alpha)| *alpha != 0.0).unzip(),
        };
        if alpha.is_empty() || !fitted.rho.is_finite() {
            fail!(UnusableData, "the {} kernel found no boundary between the classes", self.kernel);
        }
        Ok((Svm { kernel: self.kernel, scaler: scaler.clone(), support_vectors, alpha, rho: fitted.rho }, is_support))
    }
}

/// At most `count` of `items`, evenly spread.
pub(crate) fn spread<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|index| items[index * items.len() / count].clone()).collect()
}
