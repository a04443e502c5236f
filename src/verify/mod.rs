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
mod gates;
mod in_order;
mod inspect;
mod iris_size;
mod judge;
mod measure;
mod overview;
mod pair;
pub(crate) mod pair_features;
mod reflex;
pub(crate) mod sequence;
mod track;
mod verdict;

pub use best_frames::BestFrame;
pub use combined::combine;
pub use decide::Outcome;
pub use detail::{Detail, FrameDetail, PairDetail, ReflexDetail, Series};
pub use early::{Progress, Watch};
pub use explain::{Explanation, Reading, Unit};
pub(crate) use gates::is_plausible;
#[cfg(feature = "study")]
pub(crate) use gates::{Answer, pair_physics};
#[cfg(feature = "server")]
pub(crate) use in_order::InOrderTracker;
pub use inspect::{Inspection, inspect};
pub use judge::{Judge, Options, Stimulus};
pub use pair::judge_pair;
pub(crate) use pair_features::PairFeatures;
pub use sequence::Sequence;
pub(crate) use sequence::{DecodedFrame, FrameRecord, MeasuredEye};
pub use verdict::Verdict;
