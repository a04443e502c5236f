//! Retries under an `Idempotency-Key`.
//!
//! The key is a unique column of the audit log, so the commit that records a verdict also claims it. A retry is read
//! and measured like any call, since only its capture can show that it is the same one. It then gets the recorded answer.

use serde::Deserialize;
use serde_json::Value;

use super::answer::broken;
use super::record::Lights;
use super::{Call, Upload};
use crate::capture::Digest;
use crate::store::Row;
use crate::{Code, Error, Result};

/// The header's name.
pub const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const MOST_KEY_BYTES: usize = 255;
/// The members in which the records of one request agree.
const REQUEST: [&str; 4] = ["call", "capture_digest", "timing", "fields"];

/// The record of the call that a retry repeats.
#[derive(Clone, Deserialize)]
pub(super) struct Earlier {
    pub(super) challenge: Option<String>,
    pub(super) stimulus: Option<Lights>,
    pub(super) frame_count: Option<usize>,
    model: Option<Named>,
    sequence: Option<Part>,
    #[serde(skip)]
    pub(super) record: String,
}

#[derive(Clone, Deserialize)]
struct Part {
    model: Option<Named>,
}

#[derive(Clone, Deserialize)]
struct Named {
    name: String,
}

impl Earlier {
    /// The model that judged its reflex.
    pub(super) fn reflex_model(&self) -> Option<String> {
        self.sequence.as_ref().map_or(&self.model, |part| &part.model).as_ref().map(|model| model.name.clone())
    }

    /// Refuses a retry, which would have been recorded as `row`, that is another request.
    pub(super) fn check_same(&self, row: &Row) -> Result<()> {
        let [earlier, retry] =
            [&self.record, &row.record].map(|record| serde_json::from_str::<Value>(record).map_err(broken));
        let (earlier, retry) = (earlier?, retry?);
        REQUEST.into_iter().find(|name| earlier[name] != retry[name]).map_or(Ok(()), |name| Err(reused(name)))
    }
}

pub(super) fn reused(difference: &str) -> Error {
    let problem =
        format!("it was first sent with a request that differs in its {difference}; use a new key for each capture");
    Error::new(Code::IdempotencyKeyReused, problem).in_field(IDEMPOTENCY_KEY)
}

impl Upload {
    /// Takes the call's `Idempotency-Key`. Each caller's keys are its own.
    pub fn set_idempotency_key(&mut self, key: &[u8]) -> Result<()> {
        if key.is_empty() || key.len() > MOST_KEY_BYTES || self.retry_key.is_some() {
            return Err(Error::invalid(IDEMPOTENCY_KEY, format!("send one key, of 1 to {MOST_KEY_BYTES} bytes")));
        }
        self.retry_key = Some(Digest::of_parts([self.call.caller.id.as_bytes(), key].map(Digest::of)));
        Ok(())
    }
}

impl Call {
    /// What is recorded under `retry_key`, if the call has one.
    pub(super) async fn earlier(&self, retry_key: Option<Digest>) -> Result<Option<Earlier>> {
        let Some(key) = retry_key else { return Ok(None) };
        let row = self.in_turn(self.service.store.retried(&key.to_string())).await?;
        row.map(|row| Ok(Earlier { record: row.record.clone(), ..serde_json::from_str(&row.record).map_err(broken)? }))
            .transpose()
    }
}
