//! The recorded call that a retry repeats.

use serde::Deserialize;
use serde_json::Value;

use super::answer::json_error;
use super::record::Lights;
use crate::store::Row;
use crate::{Code, Error, Result};

/// The header that marks a call and its retries as one.
pub(crate) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
/// The members in which the records of one request agree.
const REQUEST: [&str; 4] = ["call", "capture_digest", "timing", "fields"];

/// The record of the call that a retry repeats.
#[derive(Clone, Deserialize)]
pub(super) struct EarlierCall {
    pub(super) challenge: Option<String>,
    pub(super) stimulus: Option<Lights>,
    pub(super) frame_count: Option<usize>,
    model: Option<ModelName>,
    sequence: Option<Part>,
    #[serde(skip)]
    pub(super) record: String,
}

#[derive(Clone, Deserialize)]
struct Part {
    model: Option<ModelName>,
}

#[derive(Clone, Deserialize)]
struct ModelName {
    name: String,
}

impl EarlierCall {
    /// Reads an audit record.
    pub(super) fn of(record: String) -> Result<Self> {
        let read = serde_json::from_str(&record).map_err(json_error)?;
        Ok(Self { record, ..read })
    }

    /// The model that judged its reflex.
    pub(super) fn reflex_model(&self) -> Option<String> {
        self.sequence.as_ref().map_or(&self.model, |part| &part.model).as_ref().map(|model| model.name.clone())
    }

    /// Refuses a retry, which would have been recorded as `row`, that is another request.
    pub(super) fn check_same(&self, row: &Row) -> Result<()> {
        let [earlier, retry] =
            [&self.record, &row.record].map(|record| serde_json::from_str::<Value>(record).map_err(json_error));
        let (earlier, retry) = (earlier?, retry?);
        REQUEST.into_iter().find(|name| earlier[name] != retry[name]).map_or(Ok(()), |name| Err(reused(name)))
    }
}

/// The error for a retry that differs from its first call in `difference`.
pub(super) fn reused(difference: &str) -> Error {
    let problem =
        format!("it was first sent with a request that differs in its {difference}; use a new key for each capture");
    Error::new(Code::IdempotencyKeyReused, problem).in_field(IDEMPOTENCY_KEY)
}
