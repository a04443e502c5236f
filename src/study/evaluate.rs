//! A model's error rates on captures that it has not seen.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::{Experiment, Label, Manifest, MeasuredFile, OnProgress, Row};
use crate::capture::{Flash, Limits};
use crate::error::fail;
use crate::model::{Kind, ModelRef, Provenance, built_in};
use crate::rates::{OperatingPoint, Rate, Scope, Scores, Summary, write_scores};
use crate::reflex::split_into_challenges;
use crate::verify::{Detail, Judge, Outcome, Stimulus, Verdict, judge_pair};
use crate::{Error, Reason, Result};

/// The verdict on one capture.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JudgedCapture {
    /// What it is.
    #[serde(flatten)]
    pub label: Label,
    /// The answer. A capture that could not be read counts as undetermined.
    pub verdict: Outcome,
    /// The score, as the service would give it.
    pub score: Option<f64>,
    /// Why it is not live.
    pub reasons: Vec<Reason>,
    /// Why it could not be read.
    pub error: Option<String>,
    /// Its place on the decision plane: the score and the goodness of fit, or F1 and F2.
    #[serde(skip)]
    pub(super) plane: Option<(f64, f64)>,
    /// The kind of verdict that it is.
    #[serde(skip)]
    scope: Option<Scope>,
}

/// How a model did on a data set. The [module's example](super) makes one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The model.
    pub model: ModelRef,
    /// Its method.
    pub kind: Kind,
    /// Whether any of the captures are marked as simulated.
    pub has_simulated_captures: bool,
    /// Live subjects that a built-in model was trained on. With any, the figures flatter it.
    pub subjects_seen_in_training: usize,
    /// The rates that the model's calibration claims.
    pub calibrated: OperatingPoint,
    /// The rates measured here at the same threshold, among the captures that got a verdict.
    pub measured: OperatingPoint,
    /// The figures that need no threshold.
    #[serde(flatten)]
    pub summary: Summary,
    /// Live captures that were undetermined.
    pub bpnrr: Rate,
    /// Attacks that were undetermined, by species.
    pub apnrr: BTreeMap<String, Rate>,
    /// Live captures not accepted for any reason, so that strict gates cannot flatter the result.
    pub live_not_accepted: Rate,
    /// The paper's experiment, where it was run.
    pub experiment: Option<Experiment>,
    /// Every capture.
    pub captures: Vec<JudgedCapture>,
}

impl Evaluation {
    /// Judges every capture of `manifest` as the service would.
    ///
    /// A live subject that the model was trained on is an error. The built-in models only have it reported, since
    /// their public training data is the first thing that people try.
    pub fn run(manifest: &Manifest, judge: &Judge, limits: &Limits, on_progress: OnProgress) -> Result<Self> {
        let model = judge.model();
        match manifest.kind {
            Kind::Reflex => model.reflex().map(drop)?,
            Kind::Pair => model.pair().map(drop)?,
        }
        let is_seen = |label: &&Label| {
            // Format 1 hashed a name as it was spelt, and so perhaps with its accents apart.
            let spellings = [label.subject.clone(), label.subject.nfd().collect()];
            let trained = &model.content().provenance.live_subjects;
            label.is_live() && spellings.iter().any(|name| trained.contains(&Provenance::subject_key(name)))
        };
        let seen: BTreeSet<&str> =
            manifest.rows.iter().map(|row| &row.label).filter(is_seen).map(|label| &*label.subject).collect();
        if let Some(first) = seen.first().filter(|_| built_in(model.name()).is_none_or(|built_in| *built_in != *model))
        {
            fail!(
                UnusableData,
                "{} live subjects, such as {first:?}, are on both sides of the split: {} was trained on them. Evaluate on other people",
                seen.len(),
                model.name()
            );
        }
        let mut judge = judge.clone();
        judge.options.detail = true;
        let captures: Vec<JudgedCapture> = manifest
            .rows
            .par_iter()
            .map(|row| JudgedCapture::all_of(row, &judge, limits))
            .inspect(|_| on_progress())
            .flatten_iter()
            .collect();
        if let Some(error) =
            captures[0].error.as_ref().filter(|_| captures.iter().all(|capture| capture.error.is_some()))
        {
            fail!(UnusableData, "none of the {} captures could be read; the first: {error}", captures.len());
        }
        // Rates of other events come from the same arithmetic, with the event scored as 0 or 1.
        let marked = |mark: fn(&JudgedCapture) -> bool| {
            Scores::gather(captures.iter().map(|capture| capture.label.scored(f64::from(mark(capture)))))
        };
        let (scores, point) = (scores_of(&captures), judge.operating_point());
        let scopes: BTreeSet<Scope> = captures.iter().filter_map(|capture| capture.scope).collect();
        let scope = scopes.first().copied().filter(|_| scopes.len() == 1);
        let bpnrr = marked(|capture| capture.verdict != Outcome::Undetermined).npcer(1.0);
        let measured = OperatingPoint::at(&scores, point.name.clone(), point.threshold);
        Ok(Self {
            model: model.reference(),
            kind: manifest.kind,
            has_simulated_captures: captures
                .iter()
                .any(|capture| capture.label.source.as_deref() == Some(super::train::SIMULATED_SOURCE)),
            subjects_seen_in_training: seen.len(),
            calibrated: scope.map_or_else(|| point.clone(), |scope| model.rates_for(scope, point)),
            measured: OperatingPoint { scope, retakes: Some(bpnrr), ..measured },
            summary: Summary::of(&scores),
            bpnrr,
            apnrr: marked(|capture| capture.verdict == Outcome::Undetermined).apcers(1.0),
            live_not_accepted: marked(|capture| capture.verdict == Outcome::Live).npcer(1.0),
            experiment: None,
            captures,
        })
    }

