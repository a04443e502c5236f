//! The pupil answered each flash of a challenge on time, and reacted nowhere else.

use super::Answer;
use super::seen_enough::MOST_MISSING_S;
use crate::Reason;
use crate::reflex::Answers;

/// This share of a challenge must be measured, or reactions could hide in the rest.
const LEAST_SEEN_SHARE: f64 = 0.6;
/// A later answer is at least this share of the first one's depth, and counts in full from this share.
const LEAST_ANSWER: f64 = 0.2;
const FULL_ANSWER: f64 = 0.5;
/// The answers leave at most this share of the pupil's movement unexplained.
const MOST_UNEXPLAINED: f64 = 0.6;
/// What a better explanation takes from the weakest answer's share: one with the answers moved, and one with more of
/// them. These and the share that must be left were fitted to composed answers and replays.
const MOVED_WEIGHT: f64 = 2.5;
const ADDED_WEIGHT: f64 = 1.0;
const LEAST_LEFT: f64 = 0.05;
/// A live pupil that fails does so narrowly. An attack leaves less than this, or has an answer under this share in a
/// movement that is otherwise explained to within this share.
const PLAIN_LEFT: f64 = -1.0;
const PLAIN_ABSENCE: f64 = 0.08;
const PLAIN_UNEXPLAINED: f64 = 0.25;

pub(super) fn check(answers: &Answers) -> Answer {
    let &Answers { weakest, gain_if_moved, gain_if_added, unexplained, .. } = answers;
    let left = weakest.min(FULL_ANSWER) - MOVED_WEIGHT * gain_if_moved - ADDED_WEIGHT * gain_if_added;
    if !(answers.missing_s <= MOST_MISSING_S && answers.seen_share >= LEAST_SEEN_SHARE) {
        Answer::Retake(Reason::Blink)
    } else if weakest >= LEAST_ANSWER && left >= LEAST_LEFT && unexplained <= MOST_UNEXPLAINED {
        Answer::Pass
    } else if left < PLAIN_LEFT || (weakest < PLAIN_ABSENCE && unexplained <= PLAIN_UNEXPLAINED) {
        let is_unanswered = weakest < LEAST_ANSWER || gain_if_moved > gain_if_added;
        Answer::Attack(if is_unanswered { Reason::FlashUnanswered } else { Reason::UnaskedReaction })
    } else {
        Answer::Retake(Reason::AnswersUnclear)
    }
}

#[test]
fn only_a_plain_failure_is_an_attack() {
    let good = Answers {
        missing_s: 0.0,
        seen_share: 1.0,
        weakest: 0.7,
        gain_if_moved: 0.01,
        gain_if_added: 0.0,
        unexplained: 0.1,
    };
    let expected = [
        (good, Answer::Pass),
        (Answers { missing_s: 0.4, ..good }, Answer::Retake(Reason::Blink)),
        (Answers { weakest: 0.15, ..good }, Answer::Retake(Reason::AnswersUnclear)),
        (Answers { gain_if_moved: f64::NAN, ..good }, Answer::Retake(Reason::AnswersUnclear)),
        (Answers { weakest: 0.0, ..good }, Answer::Attack(Reason::FlashUnanswered)),
        (Answers { gain_if_added: 3.0, ..good }, Answer::Attack(Reason::UnaskedReaction)),
    ];
    assert_eq!(expected.map(|case| check(&case.0)), expected.map(|case| case.1));
}
