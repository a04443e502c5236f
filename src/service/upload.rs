//! A capture on its way in: fields, frames, a clip and images, in any order.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::frames::Frames;
use super::judging::Terms;
use super::{Call, CallKind, Fields};
use crate::capture::{Arriving, ClipFrame, Limits, Picture, Tally};
use crate::verify::{Stimulus, Watch};
use crate::{Error, Result};

/// A clip is copied and hashed this much at a time, so that one huge message holds up no other request.
const TURN_BYTES: usize = 1 << 20;

/// Everything that one call has sent so far.
pub struct Upload {
    pub(super) call: Arc<Call>,
    pub(super) kind: CallKind,
    pub(super) fields: Fields,
    pub(super) frames: Frames,
    pub(super) clip: Option<Arriving>,
    pub(super) images: BTreeMap<String, Bytes>,
    /// A stream's terms, fixed at its first frame.
    pub(super) stream: Option<(Terms, Watch)>,
    tally: Tally,
    bytes: usize,
}

impl Upload {
    /// An upload with nothing in it yet.
    pub fn new(call: Arc<Call>, kind: CallKind) -> Self {
        let (frames, tally) = (Frames::new(call.clone()), Tally::new(call.service.config.limits));
        Self {
            call,
            kind,
            fields: Fields::default(),
            frames,
            tally,
            clip: None,
            images: BTreeMap::new(),
            bytes: 0,
            stream: None,
        }
    }

    /// How much it may hold.
    pub fn limits(&self) -> Limits {
        self.call.service.config.limits
    }

    /// Takes more fields.
    pub fn add_fields(&mut self, fields: Fields) -> Result<()> {
        self.fields.merge(fields)?;
        self.limits().check_frames(self.fields.times_s.len()).map_err(|error| error.in_field("times_s"))
    }

    /// Takes a whole `frame` or image, or the next piece of the `clip`.
    pub async fn add_file(&mut self, field: &str, file: Bytes) -> Result<()> {
        let limits = self.limits();
        self.bytes += file.len();
        limits.check_bytes(self.bytes)?;
        let both = || Error::invalid("clip", "send either frames or one clip, not both");
        match field {
            "frame" if self.clip.is_some() => Err(both()),
            "clip" if self.clip.is_none() && self.frames.count > 0 => Err(both()),
            "frame" => {
                let (index, picture) = (self.frames.count, Picture::open(file, self.fields.raw_shape()?, &limits));
                let frame = picture.and_then(|picture| self.count(ClipFrame { picture, time_s: None }));
                let frame = frame.map_err(|error| Error { field: Some(field.into()), ..error.in_frame(index) })?;
                self.frames.push("frame", frame, self.is_needed(index)).await
            }
            "clip" => self.add_piece(&file).await,
            _ => {
                self.call.keep(file.len())?;
                let earlier = self.images.insert(field.to_owned(), file);
                earlier.map_or(Ok(()), |_| Err(Error::invalid(field, "it was given twice")))
            }
        }
    }

    async fn add_piece(&mut self, piece: &[u8]) -> Result<()> {
        // The console's pictures are picked from the whole clip, so its head is not shown and it is held.
        let head = if self.kind == CallKind::Inspect { &[] } else { piece };
        let mut clip = self.clip.take().map_or_else(|| Arriving::new(head, &self.limits()), Ok)?;
        if clip.is_held() {
            self.call.keep(piece.len())?;
        }
        for (turn, mut input) in piece.chunks(TURN_BYTES).enumerate() {
            if turn > 0 {
                tokio::task::yield_now().await;
            }
            while let Some(frame) = clip.read(&mut input).transpose() {
                let (index, frame) = (self.frames.count, frame.and_then(|frame| self.count(frame)));
                let frame = frame.map_err(|error| error.in_frame(index).in_field("clip"))?;
                self.frames.push("clip", frame, self.is_needed(index)).await?;
            }
        }
        self.clip = Some(clip);
        Ok(())
    }

    fn count(&mut self, frame: ClipFrame) -> Result<ClipFrame> {
        self.tally.add(frame.picture.size()).map(|()| frame)
    }

    /// Whether the frame at `index` could change the verdict, whatever fields are still to come.
    fn is_needed(&self, index: usize) -> bool {
        // The model may be named later, so a frame is skipped only if it is too late for every one of them.
        let (fields, catalogue) = (&self.fields, self.call.service.catalogue());
        let window_s = catalogue.models().filter_map(|model| Some(model.reflex().ok()?.window_s)).fold(0.0, f64::max);
        let time_s = fields.times_s.get(index).copied().or(fields.fps.map(|fps| index as f64 / fps));
        let end_s = fields.flash().ok().map(|flash| Stimulus::Light(flash).end_s(window_s));
        self.kind == CallKind::Stream || !time_s.zip(end_s).is_some_and(|(time_s, end_s)| time_s > end_s)
    }
}
