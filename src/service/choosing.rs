//! Chooses the criteria of a request: new ones or, for a retry, those of its first call.

use super::criteria::{Criteria, check_same};
use super::earlier_call::{EarlierCall, reused};
use super::{JudgeChoice, Light, Method, Upload};
use crate::verify::Stimulus;
use crate::{Code, Result};

impl Upload {
    pub(super) async fn criteria(&self, choice: &JudgeChoice, light: Light) -> Result<Criteria> {
        if let Some(earlier) = self.call.earlier(self.retry_key).await? {
            return self.criteria_of_retry(earlier, choice, light).await;
        }
        match self.new_criteria(choice, light.clone()).await {
            // The first call may have been recorded since it was looked for above.
            Err(error) if matches!(error.code, Code::InvalidChallenge | Code::TooManyAttempts) => {
                self.criteria_of_retry(self.call.earlier(self.retry_key).await?.ok_or(error)?, choice, light).await
            }
            criteria => criteria,
        }
    }

    async fn new_criteria(&self, choice: &JudgeChoice, light: Light) -> Result<Criteria> {
        let (call, fields) = (&self.call, &self.fields);
        let (stimulus, challenge) = match light {
            Light::Timed(flash) => (Stimulus::Light(flash), None),
            Light::Challenge(id) => {
                let challenge = call.open_challenge(&id).await?;
                check_same("subject", &fields.subject, &challenge.subject)?;
                check_same("transaction_id", &fields.transaction_id, &challenge.transaction_id)?;
                (Stimulus::Challenge(challenge.flashes.clone()), Some(challenge))
            }
        };
        let judge = call.reflex_judge(choice).await?;
        let mut counted_attempt =
            challenge.as_ref().filter(|drawn| drawn.subject.is_some()).map(|drawn| drawn.id.clone());
        // A stream says `live` early and anything else late, so one that was given up in between must count too.
        if let (Method::Stream, None, Some(subject)) = (call.method, &counted_attempt, &fields.subject) {
            call.query(call.service.store.begin_attempt(call.attempt(&call.request_id, subject))).await?;
            counted_attempt = Some(call.request_id.clone());
        }
        Ok(Criteria { judge, stimulus, challenge, counted_attempt, earlier: None })
    }

    /// A retry is measured as the first call was, though its challenge is used up and another model may be active.
    async fn criteria_of_retry(&self, earlier: EarlierCall, choice: &JudgeChoice, light: Light) -> Result<Criteria> {
        let stimulus = match (light, &earlier.challenge, &earlier.stimulus) {
            (Light::Timed(flash), None, Some(_)) => Stimulus::Light(flash),
            (Light::Challenge(_), Some(_), Some(lights)) => Stimulus::Challenge(lights.flashes.clone()),
            _ => return Err(reused("light")),
        };
        let judge = match self.call.reflex_judge(&JudgeChoice { model: earlier.reflex_model(), ..choice.clone() }).await
        {
            Ok(judge) => judge,
            // The answer is the recorded one, so any judge will do for finding the capture's digest.
            Err(_) => {
                self.call
                    .reflex_judge(&JudgeChoice { model: None, target: Default::default(), ..choice.clone() })
                    .await?
            }
        };
        Ok(Criteria { judge, stimulus, challenge: None, counted_attempt: None, earlier: Some(earlier) })
    }
}
