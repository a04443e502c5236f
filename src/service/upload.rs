//! A request on its way in: fields, frames, a clip and images, in any order.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::clips::Clip;
use super::frames::Frames;
use super::memory::GrowingReservation;
use super::resources::{Need, Permit};
use super::stream::Stream;
use super::{Call, Field, Fields, Light, Method, Value};
use crate::capture::table::text;
use crate::capture::{Arriving, ClipFrame, Digest, FrameCounter, Limits, Picture, Streaming, Timing, Trace, TraceFile};
use crate::verify::Stimulus;
use crate::{Error, Result};

/// A clip is copied and hashed this much at a time, so that one huge message holds up no other request.
const TURN_BYTES: usize = 256 << 10;
/// A body this small is parsed in less time than handing it to a worker takes.
const SMALL_BODY_BYTES: usize = 16 << 10;
/// Parsing a body may hold its text again at twice the length, and a string out of that.
pub(super) const PARSING_GROWTH: usize = 4;
/// What a number in a list takes, with room for the list to double.
const NUMBER_BYTES: usize = 2 * size_of::<f64>();

/// Everything that one call has sent so far.
pub(crate) struct Upload {
    /// The call.
    pub call: Arc<Call>,
    pub(super) fields: Fields,
    pub(super) frames: Frames,
    pub(super) clip: Option<Clip>,
    pub(super) images: BTreeMap<Field, Bytes>,
    /// A trace that came as a table.
    pub(super) table: Option<Trace>,
    /// A stream's state, from its first frame on.
    pub(super) stream: Option<Stream>,
    /// What stands for its `Idempotency-Key` in the audit log.
    pub(super) retry_key: Option<Digest>,
    /// The memory of the fields' lists.
    lists: GrowingReservation,
    counter: FrameCounter,
    /// How much all its files hold.
    pub(super) bytes: usize,
}

impl Upload {
    /// An upload with nothing in it yet.
    pub(crate) fn new(call: Arc<Call>) -> Self {
        Self {
            frames: Frames::new(call.clone()),
            counter: FrameCounter::new(call.service.config.limits),
            call,
            fields: Fields::default(),
            clip: None,
            images: BTreeMap::new(),
            table: None,
            stream: None,
            retry_key: None,
            lists: GrowingReservation::default(),
            bytes: 0,
        }
    }

    /// How much it may hold.
    pub(crate) fn limits(&self) -> Limits {
        self.call.service.config.limits
    }

    /// The values so far.
    pub(crate) fn fields(&self) -> &Fields {
        &self.fields
    }

    /// Takes a value. A stream's frames are judged as they come, so what they are judged by cannot follow them.
    pub(crate) async fn add_value(&mut self, field: Field, value: Value<'_>) -> Result<()> {
        let is_news = self.fields.put(field, value, &self.call.service.config.limits)?;
        let refuse = |problem| Err(Error::invalid(field.name(), problem));
        match (field, &self.stream) {
            _ if !is_news => {}
            (Field::ReturnFrames, _) if self.fields.return_frames == Some(true) && self.frames.count > 0 => {
                return refuse("it must come before the frames, which are otherwise dropped once they are measured");
            }
            (_, None) | (Field::TimesS, _) => {}
            (Field::TransactionId, Some(stream)) => stream.check_transaction_id(&self.fields.transaction_id)?,
            (_, Some(_)) => return refuse("in a stream it must come with or before the first frame"),
        }
        self.frames.keeps_pictures = self.fields.return_frames == Some(true);
        self.count_lists().await
    }

    /// Takes a JSON object of values.
    pub(crate) async fn add_json(&mut self, body: Bytes) -> Result<()> {
        let (mut fields, method, limits) = (std::mem::take(&mut self.fields), self.call.method, self.limits());
        self.fields = self.parse(body, move |body| fields.put_json(method, body, &limits).map(|()| fields)).await?;
        self.count_lists().await
    }

    /// Takes a trace's samples as a table.
    pub(crate) async fn add_table(&mut self, body: Bytes) -> Result<()> {
        // The content decides the format, and JSON may hold any of the call's fields.
        if text(&body[..body.len().min(SMALL_BODY_BYTES)]).trim_start().chars().next().is_none_or(|first| first == '{')
        {
            return self.add_json(body).await;
        }
        let (layout, limits) = (self.fields.layout()?, self.limits());
        self.table = Some(self.parse(body, move |body| TraceFile::parse(body, &layout, &limits)).await?.trace);
        self.count_lists().await
    }

    async fn parse<T: Send + 'static>(
        &self,
        body: Bytes,
        parse: impl FnOnce(&[u8]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match body.len() {
            ..=SMALL_BODY_BYTES => parse(&body),
            length => self.call.run(PARSING_GROWTH * length, move || parse(&body)).await,
        }
    }

