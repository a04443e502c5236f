//! Retries under an `Idempotency-Key`.
//!
//! The key is a unique column of the audit log, so the commit that records a verdict also claims it. A retry is read
//! and measured like any call, since only its capture can show that it is the same one. It then gets the recorded answer.

use super::earlier_call::{EarlierCall, IDEMPOTENCY_KEY};
use super::{Call, Upload};
use crate::capture::Digest;
use crate::{Error, Result};

/// The longest key that is taken.
const MOST_KEY_BYTES: usize = 255;

impl Upload {
    /// Takes the call's `Idempotency-Key`. Each caller's keys are its own.
    pub(crate) fn set_idempotency_key(&mut self, key: &[u8]) -> Result<()> {
        if key.is_empty() || key.len() > MOST_KEY_BYTES || self.retry_key.is_some() {
            return Err(Error::invalid(IDEMPOTENCY_KEY, format!("send one key, of 1 to {MOST_KEY_BYTES} bytes")));
        }
        self.retry_key = Some(Digest::of_parts([self.call.caller.id.as_bytes(), key].map(Digest::of)));
        Ok(())
    }
}

impl Call {
    /// What is recorded under `retry_key`, if the call has one.
    pub(super) async fn earlier(&self, retry_key: Option<Digest>) -> Result<Option<EarlierCall>> {
        let Some(key) = retry_key else { return Ok(None) };
        let row = self.query(self.service.store.retried(&key.to_string())).await?;
        row.map(|row| EarlierCall::of(row.record)).transpose()
    }
}
