//! A verdict's last steps: it is audited, counted and only then sent. Audit records are served here too.

use std::time::Instant;

use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::metrics::{count_verdict, record_stage};
use super::{Call, CallKind, Role};
use crate::store::Challenge;
use crate::verify::Verdict;
use crate::{Code, Error, Result};

/// A verdict as the service sends it.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Answer {
    /// The verdict.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The name of its audit record.
    pub request_id: String,
    /// The caller's own name for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_id: Option<String>,
}

/// What is kept of a verdict: digests, and never pixels or measurements.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct AuditRecord {
    /// The answer, without its detail.
    #[serde(flatten)]
    pub answer: Answer,
    /// When it was reached.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Which call it answered.
    pub call: &'static str,
    /// Who made the call.
    pub caller: String,
    /// The challenge that it used up.
    pub challenge: Option<String>,
}

impl Call {
    /// Commits the audit record. Without one, no verdict leaves the service.
    pub(super) async fn conclude(
        &self,
        verdict: Verdict,
        transaction_id: Option<String>,
        challenge: Option<&Challenge>,
    ) -> Result<Answer> {
        let (started, kind) = (Instant::now(), self.method.kind().unwrap_or(CallKind::Inspect));
        let record = AuditRecord {
            answer: Answer { verdict: verdict.without_detail(), request_id: self.request_id.clone(), transaction_id },
            created_at: Timestamp::now(),
            call: kind.into(),
            caller: self.caller.id.to_string(),
            challenge: challenge.map(|challenge| challenge.id.clone()),
        };
        let json = serde_json::to_string(&record).map_err(|cause| Error::new(Code::Internal, cause))?;
        self.commit(self.service.store.record(&self.request_id, &record.caller, json, record.challenge.clone()))
            .await?;
        record_stage("audit", started);
        count_verdict(kind, &verdict);
        tracing::Span::current().record("verdict", <&str>::from(verdict.verdict));
        Ok(Answer { verdict, ..record.answer })
    }

    /// The [`AuditRecord`] of `request_id` as JSON. To anyone but its maker and the admin, it does not exist.
    pub async fn verification(&self, request_id: &str) -> Result<String> {
        let found = match Uuid::try_parse(request_id) {
            Ok(id) => self.in_turn(self.service.store.verification(&id.to_string())).await?,
            Err(_) => None,
        };
        let visible = found.filter(|(caller, _)| self.caller.role == Role::Admin || **caller == *self.caller.id);
        visible
            .map(|(_, record)| record)
            .ok_or_else(|| Error::new(Code::NotFound, "this key has no verification with that request_id"))
    }
}
