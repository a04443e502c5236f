//! Training a reflex model.

use rayon::prelude::*;

use super::calibrate::{Calibration, Calibrator, Fitted};
use super::czajka::{PAPER_KERNELS, paper_settings};
use super::folds::{FoldedExamples, Folds, ramp_loss};
use super::label::RESTING;
use super::variants::VariantMaker;
use super::{Label, TraceSample, Trained, Training, Unusable};
use crate::model::{Content, Look, Method, Model, Provenance, ReflexModel, TrainedOn};
use crate::rates::Scope;
use crate::reflex::{FeatureSet, Response, WINDOW_S};
use crate::simulate::numbered_rng;
use crate::svm::{Example, Kernel, Settings, Svm};
use crate::verify::{Outcome, is_plausible};
use crate::{Error, Result};

/// Variants derived from the captures: of live reflexes, of attacks on those, and of resting pupils that wander more.
const LIVE_VARIANTS: usize = 1800;
const ATTACK_VARIANTS: usize = 2400;
const WANDERING_VARIANTS: usize = 600;
/// Successive variants take sources this far apart. A prime spreads a few variants over many sources.
const SOURCE_STRIDE: usize = 7919;
/// The paper tried no longer window.
const LONGEST_WINDOW_S: f64 = 5.0;
/// A live reflex that is shallower would teach the machine to accept the dips of a resting pupil.
const LEAST_TAUGHT_AMPLITUDE: f64 = 0.115;
/// One in this many of the attacks that the gates stop anyway is taught, so that the machine also knows its far side.
const STOPPED_ATTACKS_PER_EXAMPLE: usize = 4;
/// How long after the light a stream may be found live early. By the first, most of a constriction has happened.
const LOOKS_S: [f64; 2] = [0.75, 0.95];

/// The curve features are bounded and the live class is one blob among them, which only a local kernel can enclose.
const CURVE_CANDIDATES: [Settings; 3] = [
    Settings { kernel: Kernel::Rbf { r: 0.05 }, cost: 3.0 },
    Settings { kernel: Kernel::Rbf { r: 0.1 }, cost: 1.0 },
    Settings { kernel: Kernel::Rbf { r: 0.1 }, cost: 3.0 },
];

impl Training {
    /// Trains on traces. Live ones alone recalibrate the built-in classifier, which has seen non-reacting eyes.
    /// `unmeasured` are the captures that gave no trace, which count as retakes.
    pub fn reflex(&self, samples: &[TraceSample], unmeasured: &[Label]) -> Trained {
        if !(WINDOW_S..=LONGEST_WINDOW_S).contains(&self.window_s()) {
            let error = Error::invalid("window_s", "must be between 1.2 and 5 seconds");
            return Trained { model: Err(error), unusable: Vec::new() };
        }
        let (fitted, unfitted): (Vec<Fitted>, Vec<_>) = samples.par_iter().partition_map(|sample| {
            match Response::measure(&sample.trace, &sample.flash, self.features, self.window_s()) {
                Ok(response) => rayon::iter::Either::Left((sample, response)),
                Err(reason) => rayon::iter::Either::Right((sample, reason)),
            }
        });
        let lost = unfitted.iter().filter(|(sample, _)| sample.is_exact).map(|(sample, _)| &sample.label);
        let retakes: Vec<Label> = lost.chain(unmeasured).filter(|label| label.is_live()).cloned().collect();
        let is_live_only = !fitted.is_empty() && fitted.iter().all(|(sample, _)| sample.label.is_live());
        let content = match is_live_only && self.features == FeatureSet::Curve && self.window_s() == WINDOW_S {
            true => self.recalibrate(&fitted, &retakes),
            false => self.train_afresh(&fitted, &retakes),
        };
        let unusable = unfitted.into_iter().map(|(sample, reason)| Unusable::because(&sample.label, reason)).collect();
        Trained { model: content.and_then(Model::new), unusable }
    }

