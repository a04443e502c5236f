//! The five kernels of Lee and Son, section 2.3.3, three of which Czajka also uses.

use serde::{Deserialize, Serialize};

use crate::numeric::decay;

/// The papers use degrees up to 4. One far higher would overflow, and comes only from an edited file.
const MOST_DEGREE: i32 = 10;

/// A kernel and its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Kernel {
    /// `x·y`
    Dot,
    /// `(x·y + 1)^d`
    Polynomial { d: i32 },
    /// `exp(−r·|x − y|²)`
    Rbf { r: f64 },
    /// `(Σ exp(−r·|xᵢ − yᵢ|))^d` as printed, or with the differences `squared`, as is usual.
    Anova { r: f64, d: i32, squared: bool },
    /// `tanh(a·x·y + b)`, the paper's neural kernel. It is indefinite, so a model trains and decides on its
    /// positive semidefinite part, and does not match libsvm's.
    Tanh { a: f64, b: f64 },
}

impl Kernel {
    /// Whether training could have chosen these parameters. A negative width turns a kernel inside out.
    pub(super) fn is_sound(self) -> bool {
        let (is_width, is_degree) = (|r: f64| r > 0.0 && r.is_finite(), |d: i32| (1..=MOST_DEGREE).contains(&d));
        match self {
            Self::Dot => true,
            Self::Polynomial { d } => is_degree(d),
            Self::Rbf { r } => is_width(r),
            Self::Anova { r, d, .. } => is_width(r) && is_degree(d),
            Self::Tanh { a, b } => is_width(a) && b.is_finite(),
        }
    }

    /// `k(x, y)`.
    #[inline]
    pub(crate) fn of(self, x: &[f64], y: &[f64]) -> f64 {
        let pairs = x.iter().zip(y);
        let product = || pairs.clone().map(|(x, y)| x * y).sum::<f64>();
        match self {
            Self::Dot => product(),
            Self::Polynomial { d } => (product() + 1.0).powi(d),
            Self::Rbf { r } => decay(r * pairs.map(|(x, y)| (x - y).powi(2)).sum::<f64>()),
            Self::Anova { r, d, squared } => {
                pairs.map(|(x, y)| decay(r * (x - y).abs().powi(1 + i32::from(squared)))).sum::<f64>().powi(d)
            }
            Self::Tanh { a, b } => (a * product() + b).tanh(),
        }
    }
}

impl std::fmt::Display for Kernel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Dot => write!(out, "dot"),
            Self::Polynomial { d } => write!(out, "polynomial (d = {d})"),
            Self::Rbf { r } => write!(out, "RBF (r = {r})"),
            Self::Anova { r, d, squared } => {
                write!(out, "ANOVA (r = {r}, d = {d}{})", if *squared { ", squared" } else { "" })
            }
            Self::Tanh { a, b } => write!(out, "tanh (a = {a}, b = {b})"),
        }
    }
}
