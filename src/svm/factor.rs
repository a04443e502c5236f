//! A route to the kernels that linfa-svm lacks: factor the Gram matrix as `K = L·Lᵀ`, and train a linear machine on
//! the rows of `L`.

use ndarray::{Array1, Array2};

use super::Kernel;
use crate::numeric::dot;

/// A pivoted Cholesky factor.
pub(super) struct Factor {
    /// One row for each point.
    pub(super) rows: Array2<f64>,
    /// The point that each column was pivoted on.
    pub(super) pivots: Vec<usize>,
}

impl Factor {
    /// Adds columns until no diagonal entry is left above `tolerance` times the largest. For an indefinite kernel,
    /// what is left over includes its negative part.
    pub(super) fn of(kernel: Kernel, points: &[Vec<f64>], tolerance: f64) -> Self {
        let mut left: Vec<f64> = points.iter().map(|point| kernel.of(point, point)).collect();
        let least = tolerance * left.iter().copied().fold(0.0, f64::max);
        let mut rows: Vec<Vec<f64>> = vec![Vec::new(); points.len()];
        let mut pivots = Vec::new();
        while let Some(pivot) =
            (0..points.len()).filter(|&at| left[at] > least).max_by(|&a, &b| left[a].total_cmp(&left[b]))
        {
            let (root, pivot_row) = (left[pivot].sqrt(), rows[pivot].clone());
            for ((row, point), left) in rows.iter_mut().zip(points).zip(&mut left) {
                let entry = (kernel.of(point, &points[pivot]) - dot(row, &pivot_row)) / root;
                row.push(entry);
                *left -= entry * entry;
            }
            left[pivot] = 0.0;
            pivots.push(pivot);
        }
        Self { rows: Array2::from_shape_fn((points.len(), pivots.len()), |(row, column)| rows[row][column]), pivots }
    }

    /// The weights on the pivots that give the same decisions as `alpha` on the factor's rows, at any new point too.
    pub(super) fn pivot_weights(&self, alpha: &[f64]) -> Vec<f64> {
        let mut weights = self.rows.t().dot(&Array1::from(alpha.to_vec())).to_vec();
        for column in (0..weights.len()).rev() {
            let later: f64 =
                (column + 1..weights.len()).map(|row| self.rows[[self.pivots[row], column]] * weights[row]).sum();
            weights[column] = (weights[column] - later) / self.rows[[self.pivots[column], column]];
        }
        weights
    }
}
