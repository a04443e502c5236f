//! From an upload to the check of its capture, which may be frames, a clip, a trace or a pair.

use super::Upload;
use super::judging::{BYTES_A_SAMPLE, still_bytes};
use super::upload::PARSING_GROWTH;
use crate::capture::TraceFile;
use crate::check::{self, Report};
use crate::{Error, Result};

impl Upload {
    /// Whether the capture is fit to be judged.
    pub(crate) async fn check(mut self) -> Result<Report> {
        if !self.images.is_empty() {
            return self.check_pair().await;
        }
        let (layout, timing, light) = (self.fields.layout()?, self.fields.timing()?, self.fields.optional_light()?);
        let (raw, limits) = (self.fields.raw()?, self.limits());
        match self.clip.take() {
            Some(mut clip) if raw.is_none() && clip.arriving.is_of_no_clip_format() => {
                let parse = move || TraceFile::parse(&clip.arriving.take_file(&limits)?, &layout, &limits);
                let scratch_bytes = PARSING_GROWTH * self.bytes.min(limits.max_frame_bytes);
                let file = self.call.run(scratch_bytes, parse).await.map_err(|error| error.in_field("clip"))?;
                self.fields.check_no_frames()?;
                let scratch_bytes = BYTES_A_SAMPLE * file.trace.t_s().len();
                return self.call.run(scratch_bytes, move || check::trace(&file.trace, light.or(file.light()?))).await;
            }
            Some(clip) => {
                let ended = self.frames.end_clip(clip, raw, timing.clone(), f64::INFINITY).await;
                ended.map_err(|error| error.in_field("clip"))?;
            }
            None => {}
        }
        layout.check_no_trace()?;
        self.frames.with(move |sequence| check::sequence(sequence, &timing, light)).await
    }

    async fn check_pair(self) -> Result<Report> {
        if self.clip.is_some() || self.frames.count > 0 {
            return Err(Error::invalid("center", "check a pair and a sequence in separate calls"));
        }
        self.fields.check_no_reflex()?;
        let capture = self.pair_capture(None).await?;
        self.call.run(still_bytes(&capture.pictures().collect::<Vec<_>>()), move || check::pair(&capture)).await
    }
}
