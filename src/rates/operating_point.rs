//! Thresholds chosen for a target error rate.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bounds::subjects_needed;
use super::spelling::percent;
use super::trials::ROUNDING;
use super::{RULED_OUT, Rate, Scores};
use crate::error::fail;
use crate::{Error, Result};

/// The APCER that the default operating point allows any species.
const DEFAULT_APCER: f64 = 0.01;
/// The threshold for that APCER lies just above the known attacks. The default is this share of the way from there to
/// the median live score.
const MARGIN: f64 = 0.15;
/// The default never goes lower. An SVM's classes mix between −1 and 1, and a few known attacks that all scored low
/// do not show that the next will.
const LEAST_DEFAULT: f64 = 0.6;
const MEDIAN: f64 = 0.5;
/// The NPCER of the default operating point of a model that has seen no attacks.
const LIVE_ONLY_NPCER: f64 = 0.05;
/// An upper bound on the NPCER that is looser than this says too little to choose a model by.
const USEFUL_BOUND: f64 = 0.05;

/// What a threshold is to achieve.
///
/// ```
/// use irislive::model::Model;
/// use irislive::rates::Target;
///
/// let model = Model::reflex_default();
/// let point = model.operating_point("apcer:0.05".parse()?)?;
/// assert!(point.apcer <= Some(0.05));
/// // The model's calibration has too few live captures to show one error in a million.
/// assert!(model.operating_point(Target::Npcer(1e-6)).is_err());
/// assert!(model.operating_point(Target::Npcer(1.5)).is_err());
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Target {
    /// At most 1% of any attack species accepted, with a margin.
    #[default]
    Default,
    /// At most this share of any attack species accepted.
    Apcer(f64),
    /// At most this share of live presentations rejected.
    Npcer(f64),
    /// The classifier's own boundary, a score of 0, as both papers decide.
    Paper,
}

impl std::str::FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let share = |text: &str| text.parse().ok();
        let target = match text.split_once(':') {
            None if text == "default" => Some(Self::Default),
            None if text == "paper" => Some(Self::Paper),
            Some(("apcer", rest)) => share(rest).map(Self::Apcer),
            Some(("npcer", rest)) => share(rest).map(Self::Npcer),
            _ => None,
        };
        target.ok_or_else(invalid_target)?.checked()
    }
}

impl Target {
    /// Refuses a rate that is not between 0 and 1.
    fn checked(self) -> Result<Self> {
        match self {
            Self::Apcer(share) | Self::Npcer(share) if !(share > 0.0 && share < 1.0) => Err(invalid_target()),
            _ => Ok(self),
        }
    }
}

fn invalid_target() -> Error {
    Error::invalid("operating_point", "expected default, paper, apcer:X or npcer:X, with X between 0 and 1")
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Default => write!(out, "default"),
            Self::Paper => write!(out, "paper"),
            Self::Apcer(share) => write!(out, "apcer:{share}"),
            Self::Npcer(share) => write!(out, "npcer:{share}"),
        }
    }
}

/// The kind of verdict on which rates were measured. They say nothing of any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    /// Pupil traces around one light. Errors in finding the eye, and the check of the iris, are not counted.
    Trace,
    /// Frame sequences around one light.
    Sequence,
    /// Traces judged as a stream is: at each early look, and then over the whole window.
    Early,
    /// Traces of a challenge, composed from single reflexes.
    Challenge,
    /// Image pairs.
    Pair,
    /// A sequence and a pair together. These are bounds that follow from the rates of the two.
    Combined,
}

/// A threshold, and the error rates measured at it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct OperatingPoint {
    /// What was asked for.
    pub name: String,
    /// What the rates were measured on, or `null` for a mixture, or for a file of scores, which does not say.
    pub scope: Option<Scope>,
    /// The lowest score that is accepted.
    pub threshold: f64,
    /// The share accepted of the worst attack species, or `null` where no attack was measured.
    pub apcer: Option<f64>,
    /// The share of the live presentations that got a score whose score was too low, or that a gate called an attack.
    pub npcer: f64,
    /// The highest 95% upper bound on the APCER of any species.
    pub apcer_upper_bound: Option<f64>,
    /// The 95% upper bound on the NPCER.
    pub npcer_upper_bound: f64,
    /// The counts behind the NPCER.
    pub live: Rate,
    /// The share of all live presentations that got no score and had to be retaken, or `null` where none were counted.
    pub retakes: Option<Rate>,
    /// The counts behind the APCER of each species.
    pub attacks: BTreeMap<String, Rate>,
}

impl OperatingPoint {
    /// The operating point that meets `target` on `scores`, or a refusal where they are too few to show it.
    pub(crate) fn choose(scores: &Scores, target: Target) -> Result<Self> {
        let threshold = threshold(scores, target.checked()?).map_err(|error| error.in_field("operating_point"))?;
        Ok(Self::at(scores, target.to_string(), threshold.max(RULED_OUT.next_up())))
    }

