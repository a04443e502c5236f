//! A verdict as it is sent.

use base64::Engine;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::verify::Verdict;
use crate::{Code, Error, Result};

/// A verdict as the service sends it.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Answer)]
pub(crate) struct AnswerBody {
    /// The verdict.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The name of its audit record.
    pub request_id: String,
    /// The caller's own name for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_id: Option<String>,
    /// The caller's own name for the person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// For a sequence, how many frames were read. The digest of frames covers that many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_count: Option<usize>,
    /// The verdict as a signed JWT, where the service has a signing key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
}

/// An [`AnswerBody`] as JSON. A retry is answered from the audit record, to the byte, so each member is kept as it was
/// spelt.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Answer {
    members: Members,
    /// Whether it is that of an earlier call with the same `Idempotency-Key`.
    #[serde(skip)]
    pub is_replay: bool,
}

pub(super) type Members = IndexMap<String, Box<RawValue>>;

pub(super) fn members_of(object: &impl Serialize) -> Result<Members> {
    serde_json::to_string(object).and_then(|json| serde_json::from_str(&json)).map_err(json_error)
}

/// The error for JSON of the service's own that it cannot write or read back.
pub(super) fn json_error(cause: serde_json::Error) -> Error {
    Error::new(Code::Internal, cause)
}

impl Answer {
    /// The answer in a `record`: its members up to the first that only a record has.
    pub(super) fn of_record(record: &str, is_replay: bool) -> Result<Self> {
        let members: Members = serde_json::from_str(record).map_err(json_error)?;
        Ok(Self { members: members.into_iter().take_while(|(name, _)| name != "created_at").collect(), is_replay })
    }

    /// Adds the measurements of `verdict`, which are never recorded, if it is the verdict that was.
    pub(super) fn add_detail(&mut self, verdict: &Verdict) -> Result<()> {
        let is_recorded = |name: &str, value: &str| self.members.get(name).is_some_and(|own| own.get() == value);
        if members_of(&verdict.without_detail())?.iter().all(|(name, value)| is_recorded(name, value.get())) {
            self.members.extend(members_of(verdict)?);
        }
        Ok(())
    }

    /// Adds to each of the best frames the PNG that `crop` makes of it.
    pub(super) fn add_pngs(&mut self, crop: impl Fn(super::crops::OfferedFrame) -> Result<Vec<u8>>) -> Result<()> {
        let Some(member) = self.members.get_mut("best_frames") else { return Ok(()) };
        let mut frames: Vec<Members> = serde_json::from_str(member.get()).map_err(json_error)?;
        for (frame, offered) in frames.iter_mut().zip(serde_json::from_str::<Vec<_>>(member.get()).map_err(json_error)?)
        {
            frame.insert(
                "png".into(),
                to_raw_value(&base64::prelude::BASE64_STANDARD.encode(crop(offered)?)).map_err(json_error)?,
            );
        }
        to_raw_value(&frames).map(|frames| *member = frames).map_err(json_error)
    }
}
