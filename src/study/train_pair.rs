//! Training and calibrating a pair model for one rig.

use std::collections::{BTreeMap, BTreeSet};

use super::folds::{FoldedExamples, Folds, strict_loss};
use super::{Label, PairSample, Trained, Training, Unusable};
use crate::Result;
use crate::error::fail;
use crate::model::{Bands, Classifier, Content, Method, Model, PairModel, Rig, ZIr};
use crate::numeric::{least_squares, median, quantile};
use crate::rates::{RULED_OUT, Scope, Scores};
use crate::svm::{Example, Kernel, Scaler, Settings};
use crate::verify::PairFeatures;

/// Where no capture states its distance, the usual one is called this. Only ratios of distances matter.
const NOMINAL_DISTANCE_MM: f64 = 300.0;
/// The Z-IR beam is calibrated from at least this many spots at known distances.
const LEAST_SPOTS: usize = 8;
/// A focus value below this share of that of the rig's softest live captures is blur.
const SOFT_FOCUS: f64 = 0.75;
/// The softest captures are this share of them, so that one bad capture does not set the limit.
const SOFTEST_SHARE: f64 = 0.05;
/// The envelope of one fold needs only enough captures to have a deviation.
const LEAST_IN_A_FOLD: usize = 2;
/// An envelope needs this many live captures with both Purkinje images.
const LEAST_LIVE_ONLY: usize = 20;

/// The paper's five kernels, with both of its values for ANOVA's `r` and both readings of that formula.
pub(super) const KERNELS: [Kernel; 8] = [
    Kernel::Anova { r: 0.5, d: 4, squared: false },
    Kernel::Anova { r: 0.7, d: 4, squared: false },
    Kernel::Anova { r: 0.5, d: 4, squared: true },
    Kernel::Anova { r: 0.7, d: 4, squared: true },
    Kernel::Rbf { r: 0.5 },
    Kernel::Polynomial { d: 3 },
    Kernel::Dot,
    Kernel::Tanh { a: 0.5, b: 0.5 },
];
/// ANOVA's values run to 16 where RBF's run to 1, so it needs the lower costs to be as smooth.
const COSTS: [f64; 3] = [1.0, 0.1, 0.005];
/// The paper does not name the inner machine's kernel. A linear one keeps F2 a measure of how much shadow there is,
/// where a local one levels off and leaves the outer machine nothing to rank by.
const INNER: Settings = Settings { kernel: Kernel::Dot, cost: 1.0 };

/// A pair with its features, and its fold.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub(super) sample: &'a PairSample,
    pub(super) features: PairFeatures,
    pub(super) fold: usize,
}

impl Training {
    /// Trains on pairs. Live ones alone calibrate an envelope, whose APCER is unknown.
    /// `unmeasured` are the captures that gave no sample, which count as retakes.
    pub fn pair(&self, samples: &[PairSample], unmeasured: &[Label]) -> Trained {
        let rig = Rig::calibrate(samples);
        let unusable = samples
            .iter()
            .filter_map(|sample| Some(Unusable::because(&sample.label, rig.features(&sample.readings).err()?)))
            .collect();
        let without_features =
            samples.iter().filter(|sample| rig.features(&sample.readings).is_err()).map(|sample| &sample.label);
        let retakes: Vec<&Label> = without_features.chain(unmeasured).filter(|label| label.is_live()).collect();
        Trained { model: self.pair_content(samples, &retakes, rig).and_then(Model::new), unusable }
    }

    fn pair_content(&self, samples: &[PairSample], retakes: &[&Label], rig: Rig) -> Result<Content> {
        let labels = samples.iter().map(|sample| &sample.label);
        let folds = Folds::deal(labels.clone(), self.seed)?;
        let cases = cases(samples.iter(), &rig, &folds);
        let attack_folds: BTreeSet<_> =
            labels.clone().filter(|label| !label.is_live()).map(|label| folds.of(label)).collect();
        let settings = match attack_folds.len() {
            0 => None,
            1 | 2 => fail!(
                UnusableData,
                "cross-validation needs at least 3 live subjects and 3 attack subjects, or no attacks at all"
            ),
            _ => Some(fusion_examples(&cases, self.bands)?.choose(
                COSTS.map(|cost| KERNELS.map(|kernel| Settings { kernel, cost })).as_flattened(),
                folds.count,
                strict_loss,
            )?),
        };
        let train = |held_out: Option<usize>| -> Result<PairModel> {
            let kept: Vec<Case> = cases.iter().filter(|case| Some(case.fold) != held_out).copied().collect();
            let classifier = match settings {
                Some(settings) => fused(&kept, self.bands, settings)?,
                None => envelope(&kept, self.bands, held_out.map_or(LEAST_LIVE_ONLY, |_| LEAST_IN_A_FOLD))?,
            };
            Ok(PairModel { rig, bands: self.bands, classifier })
        };
        let model = train(None)?;
        let out_of_fold = (0..folds.count).map(|fold| train(Some(fold))).collect::<Result<Vec<_>>>()?;
        let score = |case: &Case| {
            case.sample.ruled_out_by.map_or_else(|| out_of_fold[case.fold].score(&case.features), |_| RULED_OUT)
        };
        let scored = cases.iter().map(|case| case.sample.label.trial(Some(score(case))));
        let classifier = settings.map_or("an envelope of live captures".to_owned(), |settings| {
            format!("{} kernel with C = {}", settings.kernel, settings.cost)
        });
        Ok(Content {
            name: self.name.clone(),
            provenance: self.provenance(
                labels,
                format!("{classifier}, calibrated by {}-fold cross-validation by subject", folds.count),
            ),
            calibration: Scores::gather_with_retakes(scored.chain(retakes.iter().map(|label| label.trial(None)))),
            method: Method::Pair(model),
            scope: Some(Scope::Pair),
            other_calibrations: BTreeMap::new(),
        })
    }
}

