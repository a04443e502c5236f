//! A pair's features on one rig: F1, F2 and their fusion.

use crate::Reason;
use crate::model::{Classifier, PairModel, Rig};
use crate::pair::PairReadings;
use crate::rates::RULED_OUT;

/// The weight `k` of equation 1. Features are standardised, so it only keeps F1 readable.
const F1_WEIGHT: f64 = 1e-3;
/// Irises differ in size by about a tenth. Where the distance and the size disagree by more than this factor, one of
/// them is wrong: the spot is not the beam's, or the ring is the opening of a patterned lens and not the limbus.
const MOST_DISAGREEMENT: f64 = 1.3;
/// An envelope's score is this many deviations less the furthest feature's, so that 0 is a natural boundary.
const ENVELOPE_DEVIATIONS: f64 = 3.0;

/// What the classifiers see of a pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairFeatures {
    /// The distance to the eye.
    pub distance_mm: f64,
    /// Equation 1, or 0 where there is no fourth Purkinje image.
    pub f1: f64,
    /// The arguments of equation 2.
    pub band_changes: [f64; 3],
}

impl Rig {
    /// The distance: the caller's, or else from the Z-IR spot, or else from the iris's size.
    pub(crate) fn distance_mm(&self, pair: &PairReadings) -> Option<f64> {
        let by_size = self.iris_mm_px / pair.iris_radius_px;
        let distance_mm = match (pair.distance_mm, self.z_ir.zip(pair.z_spot)) {
            (Some(given), _) => given,
            (None, Some((beam, spot))) => {
                spot.map(|spot| 1.0 / (beam.offset + beam.per_x * f64::from(spot.x) + beam.per_y * f64::from(spot.y)))?
            }
            (None, None) => by_size,
        };
        (by_size / MOST_DISAGREEMENT..=by_size * MOST_DISAGREEMENT).contains(&distance_mm).then_some(distance_mm)
    }

    /// The features of `pair` on this rig.
    pub(crate) fn features(&self, pair: &PairReadings) -> Result<PairFeatures, Reason> {
        let distance_mm = self.distance_mm(pair).ok_or(Reason::DistanceUnknown)?;
        let f1 = F1_WEIGHT * distance_mm * pair.purkinje_distance_px.unwrap_or(0.0);
        let farther = self.reference_mm.map_or(1.0, |reference_mm| distance_mm / reference_mm);
        // Shadow adds to the iris's own texture in quadrature, so a deviation's change goes with the angle squared.
        let band_changes = pair.band_changes.ok_or(Reason::Glare)?.map(|change| change * farther * farther);
        Ok(PairFeatures { distance_mm, f1: f1 * farther, band_changes })
    }
}

impl PairModel {
    /// Equation 2, for a model that has an inner SVM.
    pub fn f2(&self, features: &PairFeatures) -> Option<f64> {
        match &self.classifier {
            Classifier::Fused { inner, .. } => Some(inner.decide(self.bands.of(&features.band_changes))),
            Classifier::Envelope(_) => None,
        }
    }

    /// The score of `features`. A pair with no fourth Purkinje image is ruled out.
    pub fn score(&self, features: &PairFeatures) -> f64 {
        match &self.classifier {
            _ if features.f1 == 0.0 => RULED_OUT,
            Classifier::Fused { outer, .. } => outer.decide(&[features.f1, self.f2(features).unwrap_or(f64::NAN)]),
            Classifier::Envelope(scaler) => {
                let deviations = scaler.apply(&[&[features.f1], self.bands.of(&features.band_changes)].concat());
                ENVELOPE_DEVIATIONS - deviations.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN)
            }
        }
    }
}
