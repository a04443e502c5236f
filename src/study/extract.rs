//! Measures a manifest's captures, in parallel.

use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::{Manifest, Row, Tick};
use crate::capture::{Clip, Flash, Limits, RawShape, Timing, Trace, TraceFile};
use crate::pair::{PairCapture, PairNumbers, print_pattern_strength};
use crate::verify::{Answer, Judge, Sequence, Stimulus, Verdict, pair_physics};
use crate::{Error, Reason, Result};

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

    /// A row for [`Scores::gather`](crate::rates::Scores::gather).
    pub fn scored(&self, score: f64) -> (Option<&str>, Option<&str>, f64) {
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
}

impl Unusable {
    pub(super) fn because(label: &Label, reason: Reason) -> Self {
        Self { path: label.name.clone(), cause: reason.to_string() }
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

impl Manifest {
    /// The trace of each row, over at least `window_s` after its light and up to `wanted_s` where the eye stays in view.
    pub fn traces(&self, window_s: f64, wanted_s: f64, limits: &Limits, tick: Tick) -> Extracted<TraceSample> {
        self.extract(tick, |row| {
            let flash = row.flash.ok_or_else(|| Error::missing("light_on_s"))?;
            let trace = match Clip::is_at(&row.path) {
                true => {
                    let light = Stimulus::Light(flash);
                    let sequence = Sequence::read(
                        Clip::open(&row.path, None, limits)?,
                        &row.timing,
                        light.end_s(wanted_s.max(window_s)),
                    )?;
                    let over = |span_s: f64| sequence.trace(&row.timing, &light, light.end_s(span_s));
                    over(wanted_s.max(window_s))?.or(over(window_s)?)
                }
                false => Ok(TraceFile::read(&row.path, limits)?.trace),
            };
            trace.iter().try_for_each(|trace| flash.check_inside(trace.t_s()))?;
            Ok(trace.map(|trace| TraceSample { label: row.label.clone(), trace, flash, is_exact: true }))
        })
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
                Err(error) => {
                    rayon::iter::Either::Right(Unusable { path: row.label.name.clone(), cause: error.message })
                }
            }
        });
        Extracted { samples, unusable }
    }
}

/// Judges the clip, folder or trace at `path`. `light` is given a trace file's own light times, if it has any.
pub fn judge_path(
    judge: &Judge,
    path: &Path,
    light: impl FnOnce(Option<f64>, Option<f64>) -> Result<Flash>,
    (timing, raw): (&Timing, Option<RawShape>),
    limits: &Limits,
) -> Result<Verdict> {
    if Clip::is_at(path) {
        let stimulus = Stimulus::Light(light(None, None)?);
        let end_s = stimulus.end_s(judge.model().reflex()?.window_s);
        judge.sequence(&Sequence::read(Clip::open(path, raw, limits)?, timing, end_s)?, timing, &stimulus)
    } else {
        let file = TraceFile::read(path, limits)?;
        judge.trace(&file.trace, &Stimulus::Light(light(file.light_on_s, file.light_off_s)?))
    }
}
