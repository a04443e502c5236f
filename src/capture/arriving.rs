//! A clip on its way in. Y4M yields its frames as it arrives; anything else needs seeking, and is held until it is whole.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use super::budget::Unlimited;
use super::format::{Format, HEAD_BYTES};
use super::y4m::Y4m;
use super::{Budget, Clip, ClipFrame, Digest, Limits, RawShape};
use crate::Result;

/// The pieces of a clip so far.
pub struct Arriving {
    hasher: blake3::Hasher,
    sink: Sink,
}

enum Sink {
    Streamed(Y4m),
    Held { file: File, head: Vec<u8> },
}

impl Arriving {
    /// A clip that will start with `head`.
    pub fn new(head: &[u8], limits: &Limits) -> Result<Self> {
        let sink = match Format::of(head) {
            Some(Format::Y4m) => Sink::Streamed(Y4m::new(*limits)),
            _ => Sink::Held { file: memory_file()?, head: Vec::new() },
        };
        Ok(Self { hasher: blake3::Hasher::new(), sink })
    }

    /// Whether its bytes stay in memory until it is read.
    pub fn is_held(&self) -> bool {
        matches!(self.sink, Sink::Held { .. })
    }

    /// Whether reading it takes an ffmpeg.
    pub fn is_video(&self) -> bool {
        matches!(&self.sink, Sink::Held { head, .. } if matches!(Format::of(head), Some(Format::Video(_))))
    }

    /// The memory that it holds: all that has arrived or, for a streamed clip, room for the next frame.
    pub fn footprint(&self) -> usize {
        match &self.sink {
            Sink::Streamed(stream) => stream.frame_bytes(),
            Sink::Held { .. } => self.hasher.count() as usize,
        }
    }

    /// Takes bytes from the front of `input` until they complete a frame or run out.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>> {
        let whole = *input;
        let frame = match &mut self.sink {
            Sink::Streamed(stream) => stream.read(input)?,
            Sink::Held { file, head } => {
                head.extend(input.iter().take(HEAD_BYTES - head.len()));
                file.write_all(std::mem::take(input)).map(|()| None)?
            }
        };
        self.hasher.update(&whole[..whole.len() - input.len()]);
        Ok(frame)
    }

    /// The digest of all that has arrived.
    pub fn digest(&self) -> Digest {
        Digest(self.hasher.finalize())
    }

    /// The frames that [`read`](Self::read) has not yielded: all of a held clip's, and `None` for a streamed one.
    pub fn finish(self, raw: Option<RawShape>, limits: &Limits) -> Result<Option<Clip>> {
        self.finish_within(raw, limits, Arc::new(Unlimited))
    }

    /// The same, for a program whose captures share a `budget`.
    pub fn finish_within(
        self,
        raw: Option<RawShape>,
        limits: &Limits,
        budget: Arc<dyn Budget>,
    ) -> Result<Option<Clip>> {
        let digest = self.digest();
        match self.sink {
            Sink::Streamed(stream) => stream.finish().map(|()| None),
            Sink::Held { file, .. } => Clip::from_file(file, digest, raw, limits, budget).map(Some),
        }
    }
}

/// A seekable file that has no name and vanishes when it is closed. On Linux it lives in memory, never on disk.
fn memory_file() -> std::io::Result<File> {
    #[cfg(target_os = "linux")]
    return memfile::MemFile::create_default("irislive-clip").map(memfile::MemFile::into_file);
    #[cfg(not(target_os = "linux"))]
    return tempfile::tempfile();
}
