//! Training, on linfa-svm.

use linfa::Dataset;
use linfa::traits::Fit;
use ndarray::{Array1, Array2};

use super::factor::Factor;
use super::{Kernel, Scaler, Svm};
use crate::error::fail;
use crate::{Code, Error, Result};

/// linfa-svm holds the whole kernel matrix, so it starts with at most this many examples.
const FIRST_WORKING_SET: usize = 1200;
/// The matrix of this many takes 200 MB, and it is never given more.
const LARGEST_WORKING_SET: usize = 5000;
/// Each round brings in at most this many of the examples that the machine so far gets wrong.
const MOST_ADDED: usize = 1200;
/// Training that has not converged by then is reported as such.
const MOST_ROUNDS: usize = 12;
/// An example is settled if it lies no further than this inside the margin.
const MARGIN_SLACK: f64 = 0.05;
/// Examples this far outside the margin stay in the working set, or they would come and go from round to round.
const KEPT_SLACK: f64 = 4.0 * MARGIN_SLACK;
/// The solver stops when no example breaks its optimality condition by more than this.
const TOLERANCE: f64 = 1e-4;
/// The share of the Gram matrix that a factor may leave out. Small pivots of an indefinite kernel are unstable.
const EXACT_TOLERANCE: f64 = 1e-11;
const INDEFINITE_TOLERANCE: f64 = 1e-2;

/// One training example.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Example {
    /// Its features, unscaled.
    pub features: Vec<f64>,
    /// Its class.
    pub is_live: bool,
}

/// What to train.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Settings {
    /// The kernel.
    pub kernel: Kernel,
    /// The cost of a margin violation, `C`.
    pub cost: f64,
}

impl Settings {
    /// Trains on `examples`. The same examples in the same order give the same machine.
    pub(crate) fn train(self, examples: &[&Example]) -> Result<Svm> {
        self.train_and_check(examples).map(|(svm, _)| svm)
    }

    /// Trains, and also gives the number of examples that could not be taken into account. It is 0 where training converged,
    /// and more only where the classes overlap in thousands of examples.
    pub(crate) fn train_and_check(self, examples: &[&Example]) -> Result<(Svm, usize)> {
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
        // Chunking: only support vectors matter, so keep those and bring in the examples inside the margin.
        let mut chosen = match examples.len() <= FIRST_WORKING_SET {
            true => (0..examples.len()).collect(),
            false => [spread(&live, FIRST_WORKING_SET / 2), spread(&attacks, FIRST_WORKING_SET / 2)].concat(),
        };
        for round in 1.. {
            chosen.sort_unstable();
            let svm = self.solve(&scaler, &chosen.iter().map(|&at| examples[at]).collect::<Vec<_>>())?;
            let margin = |at: usize| svm.decide(&examples[at].features) * if examples[at].is_live { 1.0 } else { -1.0 };
            let others = (0..examples.len()).filter(|at| chosen.binary_search(at).is_err());
            let unsettled: Vec<usize> = others.filter(|&at| margin(at) < 1.0 - MARGIN_SLACK).collect();
            chosen.retain(|&at| margin(at) < 1.0 + KEPT_SLACK);
            let room = LARGEST_WORKING_SET.saturating_sub(chosen.len()).min(MOST_ADDED);
            if unsettled.is_empty() || room == 0 || round == MOST_ROUNDS {
                return Ok((svm, unsettled.len()));
            }
            chosen.extend(spread(&unsettled, room));
        }
        unreachable!("the last round returns")
    }

    fn solve(self, scaler: &Scaler, examples: &[&Example]) -> Result<Svm> {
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
            Kernel::Anova { .. } => (solver.linear_kernel(), Factor::of(self.kernel, &points, EXACT_TOLERANCE).rows),
            Kernel::Tanh { .. } => (
                solver.linear_kernel(),
                indefinite.insert(Factor::of(self.kernel, &points, INDEFINITE_TOLERANCE)).rows.clone(),
            ),
        };
        let targets: Array1<bool> = examples.iter().map(|example| example.is_live).collect();
        let fitted =
            solver.fit(&Dataset::new(records, targets)).map_err(|cause| Error::new(Code::UnusableData, cause))?;
        let (support_vectors, alpha): (Vec<_>, Vec<_>) = match indefinite {
            Some(factor) => {
                factor.pivots.iter().map(|&at| points[at].clone()).zip(factor.pivot_weights(&fitted.alpha)).unzip()
            }
            None => points.into_iter().zip(fitted.alpha.iter().copied()).filter(|(_, alpha)| *alpha != 0.0).unzip(),
        };
        if alpha.is_empty() || !fitted.rho.is_finite() {
            fail!(UnusableData, "the {} kernel found no boundary between the classes", self.kernel);
        }
        Ok(Svm { kernel: self.kernel, scaler: scaler.clone(), support_vectors, alpha, rho: fitted.rho })
    }
}

/// At most `count` of `items`, evenly spread.
pub(crate) fn spread<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|index| items[index * items.len() / count].clone()).collect()
}
