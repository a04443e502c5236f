//! Streams one request's frames through the worker pool.

use std::fs::File;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::Call;
use super::pool::failed;
use super::telemetry::record_stage;
use crate::Result;
use crate::capture::{Clip, ClipFrame, RawShape, Timing};
use crate::verify::{Feed, Prepared, Sequence};

/// A request has two frames more in flight than there are workers, up to about this many bytes and within these
/// counts. Its upload waits for the rest.
const WINDOW_BYTES: usize = 5 << 20;
const WINDOW_FRAMES: std::ops::RangeInclusive<usize> = 3..=8;

type Job = Pin<Box<dyn Future<Output = Result<()>> + Send + Sync>>;

/// The frames of one request. Dropping it cancels those that no worker has taken.
pub(super) struct Frames {
    call: Arc<Call>,
    feed: Arc<Feed<OwnedSemaphorePermit>>,
    /// Sized by the first frame.
    window: Option<Arc<Semaphore>>,
    jobs: FuturesUnordered<Job>,
    pub(super) count: usize,
}

impl Frames {
    pub(super) fn new(call: Arc<Call>) -> Self {
        Self { call, feed: Arc::default(), window: None, jobs: FuturesUnordered::new(), count: 0 }
    }

    /// Queues the next frame, once there is room for it. It is hashed, and measured if it `is_needed`.
    pub(super) async fn push(&mut self, frame: ClipFrame, is_needed: bool) -> Result<()> {
        let footprint = frame.picture.footprint();
        let room = (WINDOW_BYTES / footprint.max(1))
            .min(self.call.service.config.workers() + 2)
            .clamp(*WINDOW_FRAMES.start(), *WINDOW_FRAMES.end());
        self.call.keep(if self.window.is_none() { room * footprint } else { 0 })?;
        let window = self.window.get_or_insert_with(|| Arc::new(Semaphore::new(room))).clone();
        let permit = loop {
            // A job that fails never frees the frames waiting behind it, so failures are watched for meanwhile.
            tokio::select! {
                biased;
                Some(outcome) = self.jobs.next() => outcome?,
                permit = window.clone().acquire_owned() => break permit.map_err(|_| failed())?,
            }
        };
        let (feed, index) = (self.feed.clone(), self.count);
        self.count += 1;
        let job = self.call.service.pool.run(move || {
            let started = Instant::now();
            let prepared = Prepared::new(&frame, is_needed);
            drop(frame);
            let decoded = record_stage("decode", started);
            feed.put(index, prepared, permit).map(|()| _ = record_stage("track", decoded))
        });
        self.jobs.push(Box::pin(job));
        Ok(())
    }

    /// Unpacks a clip on a thread of its own, since that waits on ffmpeg, and queues its frames up to `end_s`.
    pub(super) async fn push_clip(
        &mut self,
        file: File,
        raw: Option<RawShape>,
        timing: Timing,
        end_s: f64,
    ) -> Result<()> {
        let mut frames = self
            .call
            .read_clip(file, raw, {
                let feed = self.feed.clone();
                move |clip| {
                    feed.with(|sequence| sequence.file_digest = clip.digest());
                    clip.until(timing, end_s)
                }
            })
            .await?;
        while let Some(item) = frames.recv().await {
            let Some((frame, is_needed)) = item? else { return Ok(()) };
            self.push(frame, is_needed).await?;
        }
        Err(failed())
    }

    /// Waits for every frame so far to be tracked, then runs `read` on a worker.
    pub(super) async fn with<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&Sequence) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        while let Some(outcome) = self.jobs.next().await {
            outcome?;
        }
        let feed = self.feed.clone();
        self.call.judging(move || feed.with(|sequence| read(sequence))).await
    }
}

impl Call {
    /// Opens `file` as a clip and sends on what `items` makes of it, then `None`. If the receiver is dropped, reading
    /// stops and any ffmpeg is killed.
    pub(super) async fn read_clip<T, Items>(
        &self,
        file: File,
        raw: Option<RawShape>,
        items: impl FnOnce(Clip) -> Items + Send + 'static,
    ) -> Result<mpsc::Receiver<Result<Option<T>>>>
    where
        T: Send + 'static,
        Items: Iterator<Item = Result<T>>,
    {
        self.set_busy(true);
        let turn = self.service.clip_readers.clone().acquire_owned().await.map_err(|_| failed())?;
        let (limits, (sender, receiver)) = (self.service.config.limits, mpsc::channel(1));
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            match Clip::from_file(file, raw, &limits) {
                Ok(clip) => items(clip)
                    .map(|item| item.map(Some))
                    .chain([Ok(None)])
                    .all(|item| sender.blocking_send(item).is_ok()),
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
