//! Frames of one eye to how its iris moved as the pupil changed.
//!
//! A reflex shows only that a dark disc shrank. In a living eye the iris stretches with it: tissue at the pupil's edge
//! follows that edge, and tissue at the limbus stays. A print or a lens can slide, turn and recede, but cannot stretch.
//! So frames with a wide pupil are laid on frames with a narrow one, once as tissue and once as something rigid, and
//! each account is given only the credit that the other cannot claim.
//!
//! This needs no training, and measures without judging. The limits are in the gates of [`verify`](crate::verify).

mod align;
mod comparison;
mod evidence;
mod motion;
mod stretch;
mod texture;
mod view;

pub use comparison::Arrow;
pub(crate) use comparison::similarity;
pub use evidence::Correlations;
pub(crate) use stretch::Tissue;
pub use stretch::{Stretch, Zone};
pub(crate) use view::IrisImage;
