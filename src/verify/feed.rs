//! Frames are decoded in parallel and tracked in order, so that results never depend on scheduling.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Sequence;
use crate::Result;
use crate::capture::{ClipFrame, Digest, Frame};

/// With more frames than this waiting to be tracked, a thread that brings another waits for the tracker.
const MOST_WAITING: usize = 16;

/// A frame after the work that can be done on any thread.
pub struct Prepared {
    pub(super) digest: Digest,
    pub(super) time_s: Option<f64>,
    /// `None` for a frame that comes too late to change the verdict.
    pub(super) frame: Option<Frame>,
}

impl Prepared {
    /// Hashes `frame`, and decodes it if it `is_needed`.
    pub fn new(frame: &ClipFrame, is_needed: bool) -> Result<Self> {
        let picture = if is_needed { frame.picture.unpacked()? } else { frame.picture.clone() };
        let decoded = is_needed.then(|| picture.decode()).transpose()?;
        Ok(Self { digest: picture.frame_digest(decoded.as_ref()), time_s: frame.time_s, frame: decoded })
    }
}

/// Takes prepared frames from many threads in any order, and tracks them in sequence.
///
/// The thread that brings the frame whose turn it is tracks that one and all that are waiting behind it. The others
/// leave theirs and go on decoding. So once the calls for the first `n` frames have returned, those frames are tracked.
#[derive(Default)]
pub struct Feed {
    queue: Mutex<Queue>,
    sequence: Mutex<Sequence>,
}

#[derive(Default)]
struct Queue {
    /// The index of the first frame that is not yet tracked. It never passes a bad one.
    turn: usize,
    waiting: BTreeMap<usize, Result<Prepared>>,
}

impl Feed {
    /// Adds the frame at `index`. The call that reaches the first bad frame fails with it.
    pub fn put(&self, index: usize, prepared: Result<Prepared>) -> Result<()> {
        let mut queue = lock(&self.queue);
        if index != queue.turn {
            queue.waiting.insert(index, prepared);
            if queue.waiting.len() > MOST_WAITING {
                drop(queue);
                self.with(|_| ());
            }
            return Ok(());
        }
        drop(queue);
        let (mut sequence, mut next) = (lock(&self.sequence), Some(prepared));
        while let Some(prepared) = next {
            let index = sequence.frame_count();
            sequence.push(prepared.map_err(|error| error.in_frame(index))?);
            let mut queue = lock(&self.queue);
            queue.turn = index + 1;
            next = queue.waiting.remove(&(index + 1));
        }
        Ok(())
    }

    /// Looks at the frames tracked so far.
    pub fn with<T>(&self, read: impl FnOnce(&mut Sequence) -> T) -> T {
        read(&mut lock(&self.sequence))
    }
}

/// A panic while tracking fails its own request, so the frames that follow it are never judged.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