pub(super) fn cases<'a>(samples: impl Iterator<Item = &'a PairSample>, rig: &Rig, folds: &Folds) -> Vec<Case<'a>> {
    samples
        .filter_map(|sample| {
            Some(Case { sample, features: rig.features(&sample.readings).ok()?, fold: folds.of(&sample.label) })
        })
        .collect()
}

impl Rig {
    /// Finds a rig's constants from live captures, using the distances that they state.
    pub(super) fn calibrate(samples: &[PairSample]) -> Self {
        let live = || samples.iter().filter(|sample| sample.label.is_live()).map(|sample| sample.readings);
        let stated = median(live().filter_map(|pair| Some(pair.distance_mm? * pair.iris_radius_px)));
        let iris_mm_px =
            if stated.is_nan() { NOMINAL_DISTANCE_MM * median(live().map(|pair| pair.iris_radius_px)) } else { stated };
        let spots: Vec<_> = live().filter_map(|pair| Some((pair.z_spot??, pair.distance_mm?))).collect();
        let rows =
            spots.iter().map(|(spot, distance_mm)| ([1.0, spot.x.into(), spot.y.into()], 1.0 / distance_mm, 1.0));
        // The spots lie along one line, so a slight pull towards zero settles the slope across it.
        let pull = [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|terms| (terms, 0.0, spots.len() as f64));
        let beam = least_squares(rows.chain(pull)).filter(|_| spots.len() >= LEAST_SPOTS);
        let soft_focus = SOFT_FOCUS * quantile(&mut live().map(|pair| pair.focus).collect::<Vec<_>>(), SOFTEST_SHARE);
        let reference_mm = Some(iris_mm_px / median(live().map(|pair| pair.iris_radius_px)));
        Self {
            iris_mm_px,
            reference_mm,
            soft_focus,
            z_ir: beam.map(|[offset, per_x, per_y]| ZIr { offset, per_x, per_y }),
        }
    }
}

fn band_examples(cases: &[Case], bands: Bands) -> FoldedExamples {
    let example = |case: &Case| Example {
        features: bands.of(&case.features.band_changes).to_vec(),
        is_live: case.sample.label.is_live(),
    };
    FoldedExamples(cases.iter().map(|case| (example(case), case.fold)).collect())
}

/// `[F1, F2]` for each case, with F2 from an inner machine that has not seen its subject. On its own training data
/// the inner machine looks better than it is, and the outer one would trust it too far.
pub(super) fn fusion_examples(cases: &[Case], bands: Bands) -> Result<FoldedExamples> {
    let inner = band_examples(cases, bands);
    let out_of_fold = inner.machines(INNER, cases.iter().map(|case| case.fold + 1).max().unwrap_or(1))?;
    let example = |(case, (shadow, fold)): (&Case, &(Example, usize))| {
        (
            Example {
                features: vec![case.features.f1, out_of_fold[*fold].decide(&shadow.features)],
                is_live: shadow.is_live,
            },
            *fold,
        )
    };
    Ok(FoldedExamples(cases.iter().zip(&inner.0).map(example).collect()))
}

pub(super) fn fused(cases: &[Case], bands: Bands, outer: Settings) -> Result<Classifier> {
    Ok(Classifier::Fused {
        inner: Box::new(band_examples(cases, bands).train(INNER, None)?),
        outer: Box::new(fusion_examples(cases, bands)?.train(outer, None)?),
    })
}

fn envelope(cases: &[Case], bands: Bands, least_cases: usize) -> Result<Classifier> {
    let whole = cases.iter().filter(|case| case.sample.ruled_out_by.is_none() && case.features.f1 > 0.0);
    let rows: Vec<Vec<f64>> =
        whole.map(|case| [&[case.features.f1], bands.of(&case.features.band_changes)].concat()).collect();
    if rows.len() < least_cases {
        fail!(
            UnusableData,
            "calibrating a rig takes {LEAST_LIVE_ONLY} live pairs that show both Purkinje images, from several subjects; {} do",
            rows.len()
        );
    }
    Ok(Classifier::Envelope(Scaler::fit(rows.iter().map(Vec::as_slice))))
}
