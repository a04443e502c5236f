//! No reflection hides a pair's Purkinje images, or most of its iris.

use super::Answer;
use crate::Reason;
use crate::pair::PairNumbers;

pub(super) fn check(pair: &PairNumbers) -> Answer {
    Answer::Retake(Reason::Glare).unless(!pair.has_glare && pair.band_changes.is_some())
}

#[test]
fn glare_or_a_covered_iris_is_a_retake() {
    let clear = PairNumbers { band_changes: Some([0.1; 3]), ..PairNumbers::default() };
    assert_eq!(check(&clear), Answer::Pass);
    for pair in [PairNumbers { has_glare: true, ..clear }, PairNumbers { band_changes: None, ..clear }] {
        assert_eq!(check(&pair), Answer::Retake(Reason::Glare));
    }
}
