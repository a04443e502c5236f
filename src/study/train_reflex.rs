//! Training and calibrating a reflex model.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::derive::{Deriver, MISTIMED_BY_S, mistimed};
use super::folds::{Folded, Folds, ramp_loss};
use super::{Label, TraceSample, Trained, Training, Unusable};
use crate::model::{Content, Look, Method, Model, ReflexModel, TrainedOn};
use crate::rates::{RULED_OUT, Scores};
use crate::reflex::{FeatureSet, Response, WINDOW_S};
use crate::svm::{Example, Kernel, Settings, Svm, spread};
use crate::verify::{Answer, ReflexCase};
use crate::{Error, Result};

/// About how many live variants, and as many attack variants, are derived from the captures.
const VARIANTS: usize = 3000;
/// At most this many live captures each give a set of derived attacks for calibration. More would only grow the file.
const CALIBRATION_SOURCES: usize = 1000;
/// When a stream may be found live early.
const LOOKS_S: [f64; 2] = [0.75, 0.95];
/// A look's threshold stands this far above the highest calibration attack, and is never below the second figure.
const LOOK_MARGIN: (f64, f64) = (0.25, 1.0);

/// The curve features are bounded and the live class is one blob among them, which only a local kernel can enclose.
const CURVE_CANDIDATES: [(Kernel, f64); 4] = [
    (Kernel::Rbf { r: 0.1 }, 1.0),
    (Kernel::Rbf { r: 0.1 }, 3.0),
    (Kernel::Rbf { r: 0.25 }, 0.3),
    (Kernel::Rbf { r: 0.25 }, 1.0),
];
/// The paper's three kernels.
pub(super) const PAPER_CANDIDATES: [(Kernel, f64); 3] =
    [(Kernel::Dot, 1.0), (Kernel::Polynomial { d: 3 }, 1.0), (Kernel::Rbf { r: 0.15 }, 1.0)];

/// A real or derived trace, measured over the full window and at each look.
struct Case {
    label: Label,
    /// Whether its score counts towards thresholds and rates.
    calibrates: bool,
    response: Response,
    looks: Vec<Option<Response>>,
}

impl Training {
    /// Trains on traces. Live ones alone recalibrate the built-in classifier, which has seen non-reacting eyes.
    pub fn reflex(&self, samples: &[TraceSample]) -> Trained {
        if !(WINDOW_S..=5.0).contains(&self.window_s()) {
            return Trained {
                model: Err(Error::invalid("window_s", "must be between 1.2 and 5 seconds")),
                unusable: Vec::new(),
            };
        }
        let measure =
            |sample: &TraceSample| Response::measure(&sample.trace, &sample.flash, self.features, self.window_s());
        let measured: Vec<_> = samples.par_iter().map(|sample| (sample, measure(sample))).collect();
        let unusable = measured
            .iter()
            .filter_map(|(sample, response)| Some(Unusable::because(&sample.label, *response.as_ref().err()?)))
            .collect();
        let usable: Vec<(&TraceSample, Response)> =
            measured.into_iter().filter_map(|(sample, response)| Some((sample, response.ok()?))).collect();
        let is_live_only = usable.iter().all(|(sample, _)| sample.label.is_live());
        let content = match is_live_only
            && !usable.is_empty()
            && self.features == FeatureSet::Curve
            && self.window_s() == WINDOW_S
        {
            true => self.recalibrate(&usable),
            false => self.train_afresh(&usable),
        };
        Trained { model: content.and_then(Model::new), unusable }
    }