    fn train_afresh(&self, fitted: &[Fitted], retakes: &[Label]) -> Result<Content> {
        let labels = fitted.iter().map(|(sample, _)| &sample.label);
        let folds = Folds::deal(labels.clone(), self.seed)?;
        let (variants, candidates, looks_s) = match self.features {
            FeatureSet::Curve => (self.variants(fitted), CURVE_CANDIDATES.into(), &LOOKS_S[..]),
            FeatureSet::Paper => {
                (Vec::new(), PAPER_KERNELS.map(|(_, kernels)| paper_settings(kernels)).concat(), &[][..])
            }
        };
        let taught: Vec<&TraceSample> = fitted.iter().map(|(sample, _)| *sample).chain(&variants).collect();
        let whole = self.examples(&taught, self.window_s(), &folds);
        let settings = whole.choose(&candidates, folds.count, ramp_loss)?;
        let assemble = |svm: Svm, held_out: Option<usize>| {
            let live =
                fitted.iter().filter(|(sample, _)| sample.label.is_live() && Some(folds.of(&sample.label)) != held_out);
            let least_fit = live.map(|(_, response)| response.goodness_of_fit).reduce(f64::min);
            let least_goodness_of_fit = least_fit.filter(|_| self.features == FeatureSet::Paper);
            ReflexModel {
                features: self.features,
                window_s: self.window_s(),
                svm,
                least_goodness_of_fit,
                looks: Vec::new(),
            }
        };
        let machines = whole.machines(settings, folds.count)?.into_iter().enumerate();
        let mut out_of_fold: Vec<ReflexModel> = machines.map(|(fold, svm)| assemble(svm, Some(fold))).collect();
        let (svm, unsettled) = whole.train_and_check(settings)?;
        let mut model = assemble(svm, None);
        for &window_s in looks_s {
            let (early, look) =
                (self.examples(&taught, window_s, &folds), |svm| Look { window_s, svm, threshold: 0.0 });
            out_of_fold
                .iter_mut()
                .zip(early.machines(settings, folds.count)?)
                .for_each(|(model, svm)| model.looks.push(look(svm)));
            model.looks.push(look(early.train(settings, None)?));
        }
        let calibrator = Calibrator {
            fitted,
            retakes,
            out_of_fold: &out_of_fold,
            fold_of: &|label| folds.of(label),
            seed: self.seed,
        };
        let mut procedure = format!(
            "{} kernel with C = {}, chosen and calibrated by {}-fold cross-validation by subject",
            settings.kernel, settings.cost, folds.count
        );
        if unsettled > 0 {
            procedure += &format!("; training did not converge, and {unsettled} examples were not taken into account");
        }
        Ok(self.content(fitted, model, calibrator.run(), self.provenance(labels, procedure)))
    }

    fn recalibrate(&self, fitted: &[Fitted], retakes: &[Label]) -> Result<Content> {
        let base = Model::reflex_default();
        let out_of_fold = [base.reflex()?.clone()];
        let mut calibration =
            Calibrator { fitted, retakes, out_of_fold: &out_of_fold, fold_of: &|_| 0, seed: self.seed }.run();
        let early = calibration.others.get_mut(&Scope::Early).zip(base.content().other_calibrations.get(&Scope::Early));
        for (own, built_in) in early.into_iter().chain([(&mut calibration.whole, &base.content().calibration)]) {
            own.attacks
                .extend(built_in.attacks.get_key_value(RESTING).map(|(name, trials)| (name.clone(), trials.clone())));
        }
        let procedure = format!(
            "the classifier and the no_reflex scores of {}, recalibrated on live captures and attacks derived from them",
            base.name()
        );
        let mut provenance = self.provenance(fitted.iter().map(|(sample, _)| &sample.label), procedure);
        provenance.sources.extend(base.content().provenance.sources.clone());
        if provenance.trained_on != TrainedOn::Real {
            provenance.trained_on = TrainedOn::Mixed;
        }
        let [model] = out_of_fold;
        Ok(self.content(fitted, model, calibration, provenance))
    }

