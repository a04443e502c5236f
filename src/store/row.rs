//! One row of the audit log.

use sqlx::any::AnyRow;
use sqlx::{FromRow, Row as _};

use crate::capture::Digest;

/// The columns, in the order of [`Row`]'s fields.
pub(super) const COLUMNS: &str =
    "request_id, caller, created_ms, verdict, transaction_id, subject, retry_key, record, seal";

/// A record, with what it is found by.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The name of the request that reached the verdict.
    pub request_id: String,
    /// The name of its key.
    pub caller: String,
    /// When, in Unix milliseconds.
    pub created_ms: i64,
    /// The verdict. A row from a release that had no such column lacks it until it has been indexed.
    pub verdict: Option<String>,
    /// The caller's name for the call.
    pub transaction_id: Option<String>,
    /// The caller's name for the person.
    pub subject: Option<String>,
    /// A hash of the caller and its `Idempotency-Key`.
    pub retry_key: Option<String>,
    /// The record, as JSON.
    pub record: String,
    /// The row's [`digest`](Self::digest), and after a dot any signature of that.
    pub seal: Option<String>,
}

impl Row {
    /// The digest of every column but the seal.
    pub fn digest(&self) -> Digest {
        let created_ms = self.created_ms.to_string();
        let required = [&self.request_id, &self.caller, &created_ms, &self.record].map(Some);
        let optional = [&self.verdict, &self.transaction_id, &self.subject, &self.retry_key].map(Option::as_ref);
        // No column can hold a NUL, so that stands for an absent one.
        Digest::of_parts(
            required
                .into_iter()
                .chain(optional)
                .map(|column| Digest::of(column.map_or("\0", String::as_str).as_bytes())),
        )
    }
}

impl FromRow<'_, AnyRow> for Row {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            request_id: row.try_get(0)?,
            caller: row.try_get(1)?,
            created_ms: row.try_get(2)?,
            verdict: row.try_get(3)?,
            transaction_id: row.try_get(4)?,
            subject: row.try_get(5)?,
            retry_key: row.try_get(6)?,
            record: row.try_get(7)?,
            seal: row.try_get(8)?,
        })
    }
}
