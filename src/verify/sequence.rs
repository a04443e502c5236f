//! A frame sequence, reduced as it arrives to a few kilobytes a frame.

use crate::capture::{ClipFrame, Digest, Frame, Timing};
use crate::eye::{Eye, Iris, Patch, Pupil, SecondEye, SecondEyeDetector, Signature, Thumbnail, Tracker};
use crate::{Error, Reason, Result};

/// A pupil with less support than this is partly hidden, or is no pupil.
const LEAST_SUPPORT: f32 = 0.45;
/// A pupil whose edge is wider than this share of its radius has no size to speak of.
const MOST_EDGE_WIDTH: f32 = 0.7;

/// A frame after the work that can be done on any thread.
pub struct DecodedFrame {
    digest: Digest,
    time_s: Option<f64>,
    /// `None` for a frame that comes too late to change the verdict.
    frame: Option<Frame>,
}

impl DecodedFrame {
    /// Hashes `frame`, and decodes it if it `is_needed`.
    pub fn new(frame: &ClipFrame, is_needed: bool) -> Result<Self> {
        let picture = if is_needed { frame.picture.unpacked()? } else { frame.picture.clone() };
        let decoded = is_needed.then(|| picture.decode()).transpose()?;
        Ok(Self { digest: picture.frame_digest(decoded.as_ref()), time_s: frame.time_s, frame: decoded })
    }
}

/// What is kept of one frame.
#[derive(Clone, Debug)]
pub(crate) struct FrameRecord {
    pub(crate) digest: Digest,
    time_s: Option<f64>,
    pub(crate) thumbnail: Thumbnail,
    /// What the tracker found.
    pub(crate) eye: Option<Eye>,
    /// The eye in full, or why there is too little of one.
    pub(crate) whole: Result<MeasuredEye, Reason>,
}

/// A clear pupil, and the iris around it.
#[derive(Clone, Debug)]
pub(crate) struct MeasuredEye {
    pub(crate) pupil: Pupil,
    pub(crate) iris: Iris,
    /// False where this frame does not show the limbus, and an earlier frame's was carried over.
    pub(super) is_limbus_seen: bool,
    pub(crate) second_eye: SecondEye,
    pub(crate) patch: Patch,
    pub(super) signature: Signature,
}

/// The measurements of the frames so far. They depend on neither the model nor the timestamps.
///
/// ```
/// use irislive::capture::{Flash, Timing};
/// use irislive::simulate::{Behaviour, Recording};
/// use irislive::verify::{Judge, Outcome, Sequence, Stimulus};
///
/// let (camera, mut sequence) = (Recording::new(Behaviour::Print, 1), Sequence::default());
/// (0..52).for_each(|index| sequence.push_frame(camera.frame(index)));
/// let verdict = Judge::default().sequence(&sequence, &Timing::Rate(30.0), &Stimulus::Light(Flash::at(0.5)))?;
/// assert_eq!(verdict.verdict, Outcome::Attack);
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    tracker: Tracker,
    second_eyes: SecondEyeDetector,
    pub(super) frames: Vec<FrameRecord>,
    /// The digest of the clip file that the frames came from, which then stands for the capture.
    pub(crate) file_digest: Option<Digest>,
}

impl Sequence {
    /// Measures the next frame from a camera.
    pub fn push_frame(&mut self, frame: Frame) {
        self.push(DecodedFrame { digest: Digest::of(frame.pixels()), time_s: None, frame: Some(frame) });
    }

    /// Measures the next frame.
    #[doc(hidden)]
    pub fn push(&mut self, DecodedFrame { digest, time_s, frame }: DecodedFrame) {
        let eye = frame.as_ref().and_then(|frame| self.tracker.track(frame));
        let thumbnail = frame.as_ref().map_or_default(Thumbnail::of);
        let whole =
            frame.zip(eye).ok_or(Reason::NoEye).and_then(|(frame, eye)| self.whole_eye(&frame, &thumbnail, eye));
        self.frames.push(FrameRecord { digest, time_s, thumbnail, eye, whole });
    }

    fn whole_eye(&mut self, frame: &Frame, thumbnail: &Thumbnail, eye: Eye) -> Result<MeasuredEye, Reason> {
        let pupil = eye.pupil;
        if pupil.edge_width > MOST_EDGE_WIDTH {
            return Err(Reason::Blurred);
        }
        if pupil.support < LEAST_SUPPORT {
            return Err(Reason::NoEye);
        }
        let iris = self.tracker.iris_of(&eye).ok_or(Reason::IrisNotFound)?;
        Ok(MeasuredEye {
            is_limbus_seen: eye.iris.is_some(),
            second_eye: self.second_eyes.check(frame, thumbnail, &iris),
            patch: Patch::of(frame, &pupil, &iris),
            signature: Signature::of(frame, &pupil, &iris),
            pupil,
            iris,
        })
    }

    /// How many frames it has had.
    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// The digest of the clip file, or else of the digests of the frames.
    pub fn digest(&self) -> Digest {
        self.file_digest.unwrap_or_else(|| Digest::of_parts(self.frames.iter().map(|record| record.digest)))
    }

    /// The time of each frame.
    pub(crate) fn times_s(&self, timing: &Timing) -> Result<Vec<f64>> {
        if self.frames.is_empty() {
            return Err(Error::missing("frame"));
        }
        timing.resolve(&self.frames.iter().map(|record| record.time_s).collect::<Vec<_>>())
    }
}
