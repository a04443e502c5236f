//! What a model holds. These types are the model file, so a change to them needs a new format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::capture::Digest;
use crate::rates::{Scope, Scores};
use crate::reflex::FeatureSet;
use crate::svm::{Scaler, Svm};

/// A subject stands in a model as this many hexadecimal digits of its name's hash, which no two names share by chance.
const SUBJECT_KEY_DIGITS: usize = 16;

/// Everything in a model that its digest covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Content {
    /// What callers call it: letters, digits, `.`, `_` and `-`.
    pub name: String,
    /// Where it came from.
    pub provenance: Provenance,
    /// What it measures, and how it scores that.
    pub method: Method,
    /// Out-of-fold scores, from which any operating point and its rates follow.
    pub calibration: Scores,
    /// What those scores were measured on. Format 1 does not say, and then they are of traces or of pairs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Out-of-fold scores of the other kinds of verdict that the model gives: early ones, and those on challenges.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_calibrations: BTreeMap<Scope, Scores>,
}

/// Where a model came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    /// The kind of data behind it.
    pub trained_on: TrainedOn,
    /// The data's sources, with their credits.
    pub sources: Vec<String>,
    /// How it was made.
    pub procedure: String,
    /// The seed of the folds and the derived captures.
    pub seed: u64,
    /// A hash of each live subject's name, so that an evaluation can tell that it has seen them before.
    pub live_subjects: BTreeSet<String>,
}

impl Provenance {
    /// What stands for a subject in [`live_subjects`](Self::live_subjects).
    pub fn subject_key(subject: &str) -> String {
        Digest::of(subject.as_bytes()).to_string()[..SUBJECT_KEY_DIGITS].to_owned()
    }
}

/// The kind of data behind a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TrainedOn {
    /// Recordings of real eyes, and copies derived from them.
    Real,
    /// Rendered eyes.
    Simulated,
    /// Both.
    Mixed,
}

/// Which of the two methods a model serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumString)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// Sequences and traces.
    Reflex,
    /// Image pairs.
    Pair,
}

/// A model's features and classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Pupil dynamics.
    Reflex(ReflexModel),
    /// Purkinje images and iris shadow.
    Pair(PairModel),
}

/// A classifier of light reflexes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReflexModel {
    /// The features.
    pub features: FeatureSet,
    /// How long after the light they look.
    pub window_s: f64,
    /// The classifier.
    pub svm: Svm,
    /// The paper's second rule: a worse fit than this is rejected, whatever the SVM says.
    pub least_goodness_of_fit: Option<f64>,
    /// The moments at which a stream may be found live early, soonest first.
    pub looks: Vec<Look>,
}

/// One chance to stop early.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Look {
    /// How long after the light it is taken.
    pub window_s: f64,
    /// A classifier trained on windows that long.
    pub svm: Svm,
    /// The score that it takes. The rates of all the looks together are calibrated under [`Scope::Early`].
    pub threshold: f64,
}

/// A classifier of image pairs from one rig.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PairModel {
    /// The rig's constants.
    pub rig: Rig,
    /// Which sub-bands measure the shadow.
    pub bands: Bands,
    /// How the features are scored.
    pub classifier: Classifier,
}

/// What is known of a rig's optics.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rig {
    /// The distance times the iris's radius in the image, for a typical iris.
    pub iris_mm_px: f64,
    /// A side lamp's angle falls with distance, and both features with it. They are scaled to what they would be at
    /// this distance, or left as the paper has them where there is none.
    pub reference_mm: Option<f64>,
    /// A focus value below nearly all of the rig's live captures. A pair that fails below it failed for blur.
    pub soft_focus: f64,
    /// The geometry of the Z-IR beam, where it was calibrated.
    pub z_ir: Option<ZIr>,
}

/// A beam beside the lens puts its spot where `1 / distance = offset + x·per_x + y·per_y`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZIr {
    pub offset: f64,
    pub per_x: f64,
    pub per_y: f64,
}

/// Which Haar sub-bands measure the shadow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Bands {
    /// HL, LH and HH, as in section 2.3.2 of the paper
    #[default]
    All,
    /// HH alone, as in its introduction
    Hh,
}

impl Bands {
    /// The chosen ones of `[HL, LH, HH]`.
    pub(crate) fn of(self, changes: &[f64; 3]) -> &[f64] {
        match self {
            Self::All => changes,
            Self::Hh => &changes[2..],
        }
    }
}

/// How a pair's features are scored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Classifier {
    /// The paper's two machines.
    Fused {
        /// Turns the sub-bands into F2.
        inner: Box<Svm>,
        /// Decides on F1 and F2.
        outer: Box<Svm>,
    },
    /// For a rig calibrated on live eyes alone: the mean and deviation of F1 and of each sub-band among them.
    Envelope(Scaler),
}

impl Content {
    /// The oldest format that can hold this content.
    pub(super) fn format(&self) -> u64 {
        let is_first =
            self.scope.is_none() && self.other_calibrations.is_empty() && self.calibration.live_retakes.is_none();
        if is_first { 1 } else { 2 }
    }

    /// What the main calibration was measured on.
    pub fn scope(&self) -> Scope {
        self.scope.unwrap_or(match self.method {
            Method::Reflex(_) => Scope::Trace,
            Method::Pair(_) => Scope::Pair,
        })
    }
}
