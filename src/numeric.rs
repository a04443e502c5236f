//! Small numeric routines that the measuring modules share.

/// Runs a block compiled for the widest vector instructions that this processor has.
///
/// Only code inlined into the block is widened. The compiler neither fuses nor reorders floating-point operations, so
/// every processor gives the same bits.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
    ($body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => $body)
    };
}
pub(crate) use vectorised;

/// Adding this to a small `f32` leaves the nearest integer in its low bits. A cast would saturate, and so not vectorise.
pub(crate) const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// The value below which `share` of the values lie, or NaN when there are none. Reorders `values`.
pub(crate) fn quantile<T: Float>(values: &mut [T], share: f64) -> T {
    if values.is_empty() {
        return T::NAN;
    }
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(rank, T::order).1
}

/// The median, or NaN when there are no values.
pub(crate) fn median<T: Float>(values: impl IntoIterator<Item = T>) -> T {
    quantile(&mut values.into_iter().collect::<Vec<_>>(), 0.5)
}

/// The mean and the standard deviation, both NaN when there are no values.
pub(crate) fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// What [`quantile`] needs of `f32` and `f64`.
pub(crate) trait Float: Copy {
    const NAN: Self;
    fn order(&self, other: &Self) -> std::cmp::Ordering;
}

impl Float for f32 {
    const NAN: Self = f32::NAN;
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.total_cmp(other)
    }
}

impl Float for f64 {
    const NAN: Self = f64::NAN;
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.total_cmp(other)
    }
}

/// Solves `matrix · x = right` for a symmetric positive definite matrix, of which the lower triangle is read.
///
/// Returns `None` where the matrix is singular. The size is fixed, so nothing is allocated in the fitting loops.
pub(crate) fn solve<const N: usize>(mut matrix: [[f64; N]; N], mut right: [f64; N]) -> Option<[f64; N]> {
    for pivot in 0..N {
        let diagonal = matrix[pivot][pivot];
        if diagonal.is_nan() || diagonal <= 1e-18 {
            return None;
        }
        for row in pivot + 1..N {
            let factor = matrix[row][pivot] / diagonal;
            for column in pivot + 1..=row {
                matrix[row][column] -= factor * matrix[column][pivot];
            }
            right[row] -= factor * right[pivot];
        }
    }
    for pivot in (0..N).rev() {
        let known: f64 = (pivot + 1..N).map(|row| matrix[row][pivot] * right[row]).sum();
        right[pivot] = (right[pivot] - known) / matrix[pivot][pivot];
    }
    Some(right)
}

/// The coefficients that best predict each target from its terms, by weighted least squares over
/// `(terms, target, weight)`.
#[cfg(any(feature = "study", test))]
pub(crate) fn least_squares<const N: usize>(rows: impl IntoIterator<Item = ([f64; N], f64, f64)>) -> Option<[f64; N]> {
    let (mut matrix, mut right) = ([[0.0; N]; N], [0.0; N]);
    for (terms, target, weight) in rows {
        for row in 0..N {
            right[row] += weight * terms[row] * target;
            for column in 0..=row {
                matrix[row][column] += weight * terms[row] * terms[column];
            }
        }
    }
    solve(matrix, right)
}

/// The sum of the products of two slices, accumulated in fixed lanes so that it vectorises.
#[inline(always)]
pub(crate) fn dot<T>(a: &[T], b: &[T]) -> T
where
    T: Copy + Default + std::ops::Mul<Output = T> + std::ops::Add<Output = T>,
{
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [T::default(); 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            lanes[lane] = lanes[lane] + a[lane] * b[lane];
        }
    }
    let sum = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    a_rest.iter().zip(b_rest).fold(sum, |sum, (&a, &b)| sum + a * b)
}

/// `e^(−x)` for `x ≥ 0`, to about twelve digits. Unlike the C library's, it vectorises and is the same everywhere.
#[inline(always)]
pub(crate) fn decay(x: f64) -> f64 {
    /// Adding this leaves the nearest integer in the low bits of the mantissa.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let x = if x > 700.0 { 700.0 } else { x };
    let shifted = ROUNDER - x * std::f64::consts::LOG2_E;
    let rest = -x - (shifted - ROUNDER) * std::f64::consts::LN_2;
    let mut series = 1.0;
    for order in (1..=10).rev() {
        series = 1.0 + series * (rest * (1.0 / f64::from(order)));
    }
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decay_matches_the_exponential() {
        for x in (0..5000).map(|step| f64::from(step) * 0.0137) {
            assert!((decay(x) / (-x).exp() - 1.0).abs() < 1e-11, "{x}");
        }
        assert!(decay(f64::INFINITY) < 1e-300 && decay(f64::NAN).is_nan());
    }

    #[test]
    fn least_squares_recovers_a_parabola_and_refuses_too_few_points() {
        let rows = |count: i32| (0..count).map(f64::from).map(|x| ([1.0, x, x * x], 2.0 - x + 0.5 * x * x, 1.0));
        let found = least_squares(rows(6)).unwrap();
        assert!(found.iter().zip([2.0, -1.0, 0.5]).all(|(a, b)| (a - b).abs() < 1e-9));
        assert_eq!(least_squares(rows(2)), None);
    }
}
