use super::Answer;
use crate::Reason;
pub(super) fn check(answers: Result<(), Reason>) -> Answer {
    match answers {
        Ok(()) => Answer::Pass,
        Err(reason @ (Reason::FlashUnanswered | Reason::UnaskedReaction)) => Answer::Attack(reason),
        Err(reason) => Answer::Retake(reason),
    }
}
