//! Whole simulated data sets, laid out as Lee and Son's was.

use strum::IntoEnumIterator;

use super::seeds::data_set_subject;
use super::{Presentation, SimulatedPair, Subject};

/// Captures of each subject.
const VISITS: u64 = 10;

/// `subjects` live people and as many artefacts, ten visits each, spread evenly over the presentations. The paper
/// has 60 of each. Each visit comes with its subject's name, which no other seed repeats.
///
/// ```
/// let visits = irislive::simulate::pair_data_set(3, 0);
/// assert_eq!(visits.iter().filter(|(_, presentation, _)| presentation.is_live()).count(), 30);
/// ```
pub fn pair_data_set(subjects: u64, seed: u64) -> Vec<(String, Presentation, SimulatedPair)> {
    let (live, fake): (Vec<_>, Vec<_>) = Presentation::iter().partition(|presentation| presentation.is_live());
    let presentations = [live, fake].into_iter().flat_map(|kinds| kinds.into_iter().cycle().take(subjects as usize));
    let visits = |(number, presentation): (u64, Presentation)| {
        let (name, identity) = data_set_subject(seed, number);
        let subject = Subject::new(presentation, identity);
        let visit = move |visit| SimulatedPair::new(subject.clone(), identity.wrapping_mul(VISITS).wrapping_add(visit));
        (0..VISITS).map(visit).map(move |pair| (name.clone(), presentation, pair))
    };
    (0..).zip(presentations).flat_map(visits).collect()
}