    fn train_afresh(&self, usable: &[(&TraceSample, Response)]) -> Result<Content> {
        let labels = usable.iter().map(|(sample, _)| &sample.label);
        let folds = Folds::deal(labels.clone(), self.seed)?;
        let mut cases = self.calibration_cases(usable);
        let candidates = match self.features {
            FeatureSet::Curve => {
                cases.extend(self.variants(usable));
                &CURVE_CANDIDATES[..]
            }
            FeatureSet::Paper => &PAPER_CANDIDATES,
        };
        let examples = |response_of: &dyn Fn(&Case) -> Option<&Response>| {
            // A live capture with no reflex in it is a slip of the labels, and would teach the machine to accept one.
            let is_instructive = |case: &Case, response: &Response| {
                !case.label.is_live() || passes(response, self.features, Some(0.0), false)
            };
            let example = |case: &Case| {
                let response = response_of(case).filter(|response| is_instructive(case, response))?;
                Some((
                    Example { features: self.features.of(response), is_live: case.label.is_live() },
                    folds.of(&case.label),
                ))
            };
            Folded(cases.iter().filter_map(example).collect())
        };
        let full = examples(&|case| Some(&case.response));
        let candidates: Vec<_> = candidates.iter().map(|&(kernel, cost)| Settings { kernel, cost }).collect();
        let settings = full.choose(&candidates, folds.count, ramp_loss)?;
        let assemble = |svm: Svm, held_out: Option<usize>| {
            let live = cases.iter().filter(|case| case.label.is_live() && Some(folds.of(&case.label)) != held_out);
            let least = live
                .map(|case| case.response.goodness_of_fit)
                .reduce(f64::min)
                .filter(|_| self.features == FeatureSet::Paper);
            ReflexModel {
                features: self.features,
                window_s: self.window_s(),
                svm,
                least_goodness_of_fit: least,
                looks: Vec::new(),
            }
        };
        let blind: Vec<_> = full
            .machines(settings, folds.count)?
            .into_iter()
            .enumerate()
            .map(|(fold, svm)| assemble(svm, Some(fold)))
            .collect();
        let mut model = assemble(full.train(settings, None)?, None);
        for (index, &window_s) in self.looks_s().iter().enumerate() {
            let early = examples(&|case| case.looks[index].as_ref());
            let blind: Vec<_> = early
                .machines(settings, folds.count)?
                .into_iter()
                .map(|svm| Look { window_s, svm, threshold: 0.0 })
                .collect();
            let threshold = look_threshold(&cases, index, |case| &blind[folds.of(&case.label)]);
            model.looks.push(Look { window_s, svm: early.train(settings, None)?, threshold });
        }
        let procedure = format!(
            "{} kernel with C = {}, chosen and calibrated by {}-fold cross-validation by subject",
            settings.kernel, settings.cost, folds.count
        );
        Ok(Content {
            name: self.name.clone(),
            provenance: self.provenance(labels, procedure),
            calibration: scores(&cases, |case| &blind[folds.of(&case.label)]),
            method: Method::Reflex(model),
        })
    }

    fn recalibrate(&self, usable: &[(&TraceSample, Response)]) -> Result<Content> {
        let base = Model::reflex_default();
        let (cases, mut model) = (self.calibration_cases(usable), base.reflex()?.clone());
        let mut calibration = scores(&cases, |_| &model);
        for (species, trials) in &base.content().calibration.attacks {
            calibration.attacks.entry(species.clone()).or_insert_with(|| trials.clone());
        }
        for (index, look) in model.looks.iter_mut().enumerate() {
            look.threshold = look.threshold.max(look_threshold(&cases, index, |_| look));
        }
        let procedure = format!(
            "the classifier and the no_reflex scores of {}, recalibrated on live captures and attacks derived from them",
            base.name()
        );
        let mut provenance = self.provenance(usable.iter().map(|(sample, _)| &sample.label), procedure);
        provenance.sources.extend(base.content().provenance.sources.clone());
        if provenance.trained_on != TrainedOn::Real {
            provenance.trained_on = TrainedOn::Mixed;
        }
        Ok(Content { name: self.name.clone(), provenance, method: Method::Reflex(model), calibration })
    }