    /// The scores of the captures that have one.
    pub fn scores(&self) -> Scores {
        scores_of(&self.captures)
    }

    /// Every capture as a row of a bob score file.
    pub fn score_file(&self) -> Result<Vec<u8>> {
        write_scores(self.captures.iter().map(|JudgedCapture { label, score, .. }| {
            (&*label.subject, &*label.name, label.species.as_deref(), *score)
        }))
    }
}

fn scores_of(captures: &[JudgedCapture]) -> Scores {
    Scores::gather(captures.iter().filter_map(|capture| Some(capture.label.scored(capture.score?))))
}

impl JudgedCapture {
    /// The verdict on a row or, for a recording of a resting pupil or of more flashes than a challenge has, on each part.
    fn all_of(row: &Row, judge: &Judge, limits: &Limits) -> Vec<Self> {
        let parts = || -> Result<Vec<Self>> {
            if row.is_pair() {
                return Ok(vec![Self::of(
                    row.label.clone(),
                    judge_pair(Some(judge), &row.pair(limits)?, judge.options),
                )]);
            }
            let window_s = judge.model().reflex()?.window_s;
            let recording = MeasuredFile::read(&row.path, &row.timing.clone().into(), row.end_s(window_s), limits)?;
            let lights = if row.flashes.is_empty() { recording.resting_lights(window_s)? } else { Vec::new() };
            let groups: Vec<&[Flash]> = lights.chunks(1).chain(split_into_challenges(&row.flashes)).collect();
            let part = |flashes: &&[Flash]| {
                let stimulus =
                    if let [flash] = flashes { Stimulus::Light(*flash) } else { Stimulus::Challenge(flashes.to_vec()) };
                Self::of(row.label.at(flashes[0], groups.len() > 1), recording.judge(judge, &stimulus))
            };
            Ok(groups.iter().map(part).collect())
        };
        parts().unwrap_or_else(|error| vec![Self::of(row.label.clone(), Err(error))])
    }

    fn of(label: Label, result: Result<Verdict>) -> Self {
        let error = result.as_ref().err().map(Error::to_string);
        let Verdict { verdict, score, reasons, detail, .. } = result.unwrap_or_default();
        let scope = detail.as_ref().map(|detail| match detail {
            Detail::Reflex(detail) if detail.flashes.len() > 1 => Scope::Challenge,
            Detail::Reflex(detail) if detail.frames.is_empty() => Scope::Trace,
            Detail::Reflex(_) => Scope::Sequence,
            Detail::Pair(_) => Scope::Pair,
        });
        let plane = match detail {
            Some(Detail::Reflex(detail)) => score.zip(detail.goodness_of_fit),
            Some(Detail::Pair(detail)) => {
                detail.features.get("f1").copied().zip(detail.features.get("f2").or(detail.features.get("hl")).copied())
            }
            None => None,
        };
        Self { label, verdict, score, reasons, error, plane, scope }
    }
}
