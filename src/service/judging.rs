//! From an upload to its answer: which model judges it, by which light, and as which method.

use jiff::Timestamp;

use super::clips::ClipReader;
use super::commit::JudgedCapture;
use super::criteria::Criteria;
use super::metrics::record_stage;
use super::stream::Stream;
use super::{Answer, Field, Method, PairRequest, SequenceRequest, TraceRequest, Upload};
use crate::capture::{Picture, Preview, Timing};
use crate::model::Kind;
use crate::pair::PairCapture;
use crate::verify::{Inspection, Progress, Verdict, Watch, combine, inspect, judge_pair};
use crate::{Error, Reason, Result};

/// What judging a trace holds for each sample, with its detail.
pub(super) const BYTES_A_SAMPLE: usize = 160;
/// What the searches in a single image hold for each pixel.
const STILL_BYTES_A_PIXEL: usize = 4;

/// What a stream's caller is told.
pub enum StreamUpdate {
    /// The frame at this index could not be measured.
    Trouble(usize, Reason),
    /// The verdict, which ends the call.
    Done(Box<Answer>),
}

/// Whether a stream ends at its latest frame.
#[derive(Clone, Copy)]
enum Ending {
    /// It ends when it has a verdict.
    OnVerdict,
    /// It is a retry, and its first call went on past this frame.
    NotYet,
    /// It is a retry, and its first call ended at this frame.
    Now,
}

impl Upload {
    /// For a stream, what the latest frame has settled.
    pub(crate) async fn step(&mut self) -> Result<Option<StreamUpdate>> {
        let (arrived_at, count) = (Timestamp::now(), self.frames.count);
        let SequenceRequest { choice, light, timing, .. } = self.requiring_challenge()?.fields.sequence()?;
        let Stream { criteria, mut watch } = match self.stream.take() {
            Some(stream) => stream,
            None => Stream { criteria: self.criteria(&choice, light).await?, watch: Watch::default() },
        };
        let timing = match timing {
            Timing::Times(times_s) => Timing::Times(times_s.into_iter().take(count).collect()),
            other => other,
        };
        let Criteria { judge, stimulus, .. } = criteria.clone();
        let ending = match criteria.earlier.as_ref().map(|earlier| earlier.frame_count) {
            None => Ending::OnVerdict,
            Some(Some(last)) if count < last => Ending::NotYet,
            Some(_) => Ending::Now,
        };
        let times = timing.clone();
        let step = move |sequence: &_| {
            let progress = match (watch.step(&judge, sequence, &times, &stimulus)?, ending) {
                (Progress::Done(_), Ending::NotYet) => Progress::Waiting,
                (Progress::Waiting | Progress::Trouble(_), Ending::Now) => {
                    Progress::Done(Box::new(judge.sequence(sequence, &times, &stimulus)?))
                }
                (progress, _) => progress,
            };
            Ok((progress, watch))
        };
        let (progress, watch) = self.frames.with(step).await?;
        let update = match progress {
            Progress::Waiting => None,
            Progress::Trouble(reason) => Some(StreamUpdate::Trouble(count - 1, reason)),
            Progress::Done(verdict) => {
                criteria.check_arrival(arrived_at)?;
                let judged = JudgedCapture { verdict: *verdict, criteria: Some(criteria), timing: Some(timing) };
                return Ok(Some(StreamUpdate::Done(Box::new(self.commit_verdict(judged).await?))));
            }
        };
        self.stream = Some(Stream { criteria, watch });
        Ok(update)
    }

    /// The verdict, once everything has arrived.
    pub(crate) async fn verify(mut self) -> Result<Answer> {
        record_stage("upload", self.call.started);
        let judged = match self.call.method {
            Method::Trace => self.trace().await?,
            Method::Pair => {
                JudgedCapture { verdict: self.pair(self.fields.pair()?).await?, criteria: None, timing: None }
            }
            Method::Combined => self.combined().await?,
            _ => self.sequence(self.requiring_challenge()?.fields.sequence()?, Timestamp::now()).await?,
        };
        self.commit_verdict(judged).await
    }

    /// The measurements of the `image`.
    pub(crate) async fn inspect(self) -> Result<Inspection> {
        let picture = self.picture(Field::Image).await?.ok_or_else(|| Error::missing("image"))?;
        let scratch_bytes = still_bytes(&[&picture]);
        self.call
            .run_judge(scratch_bytes, move || Ok(inspect(&picture.decode().map_err(|error| error.in_field("image"))?)))
            .await
    }

