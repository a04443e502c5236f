//! A request's body, under the same limits on both transports.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::Version;
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;
use tokio::time::{Sleep, sleep, timeout};

use super::config::seconds;
use super::{Call, CallKind};
use crate::{Code, Error, Result};

/// Room above the limit on a capture's bytes for fields and framing: this much, and this much a frame.
const OVERHEAD_BYTES: (usize, usize) = (1 << 20, 512);
/// A request is busy once it has sent this much with no pause this long, and until its next such pause. A camera that
/// streams as it films pauses between frames, and so leaves room for others.
const BUSY_BYTES: usize = 512 << 10;
const PAUSE: Duration = Duration::from_millis(25);
/// A client that reads while it writes has seen an early answer and left by now. Only then is the rest of a refused
/// upload read, since reading it costs half as much as serving it.
const LINGER_PAUSE: Duration = Duration::from_millis(200);
const LINGER_LIMIT: Duration = Duration::from_secs(10);

/// Puts the body of an admitted request under the call's limits. A broken limit surfaces as `fault`'s error.
pub(super) fn meter(
    request: Request,
    call: &Arc<Call>,
    kind: Option<CallKind>,
    fault: fn(Error) -> axum::BoxError,
) -> Result<Request> {
    let (parts, body) = request.into_parts();
    let body = Metered {
        body: Lingering { body, is_sending: parts.version < Version::HTTP_2 },
        call: call.clone(),
        read: 0,
        burst: 0,
        stall: None,
        fault,
    };
    let length = body.body.body.size_hint().exact().map(|length| length as usize);
    body.check_length(length.unwrap_or(0))?;
    call.set_busy(length.map_or(kind == Some(CallKind::Sequence), |length| length >= BUSY_BYTES));
    let mut request = Request::from_parts(parts, Body::new(body));
    request.extensions_mut().insert(call.clone());
    Ok(request)
}

/// Lets go of a request that was not admitted, in such a way that its client still gets the answer.
pub(crate) fn refuse(request: Request) {
    // A client that asked before sending has sent nothing.
    let is_sending = request.version() < Version::HTTP_2 && !request.headers().contains_key(axum::http::header::EXPECT);
    drop(Lingering { is_sending, body: request.into_body() });
}

/// Closing an HTTP/1 connection with unread data resets it, and a client that is still writing loses the answer.
/// A body that is dropped early is therefore read out in the background.
struct Lingering {
    body: Body,
    /// Whether an HTTP/1 client may still be writing it.
    is_sending: bool,
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if self.is_sending && !self.body.is_end_stream() {
            let mut body = std::mem::take(&mut self.body);
            tokio::spawn(timeout(LINGER_LIMIT, async move {
                sleep(LINGER_PAUSE).await;
                while let Some(Ok(_)) = body.frame().await {}
            }));
        }
    }
}

struct Metered {
    body: Lingering,
    call: Arc<Call>,
    read: usize,
    /// Bytes since the last pause.
    burst: usize,
    /// Runs while the service is waiting for the client, and not while the client is waiting for the service.
    /// It rings first at a pause, and then at a stall.
    stall: Option<(Pin<Box<Sleep>>, bool)>,
    fault: fn(Error) -> axum::BoxError,
}

impl Metered {
    fn check_length(&self, bytes: usize) -> Result<()> {
        let limits = &self.call.service.config.limits;
        let overhead = OVERHEAD_BYTES.1.saturating_mul(limits.max_frames).saturating_add(OVERHEAD_BYTES.0);
        if bytes.saturating_sub(overhead) > limits.max_bytes { limits.check_bytes(bytes) } else { Ok(()) }
    }

    fn poll_checked(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body.body).poll_frame(context) else {
            let limit = seconds(self.call.service.config.stall_timeout_s);
            let (timer, has_paused) = self.stall.get_or_insert_with(|| (Box::pin(sleep(PAUSE)), false));
            ready!(timer.as_mut().poll(context));
            if !std::mem::replace(has_paused, true) {
                self.burst = 0;
                self.call.set_busy(false);
                timer.set(sleep(limit - PAUSE));
                ready!(timer.as_mut().poll(context));
            }
            self.body.is_sending = false;
            let problem = format!("the upload sent nothing for {} s (--stall-timeout-s)", limit.as_secs());
            return Poll::Ready(Some(Err(Error::new(Code::Timeout, problem))));
        };
        self.stall = None;
        self.body.is_sending &= matches!(frame, Some(Ok(_)));
        Poll::Ready(frame.map(|frame| {
            let frame =
                frame.map_err(|cause| Error::new(Code::MalformedRequest, format!("the upload broke off: {cause}")))?;
            let bytes = frame.data_ref().map_or(0, Bytes::len);
            (self.read, self.burst) = (self.read + bytes, self.burst + bytes);
            if self.burst >= BUSY_BYTES {
                self.call.set_busy(true);
            }
            self.check_length(self.read)?;
            self.call.buffer(bytes).map(|()| frame)
        }))
    }
}

impl http_body::Body for Metered {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let fault = self.fault;
        self.poll_checked(context).map_err(fault)
    }
}
