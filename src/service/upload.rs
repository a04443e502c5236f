//! A capture on its way in: fields, frames, a clip and images, in any order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;

use super::frames::Frames;
use super::telemetry::record_stage;
use super::{Answer, Call, CallKind, Fields};
use crate::capture::{ClipFrame, Picture, Preview, Tally, Timing, Trace, memory_file};
use crate::model::Kind;
use crate::pair::PairCapture;
use crate::store::Challenge;
use crate::verify::{Inspection, Judge, Progress, Stimulus, Verdict, Watch, combine, inspect, judge_pair};
use crate::{Error, Reason, Result};

/// What a stream's caller is told.
pub enum StreamUpdate {
    /// The frame at this index could not be measured.
    Trouble(usize, Reason),
    /// The verdict, which ends the call.
    Done(Box<Answer>),
}

/// Everything that one call has sent so far.
pub struct Upload {
    call: Arc<Call>,
    kind: CallKind,
    fields: Fields,
    frames: Frames,
    tally: Tally,
    clip: Option<File>,
    images: BTreeMap<String, Bytes>,
    bytes: usize,
    /// A stream's terms, fixed at its first frame.
    stream: Option<(Terms, Watch)>,
}

/// What a reflex is judged by.
#[derive(Clone)]
struct Terms {
    judge: Judge,
    stimulus: Stimulus,
    challenge: Option<Challenge>,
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

    /// Takes more fields.
    pub fn add_fields(&mut self, fields: Fields) -> Result<()> {
        self.fields.merge(fields)?;
        self.call
            .service
            .config
            .limits
            .check_frames(self.fields.times_s.len())
            .map_err(|error| error.in_field("times_s"))
    }

    /// Takes a whole `frame` or image, or the next piece of the `clip`.
    pub async fn add_file(&mut self, field: &str, file: Bytes) -> Result<()> {
        let limits = &self.call.service.config.limits;
        self.bytes += file.len();
        limits.check_bytes(self.bytes)?;
        let both = || Error::invalid("clip", "send either frames or one clip, not both");
        match field {
            "frame" if self.clip.is_some() => Err(both()),
            "clip" if self.frames.count > 0 => Err(both()),
            "frame" => self.add_frame(file).await,
            "clip" => {
                self.call.keep(file.len())?;
                let clip = self.clip.take().map_or_else(memory_file, Ok)?;
                Ok(self.clip.insert(clip).write_all(&file)?)
            }
            _ => {
                self.call.keep(file.len())?;
                self.images
                    .insert(field.to_owned(), file)
                    .map_or(Ok(()), |_| Err(Error::invalid(field, "it was given twice")))
            }
        }
    }

    async fn add_frame(&mut self, file: Bytes) -> Result<()> {
        let (index, fields) = (self.frames.count, &self.fields);
        let picture = Picture::open(file, fields.raw_shape()?, &self.call.service.config.limits);
        let picture = picture.and_then(|picture| self.tally.add(picture.size()).map(|()| picture));
        let frame = ClipFrame {
            picture: picture.map_err(|error| Error { field: Some("frame".into()), ..error.in_frame(index) })?,
            time_s: None,
        };
        // The model may be named later, so a frame is skipped only if it is too late for every one of them.
        let windows = self
            .call
            .service
            .catalogue()
            .models()
            .filter_map(|model| Some(model.reflex().ok()?.window_s))
            .fold(0.0, f64::max);
        let time_s = fields.times_s.get(index).copied().or(fields.fps.map(|fps| index as f64 / fps));
        let is_late = time_s
            .zip(fields.flash().ok())
            .is_some_and(|(time_s, flash)| time_s > Stimulus::Light(flash).end_s(windows));
        self.frames.push(frame, !is_late || self.kind == CallKind::Stream).await
    }

    /// For a stream, what the latest frame has settled.
    pub async fn step(&mut self) -> Result<Option<StreamUpdate>> {
        let (terms, mut watch) = match self.stream.take() {
            Some(stream) => stream,
            None => (self.terms(self.fields.model.as_deref()).await?, Watch::default()),
        };
        let (count, Terms { judge, stimulus, .. }) = (self.frames.count, terms.clone());
        let timing = match self.fields.timing()? {
            Timing::Times(times_s) => Timing::Times(times_s.into_iter().take(count).collect()),
            other => other,
        };
        let (progress, watch) =
            self.frames.with(move |sequence| Ok((watch.step(&judge, sequence, &timing, &stimulus)?, watch))).await?;
        let update = match progress {
            Progress::Waiting => None,
            Progress::Trouble(reason) => Some(StreamUpdate::Trouble(count - 1, reason)),
            Progress::Done(verdict) => {
                Some(StreamUpdate::Done(Box::new(self.conclude(*verdict, terms.challenge.as_ref()).await?)))
            }
        };
        self.stream = Some((terms, watch));
        Ok(update)
    }

