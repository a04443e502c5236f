//! The methods of `irislive.v1.Liveness`.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::stream::{self, Stream, TryStreamExt};
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tonic::codec::{BufferSettings, EncodeBody};
use tonic_prost::ProstEncoder;
use tracing::Instrument;

use super::messages::{Messages, Names, Received};
use super::proto;
use super::replies::{message_of, record};
use crate::http::admit;
use crate::service::{Method, Service, StreamUpdate, Upload};
use crate::{Code, Error, Result};

/// The call that each method of the proto file is.
pub(super) const METHODS: [(&str, Method); 10] = [
    ("VerifySequence", Method::Sequence),
    ("VerifyStream", Method::Stream),
    ("VerifyTrace", Method::Trace),
    ("VerifyPair", Method::Pair),
    ("VerifyCombined", Method::Combined),
    ("Inspect", Method::Inspect),
    ("CreateChallenge", Method::Challenge),
    ("GetVerification", Method::Verification),
    ("ListVerifications", Method::Search),
    ("ClearAttempts", Method::ClearAttempts),
];

/// A method, with what the proto file says of its requests.
pub(super) struct Rpc {
    pub(super) method: Method,
    pub(super) names: Names,
    pub(super) takes_one_message: bool,
}

impl Rpc {
    pub(super) async fn serve(&'static self, service: Arc<Service>, request: Request) -> Response {
        self.try_serve(service, request).await.unwrap_or_else(|error| Status::from(error).into_http())
    }

    async fn try_serve(&'static self, service: Arc<Service>, request: Request) -> Result<Response> {
        let (mut upload, intake) = admit(&service, self.method, request).await?;
        if intake.head.headers.get("grpc-encoding").is_some_and(|encoding| encoding != "identity") {
            return Ok(super::status::compression_refused().into_http());
        }
        let (call, mut messages) = (upload.call.clone(), Messages::new(intake, &self.names));
        if self.method == Method::Stream {
            return Ok(reply_with(updates(upload, messages)));
        }
        call.supervise(async move {
            messages.read_all(&mut upload, self.takes_one_message).await?;
            answer(upload).await
        })
        .await
    }
}

async fn answer(upload: Upload) -> Result<Response> {
    let call = upload.call.clone();
    Ok(match call.method {
        Method::Inspect => reply(proto::Inspection::from(upload.inspect().await?)),
        Method::Challenge => reply(message_of::<proto::Challenge>(&upload.issue_challenge().await?)?),
        Method::Verification => {
            reply(record(&call.verification(upload.fields().request_id.as_deref().unwrap_or_default()).await?)?)
        }
        Method::Search => reply(proto::Verifications::try_from(upload.search().await?)?),
        Method::ClearAttempts => reply(proto::Cleared { cleared: Some(upload.clear_attempts().await?.cleared) }),
        _ => reply(message_of::<proto::Verdict>(&upload.verify().await?)?),
    })
}

/// The updates of a stream, which end with its verdict. The work runs in a task of its own, so that its deadline, and its
/// being shed, do not wait for a client that has stopped reading.
fn updates(mut upload: Upload, mut messages: Messages<'static>) -> impl Stream<Item = Result<proto::StreamUpdate>> {
    let (call, (sender, receiver)) = (upload.call.clone(), tokio::sync::mpsc::unbounded_channel());
    let troubles = sender.clone();
    let work = async move {
        while let received @ (Received::Frame | Received::Fields) = messages.read(&mut upload).await? {
            match if received == Received::Frame { upload.step().await? } else { None } {
                Some(trouble @ StreamUpdate::Trouble(..)) => _ = troubles.send(trouble.try_into()),
                Some(done) => return done.try_into(),
                None => {}
            }
        }
        StreamUpdate::Done(Box::new(upload.verify().await?)).try_into()
    };
    let supervised = async move {
        let outcome = AssertUnwindSafe(call.supervise(work)).catch_unwind().await;
        _ = sender.send(outcome.unwrap_or_else(|_| Err(Error::new(Code::Internal, "this request failed"))));
    };
    let task = AbortOnDropHandle::new(tokio::spawn(supervised.in_current_span()));
    stream::unfold((receiver, task), |(mut receiver, task)| async { Some((receiver.recv().await?, (receiver, task))) })
}

fn reply(message: impl prost::Message + 'static) -> Response {
    reply_with(stream::iter([Ok(message)]))
}

fn reply_with<M: prost::Message + 'static>(messages: impl Stream<Item = Result<M>> + Send + 'static) -> Response {
    let encoder = ProstEncoder::new(BufferSettings::default());
    let body = EncodeBody::new_server(encoder, messages.map_err(Status::from), None, Default::default(), None);
    ([(header::CONTENT_TYPE, "application/grpc")], Body::new(body)).into_response()
}