    /// The rates of `scores` at `threshold`.
    pub(crate) fn at(scores: &Scores, name: String, threshold: f64) -> Self {
        let (live, attacks) = (scores.npcer(threshold), scores.apcers(threshold));
        let worst = |of: fn(&Rate) -> f64| attacks.values().map(of).reduce(f64::max);
        Self {
            name,
            scope: None,
            retakes: scores.retakes(),
            threshold,
            apcer: worst(|rate| rate.rate),
            npcer: live.rate,
            apcer_upper_bound: worst(|rate| rate.upper_bound),
            npcer_upper_bound: live.upper_bound,
            live,
            attacks,
        }
    }

    /// The APCER of the species that is accepted most. Of several, it is the one with the highest bound.
    #[cfg(feature = "study")]
    pub(crate) fn worst_species(&self) -> Option<Rate> {
        self.attacks
            .values()
            .copied()
            .max_by(|a, b| a.rate.total_cmp(&b.rate).then(a.upper_bound.total_cmp(&b.upper_bound)))
    }

    /// The APCER of the species that has the highest upper bound.
    #[cfg(feature = "study")]
    pub(crate) fn least_proven_species(&self) -> Option<Rate> {
        self.attacks.values().copied().max_by(|a, b| a.upper_bound.total_cmp(&b.upper_bound))
    }

    /// A warning, where too few people stand behind the NPCER for it to show anything useful.
    pub fn few_people_warning(&self) -> Option<String> {
        let (people, needed) = (self.live.subjects, subjects_needed(USEFUL_BOUND));
        (people < needed).then(|| {
            format!(
                "its rates rest on only {}, so it could call up to {} of live eyes an attack; showing under {:.0}% takes {needed} people",
                if people == 1 { "1 person".to_owned() } else { format!("{people} people") },
                percent(self.npcer_upper_bound),
                100.0 * USEFUL_BOUND
            )
        })
    }

    /// Marks its rates as measured on verdicts of `scope`.
    pub(crate) fn measured_on(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    /// Bounds on a verdict that must pass both this point and `other`: a live eye fails at most as often as in the two
    /// together, and an attack passes at most as often as in either. The threshold is this one's.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let mut attacks = other.attacks.clone();
        for (species, &rate) in &self.attacks {
            attacks
                .entry(species.clone())
                .and_modify(|known| *known = if rate.rate < known.rate { rate } else { *known })
                .or_insert(rate);
        }
        let (live, worst) =
            (self.live.plus(other.live), |of: fn(&Rate) -> f64| attacks.values().map(of).reduce(f64::max));
        Self {
            scope: Some(Scope::Combined),
            apcer: worst(|rate| rate.rate),
            apcer_upper_bound: worst(|rate| rate.upper_bound),
            npcer: live.rate,
            npcer_upper_bound: live.upper_bound,
            retakes: self.retakes.zip(other.retakes).map(|(one, other)| one.plus(other)),
            live,
            attacks,
            ..self.clone()
        }
    }
}

impl std::fmt::Display for OperatingPoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scope = self.scope.map_or_default(|scope| format!(", measured on {scope} verdicts"));
        writeln!(out, "{}: threshold {:.3}{scope}\n  NPCER: {}", self.name, self.threshold, self.live)?;
        self.retakes.iter().try_for_each(|retakes| writeln!(out, "  Retakes: {retakes}"))?;
        if self.attacks.is_empty() {
            writeln!(out, "  APCER: unknown, since there were no attacks")?;
        }
        self.attacks.iter().try_for_each(|(species, rate)| writeln!(out, "  APCER, {}: {rate}", species.escape_debug()))
    }
}

fn threshold(scores: &Scores, target: Target) -> Result<f64> {
    let check = |share: f64, count: usize, class: &str| {
        let needed = (1.0 / share - ROUNDING).ceil();
        if (count as f64) < needed {
            fail!(
                OperatingPointRefused,
                "{target} takes at least {needed} {class} samples to show, and the model was calibrated on {count}"
            );
        }
        Ok(())
    };
    if scores.live.is_empty() {
        fail!(OperatingPointRefused, "the model was calibrated on no live samples");
    }
    match target {
        Target::Paper => Ok(0.0),
        Target::Npcer(share) => {
            check(share, scores.live.len(), "live").map(|()| scores.live.threshold_rejecting(share))
        }
        Target::Apcer(share) => {
            scores
                .attacks
                .iter()
                .try_for_each(|(species, trials)| check(share, trials.len(), &format!("{species:?}")))?;
            match scores.threshold_for_apcer(share) {
                Some(threshold) => Ok(threshold),
                None => fail!(OperatingPointRefused, "the model was calibrated on no attacks, so its APCER is unknown"),
            }
        }
        Target::Default => Ok(
            match scores
                .attacks
                .values()
                .map(|trials| trials.lowest_threshold_accepting(DEFAULT_APCER))
                .reduce(f64::max)
            {
                Some(tight) => {
                    (tight + MARGIN * (scores.live.threshold_rejecting(MEDIAN) - tight).max(0.0)).max(LEAST_DEFAULT)
                }
                None => scores.live.threshold_rejecting(LIVE_ONLY_NPCER),
            },
        ),
    }
}
