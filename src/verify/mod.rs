//! Capture and model to verdict. No async and no I/O, so a sensor can embed it.
//!
//! Every verdict is made in three steps. The capture is *measured*, into plain data. Each *gate* then checks one thing
//! that must be true of it. Last, one function *decides*, from the gates' answers and the model's score. A verdict is
//! `live` only where every gate passed and a finite score reached the threshold.

mod best_frames;
mod combined;
mod decide;
mod detail;
mod early;
mod explain;
mod feed;
mod gates;
mod inspect;
mod judge;
mod measure;
mod overview;
mod pair;
mod pair_features;
mod reflex;
mod sequence;
mod settle;
mod track;
mod verdict;

pub use best_frames::BestFrame;
pub use combined::combine;
pub use decide::Outcome;
pub use detail::{Detail, FrameDetail, PairDetail, ReflexDetail, Series};
pub use early::{Progress, Watch};
pub use explain::{Explanation, Reading, Unit};
pub use feed::Feed;
pub(crate) use gates::is_plausible;
#[cfg(feature = "study")]
pub(crate) use gates::{Answer, pair_physics};
pub use inspect::{Inspection, inspect};
pub use judge::{Judge, Options, Stimulus};
pub use pair::judge_pair;
pub use pair_features::PairFeatures;
pub(crate) use sequence::{FrameRecord, WholeEye};
pub use sequence::{Prepared, Sequence};
pub use verdict::Verdict;
