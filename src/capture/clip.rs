//! A frame sequence in one folder or file.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::budget::Unlimited;
use super::format::{Format, HEAD_BYTES, unsupported};
use super::tiff_pages::TiffPages;
use super::{Budget, Digest, Limits, Picture, RawShape, Tally, Timing, archive, video, y4m};
use crate::{Code, Error, Result};

/// One frame of a clip.
pub struct ClipFrame {
    /// The image, perhaps not yet decoded.
    pub picture: Picture,
    /// When it was taken, where the container says.
    pub time_s: Option<f64>,
}

impl ClipFrame {
    /// The frame, out of its archive if it was left there.
    pub(super) fn unpacked(self) -> Result<Self> {
        Ok(Self { picture: self.picture.unpacked()?, ..self })
    }
}

/// Gives the next frame. Told that it `is_late`, a source may give it [unread](Picture::unread).
pub(super) type Frames = Box<dyn FnMut(bool) -> Result<Option<ClipFrame>> + Send>;

/// The frames of a folder, archive, multi-page TIFF or video, read one at a time.
pub struct Clip {
    frames: Option<Frames>,
    tally: Tally,
    count: usize,
    digest: Option<Digest>,
    /// Whether even a late frame has to be decoded to be passed over.
    is_compressed: bool,
}

impl Clip {
    /// Opens a folder of images, or a clip file. `raw` is the shape of any headerless frames in it.
    pub fn open(path: &Path, raw: Option<RawShape>, limits: &Limits) -> Result<Self> {
        let open = || {
            if path.is_dir() {
                return Ok(Self::new(archive::folder(path, raw, *limits, Arc::new(Unlimited))?, None, limits));
            }
            let file = File::open(path)?;
            limits.check_bytes(file.metadata()?.len() as usize)?;
            let digest = Digest::of_reader(&file)?;
            Self::from_file(file, digest, raw, limits, Arc::new(Unlimited))
        };
        open().map_err(|error: Error| error.about(path.display()))
    }

    pub(super) fn from_file(
        mut file: File,
        digest: Digest,
        raw: Option<RawShape>,
        limits: &Limits,
        budget: Arc<dyn Budget>,
    ) -> Result<Self> {
        file.rewind()?;
        let head = head_of(&file)?;
        file.rewind()?;
        let format = Format::of(&head);
        let frames: Frames = match format {
            Some(Format::Zip) => archive::zip(file, raw, *limits, budget)?,
            Some(Format::Tar) => archive::tar(file, raw, *limits, budget)?,
            Some(Format::Tiff) => TiffPages::new(BufReader::new(file))?.frames(*limits, budget),
            Some(Format::Y4m) => y4m::open(file, *limits),
            Some(Format::Video(demuxer)) => video::open(file, demuxer, *limits, budget)?,
            _ => return Err(unsupported(&head, "a zip, tar, multi-page TIFF, Y4M, MP4, MOV, AVI, MKV or WebM clip")),
        };
        Ok(Self { is_compressed: matches!(format, Some(Format::Video(_))), ..Self::new(frames, Some(digest), limits) })
    }

    /// Whether `path` is a folder or starts like an image, archive or video, and so is not a trace.
    pub fn is_at(path: &Path) -> bool {
        path.is_dir() || File::open(path).and_then(|file| head_of(&file)).is_ok_and(|head| Format::of(&head).is_some())
    }

    fn new(frames: Frames, digest: Option<Digest>, limits: &Limits) -> Self {
        Self { frames: Some(frames), tally: Tally::new(*limits), count: 0, digest, is_compressed: false }
    }

    /// The digest of the clip's file. A folder has none.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// The frames, with the container's times counted from its first, each with whether it comes by `end_s` and so
    /// needs decoding. A compressed video ends with the first frame that does not, unless `timing` needs them all counted.
    /// An archive's frames may still be packed, which [`Prepared`](crate::verify::Prepared) sees to.
    pub fn until(mut self, timing: Timing, end_s: f64) -> impl Iterator<Item = Result<(ClipFrame, bool)>> + Send {
        let mut start_s = None;
        std::iter::from_fn(move || {
            Some(self.advance(timing.is_after(self.count, None, end_s))?.map(|mut frame| {
                frame.time_s = frame.time_s.map(|time_s| time_s - *start_s.get_or_insert(time_s));
                let is_late = timing.is_after(self.count - 1, frame.time_s, end_s);
                if is_late && self.is_compressed && !matches!(timing, Timing::Times(_)) {
                    self.frames = None;
                }
                (frame, !is_late)
            }))
        })
    }

    fn advance(&mut self, is_late: bool) -> Option<Result<ClipFrame>> {
        let mut frames = self.frames.take()?;
        let Some(frame) = frames(is_late).transpose() else {
            let problem = "the clip holds no images; raw frames need their width and height";
            return (self.count == 0).then(|| Err(Error::new(Code::CorruptInput, problem)));
        };
        let frame = frame.and_then(|frame| self.tally.add(frame.picture.size()).map(|()| frame));
        self.frames = frame.is_ok().then_some(frames);
        self.count += 1;
        Some(frame.map_err(|error| error.in_frame(self.count - 1)))
    }
}

impl Iterator for Clip {
    type Item = Result<ClipFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.advance(false)?.and_then(|frame| frame.unpacked().map_err(|error| error.in_frame(self.count - 1))))
    }
}

fn head_of(file: &File) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES as u64).read_to_end(&mut head).map(|_| head)
}
