//! Streams one request's frames through the worker pool.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc;

use super::Call;
use super::pool::failed;
use super::telemetry::record_stage;
use crate::capture::{Arriving, ClipFrame, RawShape, Timing};
use crate::verify::{Feed, Prepared, Sequence};
use crate::{Error, Result};

/// A request has about this many bytes of frames in flight, but enough to keep every worker busy, and never more than
/// this many. Its upload waits for the rest.
const WINDOW_BYTES: usize = 2 << 20;
const MOST_FRAMES: usize = 16;

type Job = Pin<Box<dyn Future<Output = Result<()>> + Send + Sync>>;

/// The frames of one request. Dropping it cancels those that no worker has taken.
pub(super) struct Frames {
    call: Arc<Call>,
    feed: Arc<Feed>,
    /// Those in flight, oldest first, each with the bytes that it holds.
    jobs: VecDeque<(Job, usize)>,
    /// The most that they have held together, which is set aside in the budget.
    most_bytes: usize,
    pub(super) count: usize,
}

impl Frames {
    pub(super) fn new(call: Arc<Call>) -> Self {
        Self { call, feed: Arc::default(), jobs: VecDeque::new(), most_bytes: 0, count: 0 }
    }

    /// Queues the next frame from `field`, once there is room for it. It is hashed, and measured if it `is_needed`.
    pub(super) async fn push(&mut self, field: &'static str, frame: ClipFrame, is_needed: bool) -> Result<()> {
        let (index, footprint) = (self.count, frame.picture.footprint());
        let bytes = |jobs: &VecDeque<(Job, usize)>| footprint + jobs.iter().map(|job| job.1).sum::<usize>();
        let enough = self.call.service.config.workers() + 2;
        while self.jobs.len() >= MOST_FRAMES || (self.jobs.len() >= enough && bytes(&self.jobs) > WINDOW_BYTES) {
            // Waking this task takes a worker's core from it, so that is done once for half the window.
            self.finish(self.jobs.len() / 2).await?;
        }
        let more_bytes = bytes(&self.jobs).saturating_sub(self.most_bytes);
        self.call.keep(more_bytes)?;
        self.most_bytes += more_bytes;
        let feed = self.feed.clone();
        self.count += 1;
        let job = self.call.service.pool.run(move || {
            let started = Instant::now();
            let prepared = Prepared::new(&frame, is_needed);
            drop(frame);
            let decoded = record_stage("decode", started);
            feed.put(index, prepared).map_err(|error| Error { field: Some(field.into()), ..error })?;
            record_stage("track", decoded);
            Ok(())
        });
        self.jobs.push_back((Box::pin(job), footprint));
        Ok(())
    }

    /// Waits for the `count` oldest jobs, and so for their frames to be tracked. The newest is likely to end last.
    async fn finish(&mut self, count: usize) -> Result<()> {
        for (job, _) in self.jobs.drain(..count).rev() {
            job.await?;
        }
        Ok(())
    }

    /// Ends `clip`. One that was held is unpacked now, and its frames up to `end_s` are queued.
    pub(super) async fn end_clip(
        &mut self,
        clip: Arriving,
        raw: Option<RawShape>,
        timing: Timing,
        end_s: f64,
    ) -> Result<()> {
        let (digest, limits) = (clip.digest(), self.call.service.config.limits);
        if clip.is_held() {
            let open = move || {
                Ok(clip.finish(raw, &limits)?.into_iter().flat_map(move |clip| clip.until(timing.clone(), end_s)))
            };
            let mut frames = self.call.read_apart(open).await?;
            while let Some((frame, is_needed)) = frames.recv().await.ok_or_else(failed)?? {
                self.push("clip", frame, is_needed).await?;
            }
        } else {
            clip.finish(raw, &limits)?;
        }
        self.finish(self.jobs.len()).await?;
        self.feed.with(|sequence| sequence.file_digest = Some(digest));
        Ok(())
    }

    /// Waits for every frame so far to be tracked, then runs `read` on a worker.
    pub(super) async fn with<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&Sequence) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.finish(self.jobs.len()).await?;
        let feed = self.feed.clone();
        self.call.judging(move || feed.with(|sequence| read(sequence))).await
    }
}

impl Call {
    /// Reads a held clip on a thread of its own, since that waits on ffmpeg, and sends on its items, then `None`. If
    /// the receiver is dropped, reading stops and any ffmpeg is killed.
    pub(super) async fn read_apart<T: Send + 'static, Items: Iterator<Item = Result<T>>>(
        &self,
        open: impl FnOnce() -> Result<Items> + Send + 'static,
    ) -> Result<mpsc::Receiver<Result<Option<T>>>> {
        self.set_busy(true);
        let turn = self.service.clip_readers.clone().acquire_owned().await.map_err(|_| failed())?;
        let (sender, receiver) = mpsc::channel(1);
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            match open() {
                Ok(items) => {
                    items.map(|item| item.map(Some)).chain([Ok(None)]).all(|item| sender.blocking_send(item).is_ok())
                }
                Err(error) => sender.blocking_send(Err(error)).is_ok(),
            }
        });
        Ok(receiver)
    }

    /// Runs a job that reaches a verdict on a worker, and times it.
    pub(super) async fn judging<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let timed = move || {
            let started = Instant::now();
            let result = job();
            record_stage("judge", started);
            result
        };
        self.service.pool.run(timed).await
    }
}
