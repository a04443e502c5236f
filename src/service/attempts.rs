//! The limit on a subject's attempts. An APCER is per attempt, so retries without one would multiply it.

use serde::Serialize;

use super::{Call, Upload, seconds};
use crate::store::Attempt;
use crate::{Error, Result};

/// How many attempts were forgotten.
#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Cleared {
    /// Their number.
    pub cleared: u64,
}

impl Call {
    /// One more attempt of the caller's `subject`, under the operator's limit.
    pub(super) fn attempt(&self, id: &str, subject: &str) -> Attempt {
        let config = &self.service.config;
        Attempt {
            id: id.to_owned(),
            caller: self.caller.id.to_string(),
            subject: subject.to_owned(),
            most: config.max_attempts.get(),
            window: seconds(config.attempt_window_s),
        }
    }
}

impl Upload {
    /// Gives the `subject` all its attempts back, under the key that `caller` names or under every key.
    pub(crate) async fn clear_attempts(self) -> Result<Cleared> {
        let subject = self.fields.subject.ok_or_else(|| Error::missing("subject"))?;
        let cleared = self.call.service.store.clear_attempts(subject, self.fields.caller).await?;
        tracing::info!(cleared, "a subject's attempts were cleared");
        Ok(Cleared { cleared })
    }
}
