//! The one error type that every layer returns.

use std::time::Duration;

use serde::Serialize;

/// The longest message and field name. Both may quote a caller, and both must fit in a gRPC trailer.
const MOST_MESSAGE_BYTES: usize = 1500;
const MOST_FIELD_BYTES: usize = 80;

/// A result whose failure is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as a stable name that callers can match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr, strum::Display, strum::EnumString)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    /// The request is not well-formed multipart, JSON or protobuf.
    MalformedRequest,
    /// A required field is absent.
    MissingField,
    /// A field that the call does not take.
    UnknownField,
    /// A field's value cannot be used.
    InvalidField,
    /// Timestamps or light times contradict each other.
    InvalidTiming,
    /// The content is in no format that is read.
    UnsupportedFormat,
    /// The request's content type is not the one that the call takes.
    UnsupportedMediaType,
    /// An image, clip or table is damaged or cut short.
    CorruptInput,
    /// The frames of one capture differ in size.
    MixedFrameSizes,
    /// A stated limit was exceeded.
    LimitExceeded,
    /// A video arrived and `ffmpeg` is not installed.
    FfmpegMissing,
    /// A model file is damaged, too new, or for the other method.
    InvalidModel,
    /// The calibration data cannot show the operating point, or the operator forbids it.
    OperatingPointRefused,
    /// The data cannot train or evaluate a model.
    UnusableData,
    /// The challenge is unknown, expired or already answered.
    InvalidChallenge,
    /// The answer arrived sooner than the challenge could have been run.
    ChallengeTooEarly,
    /// The key already holds its share of open challenges.
    TooManyChallenges,
    /// The subject has used up its attempts for now.
    TooManyAttempts,
    /// The `Idempotency-Key` was first sent with another request.
    IdempotencyKeyReused,
    /// The key is missing or wrong.
    Unauthorized,
    /// The key, the origin or the operator's settings do not allow the call.
    Forbidden,
    /// No such route, model, record or file.
    NotFound,
    /// The route does not take the method.
    MethodNotAllowed,
    /// The name is taken by another model, or the change needs consent.
    Conflict,
    /// The upload stalled, or the deadline passed.
    Timeout,
    /// The caller left before its answer.
    Cancelled,
    /// The service is full; retry shortly.
    Overloaded,
    /// The database is unreachable, or the service is stopping.
    Unavailable,
    /// A fault in the service or its host.
    Internal,
}

/// A failure, with the field or frame at fault where there is one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of failure.
    pub code: Code,
    /// What happened and, where the user can mend it, how.
    pub message: String,
    /// The request field at fault.
    pub field: Option<String>,
    /// The frame or sample at fault, counted from 0.
    pub frame: Option<usize>,
    /// How long a retry should wait, where that is known.
    pub retry_after: Option<Duration>,
}

impl Error {
    /// An error that blames no field or frame.
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self {
            code,
            message: printable(&message.to_string(), MOST_MESSAGE_BYTES),
            field: None,
            frame: None,
            retry_after: None,
        }
    }

    /// An error in the value of `field`.
    pub fn invalid(field: &str, problem: impl std::fmt::Display) -> Self {
        Self::new(Code::InvalidField, problem).in_field(field)
    }

    /// A required `field` is absent.
    pub fn missing(field: &str) -> Self {
        Self::new(Code::MissingField, "this field is required").in_field(field)
    }

    /// Blames `field`, unless another is blamed already.
    pub fn in_field(self, field: &str) -> Self {
        match self.field {
            Some(_) => self,
            None => {
                let field = printable(field, MOST_FIELD_BYTES);
                Self { field: Some(field.clone()), ..self.about(field) }
            }
        }
    }

    /// Blames the frame at `index`.
    pub fn in_frame(self, index: usize) -> Self {
        Self { frame: Some(index), ..self.about(format_args!("frame {index}")) }
    }

    /// Starts the message with what it is about, such as a file name.
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { message: printable(&format!("{subject}: {}", self.message), MOST_MESSAGE_BYTES), ..self }
    }
}

/// `text` with its control characters escaped, but for line breaks, and its middle cut out if it is over `most_bytes`.
pub(crate) fn printable(text: &str, most_bytes: usize) -> String {
    let escaped = |text: &str| {
        let is_plain = |letter: char| letter == '\n' || !letter.is_control();
        let show =
            |letter: char| if is_plain(letter) { letter.to_string() } else { letter.escape_default().to_string() };
        if text.chars().all(is_plain) { text.to_owned() } else { text.chars().map(show).collect() }
    };
    let cut = |text: &str| {
        let half = most_bytes / 2;
        if text.len() <= most_bytes {
            return text.to_owned();
        }
        format!("{}…{}", &text[..text.floor_char_boundary(half)], &text[text.ceil_char_boundary(text.len() - half)..])
    };
    cut(&escaped(&cut(text)))
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, NotFound, UnexpectedEof};
        let code = match error.kind() {
            NotFound => Code::NotFound,
            InvalidData | UnexpectedEof => Code::CorruptInput,
            _ => Code::Internal,
        };
        Self::new(code, error)
    }
}

/// Returns an [`Error`] with the given code and formatted message.
macro_rules! fail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Code::$code, format!($($message)+)))
    };
}
pub(crate) use fail;
