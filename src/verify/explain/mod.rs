//! A verdict in plain words, for the console, the verdict report and the command line.
//!
//! An explanation says only what was measured. Where a capture was measured too badly to trust its fitted curve, it
//! gives none of that curve's numbers.

mod explanation;
mod pair;
mod reflex;

pub use explanation::{Explanation, Reading, Unit};
pub(super) use pair::explain_pair;
pub(super) use reflex::explain_reflex;
