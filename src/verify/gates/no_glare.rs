//! No reflection hides a pair's Purkinje images, or most of its iris.

use super::Answer;
use crate::Reason;
use crate::pair::PairReadings;

pub(super) fn check(pair: &PairReadings) -> Answer {
    Answer::Retake(Reason::Glare).unless(!pair.has_glare && pair.band_changes.is_some())
}

#[test]
fn glare_or_a_covered_iris_is_a_retake() {
    let clear = PairReadings { band_changes: Some([0.1; 3]), ..PairReadings::default() };
    assert_eq!(check(&clear), Answer::Pass);
    for pair in [PairReadings { has_glare: true, ..clear }, PairReadings { band_changes: None, ..clear }] {
        assert_eq!(check(&pair), Answer::Retake(Reason::Glare));
    }
}
