//! Capture and model to verdict. No async and no I/O, so a sensor can embed it.
//!
//! Everything fails closed: a verdict is `live` only where a finite score reaches the threshold and nothing objects.

mod best_frames;
mod combined;
mod detail;
mod early;
mod feed;
mod inspect;
mod judge;
mod pair;
mod reflex;
mod sequence;
mod stretch;
mod verdict;

pub use best_frames::BestFrame;
pub use combined::combine;
pub use detail::{Detail, FrameDetail, PairDetail, ReflexDetail, Series};
pub use early::{Progress, Watch};
pub use feed::{Feed, Prepared};
pub use inspect::{Inspection, inspect};
pub use judge::{Judge, Options, Stimulus};
pub use pair::{PairFeatures, judge_pair};
pub use sequence::Sequence;
pub use verdict::{Outcome, Verdict};
