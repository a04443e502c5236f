//! What the project's own tests, benchmarks and fuzzers reach inside for. It is no part of the API, and any release may
//! change it.

pub use crate::capture::arriving::{Arriving, Streaming};
pub use crate::capture::budget::Unlimited;
pub use crate::eye::second_eye::SecondEye;
pub use crate::grpc::descriptors::DESCRIPTORS;
pub use crate::http::multipart_parser::{Event, MultipartParser};
pub use crate::model::content::Content;
pub use crate::rates::score_file::{read_scores, write_scores};
pub use crate::rates::scores::Scores;
pub use crate::service::fields::{Field, FieldType, Fields, Value};
pub use crate::service::keys::Caller;
pub use crate::service::method::Method;
pub use crate::service::policy::Policy;
pub use crate::service::registry::Registry;
pub use crate::store::{Address, AttemptChange, Challenge, IfMissing, Row, Search, Store};
pub use crate::study::czajka::czajka_experiment;
pub use crate::study::derive::{MISTIMED_BY_S, composed, mistimed};
pub use crate::verify::pair_features::PairFeatures;
pub use crate::verify::sequence::DecodedFrame;