    fn content(
        &self,
        fitted: &[Fitted],
        mut model: ReflexModel,
        calibration: Calibration,
        provenance: Provenance,
    ) -> Content {
        model
            .looks
            .iter_mut()
            .zip(calibration.look_thresholds)
            .for_each(|(look, threshold)| look.threshold = threshold);
        let are_clips = fitted.iter().all(|(sample, _)| sample.iris.is_some() || !sample.label.is_live());
        Content {
            name: self.name.clone(),
            provenance,
            method: Method::Reflex(model),
            calibration: calibration.whole,
            scope: Some(if are_clips { Scope::Sequence } else { Scope::Trace }),
            other_calibrations: calibration.others,
        }
    }

    /// What the classifier is to learn from `samples`, up to `window_s` after their lights.
    fn examples(&self, samples: &[&TraceSample], window_s: f64, folds: &Folds) -> FoldedExamples {
        let example = |(index, sample): (usize, &&TraceSample)| {
            let response = Response::measure(&sample.trace, &sample.flash, self.features, window_s).ok()?;
            let is_live = sample.label.is_live();
            let is_instructive = match self.features {
                FeatureSet::Paper => true,
                FeatureSet::Curve if is_live => is_taught_as_live(&response),
                FeatureSet::Curve => is_plausible(&response) || index % STOPPED_ATTACKS_PER_EXAMPLE == 0,
            };
            // Behind a lens or a holed print the reflex is a real one, and no example of an attack.
            let is_borrowed = !is_live && sample.iris.is_some_and(|iris| iris != Outcome::Live);
            let example = Example { features: response.features(self.features), is_live };
            (is_instructive && !is_borrowed).then(|| (example, folds.of(&sample.label)))
        };
        FoldedExamples(samples.par_iter().enumerate().filter_map(example).collect())
    }

    /// Variants that widen the classifier beyond the people and devices at hand. They count towards no rate.
    fn variants(&self, fitted: &[Fitted]) -> Vec<TraceSample> {
        let reflexes = fitted.iter().filter(|(sample, response)| sample.label.is_live() && is_taught_as_live(response));
        let (exact, estimated): (Vec<&Fitted>, Vec<&Fitted>) = reflexes.partition(|(sample, _)| sample.is_exact);
        let is_quiet = |(sample, response): &&Fitted| {
            sample.label.species.as_deref() == Some(RESTING) && !response.curve.is_constriction()
        };
        let quiet: Vec<&Fitted> = fitted.iter().filter(is_quiet).collect();
        let derive = |index: usize| {
            let rng = numbered_rng(self.seed, index);
            // Half of the variants come from the exactly timed reflexes, however few those are.
            let sources = match index {
                _ if index >= LIVE_VARIANTS + ATTACK_VARIANTS => &quiet,
                _ if index.is_multiple_of(2) || estimated.is_empty() => &exact,
                _ => &estimated,
            };
            // The two groups of reflexes take turns, so this is the variant's number within its group.
            let number = index / 2;
            let (sample, response) = sources.get(number * SOURCE_STRIDE % sources.len().max(1))?;
            let mut maker = VariantMaker::new(sample, response, self.window_s(), rng);
            match index {
                _ if index < LIVE_VARIANTS => maker.live(),
                _ if index < LIVE_VARIANTS + ATTACK_VARIANTS => maker.attack(),
                _ => maker.wandering(),
            }
        };
        (0..LIVE_VARIANTS + ATTACK_VARIANTS + WANDERING_VARIANTS).into_par_iter().filter_map(derive).collect()
    }
}

/// A live capture with no clear reflex in it is a weak light or a slip of the labels.
fn is_taught_as_live(response: &Response) -> bool {
    is_plausible(response) && response.curve.amplitude >= LEAST_TAUGHT_AMPLITUDE
}
