//! A clip on its way in. Y4M, Motion JPEG and a sorted tar yield their frames as they arrive. Anything else needs
//! seeking, and is held until it is whole.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use super::format::{Format, HEAD_BYTES};
use super::mjpeg::Mjpeg;
use super::source::{Source, Splitter};
use super::tar_stream::TarStream;
use super::y4m::Y4m;
use super::{Budget, Clip, ClipFrame, Digest, FrameCounter, Limits, RawShape};
use crate::Result;

/// Which clips may yield their frames as they arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streaming {
    /// None may.
    Never,
    /// Y4M and Motion JPEG may, but not a tar.
    VideoOnly,
    /// Any that can.
    Always,
}

/// The pieces of a clip so far.
pub struct Arriving {
    hasher: blake3::Hasher,
    sink: Sink,
    /// The frames that it has yielded.
    counter: FrameCounter,
}

enum Sink {
    Streamed(Box<dyn Splitter>),
    Tar(Box<TarStream>),
    Held { file: File, head: Vec<u8> },
}

impl Arriving {
    /// A clip that will start with `head`. `raw` is the shape of any raw frames, if it is known yet.
    pub fn new(head: &[u8], raw: Option<RawShape>, streaming: Streaming, limits: &Limits) -> Result<Self> {
        let sink = match Format::of(head).filter(|_| streaming != Streaming::Never) {
            Some(Format::Y4m) => Sink::Streamed(Box::new(Y4m::new(*limits))),
            Some(Format::Jpeg | Format::MimeJpegs) if raw.is_none() => Sink::Streamed(Box::new(Mjpeg::new(*limits))),
            Some(Format::Tar) => Sink::Tar(Box::new(TarStream::new(raw, streaming == Streaming::Always, *limits))),
            _ => Sink::Held { file: memory_file()?, head: Vec::new() },
        };
        Ok(Self { hasher: blake3::Hasher::new(), sink, counter: FrameCounter::new(*limits) })
    }

    /// Whether reading it may take an ffmpeg.
    pub fn is_video(&self) -> bool {
        matches!(&self.sink, Sink::Held { head, .. } if matches!(Format::of(head), Some(Format::Video(_))))
    }

    /// The memory that it holds: all that has arrived or, for a streamed clip, room for the next frame.
    pub fn footprint(&self) -> usize {
        match &self.sink {
            Sink::Streamed(splitter) => splitter.footprint(),
            Sink::Tar(tar) => tar.footprint(),
            Sink::Held { .. } => self.hasher.count() as usize,
        }
    }

    /// Takes bytes from the front of `input` until they complete a frame or run out.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<Option<ClipFrame>> {
        let whole = *input;
        let frame = match &mut self.sink {
            Sink::Streamed(splitter) => splitter.read(input)?,
            Sink::Tar(tar) => tar.read(input)?,
            Sink::Held { file, head } => {
                head.extend(input.iter().take(HEAD_BYTES - head.len()));
                file.write_all(std::mem::take(input)).map(|()| None)?
            }
        };
        self.hasher.update(&whole[..whole.len() - input.len()]);
        frame.map(|frame| self.counter.add(frame.picture.size()).map(|()| frame)).transpose()
    }

    /// The digest of all that has arrived.
    pub fn digest(&self) -> Digest {
        Digest(self.hasher.finalize())
    }

    /// Whether it starts like no clip, and so may be a trace or raw frames.
    pub(crate) fn is_of_no_clip_format(&self) -> bool {
        matches!(&self.sink, Sink::Held { head, .. } if Format::of(head).is_none())
    }

    /// The whole of such a file.
    pub(crate) fn take_file(&mut self, limits: &Limits) -> Result<Vec<u8>> {
        use std::io::{Read, Seek};
        limits.check_frame_bytes(self.hasher.count() as usize)?;
        let mut bytes = Vec::new();
        if let Sink::Held { file, .. } = &mut self.sink {
            file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        }
        Ok(bytes)
    }

    /// The frames that [`read`](Self::read) has not yielded.
    pub fn finish(self, raw: Option<RawShape>, limits: &Limits, budget: Arc<dyn Budget>) -> Result<Clip> {
        let digest = self.digest();
        let rest: Source = match self.sink {
            Sink::Streamed(splitter) => splitter.finish().map(|()| Box::new(|_| Ok(None)))?,
            Sink::Tar(tar) => tar.finish(raw, *limits, budget)?,
            Sink::Held { file, .. } => return Clip::from_file(file, digest, raw, limits, budget),
        };
        Ok(Clip::new(rest, Some(digest), self.counter))
    }
}

/// A seekable file that has no name and vanishes when it is closed. On Linux it lives in memory, never on disk.
fn memory_file() -> std::io::Result<File> {
    #[cfg(target_os = "linux")]
    return memfile::MemFile::create_default("irislive-clip").map(memfile::MemFile::into_file);
    #[cfg(not(target_os = "linux"))]
    return tempfile::tempfile();
}
