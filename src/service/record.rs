//! What is kept of a verdict, and what its receipt says.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::answer::json_error;
use super::{AnswerBody, Fields, SigningKeys};
use crate::Result;
use crate::capture::{Digest, Flash, Timing};
use crate::store::Row;

/// The members of a record that its receipt repeats.
const CLAIMS: [&str; 18] = [
    "verdict",
    "score",
    "reasons",
    "operating_point",
    "model",
    "capture_digest",
    "best_frames",
    "decided_after_s",
    "sequence",
    "pair",
    "request_id",
    "transaction_id",
    "subject",
    "frame_count",
    "call",
    "challenge",
    "stimulus",
    "timing",
];

/// A verdict with all that is needed to judge its capture again: digests and settings, and never pixels or measurements.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub(crate) struct AuditRecord {
    /// The answer, without its detail or any image.
    #[serde(flatten)]
    pub answer: AnswerBody,
    /// When it was reached.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Which call it answered.
    pub call: &'static str,
    /// Who made the call.
    pub caller: String,
    /// The challenge that it used up.
    pub challenge: Option<String>,
    /// The light. A pair has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stimulus: Option<Lights>,
    /// Where a sequence's frame times came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<FrameTimes>,
    /// The call's other fields, as they were sent. A record from release 0.1.0 has none.
    #[schema(value_type = Object, required = false)]
    pub fields: Fields,
    /// The release that judged it.
    #[schema(required = false)]
    pub version: &'static str,
}

/// The light that an eye was shown.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub(crate) struct Lights {
    /// The one light that the caller timed, or a challenge's schedule.
    pub flashes: Vec<Flash>,
}

/// One of `fps`, `times_s`, or `container` for a video's own timestamps.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FrameTimes {
    /// Frames a second.
    Fps(f64),
    /// The time of each frame.
    TimesS(Vec<f64>),
    /// Always true.
    Container(bool),
}

impl From<Timing> for FrameTimes {
    fn from(timing: Timing) -> Self {
        match timing {
            Timing::Rate(fps) => Self::Fps(fps),
            Timing::Times(times_s) => Self::TimesS(times_s),
            Timing::Container => Self::Container(true),
        }
    }
}

impl AuditRecord {
    /// The record's row, with its receipt and its seal.
    pub(super) fn into_row(mut self, keys: &SigningKeys, retry_key: Option<Digest>) -> Result<Row> {
        let mut record = serde_json::to_string(&self).map_err(json_error)?;
        if let Some(receipt) = keys.sign(|| claims(&record, self.created_at)) {
            self.answer.receipt = Some(receipt);
            record = serde_json::to_string(&self).map_err(json_error)?;
        }
        let row = Row {
            request_id: self.answer.request_id,
            caller: self.caller,
            created_ms: self.created_at.as_millisecond(),
            verdict: Some(self.answer.verdict.verdict.to_string()),
            transaction_id: self.answer.transaction_id,
            subject: self.answer.subject,
            retry_key: retry_key.map(String::from),
            record,
            seal: None,
        };
        Ok(Row { seal: Some(keys.seal(&row)), ..row })
    }
}

/// The claims are read from the record's own text, so that their numbers are spelt as the answer's are.
fn claims(record: &str, created_at: Timestamp) -> String {
    let mut claims: Map<String, Value> = serde_json::from_str(record).unwrap_or_default();
    claims.retain(|name, value| CLAIMS.contains(&name.as_str()) && !value.is_null());
    claims.insert("iat".into(), json!(created_at.as_second()));
    let mut claims = Value::Object(claims);
    // A receipt may have to fit in a header. The model's digest stands for the counts, and a code for its message.
    for part in ["", "/sequence", "/pair"] {
        if let Some(Value::Object(point)) = claims.pointer_mut(&format!("{part}/operating_point")) {
            point.retain(|_, value| !value.is_object());
        }
        if let Some(Value::Array(reasons)) = claims.pointer_mut(&format!("{part}/reasons")) {
            reasons.iter_mut().filter_map(Value::as_object_mut).for_each(|reason| _ = reason.remove("message"));
        }
    }
    claims.to_string()
}
