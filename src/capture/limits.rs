//! How much input is taken. Each limit is checked before the memory that it guards is allocated.

use crate::Result;
use crate::error::fail;

/// The most that one capture may hold.
///
/// The defaults admit Czajka's 30 s recordings, and 5 s of 1440×1080 at 60 frames a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "server", derive(clap::Args), command(next_help_heading = "Input limits", about = None, long_about = None))]
pub struct Limits {
    /// Most bytes in one capture, before and after unpacking an archive
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_BYTES", default_value_t = Self::DEFAULT.max_bytes))]
    pub max_bytes: usize,
    /// Most bytes in one image file, trace or model
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_FRAME_BYTES", default_value_t = Self::DEFAULT.max_frame_bytes))]
    pub max_frame_bytes: usize,
    /// Most frames in one capture
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_FRAMES", default_value_t = Self::DEFAULT.max_frames))]
    pub max_frames: usize,
    /// Most pixels along either side of a frame
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_SIDE", default_value_t = Self::DEFAULT.max_side))]
    pub max_side: usize,
    /// Most decoded pixels in all the frames of one capture
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_PIXELS", default_value_t = Self::DEFAULT.max_pixels))]
    pub max_pixels: usize,
    /// Most entries in an archive or folder, litter included
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_ENTRIES", default_value_t = Self::DEFAULT.max_entries))]
    pub max_entries: usize,
    /// Most samples in one trace
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_SAMPLES", default_value_t = Self::DEFAULT.max_samples))]
    pub max_samples: usize,
    /// Most seconds that ffmpeg may spend on one video
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_VIDEO_S", default_value_t = Self::DEFAULT.max_video_s))]
    pub max_video_s: u64,
    /// Most MiB that ffmpeg may use for one video. The service allows it half of its memory budget at most
    #[cfg_attr(feature = "server", arg(long, env = "IRISLIVE_MAX_VIDEO_MB", default_value_t = Self::DEFAULT.max_video_mb))]
    pub max_video_mb: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Limits {
    const DEFAULT: Self = Self {
        max_bytes: 1 << 30,
        max_frame_bytes: 32 << 20,
        max_frames: 10_000,
        max_side: 4096,
        max_pixels: 3_000_000_000,
        max_entries: 30_000,
        max_samples: 200_000,
        max_video_s: 60,
        max_video_mb: 352,
    };

    /// Refuses a capture of more than `max_bytes`.
    pub(crate) fn check_bytes(&self, bytes: usize) -> Result<()> {
        within(bytes, self.max_bytes, "bytes in the capture", "max-bytes")
    }

    /// Refuses one file of more than `max_frame_bytes`.
    pub(crate) fn check_frame_bytes(&self, bytes: usize) -> Result<()> {
        within(bytes, self.max_frame_bytes, "bytes in one file", "max-frame-bytes")
    }

    /// Refuses a capture of more than `max_frames`.
    pub(crate) fn check_frames(&self, frames: usize) -> Result<()> {
        within(frames, self.max_frames, "frames", "max-frames")
    }

    /// Refuses a trace of more than `max_samples`.
    pub(crate) fn check_samples(&self, samples: usize) -> Result<()> {
        within(samples, self.max_samples, "samples", "max-samples")
    }

    pub(super) fn check_entries(&self, entries: usize) -> Result<()> {
        within(entries, self.max_entries, "entries", "max-entries")
    }

    pub(super) fn check_size(&self, (width, height): (usize, usize)) -> Result<()> {
        if width == 0 || height == 0 {
            fail!(CorruptInput, "the image is {width}×{height} pixels");
        }
        within(width.max(height), self.max_side, "pixels along one side", "max-side")
    }
}

fn within(found: usize, limit: usize, what: &str, setting: &str) -> Result<()> {
    if found > limit {
        fail!(LimitExceeded, "{found} {what} is over the limit of {limit} (--{setting})");
    }
    Ok(())
}

pub(super) fn check_same_size(size: (usize, usize), first: (usize, usize)) -> Result<()> {
    if size != first {
        fail!(MixedFrameSizes, "{}×{} pixels, but the first frame is {}×{}", size.0, size.1, first.0, first.1);
    }
    Ok(())
}

/// Counts a capture's frames against its [`Limits`], and holds them to one size.
#[derive(Clone, Debug)]
pub(crate) struct FrameCounter {
    limits: Limits,
    frames: usize,
    size: Option<(usize, usize)>,
}

impl FrameCounter {
    /// A counter of no frames.
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, frames: 0, size: None }
    }

    /// How many frames it has counted.
    pub(super) fn frames(&self) -> usize {
        self.frames
    }

    /// Counts one more frame of `(width, height)`.
    pub(crate) fn add(&mut self, size: (usize, usize)) -> Result<()> {
        check_same_size(size, *self.size.get_or_insert(size))?;
        self.frames += 1;
        self.limits.check_frames(self.frames)?;
        within(self.frames.saturating_mul(size.0 * size.1), self.limits.max_pixels, "decoded pixels", "max-pixels")
    }
}
