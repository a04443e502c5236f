//! Memory that counts against the budget for exactly as long as it is held.

use std::sync::Arc;

use bytes::Bytes;

use super::Call;
use super::resources::{Need, Permit, RequestResources};
use crate::Result;

/// Sizes are rounded up to this, so that the allocator can reuse one frame's memory for the next.
const GRAIN_BYTES: usize = 16 << 10;

/// A file or a message that is arriving in pieces.
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    resources: Arc<RequestResources>,
    permit: Option<Permit>,
    expected: usize,
}

impl Call {
    /// An empty buffer. The `expected` length is reserved when its first piece comes.
    pub(crate) fn buffer(&self, expected: usize) -> Buffer {
        Buffer { bytes: Vec::new(), resources: self.resources.clone(), permit: None, expected }
    }
}

impl Buffer {
    /// Adds a copy of `piece`. The piece itself would keep its connection's whole read buffer alive.
    pub(crate) async fn push(&mut self, piece: &[u8]) -> Result<()> {
        let needed = self.bytes.len() + piece.len();
        if needed > self.bytes.capacity() {
            let capacity = needed.max(self.expected).max(2 * self.bytes.capacity()).next_multiple_of(GRAIN_BYTES);
            let permit = self.resources.acquire(Need::Memory(capacity)).await?;
            self.bytes.reserve_exact(capacity - self.bytes.len());
            self.permit = Some(permit);
        }
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    /// The bytes, which stay in the budget until the last slice of them is dropped.
    pub(crate) fn finish(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Memory that only grows, such as a held clip or a sequence's measurements.
#[derive(Default)]
pub(super) struct GrowingReservation {
    bytes: usize,
    permits: Vec<Permit>,
}

impl GrowingReservation {
    /// It grows by at least this much, so that a tiny piece does not cost a permit.
    const STEP_BYTES: usize = 256 << 10;

    pub(super) async fn grow_to(&mut self, bytes: usize, call: &Call) -> Result<()> {
        if bytes > self.bytes {
            let more = (bytes - self.bytes).next_multiple_of(Self::STEP_BYTES);
            self.permits.push(call.resources.acquire(Need::Memory(more)).await?);
            self.bytes += more;
        }
        Ok(())
    }
}
