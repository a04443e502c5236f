//! Frames are decoded in parallel and tracked in order, so that results never depend on scheduling.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "study")]
use rayon::prelude::*;

use super::{DecodedFrame, Sequence};
use crate::Result;
use crate::capture::{Clip, ClipFrame, Timing};

/// With more frames than this waiting to be tracked, a thread that brings another waits for the tracker.
const MOST_WAITING: usize = 16;

/// Takes decoded frames from many threads in any order, and tracks them in sequence.
///
/// The thread that brings the frame whose turn it is tracks that one and all that are waiting behind it. The others
/// leave theirs and go on decoding. So once the calls for the first `n` frames have returned, those frames are tracked.
#[derive(Default)]
pub struct InOrderTracker {
    queue: Mutex<Queue>,
    sequence: Mutex<Sequence>,
}

#[derive(Default)]
struct Queue {
    /// The index of the first frame that is not yet tracked. It never passes a bad one.
    turn: usize,
    waiting: BTreeMap<usize, Result<DecodedFrame>>,
}

impl InOrderTracker {
    /// Adds the frame at `index`. The call that reaches the first bad frame fails with it.
    pub fn put(&self, index: usize, decoded_frame: Result<DecodedFrame>) -> Result<()> {
        let mut queue = lock(&self.queue);
        if index != queue.turn {
            queue.waiting.insert(index, decoded_frame);
            if queue.waiting.len() > MOST_WAITING {
                drop(queue);
                self.with(|_| ());
            }
            return Ok(());
        }
        drop(queue);
        let (mut sequence, mut next) = (lock(&self.sequence), Some(decoded_frame));
        while let Some(decoded_frame) = next {
            let index = sequence.frame_count();
            sequence.push(decoded_frame.map_err(|error| error.in_frame(index))?);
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

impl Sequence {
    /// Measures a clip's frames up to `end_s`. With the feature `study`, they are decoded on all cores.
    pub fn read(clip: Clip, timing: &Timing, end_s: f64) -> Result<Self> {
        let tracker = InOrderTracker::default();
        tracker.with(|sequence| sequence.file_digest = clip.digest());
        let put = |(index, item): (usize, Result<(ClipFrame, bool)>)| {
            let (frame, is_needed) = item?;
            tracker.put(index, DecodedFrame::new(&frame, is_needed))
        };
        #[cfg(feature = "study")]
        clip.until(timing.clone(), end_s).enumerate().par_bridge().try_for_each(put)?;
        #[cfg(not(feature = "study"))]
        clip.until(timing.clone(), end_s).enumerate().try_for_each(put)?;
        Ok(tracker.with(std::mem::take))
    }
}

/// A panic while tracking fails its own request, so the frames that follow it are never judged.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