    /// Pictures that a browser can show: of the `image`, or of the `frames` of the `clip`.
    pub(crate) async fn preview(mut self) -> Result<Vec<Preview>> {
        let indices = self.fields.frames.take().unwrap_or_default();
        if indices.iter().any(|&index| index as usize as f64 != index) {
            return Err(Error::invalid("frames", "expected frame numbers separated by commas"));
        }
        let wanted = Preview::wanted(&indices.into_iter().map(|index| index as usize).collect::<Vec<_>>());
        match (self.picture(Field::Image).await?, self.clip.take()) {
            (None, None) => Err(Error::missing("image")),
            (Some(picture), None) if wanted.is_empty() => Ok(vec![self.preview_of(0, picture).await?]),
            (Some(_), _) => Err(Error::invalid("image", "send either an image, or a clip and its frames")),
            (None, Some(clip)) => {
                let mut reader =
                    ClipReader::open(&self.call, clip, self.fields.raw()?, Timing::Container, f64::MAX).await?;
                let mut previews = Vec::new();
                for index in 0..wanted.last().map_or(0, |last| last.saturating_add(1)) {
                    let Some(read) = reader.next(&self.call).await? else { break };
                    if wanted.contains(&index) {
                        let picture = self.call.run(0, move || read.frame.picture.unpacked()).await?;
                        previews.push(self.preview_of(index, picture).await?);
                    }
                }
                Ok(previews)
            }
        }
    }

    async fn preview_of(&self, index: usize, picture: Picture) -> Result<Preview> {
        self.call.run(still_bytes(&[&picture]), move || Preview::of(index, &picture)).await
    }

    /// Names the challenge as what is missing, where the light's times would not do.
    fn requiring_challenge(&self) -> Result<&Self> {
        match self.call.service.config.require_challenge && self.fields.challenge.is_none() {
            true => Err(Error::missing("challenge")),
            false => Ok(self),
        }
    }

    async fn trace(&mut self) -> Result<JudgedCapture> {
        let arrived_at = Timestamp::now();
        self.requiring_challenge()?;
        let TraceRequest { choice, light, trace } = self.fields.trace(self.table.take())?;
        let criteria = self.criteria(&choice, light).await?;
        criteria.check_arrival(arrived_at)?;
        let Criteria { judge, stimulus, .. } = criteria.clone();
        let verdict = self.call.run_judge(BYTES_A_SAMPLE * trace.t_s().len(), move || judge.trace(&trace, &stimulus));
        Ok(JudgedCapture { verdict: verdict.await?, criteria: Some(criteria), timing: None })
    }

    async fn sequence(&mut self, request: SequenceRequest, arrived_at: Timestamp) -> Result<JudgedCapture> {
        let SequenceRequest { choice, light, timing, raw } = request;
        let criteria = match self.stream.take() {
            Some(stream) => stream.criteria,
            None => self.criteria(&choice, light).await?,
        };
        criteria.check_arrival(arrived_at)?;
        let Criteria { judge, stimulus, .. } = criteria.clone();
        if let Some(clip) = self.clip.take() {
            let end_s = stimulus.end_s(judge.model().reflex()?.window_s);
            self.frames.end_clip(clip, raw, timing.clone(), end_s).await.map_err(|error| error.in_field("clip"))?;
        }
        let times = timing.clone();
        let verdict = self.frames.with(move |sequence| judge.sequence(sequence, &times, &stimulus)).await?;
        Ok(JudgedCapture { verdict, criteria: Some(criteria), timing: Some(timing) })
    }

    pub(super) async fn pair_capture(&self, distance_mm: Option<f64>) -> Result<PairCapture> {
        let mut pictures = Vec::new();
        for name in PairCapture::FIELDS {
            pictures.push(self.picture(self.call.method.field(name)?).await?);
        }
        PairCapture::gather(|at| Ok(pictures[at].clone()), distance_mm)
    }

    async fn pair(&self, PairRequest { choice, distance_mm }: PairRequest) -> Result<Verdict> {
        let capture = self.pair_capture(distance_mm).await?;
        let (judge, scratch_bytes) =
            (self.call.judge(Kind::Pair, &choice).await?, still_bytes(&capture.pictures().collect::<Vec<_>>()));
        self.call.run_judge(scratch_bytes, move || judge_pair(judge.as_ref(), &capture, choice.options)).await
    }

    async fn combined(&mut self) -> Result<JudgedCapture> {
        let arrived_at = Timestamp::now();
        let (mut sequence, mut pair) = (self.requiring_challenge()?.fields.sequence()?, self.fields.pair()?);
        // With no `pair_model`, `model` may name the model of either method.
        let catalogue = self.call.service.registry.catalogue();
        let is_for_pairs = |name: &mut String| catalogue.get(name).is_ok_and(|model| model.kind() == Kind::Pair);
        pair.choice.model = self.fields.pair_model.clone().or_else(|| sequence.choice.model.take_if(is_for_pairs));
        let blame = |error: Error| match error.field.as_deref() {
            Some("model") if self.fields.pair_model.is_some() => Error { field: Some("pair_model".into()), ..error },
            _ => error,
        };
        let pair = self.pair(pair).await.map_err(blame)?;
        let judged = self.sequence(sequence, arrived_at).await?;
        Ok(JudgedCapture { verdict: combine(judged.verdict, pair), ..judged })
    }
}

/// What decoding `pictures` one after another, and then searching them, holds.
pub(super) fn still_bytes(pictures: &[&Picture]) -> usize {
    let working =
        |picture: &&Picture| picture.scratch_bytes().max(STILL_BYTES_A_PIXEL * picture.size().0 * picture.size().1);
    pictures.iter().map(|picture| picture.frame_bytes()).sum::<usize>()
        + pictures.iter().map(working).max().unwrap_or(0)
}
