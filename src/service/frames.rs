//! Streams one request's frames through the worker pool.

use std::collections::{BTreeMap, VecDeque};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use super::Call;
use super::clips::{Clip, ClipReader, ReadFrame};
use super::memory::GrowingReservation;
use super::metrics::record_stage;
use super::resources::{Need, Permit};
use crate::capture::{ClipFrame, Picture, RawShape, Timing};
use crate::verify::{DecodedFrame, InOrderTracker, Sequence};
use crate::{Error, Result};

/// A request has about this many bytes of frames in flight, but enough to keep every worker busy, and never more than
/// this many. Its upload waits for the rest.
const WINDOW_BYTES: usize = 2 << 20;
const MOST_FRAMES: usize = 16;
/// However many workers there are, a request's frames in flight take no more than this part of the budget.
const MOST_BUDGET_PART: usize = 4;
/// What a sequence keeps in all, and for each frame that it has measured.
const SEQUENCE_BYTES: usize = 1 << 20;
const MEASUREMENT_BYTES: usize = 9 << 10;

/// A frame in flight.
struct Job {
    done: Pin<Box<dyn Future<Output = Result<()>> + Send + Sync>>,
    bytes: usize,
    /// A decoded frame may wait for its turn after its job has ended, so both hold its memory.
    _memory: Arc<(Permit, Arc<Option<Permit>>)>,
}

/// The frames of one request. Dropping it cancels those that no worker has taken.
pub(super) struct Frames {
    call: Arc<Call>,
    tracker: Arc<InOrderTracker>,
    /// Oldest first.
    jobs: VecDeque<Job>,
    measurements: GrowingReservation,
    pub(super) count: usize,
    /// Whether any frame may have to be sent back, so that all that are measured must be kept as they came.
    pub(super) keeps_pictures: bool,
    kept: Vec<(usize, Picture, Arc<Option<Permit>>)>,
}

impl Frames {
    pub(super) fn new(call: Arc<Call>) -> Self {
        Self {
            call,
            tracker: Arc::default(),
            jobs: VecDeque::new(),
            measurements: GrowingReservation::default(),
            count: 0,
            keeps_pictures: false,
            kept: Vec::new(),
        }
    }

    /// The pictures that were kept, by their indices.
    pub(super) fn kept_pictures(&self) -> BTreeMap<usize, Picture> {
        self.kept.iter().map(|(index, picture, _)| (*index, picture.clone())).collect()
    }

    /// Queues the next frame from `field`, once there is room for it. It is hashed, and measured if it `is_needed`.
    /// `file` is its file's memory, unless its bytes carry that themselves.
    pub(super) async fn push(
        &mut self,
        field: &'static str,
        frame: ClipFrame,
        file: Option<Permit>,
        is_needed: bool,
    ) -> Result<()> {
        let decoded_bytes = if is_needed { frame.picture.frame_bytes() } else { 0 };
        let (index, bytes) = (self.count, frame.picture.file_bytes() + decoded_bytes);
        while !self.has_room_for(bytes) {
            // Waking this task takes a worker's core from it, so that is done once for half the window.
            self.finish(self.jobs.len().div_ceil(2)).await?;
        }
        self.measurements.grow_to(SEQUENCE_BYTES + index * MEASUREMENT_BYTES, &self.call).await?;
        let file = Arc::new(file);
        if self.keeps_pictures && is_needed {
            self.kept.push((index, frame.picture.clone(), file.clone()));
        }
        let memory = Arc::new((self.call.resources.acquire(Need::Memory(decoded_bytes)).await?, file));
        let (tracker, budget, held) = (self.tracker.clone(), self.call.budget(), memory.clone());
        self.count += 1;
        let done = self.call.service.pool.run(&self.call.caller.id, move || {
            let (started, _held) = (Instant::now(), held);
            let mut _scratch = None;
            let prepare = || {
                let picture = if is_needed { frame.picture.unpacked()? } else { frame.picture };
                _scratch = is_needed.then(|| budget.scratch_for(&picture)).transpose()?;
                DecodedFrame::new(&ClipFrame { picture, time_s: frame.time_s }, is_needed)
            };
            let decoded_frame = prepare();
            let decoded = record_stage("decode", started);
            tracker.put(index, decoded_frame).map_err(|error| Error { field: Some(field.into()), ..error })?;
            record_stage("track", decoded);
            Ok(())
        });
        self.jobs.push_back(Job { done: Box::pin(done), bytes, _memory: memory });
        Ok(())
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        let (config, count) = (&self.call.service.config, self.jobs.len());
        let total = bytes + self.jobs.iter().map(|job| job.bytes).sum::<usize>();
        let is_wanted = count < MOST_FRAMES && (count < config.workers() + 2 || total <= WINDOW_BYTES);
        count == 0 || (is_wanted && total <= config.memory_budget() / MOST_BUDGET_PART)
    }

    /// Waits for the `count` oldest jobs, and so for their frames to be tracked. The newest is likely to end last.
    async fn finish(&mut self, count: usize) -> Result<()> {
        for job in self.jobs.iter_mut().take(count).rev() {
            job.done.as_mut().await?;
        }
        self.jobs.drain(..count);
        Ok(())
    }

    /// Ends `clip`. One that was held is unpacked now, and its frames up to `end_s` are queued.
    pub(super) async fn end_clip(
        &mut self,
        clip: Clip,
        raw: Option<RawShape>,
        timing: Timing,
        end_s: f64,
    ) -> Result<()> {
        let (digest, call) = (clip.arriving.digest(), self.call.clone());
        let mut reader = ClipReader::open(&call, clip, raw, timing, end_s).await?;
        while let Some(ReadFrame { frame, is_needed, permit }) = reader.next(&call).await? {
            self.push("clip", frame, Some(permit), is_needed).await?;
        }
        self.finish(self.jobs.len()).await?;
        self.tracker.with(|sequence| sequence.file_digest = Some(digest));
        Ok(())
    }

    /// Waits for every frame so far to be tracked, then runs `read` on a worker.
    pub(super) async fn with<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&Sequence) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.finish(self.jobs.len()).await?;
        let tracker = self.tracker.clone();
        self.call.run_judge(0, move || tracker.with(|sequence| read(sequence))).await
    }
}
