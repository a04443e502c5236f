//! A response body that counts towards its connection's memory until it has been written.

use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use http_body::{Frame, SizeHint};

use super::connections::{Buffered, OpenRequest};

/// An answer, which counts towards its connection until the last of its bytes has been written.
pub(super) struct Unsent {
    body: Body,
    request: OpenRequest,
    /// What the body still holds, where it is known.
    _held: Buffered,
}

/// A piece of it that the connection holds.
struct UnsentBytes {
    bytes: Bytes,
    _held: Buffered,
}

impl Unsent {
    pub(super) fn new(body: Body, request: OpenRequest) -> Self {
        Self { _held: request.hold(body.size_hint().lower() as usize), body, request }
    }
}

impl AsRef<[u8]> for UnsentBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl HttpBody for Unsent {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        self._held = self.request.hold(self.body.size_hint().lower() as usize);
        polled.map_ok(|frame| {
            frame.map_data(|bytes| Bytes::from_owner(UnsentBytes { _held: self.request.hold(bytes.len()), bytes }))
        })
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
