//! The service's errors as RFC 9457 problem details.

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::observe::RequestId;
use crate::{Code, Error};

/// The status with which nginx logs a request whose client left.
const CLIENT_CLOSED_REQUEST: u16 = 499;

/// An error, as `application/problem+json`.
#[derive(Serialize, utoipa::ToSchema)]
pub(super) struct Problem {
    /// `urn:irislive:problem:` and the code.
    r#type: String,
    /// The status's name.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// What happened and, where the caller can mend it, how.
    detail: String,
    code: Code,
    /// The field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// The frame or sample at fault, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<usize>,
    /// The name under which the request was logged.
    request_id: String,
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::MalformedRequest | Code::MissingField | Code::UnknownField | Code::InvalidField => {
            StatusCode::BAD_REQUEST
        }
        Code::InvalidTiming
        | Code::CorruptInput
        | Code::MixedFrameSizes
        | Code::InvalidModel
        | Code::OperatingPointRefused
        | Code::UnusableData
        | Code::InvalidChallenge
        | Code::ChallengeTooEarly
        | Code::IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
        Code::UnsupportedFormat | Code::UnsupportedMediaType | Code::FfmpegMissing => {
            StatusCode::UNSUPPORTED_MEDIA_TYPE
        }
        Code::LimitExceeded => StatusCode::PAYLOAD_TOO_LARGE,
        Code::TooManyChallenges | Code::TooManyAttempts => StatusCode::TOO_MANY_REQUESTS,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::Conflict => StatusCode::CONFLICT,
        Code::Timeout => StatusCode::REQUEST_TIMEOUT,
        Code::Cancelled => StatusCode::from_u16(CLIENT_CLOSED_REQUEST).unwrap_or(StatusCode::BAD_REQUEST),
        Code::Overloaded | Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// The body is written by the middleware `name_request`, which knows the request's id.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (status_of(self.code), axum::Extension(self)).into_response()
    }
}

/// Middleware that gives every failure its problem body, whichever layer it came from.
pub(super) async fn name_request(request: Request, next: Next) -> Response {
    let request_id = request.extensions().get::<RequestId>().map_or_default(|id| id.0.clone());
    let mut response = next.run(request).await;
    let status = response.status();
    let error = match response.extensions_mut().remove::<Error>() {
        Some(error) => error,
        None if status == StatusCode::NOT_FOUND => Error::new(Code::NotFound, "there is no such file"),
        None if status == StatusCode::METHOD_NOT_ALLOWED => {
            Error::new(Code::MethodNotAllowed, "this route does not take that method")
        }
        None if status.is_client_error() => Error::new(Code::MalformedRequest, "the path or the query cannot be read"),
        None if status.is_server_error() => Error::new(Code::Internal, "this request failed"),
        None => return response,
    };
    let Error { code, message, field, frame, retry_after } = error;
    let title = status.canonical_reason().unwrap_or_default();
    let problem = Problem {
        r#type: format!("urn:irislive:problem:{code}"),
        title,
        status: status.as_u16(),
        detail: message,
        code,
        field,
        frame,
        request_id,
    };
    *response.body_mut() = Body::from(serde_json::json!(problem).to_string());
    response.extensions_mut().insert(code);
    let headers = response.headers_mut();
    headers.remove(header::CONTENT_LENGTH);
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
    match status {
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
            headers.insert(header::RETRY_AFTER, retry_after.map_or(1, |wait| wait.as_secs() + 1).into())
        }
        StatusCode::UNAUTHORIZED => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        _ => None,
    };
    response
}
