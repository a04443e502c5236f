//! Limits that an evaluation's error rates must be shown to meet, such as `npcer<0.05`.

use std::fmt;

use serde::Serialize;

use super::evaluate::Evaluation;
use crate::rates::{Rate, percent, subjects_needed};
use crate::{Error, Result};

/// The rates that can be limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
enum Metric {
    Apcer,
    #[strum(to_string = "npcer", serialize = "bpcer")]
    Npcer,
    Bpnrr,
    LiveNotAccepted,
}

/// A limit on the 95% upper bound of one rate. The measured rate alone would let a lucky handful of captures pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Requirement {
    metric: Metric,
    limit: f64,
}

/// Whether an evaluation meets a requirement.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Finding {
    requirement: String,
    pub(super) met: bool,
    /// `None` where captures of the kind that the rate counts are missing.
    upper_bound: Option<f64>,
    /// The finding in words, with what would change it.
    pub(super) message: String,
}

impl Requirement {
    pub(super) fn check(&self, evaluation: &Evaluation) -> Finding {
        let rate = match self.metric {
            Metric::Apcer => evaluation.measured.least_proven_species(),
            Metric::Npcer => Some(evaluation.measured.live),
            Metric::Bpnrr => Some(evaluation.bpnrr),
            Metric::LiveNotAccepted => Some(evaluation.live_not_accepted),
        };
        if let Some(omission) = self.omission(evaluation) {
            let message = format!("{self} is not shown: {omission}.");
            return Finding { requirement: self.to_string(), met: false, upper_bound: None, message };
        }
        let rate = rate.filter(|rate| rate.captures > 0);
        let met = rate.is_some_and(|rate| rate.upper_bound < self.limit);
        let evidence = |Rate { rate, upper_bound, .. }| {
            format!("the rate is {} and could be up to {}", percent(rate), percent(upper_bound))
        };
        let message = match rate {
            None => format!("{self} is not met: no capture of the kind that it counts got a verdict."),
            Some(rate) if met => format!("{self} is met: {}.", evidence(rate)),
            Some(rate) if rate.rate >= self.limit => format!("{self} is not met: {}.", evidence(rate)),
            Some(rate) if rate.subjects >= subjects_needed(self.limit) => format!(
                "{self} is not shown: {}. It takes more subjects than these {} to narrow that.",
                evidence(rate),
                rate.subjects
            ),
            Some(rate) => format!(
                "{self} is not shown: {}. Even with no errors it takes {} subjects, and there are {}.",
                evidence(rate),
                subjects_needed(self.limit),
                rate.subjects
            ),
        };
        Finding { requirement: self.to_string(), met, upper_bound: rate.map(|rate| rate.upper_bound), message }
    }

    /// What the rate should count and leaves out. The other rates count an unread capture against the model.
    fn omission(&self, evaluation: &Evaluation) -> Option<String> {
        let counts_live = match self.metric {
            Metric::Apcer => false,
            Metric::Npcer => true,
            Metric::Bpnrr | Metric::LiveNotAccepted => return None,
        };
        let counted = evaluation.captures.iter().filter(|capture| capture.label.is_live() == counts_live);
        let mut unread = counted.clone().filter(|capture| capture.error.is_some());
        if let Some(first) = unread.next() {
            let (count, name) = (1 + unread.count(), &first.label.name);
            return Some(format!("{count} of the captures that it counts could not be read, such as {name:?}"));
        }
        let mut species = counted.filter_map(|capture| capture.label.species.as_ref());
        let unjudged = species.find(|species| !evaluation.measured.attacks.contains_key(*species))?;
        Some(format!("no {unjudged:?} attack got a verdict"))
    }
}

impl std::str::FromStr for Requirement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (metric, limit) = text.split_once("<=").or(text.split_once('<'))?;
            let limit = match limit.trim().strip_suffix('%') {
                Some(percentage) => percentage.trim().parse::<f64>().ok()? / 100.0,
                None => limit.trim().parse().ok()?,
            };
            (limit > 0.0 && limit < 1.0).then_some(Self { metric: metric.trim().parse().ok()?, limit })
        };
        let expected = "expected apcer, npcer, bpnrr or live_not_accepted, then <, then a share between 0 and 1";
        parse().ok_or_else(|| Error::invalid("--require", format!("{expected}, as in 'npcer<0.05'")))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}<{}", self.metric, self.limit)
    }
}

#[test]
fn a_requirement_names_a_rate_and_a_share() {
    for text in ["npcer<0.05", " BPCER <= 5% "] {
        assert_eq!(text.parse::<Requirement>().unwrap().to_string(), "npcer<0.05");
    }
    for text in ["npcer", "npcer>0.05", "npcer<5", "npcer<0", "npcer<NaN", "eer<0.05"] {
        assert!(text.parse::<Requirement>().is_err(), "{text}");
    }
}
