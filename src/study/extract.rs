//! Measures a manifest's captures, in parallel.

use rayon::prelude::*;
use serde::Serialize;

use super::{Manifest, Recording, Row, Tick};
use crate::capture::{Flash, Limits, Trace};
use crate::pair::{PairCapture, PairNumbers, print_pattern_strength};
use crate::verify::{Answer, Outcome, pair_physics};
use crate::{Reason, Result};

/// A later light of a recording gives a sample only if the pupil had this long to settle.
const SETTLING_S: f64 = 2.2;

/// Who a capture is of, and what it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Label {
    /// Its path as the manifest gives it.
    #[serde(rename = "path")]
    pub name: String,
    /// The person or artefact.
    pub subject: String,
    /// The kind of attack, or `None` for a live capture.
    pub species: Option<String>,
    /// The device or data set.
    pub source: Option<String>,
}

impl Label {
    /// Whether the capture is of a live eye.
    pub fn is_live(&self) -> bool {
        self.species.is_none()
    }

    /// The label of the part of this capture that starts with `flash`, named after it if the capture `has_parts`.
    pub(super) fn at(&self, flash: Flash, has_parts: bool) -> Self {
        let name = if has_parts { format!("{} at {:.2} s", self.name, flash.on_s) } else { self.name.clone() };
        Self { name, ..self.clone() }
    }

    /// A row for [`Scores::gather`](crate::rates::Scores::gather).
    pub fn scored(&self, score: f64) -> (Option<&str>, Option<&str>, f64) {
        (self.species.as_deref(), Some(&self.subject), score)
    }

    /// The same, where a capture that must be retaken has no score.
    pub(super) fn trial(&self, score: Option<f64>) -> (Option<&str>, Option<&str>, Option<f64>) {
        (self.species.as_deref(), Some(&self.subject), score)
    }
}

/// A capture that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unusable {
    /// Its path as the manifest gives it.
    pub path: String,
    /// Why.
    pub cause: String,
    /// Its label, where it was read and a gate sent it back to be retaken.
    #[serde(skip)]
    pub(super) retake: Option<Label>,
}

impl Unusable {
    pub(super) fn because(label: &Label, reason: Reason) -> Self {
        Self { path: label.name.clone(), cause: reason.to_string(), retake: Some(label.clone()) }
    }
}

/// A labelled pupil trace.
#[derive(Clone, Debug, PartialEq)]
pub struct TraceSample {
    /// What it is.
    pub label: Label,
    /// The trace.
    pub trace: Trace,
    /// The light.
    pub flash: Flash,
    /// Whether the light's time is exact. A trace whose light was estimated shapes the classifier, but no rate.
    pub is_exact: bool,
    /// For a clip, what the gate of the iris said: `Live` where it had no objection.
    pub iris: Option<Outcome>,
}

/// A labelled, measured pair.
#[derive(Clone, Debug, PartialEq)]
pub struct PairSample {
    /// What it is.
    pub label: Label,
    /// Its measurements.
    pub numbers: PairNumbers,
    /// What physics holds against it.
    pub objection: Option<Reason>,
    /// Daugman's measure of printed patterns.
    pub print_pattern: f64,
}

impl PairSample {
    /// Measures `capture`. The inner error says why there was nothing to measure.
    pub fn measure(label: &Label, capture: &PairCapture) -> Result<Result<Self, Reason>> {
        Ok(capture.measure()?.and_then(|pair| {
            let objection = match pair_physics(&pair.numbers) {
                Answer::Pass => None,
                Answer::Attack(reason) => Some(reason),
                Answer::Retake(reason) => return Err(reason),
            };
            let print_pattern = print_pattern_strength(&pair.centre).into();
            Ok(Self { label: label.clone(), numbers: pair.numbers, objection, print_pattern })
        }))
    }
}

/// The captures that could be measured, and those that could not.
#[derive(Clone, Debug)]
pub struct Extracted<T> {
    /// In the manifest's order.
    pub samples: Vec<T>,
    /// In the manifest's order.
    pub unusable: Vec<Unusable>,
}

impl<T> Extracted<T> {
    /// The captures that were read, and that a gate sent back to be retaken.
    pub fn retakes(&self) -> Vec<Label> {
        self.unusable.iter().filter_map(|capture| capture.retake.clone()).collect()
    }
}

impl Manifest {
    /// A trace for each light of each row, or for each window of a resting one. It runs at least `window_s` past its
    /// light, and up to `wanted_s` where the eye stays in view.
    pub fn traces(&self, window_s: f64, wanted_s: f64, limits: &Limits, tick: Tick) -> Extracted<TraceSample> {
        let Extracted { samples, unusable } = self.extract(tick, |row| {
            let reach_s = wanted_s.max(window_s);
            let recording = Recording::read(&row.path, (&row.timing, None, None), row.end_s(reach_s), limits)?;
            let is_settled = |&(index, flash): &(usize, &Flash)| {
                index == 0 || flash.on_s - row.flashes[index - 1].on_s >= SETTLING_S
            };
            let lights = match row.flash {
                Some(_) => row.flashes.iter().enumerate().filter(is_settled).map(|(_, &flash)| flash).collect(),
                None => recording.resting_lights(window_s)?,
            };
            let sample = |flash: Flash| {
                let label = row.label.at(flash, row.flashes.len() != 1);
                Ok(recording.trace(flash, window_s, reach_s)?.map(|(trace, iris)| TraceSample {
                    label,
                    trace,
                    flash,
                    is_exact: true,
                    iris,
                }))
            };
            let (usable, lost): (Vec<_>, Vec<_>) =
                lights.into_iter().map(sample).collect::<Result<Vec<_>>>()?.into_iter().partition(Result::is_ok);
            // A recording is unusable only where none of its lights is.
            Ok(if usable.is_empty() { lost } else { usable }.into_iter().collect::<Result<Vec<_>, Reason>>())
        });
        Extracted { samples: samples.concat(), unusable }
    }

    /// The measurements of each pair.
    pub fn pairs(&self, limits: &Limits, tick: Tick) -> Extracted<PairSample> {
        self.extract(tick, |row| PairSample::measure(&row.label, &row.pair(limits)?))
    }

    fn extract<T: Send>(&self, tick: Tick, measure: impl Fn(&Row) -> Result<Result<T, Reason>> + Sync) -> Extracted<T> {
        let (samples, unusable) = self.rows.par_iter().partition_map(|row| {
            let measured = measure(row);
            tick();
            match measured {
                Ok(Ok(sample)) => rayon::iter::Either::Left(sample),
                Ok(Err(reason)) => rayon::iter::Either::Right(Unusable::because(&row.label, reason)),
                Err(error) => rayon::iter::Either::Right(Unusable {
                    path: row.label.name.clone(),
                    cause: error.message,
                    retake: None,
                }),
            }
        });
        Extracted { samples, unusable }
    }
}
