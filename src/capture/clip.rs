//! A frame sequence in one folder or file.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::format::{Container, Format, HEAD_BYTES, unsupported};
use super::mjpeg::Mjpeg;
use super::source::{CLIP_FORMATS, Source, split_file};
use super::y4m::Y4m;
use super::{Budget, ClipFrame, Digest, FrameCounter, Limits, RawShape, Timing, Unlimited};
use super::{archive, avi, ffmpeg, raw_frames, tiff_clip, video};
use crate::{Code, Error, Result};

/// The frames of a folder, archive, multi-page TIFF or video, read one at a time.
///
/// [`Judge::clip`](crate::verify::Judge::clip) has an example. A clip is also an iterator of its frames.
pub struct Clip {
    frames: Option<Source>,
    counter: FrameCounter,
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
                let frames = archive::folder(path, raw, *limits, Arc::new(Unlimited))?;
                return Ok(Self::new(frames, None, FrameCounter::new(*limits)));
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
        let length = file.metadata()?.len();
        let is_raw = |format: &Format| format.may_be_raw_pixels() && raw.is_some_and(|raw| raw.divides(length));
        let format = Format::of(&head).filter(|format| !is_raw(format));
        let frames: Source = match (format, raw) {
            (Some(Format::Zip), _) => archive::zip(file, raw, *limits, budget)?,
            (Some(Format::Tar), _) => archive::tar(file, raw, *limits, budget)?,
            (Some(Format::Tiff), _) => tiff_clip::open(file, *limits, budget)?,
            (Some(Format::Y4m), _) => split_file(file, Y4m::new(*limits)),
            (Some(Format::Jpeg | Format::MimeJpegs), _) => split_file(file, Mjpeg::new(*limits)),
            (Some(Format::Video(container)), _) => {
                match (container == Container::Avi).then(|| avi::open(&file, *limits)).flatten() {
                    Some(jpegs) => jpegs,
                    None => video::open(ffmpeg::Input { file, container, limits: *limits, budget })?,
                }
            }
            (None, Some(shape)) if length > 0 => raw_frames::open(file, shape, *limits)?,
            _ => return Err(unsupported(&head, CLIP_FORMATS)),
        };
        let is_compressed = matches!(format, Some(Format::Video(_)));
        Ok(Self { is_compressed, ..Self::new(frames, Some(digest), FrameCounter::new(*limits)) })
    }

    /// Whether `path` is a clip and not a trace: a folder, a file that starts like an image, archive or video, or any
    /// file at all where the shape of `raw` frames is given.
    #[cfg(feature = "study")]
    pub(crate) fn is_at(path: &Path, raw: Option<RawShape>) -> bool {
        let is_clip = |head: Vec<u8>| Format::of(&head).is_some() && super::format::mistake(&head).is_none();
        raw.is_some() || path.is_dir() || File::open(path).and_then(|file| head_of(&file)).is_ok_and(is_clip)
    }

    /// The clip whose `frames` follow those that `counter` has counted.
    pub(super) fn new(frames: Source, digest: Option<Digest>, counter: FrameCounter) -> Self {
        Self { frames: Some(frames), count: counter.frames(), counter, digest, is_compressed: false }
    }

    /// The digest of the clip's file. A folder has none.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// The frames, with the container's times counted from its first, each with whether it comes by `end_s` and so
    /// needs decoding. A compressed video ends with the first frame that does not, unless `timing` needs them all counted.
    /// An archive's frames may still be packed, which `DecodedFrame` sees to.
    #[doc(hidden)]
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
        let frame = frame.and_then(|frame| self.counter.add(frame.picture.size()).map(|()| frame));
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
