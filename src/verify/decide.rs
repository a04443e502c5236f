//! From the gates' answers and a score to the answer. This is the one place where a capture becomes `live`.

use serde::Serialize;

use super::gates::Answer;
use crate::Reason;
use crate::rates::RULED_OUT;

/// Whether the eye is alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// It is, at the stated operating point.
    Live,
    /// It was well measured, and is not a live eye.
    Attack,
    /// The capture cannot be judged. The reasons say how to retake it.
    #[default]
    Undetermined,
}

/// What a capture must reach once it has passed its gates.
#[derive(Clone, Copy, Debug)]
pub(super) enum Requirement {
    /// A model's score must reach its threshold. `if_low` is the answer where it does not.
    Score { score: f64, threshold: f64, if_low: Answer },
    /// Nothing more: each of its parts was scored on its own.
    Parts,
    /// There is no model, so nothing can.
    NoModel,
}

/// The part of a verdict that is decided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Decision {
    pub(super) outcome: Outcome,
    pub(super) reason: Option<Reason>,
    pub(super) score: Option<f64>,
}

/// The first gate that does not pass decides. Each table lists the gates of a capture's quality before those of its
/// life, so only a capture that was measured well can be an attack.
pub(super) fn decide(answers: impl IntoIterator<Item = Answer>, requirement: Requirement) -> Decision {
    let (answer, score) = match (answers.into_iter().find(|&answer| answer != Answer::Pass), requirement) {
        (Some(answer), Requirement::Parts) => (answer, None),
        (Some(answer), _) => (answer, Some(RULED_OUT)),
        (None, Requirement::Parts) => (Answer::Pass, None),
        (None, Requirement::NoModel) => (Answer::Retake(Reason::RigNotCalibrated), None),
        (None, Requirement::Score { score, .. }) if !score.is_finite() => (Answer::Retake(Reason::FitFailed), None),
        (None, Requirement::Score { score, threshold, .. }) if score >= threshold => (Answer::Pass, Some(score)),
        (None, Requirement::Score { score, if_low: Answer::Pass, .. }) => {
            (Answer::Attack(Reason::BelowThreshold), Some(score))
        }
        (None, Requirement::Score { score, if_low, .. }) => (if_low, Some(score)),
    };
    match answer {
        Answer::Pass => Decision { outcome: Outcome::Live, reason: None, score },
        Answer::Attack(reason) => Decision { outcome: Outcome::Attack, reason: Some(reason), score },
        Answer::Retake(reason) => Decision { outcome: Outcome::Undetermined, reason: Some(reason), score: None },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLURRED: Answer = Answer::Retake(Reason::Blurred);
    const STILL: Answer = Answer::Attack(Reason::NoReflex);

    fn scored(score: f64) -> Requirement {
        Requirement::Score { score, threshold: 1.0, if_low: Answer::Pass }
    }

    #[test]
    fn live_takes_every_gate_and_a_finite_score_at_the_threshold() {
        assert_eq!(decide([Answer::Pass], scored(1.0)).outcome, Outcome::Live);
        assert_eq!(decide([Answer::Pass], scored(0.99)).reason, Some(Reason::BelowThreshold));
        for score in [f64::NAN, f64::INFINITY] {
            assert_eq!(decide([Answer::Pass], scored(score)).reason, Some(Reason::FitFailed));
        }
        assert_eq!(decide([Answer::Pass], Requirement::NoModel).outcome, Outcome::Undetermined);
    }

    #[test]
    fn the_first_objection_decides_and_no_score_outvotes_it() {
        let [retake, attack] = [[BLURRED, STILL], [STILL, BLURRED]].map(|answers| decide(answers, scored(5.0)));
        assert_eq!((retake.outcome, retake.score), (Outcome::Undetermined, None));
        assert_eq!((attack.outcome, attack.score), (Outcome::Attack, Some(RULED_OUT)));
    }

    #[test]
    fn a_low_score_that_the_capture_explains_is_a_retake() {
        let decision = decide([], Requirement::Score { score: 0.0, threshold: 1.0, if_low: BLURRED });
        assert_eq!((decision.outcome, decision.reason), (Outcome::Undetermined, Some(Reason::Blurred)));
    }
}
