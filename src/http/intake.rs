//! A request's way in, which is the same on both transports: who sent it, whether it is admitted, and its body.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Version, header};
use futures_util::FutureExt;
use http_body_util::BodyExt;
use tokio::time::{sleep, timeout};

use super::connections::Connection;
use super::observe::{RequestId, grpc_timeout};
use crate::error::fail;
use crate::service::{Call, Credentials, IDEMPOTENCY_KEY, Method, Service, Upload, UploadTurn, seconds};
use crate::{Code, Error, Result};

/// Room above the limit on a capture's bytes for fields and framing: this much in all, and this much more a frame.
const OVERHEAD_BYTES: usize = 1 << 20;
const OVERHEAD_BYTES_A_FRAME: usize = 512;
/// A request is busy once it has sent this much with no pause this long, and until its next such pause. A camera that
/// streams as it films pauses between frames, and so leaves room for others.
const BUSY_BYTES: usize = 512 << 10;
const PAUSE: Duration = Duration::from_millis(25);
/// A client that reads while it writes has seen an early answer and left by now. Only then is the rest of a refused
/// upload read, since reading it costs half as much as serving it.
const LINGER_PAUSE: Duration = Duration::from_millis(200);
/// A client that is still sending after this long loses its answer.
const LINGER_LIMIT: Duration = Duration::from_secs(10);

/// An admitted request's head, and its body under the call's limits.
pub(crate) struct IncomingRequest {
    pub(crate) head: Parts,
    call: Arc<Call>,
    body: Lingering,
    /// Its length, where that was announced.
    pub(super) length: Option<usize>,
    read: usize,
    /// Bytes since the last pause.
    burst: usize,
    turn: UploadTurn,
}

/// Identifies and admits a request, before any of its body is read.
pub(crate) async fn admit(
    service: &Arc<Service>,
    method: Method,
    request: Request,
) -> Result<(Upload, IncomingRequest)> {
    let (head, body) = request.into_parts();
    let body = Lingering::new(&head, body);
    let text = |name: &str| head.headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let caller = service.authenticate(&Credentials {
        authorization: head.headers.get(header::AUTHORIZATION).map(|value| value.as_bytes()),
        host: text("host").or(head.uri.authority().map(|authority| authority.as_str())).unwrap_or("localhost"),
        origin: text("origin"),
        fetch_site: text("sec-fetch-site"),
    })?;
    tracing::Span::current().record("caller", &*caller.id);
    head.extensions.get::<Connection>().map_or(Ok(()), |connection| connection.show_key(&caller))?;
    let request_id = head.extensions.get::<RequestId>().map_or_default(|id| id.0.clone());
    let call = service.admit(method, caller, request_id, grpc_timeout(&head.headers)).await?;
    let length = body.body.size_hint().exact().map(|length| length as usize);
    let intake =
        IncomingRequest { head, call: call.clone(), body, length, read: 0, burst: 0, turn: call.upload_turn() };
    intake.check_length(length.unwrap_or(0))?;
    call.set_busy(length.map_or(method == Method::Sequence, |length| length >= BUSY_BYTES));
    let mut upload = Upload::new(call);
    for key in intake.head.headers.get_all(IDEMPOTENCY_KEY).iter().filter(|_| method.is_verify()) {
        upload.set_idempotency_key(key.as_bytes())?;
    }
    Ok((upload, intake))
}

/// Lets go of a request that no handler takes, in such a way that its client still gets the answer.
pub(super) fn discard(request: Request) {
    let (head, body) = request.into_parts();
    drop(Lingering::new(&head, body));
}

impl IncomingRequest {
    /// The body's next bytes, or `None` at its end.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>> {
        // Tiny chunks that are all there already must not keep this thread from other requests.
        tokio::task::coop::consume_budget().await;
        if self.read >= BUSY_BYTES {
            self.turn.wait(self.read).await;
            self.call.yield_to_other_keys().await;
        }
        let stall = seconds(self.call.service.config.stall_timeout_s);
        self.body.start_sending();
        let frame = match self.body.body.frame().now_or_never() {
            Some(frame) => Ok(frame),
            None => match timeout(PAUSE, self.body.body.frame()).await {
                Ok(frame) => Ok(frame),
                Err(_) => {
                    (self.burst, self.turn) = (0, UploadTurn::GivenUp);
                    self.call.set_busy(false);
                    timeout(stall - PAUSE, self.body.body.frame()).await
                }
            },
        };
        if !matches!(frame, Ok(Some(Ok(_)))) {
            (self.body.client, self.turn) = (ClientState::Done, UploadTurn::GivenUp);
        }
        let chunk = match frame {
            Err(_) => fail!(Timeout, "the upload sent nothing for {} s (--stall-timeout-s)", stall.as_secs()),
            Ok(None) => return Ok(None),
            Ok(Some(Err(cause))) => return Err(broken_off(cause)),
            Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
        };
        if (self.burst..self.burst + chunk.len()).contains(&(BUSY_BYTES - 1)) {
            self.call.set_busy(true);
        }
        (self.read, self.burst) = (self.read + chunk.len(), self.burst + chunk.len());
        self.check_length(self.read).map(|()| Some(chunk))
    }

    fn check_length(&self, bytes: usize) -> Result<()> {
        let limits = &self.call.service.config.limits;
        let overhead = OVERHEAD_BYTES_A_FRAME.saturating_mul(limits.max_frames).saturating_add(OVERHEAD_BYTES);
        if bytes.saturating_sub(overhead) > limits.max_bytes { limits.check_bytes(bytes) } else { Ok(()) }
    }
}

/// A body fails either because its client has left, or because its chunks are not HTTP's.
fn broken_off(cause: axum::Error) -> Error {
    use std::io::ErrorKind::{InvalidData, InvalidInput};
    let mut causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
    let is_malformed = causes.any(|cause| {
        cause.downcast_ref::<std::io::Error>().is_some_and(|cause| matches!(cause.kind(), InvalidData | InvalidInput))
    });
    Error::new(
        if is_malformed { Code::MalformedRequest } else { Code::Cancelled },
        format!("the upload broke off: {cause}"),
    )
}

/// Closing an HTTP/1 connection with unread data resets it, and a client that is still writing loses the answer.
/// A body that is dropped early is therefore read out in the background.
struct Lingering {
    body: Body,
    client: ClientState,
}

/// What the client of a body is doing. It only ever moves down this list.
#[derive(PartialEq)]
enum ClientState {
    /// It waits for `100 Continue`, which the first read sends.
    AwaitingContinue,
    /// It may still be writing.
    Sending,
    /// It has finished, stalled or left; or it speaks HTTP/2, where a stream can end early.
    Done,
}

impl Lingering {
    fn new(head: &Parts, body: Body) -> Self {
        let client = match head.version {
            Version::HTTP_2 => ClientState::Done,
            _ if head.headers.contains_key(header::EXPECT) => ClientState::AwaitingContinue,
            _ => ClientState::Sending,
        };
        Self { body, client }
    }

    fn start_sending(&mut self) {
        if self.client == ClientState::AwaitingContinue {
            self.client = ClientState::Sending;
        }
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if self.client == ClientState::Sending && !self.body.is_end_stream() {
            let mut body = std::mem::take(&mut self.body);
            tokio::spawn(timeout(LINGER_LIMIT, async move {
                sleep(LINGER_PAUSE).await;
                while let Some(Ok(_)) = body.frame().await {}
            }));
        }
    }
}
