//! The service's errors as gRPC statuses.

use tonic::Status;
use tonic::metadata::MetadataMap;

use crate::{Code, Error};

/// The trailer that holds the same stable code as an HTTP problem does.
pub(super) const CODE_KEY: &str = "irislive-code";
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
            Code::FfmpegMissing | Code::InvalidChallenge | Code::ChallengeTooEarly | Code::Conflict => {
                tonic::Code::FailedPrecondition
            }
            Code::LimitExceeded | Code::TooManyChallenges => tonic::Code::ResourceExhausted,
            Code::Unauthorized => tonic::Code::Unauthenticated,
            Code::Forbidden => tonic::Code::PermissionDenied,
            Code::NotFound => tonic::Code::NotFound,
            Code::MethodNotAllowed => tonic::Code::Unimplemented,
            Code::Timeout => tonic::Code::DeadlineExceeded,
            Code::Overloaded | Code::Unavailable => tonic::Code::Unavailable,
            Code::Internal => tonic::Code::Internal,
        };
        let trailers = [
            (CODE_KEY, Some(error.code.to_string())),
            (FIELD_KEY, error.field),
            (FRAME_KEY, error.frame.map(|frame| frame.to_string())),
            ("grpc-retry-pushback-ms", (code == tonic::Code::Unavailable).then(|| "1000".to_owned())),
        ];
        let mut metadata = MetadataMap::new();
        for (key, value) in trailers.into_iter().filter_map(|(key, value)| Some((key, value?.parse().ok()?))) {
            metadata.insert(key, value);
        }
        Self::with_metadata(code, error.message, metadata)
    }
}

/// The service's own error for a message that tonic refused as too large.
pub(super) fn oversized(status: &Status) -> Option<Error> {
    let problem = "a message is larger than six images may be (--max-frame-bytes); send a clip in pieces";
    (status.code() == tonic::Code::OutOfRange).then(|| Error::new(Code::LimitExceeded, problem))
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
        }
    }
}
