//! Times as the database holds them: in milliseconds since 1970.

use std::time::Duration;

use crate::{Code, Error, Result};

pub(super) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub(super) fn ms_ago(span: Duration) -> i64 {
    now_ms().saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX))
}

pub(super) fn timestamp(ms: i64) -> Result<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(ms).map_err(|cause| Error::new(Code::Internal, cause))
}
