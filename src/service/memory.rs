//! Memory that counts against the budget for exactly as long as it is held.

use std::sync::Arc;

use bytes::Bytes;
use tokio::runtime::Handle;

use super::Call;
use super::ledger::{Account, Grant, Need};
use crate::Result;
use crate::capture::{Budget, Picture, Reservation};

/// Sizes are rounded up to this, so that the allocator can reuse one frame's memory for the next.
const GRAIN_BYTES: usize = 16 << 10;
/// What measuring an image holds for each of its pixels.
const MEASURING_BYTES_A_PIXEL: usize = 2;

/// A file or a message that is arriving in pieces.
pub struct Buffer {
    bytes: Vec<u8>,
    account: Arc<Account>,
    grant: Option<Grant>,
    expected: usize,
}

impl Call {
    /// An empty buffer. The `expected` length is reserved when its first piece comes.
    pub fn buffer(&self, expected: usize) -> Buffer {
        Buffer { bytes: Vec::new(), account: self.account.clone(), grant: None, expected }
    }

    /// The request's budget, for its jobs.
    pub(super) fn budget(&self) -> JobBudget {
        JobBudget { account: self.account.clone(), runtime: Handle::current() }
    }
}

impl Buffer {
    /// Adds a copy of `piece`. The piece itself would keep its connection's whole read buffer alive.
    pub async fn push(&mut self, piece: &[u8]) -> Result<()> {
        let needed = self.bytes.len() + piece.len();
        if needed > self.bytes.capacity() {
            let capacity = needed.max(self.expected).max(2 * self.bytes.capacity()).next_multiple_of(GRAIN_BYTES);
            let grant = self.account.take(Need::Memory(capacity)).await?;
            self.bytes.reserve_exact(capacity - self.bytes.len());
            self.grant = Some(grant);
        }
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    /// The bytes, which stay in the budget until the last slice of them is dropped.
    pub fn finish(self) -> Bytes {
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
pub(super) struct Growing {
    bytes: usize,
    grants: Vec<Grant>,
}

impl Growing {
    /// It grows by at least this much, so that a tiny piece does not cost a grant.
    const STEP_BYTES: usize = 256 << 10;

    pub(super) async fn grow_to(&mut self, bytes: usize, call: &Call) -> Result<()> {
        if bytes > self.bytes {
            let more = (bytes - self.bytes).next_multiple_of(Self::STEP_BYTES);
            self.grants.push(call.account.take(Need::Memory(more)).await?);
            self.bytes += more;
        }
        Ok(())
    }
}

/// A request's budget on a thread that may block.
#[derive(Clone)]
pub(super) struct JobBudget {
    account: Arc<Account>,
    runtime: Handle,
}

impl JobBudget {
    pub(super) fn take(&self, need: Need) -> Result<Grant> {
        self.runtime.block_on(self.account.take(need))
    }

    /// Room to decode and measure `picture`.
    pub(super) fn scratch_for(&self, picture: &Picture) -> Result<Grant> {
        let (width, height) = picture.size();
        self.take(Need::Scratch(picture.scratch_bytes().max(MEASURING_BYTES_A_PIXEL * width * height)))
    }
}

impl Budget for JobBudget {
    fn reserve(&self, bytes: usize) -> Result<Box<dyn Reservation>> {
        Ok(Box::new(self.take(Need::Scratch(bytes))?))
    }

    fn is_withdrawn(&self) -> bool {
        self.account.is_leaving()
    }
}

impl Reservation for Grant {
    fn shrink_to(&mut self, bytes: usize) {
        self.shrink_scratch(bytes);
    }
}
