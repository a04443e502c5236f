//! A verdict's last steps: it is signed, recorded, counted and only then sent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::criteria::Criteria;
use super::earlier_call::EarlierCall;
use super::metrics::{count_verdict, record_stage};
use super::pool::job_failed;
use super::record::Lights;
use super::{Answer, AnswerBody, AuditRecord, CallKind, Field, Fields, Method, Upload};
use crate::capture::{Picture, Timing};
use crate::store::{AttemptChange, Row};
use crate::verify::{Outcome, Verdict};
use crate::{Code, Result};

/// A verdict, and what it was reached by.
pub(super) struct JudgedCapture {
    pub(super) verdict: Verdict,
    /// A pair has none.
    pub(super) criteria: Option<Criteria>,
    /// Only a sequence has one.
    pub(super) timing: Option<Timing>,
}

impl Upload {
    /// Commits the audit record, or finds that of the call that this one repeats. Without one, no verdict leaves.
    pub(super) async fn commit_verdict(
        &self,
        JudgedCapture { verdict, criteria, timing }: JudgedCapture,
    ) -> Result<Answer> {
        let (call, started, verdict) = (&self.call, Instant::now(), Arc::new(verdict));
        let row = self
            .record(&verdict, criteria.as_ref(), timing)
            .into_row(&call.service.signing_keys.get(), self.retry_key)?;
        if let Some(earlier) = criteria.as_ref().and_then(|criteria| criteria.earlier.as_ref()) {
            return self.replay(earlier, &row, &verdict).await;
        }
        // All that could fail comes before the commit.
        let answer = self.with_extras(Answer::of_record(&row.record, false)?, &verdict).await?;
        let (challenge, counted) =
            criteria.map_or((None, None), |criteria| (criteria.challenge, criteria.counted_attempt));
        let attempt = match (&counted, &row.subject, verdict.verdict) {
            (Some(id), _, Outcome::Live) => AttemptChange::Refund(id.clone()),
            (None, Some(subject), Outcome::Live) => AttemptChange::Check(call.attempt(&call.request_id, subject)),
            (None, Some(subject), _) => AttemptChange::Count(call.attempt(&call.request_id, subject)),
            _ => AttemptChange::None,
        };
        let recorded =
            call.commit(call.service.store.record(row.clone(), challenge.map(|challenge| challenge.id), attempt)).await;
        if let Err(error) = recorded {
            // The first call may have been running all this time, and have just taken the key, the challenge or the attempt.
            let is_taken = matches!(error.code, Code::Conflict | Code::InvalidChallenge | Code::TooManyAttempts);
            let earlier = call.earlier(self.retry_key.filter(|_| is_taken)).await?.ok_or(error)?;
            let answer = self.replay(&earlier, &row, &verdict).await?;
            if let Some(own) = counted.filter(|id| *id == call.request_id) {
                call.commit(call.service.store.refund_attempt(own)).await?;
            }
            return Ok(answer);
        }
        record_stage("audit", started);
        count_verdict(self.kind(), &verdict, call.started.elapsed());
        tracing::Span::current().record("verdict", <&str>::from(verdict.verdict));
        Ok(answer)
    }

    fn kind(&self) -> CallKind {
        self.call.method.kind().unwrap_or(CallKind::Inspect)
    }

    fn record(&self, verdict: &Verdict, criteria: Option<&Criteria>, timing: Option<Timing>) -> AuditRecord {
        let challenge = criteria.and_then(|criteria| criteria.challenge.as_ref());
        let answer = AnswerBody {
            verdict: verdict.without_detail(),
            request_id: self.call.request_id.clone(),
            transaction_id: self.fields.transaction_id.clone().or_else(|| challenge?.transaction_id.clone()),
            subject: self.fields.subject.clone().or_else(|| challenge?.subject.clone()),
            frame_count: timing.is_some().then_some(self.frames.count),
            receipt: None,
        };
        AuditRecord {
            answer,
            created_at: Timestamp::now(),
            call: self.kind().into(),
            caller: self.call.caller.id.to_string(),
            challenge: challenge.map(|challenge| challenge.id.clone()),
            stimulus: criteria.map(|criteria| Lights { flashes: criteria.stimulus.flashes().to_vec() }),
            timing: timing.map(Into::into),
            // The samples are the capture, the times are in `timing`, and the other two change no verdict.
            fields: Fields {
                t_s: None,
                size: None,
                times_s: None,
                detail: None,
                return_frames: None,
                ..self.fields.clone()
            },
            version: env!("CARGO_PKG_VERSION"),
        }
    }

    async fn replay(&self, earlier: &EarlierCall, row: &Row, verdict: &Arc<Verdict>) -> Result<Answer> {
        earlier.check_same(row)?;
        let answer = self.with_extras(Answer::of_record(&earlier.record, true)?, verdict).await?;
        metrics::counter!("irislive_replays_total").increment(1);
        Ok(answer)
    }

    /// Adds what was asked for and is never recorded: the measurements, and the best frames' pixels.
    async fn with_extras(&self, mut answer: Answer, verdict: &Arc<Verdict>) -> Result<Answer> {
        let (has_detail, has_frames) = (self.fields.detail == Some(true), self.fields.return_frames == Some(true));
        if !(has_detail || has_frames) {
            return Ok(answer);
        }
        let (verdict, budget) = (verdict.clone(), self.call.budget());
        let pictures = if has_frames { self.offerable_pictures().await? } else { BTreeMap::new() };
        let add = move || {
            if has_detail {
                answer.add_detail(&verdict)?;
            }
            if has_frames {
                answer.add_pngs(|offered| {
                    let picture = pictures.get(&offered.index).ok_or_else(job_failed)?.unpacked()?;
                    budget.scratch_for(&picture).and_then(|_scratch| offered.crop(&picture))
                })?;
            }
            Ok(answer)
        };
        self.call.run(0, add).await
    }

    /// The pictures that a best frame's index may name.
    async fn offerable_pictures(&self) -> Result<BTreeMap<usize, Picture>> {
        if self.call.method != Method::Pair {
            return Ok(self.frames.kept_pictures());
        }
        let centres = [(0, self.picture(Field::Center).await?), (2, self.picture(Field::Center2).await?)];
        Ok(centres.into_iter().filter_map(|(index, picture)| Some((index, picture?))).collect())
    }
}
