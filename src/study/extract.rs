//! Measures a manifest's captures, in parallel.

use rayon::prelude::*;
use serde::Serialize;

use super::{Label, Manifest, MeasuredFile, OnProgress, Row};
use crate::capture::{Flash, Limits, Trace};
use crate::pair::{PairCapture, PairReadings, print_pattern_strength};
use crate::verify::{Answer, Outcome, pair_physics};
use crate::{Reason, Result};

/// A later light of a recording gives a sample only if the pupil had this long to settle.
const SETTLING_S: f64 = 2.2;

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
    /// For a clip, the verdict on its iris alone, whatever its reflex would score.
    pub iris: Option<Outcome>,
}

/// A labelled, measured pair.
#[derive(Clone, Debug, PartialEq)]
pub struct PairSample {
    /// What it is.
    pub label: Label,
    /// Its measurements.
    pub(crate) readings: PairReadings,
    /// Why physics rules it out on any rig, if it does.
    pub ruled_out_by: Option<Reason>,
    /// Daugman's measure of printed patterns.
    pub print_pattern: f64,
}

impl PairSample {
    /// Measures `capture`. The inner error says why there was nothing to measure.
    pub fn measure(label: &Label, capture: &PairCapture) -> Result<Result<Self, Reason>> {
        Ok(capture.measure()?.and_then(|pair| {
            let ruled_out_by = match pair_physics(&pair.readings) {
                Answer::Pass => None,
                Answer::Attack(reason) => Some(reason),
                Answer::Retake(reason) => return Err(reason),
            };
            let print_pattern = print_pattern_strength(&pair.centre).into();
            Ok(Self { label: label.clone(), readings: pair.readings, ruled_out_by, print_pattern })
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
    pub fn traces(
        &self,
        window_s: f64,
        wanted_s: f64,
        limits: &Limits,
        on_progress: OnProgress,
    ) -> Extracted<TraceSample> {
        let Extracted { samples, unusable } = self.extract(on_progress, |row| {
            let reach_s = wanted_s.max(window_s);
            let recording = MeasuredFile::read(&row.path, &row.timing.clone().into(), row.end_s(reach_s), limits)?;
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
    pub fn pairs(&self, limits: &Limits, on_progress: OnProgress) -> Extracted<PairSample> {
        self.extract(on_progress, |row| PairSample::measure(&row.label, &row.pair(limits)?))
    }

    fn extract<T: Send>(
        &self,
        on_progress: OnProgress,
        measure: impl Fn(&Row) -> Result<Result<T, Reason>> + Sync,
    ) -> Extracted<T> {
        let (samples, unusable) = self.rows.par_iter().partition_map(|row| {
            let measured = measure(row);
            on_progress();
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
