//! A clip on its way in. Y4M yields its frames as it arrives; anything else needs seeking, and is held until it is whole.

use std::fs::File;
use std::io::Write;

use super::format::Format;
use super::y4m::Y4m;
use super::{Clip, ClipFrame, Digest, Limits, RawShape};
use crate::Result;

/// The pieces of a clip so far.
pub struct Arriving {
    hasher: blake3::Hasher,
    sink: Sink,
}

enum Sink {
    Streamed(Y4m),
    Held(File),
}

impl Arriving {
    /// A clip that will start with `head`.
    pub fn new(head: &[u8], limits: &Limits) -> Result<Self> {
        let sink = match Format::of(head) {
            Some(Format::Y4m) => Sink::Streamed(Y4m::new(*limits)),
            _ => Sink::Held(memory_file()?),
        };
        Ok(Self { hasher: blake3::Hasher::new(), sink })
    }

    /// Whether its bytes stay in memory until it is read.
    pub fn is_held(&self) -> bool {
        matches!(self.sink, Sink::Held(_))
    }

    /// Takes bytes from the front of `input` until they complete a frame or run out.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>> {
        let whole = *input;
        let frame = match &mut self.sink {
            Sink::Streamed(stream) => stream.read(input)?,
            Sink::Held(file) => file.write_all(std::mem::take(input)).map(|()| None)?,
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
        let digest = self.digest();
        match self.sink {
            Sink::Streamed(stream) => stream.finish().map(|()| None),
            Sink::Held(file) => Clip::from_file(file, digest, raw, limits).map(Some),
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
