//! One request of `load`, from its challenge to its verdict.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::client::Client;
use super::payload::{Payload, Post};
use super::responder::Responder;
use crate::capture::Flash;
use crate::grpc::proto::Outcome;
use crate::{Code, Error, Result};

/// A request that takes longer has failed.
const TIMEOUT: Duration = Duration::from_secs(60);

/// How a capture is sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transport {
    Http,
    Grpc,
    /// Over gRPC, at the camera's pace.
    Stream,
}

/// What is sent.
pub(super) enum Capture {
    /// A capture that is built once, and sent every time.
    Ready(Payload, Post),
    /// An answer to a challenge, which is drawn first.
    Answer(Arc<Responder>),
}

/// A capture to send, and the verdict that it should get.
pub(super) struct LoadRequest {
    pub(super) capture: Capture,
    pub(super) is_live: bool,
}

impl LoadRequest {
    /// Whether the verdict was right, and how long it came after it was `due`. The time that a challenge or a stream
    /// takes to film is not counted.
    pub(super) async fn send(
        self: Arc<Self>,
        client: Client,
        transport: Transport,
        due: Instant,
    ) -> Result<(bool, Duration)> {
        let sent = timeout(TIMEOUT, self.verdict(&client, transport)).await;
        let (is_live, filming) = sent.map_err(|late| Error::new(Code::Timeout, late))??;
        Ok((is_live == self.is_live, due.elapsed().saturating_sub(filming)))
    }

    /// Whether the verdict is `live`, and how long the filming took.
    async fn verdict(&self, client: &Client, transport: Transport) -> Result<(bool, Duration)> {
        let (payload, post, filming) = match &self.capture {
            Capture::Ready(payload, post) => (Cow::Borrowed(payload), Some(post.clone()), Duration::ZERO),
            Capture::Answer(responder) => {
                let challenge = client.challenge(transport != Transport::Http).await?;
                let seen = challenge.flashes.iter().filter(|_| self.is_live);
                let seen = seen.map(|flash| Flash { on_s: flash.on_s(), off_s: flash.off_s }).collect();
                // A stream takes that long by itself.
                let filming_s = if transport == Transport::Stream { 0.0 } else { challenge.duration_s() };
                let filming =
                    Duration::try_from_secs_f64(filming_s).map_err(|cause| Error::new(Code::Internal, cause))?;
                sleep(filming).await;
                (Cow::Owned(responder.answer(challenge.id, seen)?), None, filming)
            }
        };
        let (verdict, filming) = match transport {
            Transport::Http => {
                return Ok((
                    client.post(post.unwrap_or_else(|| payload.to_post())).await?["verdict"] == "live",
                    filming,
                ));
            }
            Transport::Grpc => (client.call(payload.into_owned()).await?, filming),
            Transport::Stream => client.stream(payload.into_owned()).await?,
        };
        Ok((verdict.verdict() == Outcome::Live, filming))
    }
}
