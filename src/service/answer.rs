//! A verdict's last steps: it is audited, counted and only then sent. Challenges and audit records are served here too.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::config::seconds;
use super::telemetry::record_stage;
use super::{Call, CallKind};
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
        self: Arc<Self>,
        kind: CallKind,
        verdict: Verdict,
        transaction_id: Option<String>,
        challenge: Option<&Challenge>,
    ) -> Result<Answer> {
        challenge.into_iter().try_for_each(Challenge::check_elapsed)?;
        let started = Instant::now();
        let record = AuditRecord {
            answer: Answer { verdict: verdict.without_detail(), request_id: self.request_id.clone(), transaction_id },
            created_at: Timestamp::now(),
            call: kind.into(),
            caller: self.caller.id.clone(),
            challenge: challenge.map(|challenge| challenge.id.clone()),
        };
        let json = serde_json::to_string(&record).map_err(|cause| Error::new(Code::Internal, cause))?;
        self.service.store.record(&self.request_id, &record.caller, &json, record.challenge.as_deref()).await?;
        record_stage("audit", started);
        let outcome: &str = verdict.verdict.into();
        metrics::counter!("irislive_verdicts_total", "call" => record.call, "verdict" => outcome).increment(1);
        for &reason in &verdict.reasons {
            metrics::counter!("irislive_reasons_total", "reason" => <&str>::from(reason)).increment(1);
        }
        tracing::Span::current().record("verdict", outcome);
        Ok(Answer { verdict, ..record.answer })
    }

    /// Draws a challenge for the caller.
    pub async fn issue_challenge(&self) -> Result<Challenge> {
        let config = &self.service.config;
        self.service
            .store
            .issue_challenge(&self.caller.id, seconds(config.challenge_ttl_s), config.max_open_challenges)
            .await
    }

    /// The [`AuditRecord`] of `request_id` as JSON. To anyone but its maker and the admin, it does not exist.
    pub async fn verification(&self, request_id: &str) -> Result<String> {
        let found = match Uuid::try_parse(request_id) {
            Ok(id) => self.service.store.verification(&id.to_string()).await?,
            Err(_) => None,
        };
        let visible = found.filter(|(caller, _)| self.caller.is_admin || *caller == self.caller.id);
        visible
            .map(|(_, record)| record)
            .ok_or_else(|| Error::new(Code::NotFound, "this key has no verification with that request_id"))
    }
}
