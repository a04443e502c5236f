//! All that the transports share: keys, admission, the worker pool, the registry's policy, challenges, receipts and the
//! audit log.
//!
//! A transport has a `Call` admitted before it reads a body, feeds what arrives to an `Upload`, and translates the
//! `Answer` or the [`Error`](crate::Error).

mod access;
mod admission;
mod answer;
mod attempts;
mod audit;
mod call;
mod challenges;
mod checking;
mod choosing;
mod clips;
mod commit;
mod config;
mod criteria;
mod crops;
mod database_health;
mod earlier_call;
pub(crate) mod fields;
mod frames;
mod job_budget;
mod json;
mod judging;
mod key_limits;
pub(crate) mod keys;
mod locking;
mod maintenance;
mod memory;
pub(crate) mod method;
mod metrics;
mod models;
pub(crate) mod policy;
mod pool;
mod record;
pub(crate) mod registry;
mod reload;
mod requests;
mod resources;
mod retries;
mod scrape;
mod signing;
mod start;
mod state;
mod stream;
mod telemetry;
mod upload;
mod upload_turn;

pub use config::Config;
pub use state::Service;

pub(crate) use self::metrics::shed;
pub(crate) use access::Credentials;
pub(crate) use answer::{Answer, AnswerBody};
pub(crate) use attempts::Cleared;
pub(crate) use audit::Verifications;
pub(crate) use call::Call;
pub(crate) use config::{Secret, seconds};
pub(crate) use earlier_call::IDEMPOTENCY_KEY;
pub(crate) use fields::{Field, FieldType, Fields, Value};
pub(crate) use judging::StreamUpdate;
pub(crate) use keys::{Caller, Role};
pub(crate) use locking::lock;
pub(crate) use memory::Buffer;
pub(crate) use method::{CallKind, Method};
pub(crate) use policy::Policy;
pub(crate) use record::AuditRecord;
pub(crate) use registry::Registry;
pub(crate) use reload::Reloaded;
pub(crate) use signing::{PublicKeys, SigningKeys};
pub(crate) use telemetry::Telemetry;
pub(crate) use upload::Upload;
pub(crate) use upload_turn::UploadTurn;

use pool::Pool;
use requests::{JudgeChoice, Light, PairRequest, SequenceRequest, TraceRequest};
