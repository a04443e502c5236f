//! Both parts of a combined capture are live. Each was measured on its own, so an attack in one stands even where the
//! other must be retaken.

use super::Answer;
use crate::Reason;
use crate::verify::Outcome;

pub(super) fn check(parts: [(Outcome, Option<Reason>); 2]) -> Answer {
    let reason_of =
        |outcome: Outcome| parts.iter().find(|part| part.0 == outcome).map(|part| part.1.unwrap_or(Reason::FitFailed));
    let objection = reason_of(Outcome::Attack).map(Answer::Attack);
    objection.or(reason_of(Outcome::Undetermined).map(Answer::Retake)).unwrap_or(Answer::Pass)
}

#[test]
fn an_attack_outranks_a_retake_and_both_outrank_live() {
    let (live, blink) = ((Outcome::Live, None), (Outcome::Undetermined, Some(Reason::Blink)));
    assert_eq!(check([live, live]), Answer::Pass);
    assert_eq!(check([live, blink]), Answer::Retake(Reason::Blink));
    assert_eq!(check([blink, (Outcome::Attack, Some(Reason::NoGlint))]), Answer::Attack(Reason::NoGlint));
}
