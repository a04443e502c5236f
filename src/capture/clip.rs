//! A frame sequence in one folder or file.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use super::format::{Format, HEAD_BYTES, unsupported};
use super::tiff_pages::TiffPages;
use super::{Digest, Limits, Picture, RawShape, Tally, Timing, archive, video, y4m_frames};
use crate::error::fail;
use crate::{Error, Result};

/// One frame of a clip.
pub struct ClipFrame {
    /// The image, perhaps not yet decoded.
    pub picture: Picture,
    /// When it was taken, where the container says.
    pub time_s: Option<f64>,
}

pub(super) type Frames = Box<dyn Iterator<Item = Result<ClipFrame>> + Send>;

/// The frames of a folder, archive, multi-page TIFF or video, read one at a time. It ends at its first error.
pub struct Clip {
    frames: Option<Frames>,
    tally: Tally,
    count: usize,
    digest: Option<Digest>,
}

impl Clip {
    /// Opens a folder of images, or a clip file.
    pub fn open(path: &Path, raw: Option<RawShape>, limits: &Limits) -> Result<Self> {
        let open = || match path.is_dir() {
            true => Ok(Self::new(archive::folder(path, raw, *limits)?, None, limits)),
            false => Self::from_file(File::open(path)?, raw, limits),
        };
        open().map_err(|error: Error| error.about(path.display()))
    }

    /// Opens a clip file. `raw` is the shape of any headerless frames in an archive.
    pub fn from_file(mut file: File, raw: Option<RawShape>, limits: &Limits) -> Result<Self> {
        limits.check_bytes(file.metadata()?.len() as usize)?;
        let mut head = Vec::new();
        file.rewind()?;
        (&file).take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        file.rewind()?;
        let digest = Digest::of_reader(&file)?;
        file.rewind()?;
        let frames: Frames = match Format::of(&head) {
            Some(Format::Zip) => archive::zip(file, raw, *limits)?,
            Some(Format::Tar) => archive::tar(file, raw, *limits)?,
            Some(Format::Tiff) => Box::new(TiffPages::new(BufReader::new(file))?.frames(*limits)),
            Some(Format::Y4m) => y4m_frames::open(file, &head, *limits)?,
            Some(Format::Video(demuxer)) => video::open(file, demuxer, *limits)?,
            _ => return Err(unsupported(&head, "a zip, tar, multi-page TIFF, Y4M, MP4, MOV, AVI, MKV or WebM clip")),
        };
        Ok(Self::new(frames, Some(digest), limits))
    }

    /// Whether `path` is a folder or starts like an image, archive or video, and so is not a trace.
    pub fn is_at(path: &Path) -> bool {
        let mut head = Vec::new();
        let read = File::open(path).and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head));
        path.is_dir() || (read.is_ok() && Format::of(&head).is_some())
    }

    fn new(frames: Frames, digest: Option<Digest>, limits: &Limits) -> Self {
        Self { frames: Some(frames), tally: Tally::new(*limits), count: 0, digest }
    }

    /// The digest of the clip's file. A folder has none.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// The frames, with the container's times counted from its first, each with whether it comes by `end_s` and so
    /// needs decoding. A video ends with the first frame that does not, unless `timing` needs them all counted.
    pub fn until(mut self, timing: Timing, end_s: f64) -> impl Iterator<Item = Result<(ClipFrame, bool)>> + Send {
        let mut start_s = None;
        std::iter::from_fn(move || {
            Some(self.next()?.map(|mut frame| {
                frame.time_s = frame.time_s.map(|time_s| time_s - *start_s.get_or_insert(time_s));
                let is_late = timing.is_after(self.count - 1, frame.time_s, end_s);
                if is_late && frame.time_s.is_some() && !matches!(timing, Timing::Times(_)) {
                    self.frames = None;
                }
                (frame, !is_late)
            }))
        })
    }

    fn read(&mut self, frames: &mut Frames) -> Result<Option<ClipFrame>> {
        let Some(frame) = frames.next() else {
            if self.count == 0 {
                fail!(CorruptInput, "the clip holds no images; raw frames need their width and height");
            }
            return Ok(None);
        };
        let frame = frame.and_then(|frame| self.tally.add(frame.picture.size()).map(|()| frame));
        self.count += 1;
        frame.map(Some).map_err(|error| error.in_frame(self.count - 1))
    }
}

impl Iterator for Clip {
    type Item = Result<ClipFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut frames = self.frames.take()?;
        let frame = self.read(&mut frames).transpose()?;
        self.frames = frame.is_ok().then_some(frames);
        Some(frame)
    }
}
