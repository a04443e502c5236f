//! The service's errors as gRPC statuses.

use std::time::Duration;

use tonic::Status;
use tonic::metadata::MetadataMap;

use crate::http::GRPC_CODE_KEY as CODE_KEY;
use crate::{Code, Error};

/// Overload passes quickly, so a client that is given no better time is told to retry soon.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(1);
const RETRY_KEY: &str = "grpc-retry-pushback-ms";
const FIELD_KEY: &str = "irislive-field";
const FRAME_KEY: &str = "irislive-frame";

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error.code {
            Code::MalformedRequest
            | Code::MissingField
            | Code::UnknownField
            | Code::InvalidField
            | Code::InvalidTiming
            | Code::UnsupportedFormat
            | Code::UnsupportedMediaType
            | Code::CorruptInput
            | Code::MixedFrameSizes
            | Code::InvalidModel
            | Code::OperatingPointRefused
            | Code::UnusableData => tonic::Code::InvalidArgument,
            Code::FfmpegMissing
            | Code::InvalidChallenge
            | Code::ChallengeTooEarly
            | Code::IdempotencyKeyReused
            | Code::Conflict => tonic::Code::FailedPrecondition,
            Code::LimitExceeded | Code::TooManyChallenges | Code::TooManyAttempts => tonic::Code::ResourceExhausted,
            Code::Unauthorized => tonic::Code::Unauthenticated,
            Code::Forbidden => tonic::Code::PermissionDenied,
            Code::NotFound => tonic::Code::NotFound,
            Code::MethodNotAllowed => tonic::Code::Unimplemented,
            Code::Timeout => tonic::Code::DeadlineExceeded,
            Code::Cancelled => tonic::Code::Cancelled,
            Code::Overloaded | Code::Unavailable => tonic::Code::Unavailable,
            Code::Internal => tonic::Code::Internal,
        };
        let retry_after = error.retry_after.or((code == tonic::Code::Unavailable).then_some(DEFAULT_RETRY_AFTER));
        let trailers = [
            (CODE_KEY, Some(error.code.to_string())),
            (FIELD_KEY, error.field),
            (FRAME_KEY, error.frame.map(|frame| frame.to_string())),
            (RETRY_KEY, retry_after.map(|wait| wait.as_millis().to_string())),
        ];
        let mut metadata = MetadataMap::new();
        for (key, value) in trailers.into_iter().filter_map(|(key, value)| Some((key, value?.parse().ok()?))) {
            metadata.insert(key, value);
        }
        Self::with_metadata(code, error.message, metadata)
    }
}

/// The status that gRPC asks for where a client compresses its messages. Images do not shrink, and a bomb could grow.
pub(super) fn compression_refused() -> Status {
    let mut metadata = Status::from(Error::new(Code::UnsupportedMediaType, "")).metadata().clone();
    metadata.insert("grpc-accept-encoding", tonic::metadata::MetadataValue::from_static("identity"));
    Status::with_metadata(tonic::Code::Unimplemented, "messages must not be compressed", metadata)
}

/// The service's error, as its client sees it.
impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let trailer = |key: &str| status.metadata().get(key).and_then(|value| value.to_str().ok());
        Self {
            code: trailer(CODE_KEY).and_then(|code| code.parse().ok()).unwrap_or(Code::Internal),
            message: status.message().to_owned(),
            field: trailer(FIELD_KEY).map(str::to_owned),
            frame: trailer(FRAME_KEY).and_then(|frame| frame.parse().ok()),
            retry_after: trailer(RETRY_KEY).and_then(|ms| ms.parse().ok()).map(Duration::from_millis),
        }
    }
}