    fn looks_s(&self) -> &'static [f64] {
        if self.features == FeatureSet::Curve { &LOOKS_S } else { &[] }
    }

    fn case(&self, sample: &TraceSample, response: Option<&Response>, calibrates: bool) -> Option<Case> {
        let measure = || Response::measure(&sample.trace, &sample.flash, self.features, self.window_s()).ok();
        Some(Case {
            response: response.cloned().or_else(measure)?,
            label: sample.label.clone(),
            calibrates,
            looks: self
                .looks_s()
                .iter()
                .map(|&window_s| Response::measure(&sample.trace, &sample.flash, FeatureSet::Curve, window_s).ok())
                .collect(),
        })
    }

    fn deriver<'a>(&self, (sample, response): &'a (&TraceSample, Response), index: usize) -> Deriver<'a, Pcg64Mcg> {
        Deriver::new(sample, response, self.window_s(), Pcg64Mcg::seed_from_u64(self.seed ^ ((index as u64) << 32)))
    }

    /// The captures as they are, and the attacks that each live one allows.
    fn calibration_cases(&self, usable: &[(&TraceSample, Response)]) -> Vec<Case> {
        let exact = usable.par_iter().filter(|(sample, _)| sample.is_exact);
        let mut cases: Vec<Case> =
            exact.filter_map(|(sample, response)| self.case(sample, Some(response), true)).collect();
        let live: Vec<_> = usable.iter().filter(|(sample, _)| sample.label.is_live() && sample.is_exact).collect();
        cases.par_extend(spread(&live, CALIBRATION_SOURCES).into_par_iter().enumerate().flat_map_iter(
            |(index, source)| {
                let mut attacks: Vec<_> = MISTIMED_BY_S.map(|by_s| mistimed(source.0, by_s, self.window_s())).into();
                if self.features == FeatureSet::Curve {
                    let mut deriver = self.deriver(source, !index);
                    attacks.extend([deriver.cut(1), deriver.cut(1), deriver.partial_blink(), deriver.partial_blink()]);
                }
                attacks.into_iter().flatten().filter_map(|attack| self.case(&attack, None, true))
            },
        ));
        cases
    }

    /// Variants that widen the classifier beyond the people and devices at hand. They count towards no rate.
    fn variants(&self, usable: &[(&TraceSample, Response)]) -> Vec<Case> {
        let is_reflex = |(sample, response): &&(&TraceSample, Response)| {
            sample.label.is_live() && passes(response, self.features, Some(0.0), false)
        };
        let (exact, estimated): (Vec<_>, Vec<_>) =
            usable.iter().filter(is_reflex).partition(|(sample, _)| sample.is_exact);
        // A capture that was mistimed has a real reflex somewhere in it, so it cannot be shifted and still be an attack.
        let is_quiet = |(_, response): &&(&TraceSample, Response)| response.curve.amplitude < 0.1;
        let quiet: Vec<_> = usable
            .iter()
            .filter(|(sample, _)| sample.label.species.as_deref() == Some("no_reflex"))
            .filter(is_quiet)
            .collect();
        let derive = |index: usize| {
            let pick = |sources: &[_], turn: usize| {
                sources.get(turn * 7919 % sources.len().max(1)).map(|&source| self.deriver(source, index))
            };
            let reflex = || pick(if index % 4 < 2 || estimated.is_empty() { &exact } else { &estimated }, index / 4);
            match (index % 2, index / 2 % 8) {
                (0, _) => reflex()?.live(),
                (_, 0 | 1) => reflex()?.mistimed(),
                (_, 2) if (index / 16).is_multiple_of(2) => reflex()?.partial_blink(),
                (_, 2) => reflex()?.cut(1 + index / 32 % 2),
                (_, 3) => pick(&quiet, index / 16)?.wandering(),
                (_, 4) => reflex()?.restless(),
                _ => reflex()?.dip(),
            }
        };
        (0..2 * VARIANTS).into_par_iter().filter_map(|index| self.case(&derive(index)?, None, false)).collect()
    }
}

fn scores<'a>(cases: &[Case], model_for: impl Fn(&Case) -> &'a ReflexModel + Sync) -> Scores {
    let calibrating = cases.par_iter().filter(|case| case.calibrates);
    Scores::gather(
        calibrating
            .map(|case| {
                case.label.scored({
                    let model = model_for(case);
                    gated(&model.svm, &case.response, model.features, model.least_goodness_of_fit, false)
                })
            })
            .collect::<Vec<_>>(),
    )
}

/// The stopping rule is calibrated as a whole: no calibration attack passes any look, so the attacks accepted over all
/// the looks and the full window are those of the full window alone.
fn look_threshold<'a>(cases: &[Case], index: usize, look_for: impl Fn(&Case) -> &'a Look) -> f64 {
    let attacks = cases.iter().filter(|case| case.calibrates && !case.label.is_live());
    let highest = attacks
        .filter_map(|case| Some(gated(&look_for(case).svm, case.looks[index].as_ref()?, FeatureSet::Curve, None, true)))
        .fold(RULED_OUT, f64::max);
    (highest + LOOK_MARGIN.0).max(LOOK_MARGIN.1)
}

fn passes(response: &Response, features: FeatureSet, least_fit: Option<f64>, is_early: bool) -> bool {
    let answers = ReflexCase::of_trace(response, features, least_fit, is_early).answers_of_gates();
    answers.into_iter().all(|answer| answer == Answer::Pass)
}

fn gated(svm: &Svm, response: &Response, features: FeatureSet, least_fit: Option<f64>, is_early: bool) -> f64 {
    if passes(response, features, least_fit, is_early) { svm.decide(&features.of(response)) } else { RULED_OUT }
}
