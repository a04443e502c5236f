//! From an upload to its answer: which model judges it, by which light, and as which method.

use bytes::Bytes;

use super::telemetry::record_stage;
use super::{Answer, CallKind, Upload};
use crate::capture::{Picture, Preview, Timing, Trace};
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

/// What a reflex is judged by.
#[derive(Clone)]
pub(super) struct Terms {
    judge: Judge,
    stimulus: Stimulus,
    challenge: Option<Challenge>,
}

impl Upload {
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
        self.limits().check_samples(t_s.len().max(size.len())).map_err(|error| error.in_field("t_s"))?;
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
        let (raw, limits) = (self.fields.raw_shape()?, self.limits());
        let open = move || Ok(clip.finish(raw, &limits)?.map(|clip| Preview::of_clip(clip, &indices)).into_iter());
        let mut shown = self.call.read_apart(open).await?;
        Ok(shown.recv().await.ok_or_else(super::pool::failed)??.unwrap_or_default())
    }

    fn picture(&self, field: &str) -> Result<Option<Picture>> {
        let open = |file: &Bytes| Picture::open(file.clone(), self.fields.raw_shape()?, &self.limits());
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
                .end_clip(clip, self.fields.raw_shape()?, timing.clone(), end_s)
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
