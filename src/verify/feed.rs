//! Frames are decoded in parallel and tracked in order, so that results never depend on scheduling.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Sequence;
use crate::capture::{ClipFrame, Digest, Frame};
use crate::{Error, Result};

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
        let decoded = is_needed.then(|| frame.picture.decode()).transpose()?;
        Ok(Self { digest: frame.picture.digest(), time_s: frame.time_s, frame: decoded })
    }
}

/// Takes prepared frames from many threads in any order, and tracks them in sequence.
///
/// Each frame may bring a `Guard`, such as a permit for its memory, which is dropped with its pixels.
pub struct Feed<Guard>(Mutex<Waiting<Guard>>);

struct Waiting<Guard> {
    sequence: Sequence,
    early: BTreeMap<usize, (Result<Prepared>, Guard)>,
    error: Option<Error>,
}

impl<Guard> Default for Feed<Guard> {
    fn default() -> Self {
        Self(Mutex::new(Waiting { sequence: Sequence::default(), early: BTreeMap::new(), error: None }))
    }
}

impl<Guard> Feed<Guard> {
    /// Adds the frame at `index`, and tracks every frame whose turn has come. It fails with the first bad frame.
    pub fn put(&self, index: usize, prepared: Result<Prepared>, guard: Guard) -> Result<()> {
        let waiting = &mut *self.lock();
        waiting.early.insert(index, (prepared, guard));
        while waiting.error.is_none()
            && let Some((prepared, _guard)) = waiting.early.remove(&waiting.sequence.frame_count())
        {
            match prepared {
                Ok(prepared) => waiting.sequence.push(prepared),
                Err(error) => waiting.error = Some(error.in_frame(waiting.sequence.frame_count())),
            }
        }
        if waiting.error.is_some() {
            waiting.early.clear();
        }
        waiting.error.clone().map_or(Ok(()), Err)
    }

    /// Looks at the frames tracked so far.
    pub fn with<T>(&self, read: impl FnOnce(&mut Sequence) -> T) -> T {
        read(&mut self.lock().sequence)
    }

    /// A panic while tracking fails its own request, so the frames that follow it are never judged.
    fn lock(&self) -> MutexGuard<'_, Waiting<Guard>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