    /// The verdict on a sequence, a pair or both, once everything has arrived.
    pub async fn verify(mut self) -> Result<Answer> {
        record_stage("upload", self.call.started);
        let (mut reflex_model, mut pair_model) = (self.fields.model.clone(), self.fields.pair_model.clone());
        let is_for_pairs =
            |name: &str| self.call.service.catalogue().get(name).is_ok_and(|model| model.kind() == Kind::Pair);
        if self.kind == CallKind::Pair
            || (self.kind == CallKind::Combined
                && pair_model.is_none()
                && reflex_model.as_deref().is_some_and(is_for_pairs))
        {
            pair_model = reflex_model.take();
        }
        if self.kind == CallKind::Pair {
            return self.conclude(self.pair(pair_model.as_deref()).await?, None).await;
        }
        let terms = match self.stream.take() {
            Some((terms, _)) => terms,
            None => self.terms(reflex_model.as_deref()).await?,
        };
        // Checked before the clip is decoded as well, so that the time taken here does not count as time elapsed.
        terms.challenge.iter().try_for_each(Challenge::check_elapsed)?;
        let verdict = match self.kind {
            CallKind::Combined => {
                let pair = self.pair(pair_model.as_deref()).await?;
                combine(self.sequence(terms.clone()).await?, pair)
            }
            _ => self.sequence(terms.clone()).await?,
        };
        self.conclude(verdict, terms.challenge.as_ref()).await
    }

    /// The verdict on a trace.
    pub async fn verify_trace(self, t_s: Vec<f64>, size: Vec<Option<f64>>) -> Result<Answer> {
        self.call
            .service
            .config
            .limits
            .check_samples(t_s.len().max(size.len()))
            .map_err(|error| error.in_field("t_s"))?;
        let Terms { judge, stimulus, challenge } = self.terms(self.fields.model.as_deref()).await?;
        let verdict = self.call.judging(move || judge.trace(&Trace::new(t_s, size)?, &stimulus)).await?;
        self.conclude(verdict, challenge.as_ref()).await
    }

    /// The measurements of the `image`.
    pub async fn inspect(self) -> Result<Inspection> {
        let picture = self.picture("image")?.ok_or_else(|| Error::missing("image"))?;
        self.call.judging(move || Ok(inspect(&picture.decode().map_err(|error| error.in_field("image"))?))).await
    }

    /// Pictures that a browser can show: of the `image`, or of the frames of the `clip` at `indices`.
    pub async fn preview(mut self, indices: Vec<usize>) -> Result<Vec<Preview>> {
        if let Some(picture) = self.picture("image")? {
            return self.call.judging(move || Ok(vec![Preview::of(0, &picture)?])).await;
        }
        let clip = self.clip.take().ok_or_else(|| Error::missing("image"))?;
        let mut shown = self
            .call
            .read_clip(clip, self.fields.raw_shape()?, move |clip| std::iter::once(Preview::of_clip(clip, &indices)))
            .await?;
        Ok(shown.recv().await.ok_or_else(super::pool::failed)??.unwrap_or_default())
    }

    fn picture(&self, field: &str) -> Result<Option<Picture>> {
        let open =
            |file: &Bytes| Picture::open(file.clone(), self.fields.raw_shape()?, &self.call.service.config.limits);
        self.images.get(field).map(open).transpose().map_err(|error| error.in_field(field))
    }

    async fn terms(&self, model: Option<&str>) -> Result<Terms> {
        let (fields, service) = (&self.fields, &self.call.service);
        let (stimulus, challenge) = match &fields.challenge {
            Some(_) if fields.light_on_s.or(fields.light_off_s).is_some() => {
                return Err(Error::invalid(
                    "challenge",
                    "it sets the light's times, so leave out light_on_s and light_off_s",
                ));
            }
            Some(id) => {
                let challenge = service.store.open_challenge(id, &self.call.caller.id).await?;
                (Stimulus::Challenge(challenge.flashes.clone()), Some(challenge))
            }
            None if service.config.require_challenge => return Err(Error::missing("challenge")),
            None => (Stimulus::Light(fields.flash()?), None),
        };
        Ok(Terms { judge: self.call.reflex_judge(model, fields).await?, stimulus, challenge })
    }

    async fn sequence(&mut self, Terms { judge, stimulus, .. }: Terms) -> Result<Verdict> {
        let timing = self.fields.timing()?;
        if let Some(clip) = self.clip.take() {
            let end_s = stimulus.end_s(judge.model().reflex()?.window_s);
            self.frames
                .push_clip(clip, self.fields.raw_shape()?, timing.clone(), end_s)
                .await
                .map_err(|error| error.in_field("clip"))?;
        }
        self.frames.with(move |sequence| judge.sequence(sequence, &timing, &stimulus)).await
    }

    async fn pair(&self, model: Option<&str>) -> Result<Verdict> {
        let capture = PairCapture::gather(|at| self.picture(PairCapture::FIELDS[at]), self.fields.distance_mm)?;
        self.call.keep(capture.pictures().map(|picture| picture.size().0 * picture.size().1).sum())?;
        let (judge, options) = (self.call.judge(Kind::Pair, model, &self.fields).await?, self.fields.options()?);
        self.call.judging(move || judge_pair(judge.as_ref(), &capture, options)).await
    }

    fn conclude<'a>(
        &self,
        verdict: Verdict,
        challenge: Option<&'a Challenge>,
    ) -> impl Future<Output = Result<Answer>> + use<'a> {
        self.call.clone().conclude(self.kind, verdict, self.fields.transaction_id.clone(), challenge)
    }
}