    async fn count_lists(&mut self) -> Result<()> {
        let Fields { times_s, t_s, size, .. } = &self.fields;
        let listed: usize = [times_s, t_s, size].into_iter().flatten().map(Vec::len).sum();
        let tabled = self.table.as_ref().map_or(0, |trace| trace.t_s().len() + trace.size().len());
        self.lists.grow_to(NUMBER_BYTES * (listed + tabled), &self.call).await
    }

    /// Takes a whole `frame` or image, or the next piece of the `clip`.
    pub(crate) async fn add_file(&mut self, field: Field, file: Bytes) -> Result<()> {
        self.bytes += file.len();
        self.limits().check_bytes(self.bytes)?;
        let both = || Error::invalid("clip", "send either frames or one clip, not both");
        match field {
            Field::Frame if self.clip.is_some() => Err(both()),
            Field::Clip if self.clip.is_none() && self.frames.count > 0 => Err(both()),
            Field::Frame => {
                let (index, picture) = (self.frames.count, self.open(file).await);
                let frame = picture.and_then(|picture| self.count(ClipFrame { picture, time_s: None }));
                let blame = |error: Error| Error {
                    field: error.field.clone().or(Some("frame".into())),
                    ..error.in_frame(index)
                };
                self.frames.push("frame", frame.map_err(blame)?, None, self.is_needed(index)).await
            }
            Field::Clip => self.add_piece(&file).await,
            _ => self
                .images
                .insert(field, file)
                .map_or(Ok(()), |_| Err(Error::invalid(field.name(), "it was given twice"))),
        }
    }

    /// The image that was sent as `field`.
    pub(super) async fn picture(&self, field: Field) -> Result<Option<Picture>> {
        let Some(file) = self.images.get(&field) else { return Ok(None) };
        self.open(file.clone()).await.map(Some).map_err(|error| error.in_field(field.name()))
    }

    async fn open(&self, file: Bytes) -> Result<Picture> {
        let (raw, limits) = (self.fields.raw()?, self.limits());
        match Picture::is_quick_to_open(&file, raw) {
            true => Picture::open(file, raw, &limits),
            false => self.call.run(PARSING_GROWTH * file.len(), move || Picture::open(file, raw, &limits)).await,
        }
    }

    async fn add_piece(&mut self, piece: &[u8]) -> Result<()> {
        let mut clip = match self.clip.take() {
            Some(clip) => clip,
            None => Clip {
                arriving: Arriving::new(piece, self.fields.raw().unwrap_or(None), self.streaming(), &self.limits())?,
                memory: GrowingReservation::default(),
            },
        };
        for mut input in piece.chunks(TURN_BYTES) {
            clip.memory.grow_to(clip.arriving.footprint() + input.len(), &self.call).await?;
            while let Some(frame) = clip.arriving.read(&mut input).transpose() {
                let (index, frame) = (self.frames.count, frame);
                let mut frame = frame.map_err(|error| error.in_frame(index).in_field("clip"))?;
                let is_needed = self.is_needed(index);
                if !is_needed {
                    // The clip's digest covers it already.
                    frame.picture = Picture::unread(frame.picture.size());
                }
                let file: Permit = self.call.resources.acquire(Need::Memory(frame.picture.file_bytes())).await?;
                self.frames.push("clip", frame, Some(file), is_needed).await?;
            }
            if piece.len() > TURN_BYTES {
                tokio::task::yield_now().await;
            }
        }
        self.clip = Some(clip);
        Ok(())
    }

    fn streaming(&self) -> Streaming {
        match self.call.method {
            // The console's pictures are picked from the whole clip.
            Method::Preview => Streaming::Never,
            // Until the fields have come, holding a tar costs less than decoding frames that they may rule out.
            _ if self.fields.timing().is_ok_and(|timing| timing == Timing::Container) => Streaming::VideoOnly,
            _ => Streaming::Always,
        }
    }

    fn count(&mut self, frame: ClipFrame) -> Result<ClipFrame> {
        self.counter.add(frame.picture.size()).map(|()| frame)
    }

    /// Whether the frame at `index` could change the verdict, whatever fields are still to come.
    fn is_needed(&self, index: usize) -> bool {
        let (fields, catalogue) = (&self.fields, self.call.service.registry.catalogue());
        let Ok(Light::Timed(flash)) = fields.light() else { return true };
        // The model may be named later, so a frame is skipped only if it is too late for every one of them.
        let window_s = catalogue.models().filter_map(|model| Some(model.reflex().ok()?.window_s)).fold(0.0, f64::max);
        let stated_s = fields.times_s.as_ref().and_then(|times_s| times_s.get(index).copied());
        let time_s = stated_s.or(fields.fps.map(|fps| index as f64 / fps));
        matches!(self.call.method, Method::Stream | Method::Check)
            || !time_s.is_some_and(|time_s| time_s > Stimulus::Light(flash).end_s(window_s))
    }
}
