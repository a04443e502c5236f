//! Reading a clip that was held until it was whole.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::mpsc;

use super::Call;
use super::job_budget::JobBudget;
use super::memory::GrowingReservation;
use super::pool::job_failed;
use super::resources::{Need, Permit};
use crate::Result;
use crate::capture::{Arriving, Budget, ClipFrame, Limits, RawShape, Reservation, Timing};

/// One job reads up to this many frames, or this many bytes of them.
const BATCH_FRAMES: usize = 8;
const BATCH_BYTES: usize = 1 << 20;

/// A clip that is arriving, with the memory that it takes.
pub(super) struct Clip {
    pub(super) arriving: Arriving,
    pub(super) memory: GrowingReservation,
}

/// A frame out of a clip.
pub(super) struct ReadFrame {
    pub(super) frame: ClipFrame,
    /// Whether it comes early enough to matter.
    pub(super) is_needed: bool,
    /// The memory of its file.
    pub(super) permit: Permit,
}

type Source = Box<dyn Iterator<Item = Result<ReadFrame>> + Send + 'static>;

/// The frames of a held clip. Dropping this stops the reading, and kills any ffmpeg.
pub(super) enum ClipReader {
    /// A video is read on a thread of its own, which mostly waits for ffmpeg. It ends with `None`.
    Video(mpsc::Receiver<Result<Option<ReadFrame>>>),
    /// Anything else is read by the workers, a batch at a time.
    Batches { source: Option<std::sync::Mutex<Source>>, batch: VecDeque<Result<ReadFrame>> },
}

/// A request's budget, which also keeps the clip's own bytes in it for as long as any reader has the file open.
struct ClipBudget {
    budget: JobBudget,
    _file: GrowingReservation,
}

impl Budget for ClipBudget {
    fn reserve(&self, bytes: usize) -> Result<Box<dyn Reservation>> {
        self.budget.reserve(bytes)
    }

    fn is_withdrawn(&self) -> bool {
        self.budget.is_withdrawn()
    }
}

impl ClipReader {
    /// Starts on the frames of `clip`, of which those up to `end_s` are needed.
    pub(super) async fn open(
        call: &Call,
        clip: Clip,
        raw: Option<RawShape>,
        timing: Timing,
        end_s: f64,
    ) -> Result<Self> {
        let (config, is_video) = (&call.service.config, clip.arriving.is_video());
        let max_video_mb = config.limits.max_video_mb.min(config.memory_budget_mb.get() as usize / 2);
        let (limits, budget) = (Limits { max_video_mb, ..config.limits }, call.budget());
        let open = move || -> Result<Source> {
            let budget = Arc::new(ClipBudget { budget, _file: clip.memory });
            let frames = clip.arriving.finish(raw, &limits, budget.clone())?;
            Ok(Box::new(frames.until(timing, end_s).map(move |item| {
                let (frame, is_needed) = item?;
                Ok(ReadFrame {
                    permit: budget.budget.acquire(Need::Memory(frame.picture.file_bytes()))?,
                    frame,
                    is_needed,
                })
            })))
        };
        call.set_busy(true);
        if !is_video {
            return Ok(Self::Batches { source: Some(call.run(0, open).await?.into()), batch: VecDeque::new() });
        }
        let (turn, (sender, receiver)) = (call.resources.acquire(Need::Video).await?, mpsc::channel(1));
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let frames = open().unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
            frames.map(|frame| frame.map(Some)).chain([Ok(None)]).all(|item| sender.blocking_send(item).is_ok())
        });
        Ok(Self::Video(receiver))
    }

    pub(super) async fn next(&mut self, call: &Call) -> Result<Option<ReadFrame>> {
        match self {
            Self::Video(frames) => frames.recv().await.ok_or_else(job_failed)?,
            Self::Batches { source, batch } => {
                if let Some(rest) = source.take_if(|_| batch.is_empty()) {
                    let rest = rest.into_inner().map_err(|_| job_failed())?;
                    let (rest, frames) = call.run(0, move || Ok(read_batch(rest))).await?;
                    (*source, *batch) = (rest.map(Into::into), frames);
                }
                batch.pop_front().transpose()
            }
        }
    }
}

/// The source comes back unless it has ended.
fn read_batch(mut source: Source) -> (Option<Source>, VecDeque<Result<ReadFrame>>) {
    let (mut batch, mut bytes) = (VecDeque::new(), 0);
    while batch.len() < BATCH_FRAMES && bytes < BATCH_BYTES {
        let Some(item) = source.next() else { return (None, batch) };
        bytes += item.as_ref().map_or(BATCH_BYTES, |read| read.frame.picture.file_bytes());
        batch.push_back(item);
    }
    (Some(source), batch)
}
