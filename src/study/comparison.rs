//! Two models on the same captures: where they disagree, and whether that is more than chance.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::evaluate::{Evaluation, JudgedCapture};
use crate::rates::counted;
use crate::verify::Outcome;

/// A difference is called real where two equally good models would show one as large less often than this.
const SIGNIFICANCE: f64 = 0.05;

/// A second model's evaluation, and how it differs from the first's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Comparison {
    #[serde(flatten)]
    pub(super) evaluation: Evaluation,
    /// One sentence on the live captures and one on the attacks, where there are any.
    pub(super) differences: Vec<String>,
}

impl Comparison {
    pub(super) fn of(first: &Evaluation, second: Evaluation) -> Self {
        let (names, pairs) = (names([first, &second]), pair_up(first, &second));
        let difference = |(is_live, task): (bool, &str)| {
            let class: Vec<_> = pairs.iter().filter(|[capture, _]| capture.label.is_live() == is_live).collect();
            (!class.is_empty()).then(|| format!("At {task}, {}.", describe(&names, subjects_won(&class))))
        };
        let tasks = [(true, "accepting live eyes"), (false, "stopping attacks")];
        Self { differences: tasks.into_iter().filter_map(difference).collect(), evaluation: second }
    }
}

/// What to call two models. Where they have one name, their digests tell them apart.
pub(super) fn names(evaluations: [&Evaluation; 2]) -> [String; 2] {
    let is_ambiguous = evaluations[0].model.name == evaluations[1].model.name;
    evaluations.map(|Evaluation { model, .. }| match is_ambiguous {
        true => format!("{} ({:.8})", model.name, model.digest.to_string()),
        false => model.name.clone(),
    })
}

/// The captures that both judged. Models with different windows cut a resting recording into different numbers.
fn pair_up<'a>(first: &'a Evaluation, second: &'a Evaluation) -> Vec<[&'a JudgedCapture; 2]> {
    let mut unpaired: BTreeMap<&str, VecDeque<&JudgedCapture>> = BTreeMap::new();
    second.captures.iter().for_each(|capture| unpaired.entry(&capture.label.name).or_default().push_back(capture));
    let partner = |capture: &'a JudgedCapture| Some([capture, unpaired.get_mut(&*capture.label.name)?.pop_front()?]);
    first.captures.iter().filter_map(partner).collect()
}

/// For how many subjects each model got more captures right than the other. Subjects are counted, and not captures,
/// because one subject's captures tend to succeed or fail together.
fn subjects_won(pairs: &[&[&JudgedCapture; 2]]) -> [usize; 2] {
    let is_right = |capture: &JudgedCapture| i64::from((capture.verdict == Outcome::Live) == capture.label.is_live());
    let mut leads: BTreeMap<&str, i64> = BTreeMap::new();
    for [first, second] in pairs {
        *leads.entry(&first.label.subject).or_default() += is_right(first) - is_right(second);
    }
    [1, -1].map(|sign| leads.values().filter(|lead| lead.signum() == sign).count())
}

fn describe([first, second]: &[String; 2], won: [usize; 2]) -> String {
    if won == [0, 0] {
        return "the two models did equally well on every subject".to_owned();
    }
    let conclusion = match is_beyond_chance(won) {
        true => format!("so {} is the better", if won[0] > won[1] { first } else { second }),
        false => "which could be chance".to_owned(),
    };
    format!("{first} did better on {} and {second} on {}, {conclusion}", counted(won[0], "subject"), won[1])
}

/// The two-sided sign test.
fn is_beyond_chance([one, other]: [usize; 2]) -> bool {
    Binomial::new(0.5, (one + other) as u64).is_ok_and(|fair| 2.0 * fair.cdf(one.min(other) as u64) < SIGNIFICANCE)
}

#[test]
fn it_takes_six_subjects_to_none_to_show_a_difference() {
    assert_eq!([[5, 0], [6, 0], [0, 6], [8, 2], [9, 1]].map(is_beyond_chance), [false, true, true, false, true]);
}
