//! The explanation of a verdict on an image pair.

use super::explanation::{Explanation, Reading, Unit, percent};
use crate::Reason;
use crate::pair::PairReadings;
use crate::verify::gates::LEAST_GLINT_SHIFT;

/// Explains why `pair` got `reason` or, with none, why it is live.
pub(in crate::verify) fn explain_pair(pair: &PairReadings, reason: Option<Reason>) -> Explanation {
    let shift = pair.glint_shift.map(|shift| Reading {
        name: "Movement of the lamp's reflection, against the iris's radius",
        value: shift.into(),
        unit: Unit::Share,
        normal_from: LEAST_GLINT_SHIFT.into(),
        normal_to: None,
    });
    Explanation { sentence: sentence(pair, reason) + ".", readings: shift.into_iter().collect(), timing: None }
}

fn sentence(pair: &PairReadings, reason: Option<Reason>) -> String {
    let cornea = match pair.glint_shift {
        Some(shift) => format!("The lamp's reflection on the cornea moved {} of the iris's radius", percent(shift)),
        None => "The lamp's reflection on the cornea was not found in both images".to_owned(),
    };
    let lens = match pair.purkinje_distance_px {
        Some(distance_px) => format!("its reflection from the lens lay {distance_px:.0} pixels from that one"),
        None => "none was found from the lens behind the pupil".to_owned(),
    };
    match reason {
        None => format!("{cornea}, {lens}, and together with the iris's shadows that fits a live eye on this rig"),
        Some(Reason::BelowThreshold) => {
            format!(
                "{cornea} and {lens}, but together with the iris's shadows that does not fit a live eye on this rig"
            )
        }
        Some(Reason::RigNotCalibrated) => {
            format!("{cornea} and {lens}, but no model says what is normal for this rig's lamps")
        }
        Some(Reason::NoFourthPurkinje) => format!("{cornea}, but {lens}"),
        Some(Reason::NoGlint) => cornea,
        Some(Reason::GlintDidNotMove) => format!("{cornea}, which is too little for a lamp that moved"),
        Some(Reason::SameImage) => "Both images are one picture, so they show no change of lighting".to_owned(),
        Some(Reason::DifferentEyes) => "The iris's texture does not match between the images".to_owned(),
        Some(Reason::SeveralEyes) => "A second eye is in view, so it is unclear which would be matched".to_owned(),
        Some(Reason::Glare) => "Reflections cover the pupil, or leave too little of the iris to measure".to_owned(),
        Some(Reason::Blurred) => format!(
            "The softer image has a focus value of {:.1}, which is too blurred to judge its reflections and shadows",
            pair.least_focus
        ),
        Some(Reason::DistanceUnknown) => format!(
            "The iris is {:.0} pixels wide, and no distance to the eye was found that fits that size",
            2.0 * pair.iris_radius_px
        ),
        Some(_) => "The images gave no measurement that could be judged".to_owned(),
    }
}
