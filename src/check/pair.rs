//! The checks of a centre-lit and a side-lit image: the lamps' geometry, and both Purkinje images.

use std::ops::RangeInclusive;

use super::{Check, Report, images};
use crate::Result;
use crate::eye::Patch;
use crate::pair::{LEAST_FOCUS, PairCapture, PairMeasurement, View};

/// The cornea's radius of curvature over the iris's radius: 7.8 mm and 5.9 mm in a usual eye.
const CORNEA_IN_IRIS_RADII: f32 = 7.8 / 5.9;
/// The centre lamp's glint may put it this far off the lens's axis. A glance of a few degrees moves the glint as much.
const MOST_CENTRE_ANGLE_DEG: f64 = 15.0;
/// The angles between the two lamps that work. Beyond them, a Purkinje image leaves the pupil.
const SIDE_ANGLES_DEG: RangeInclusive<f64> = 8.0..=30.0;

/// Checks an image pair.
///
/// ```
/// use irislive::simulate::{Presentation, SimulatedPair, Subject};
///
/// let capture = SimulatedPair::new(Subject::new(Presentation::Bare, 1), 1).two_frames();
/// let report = irislive::check::pair(&capture)?;
/// assert!(report.checks.iter().any(|check| check.name == "side_lamp" && check.ok));
/// # Ok::<(), irislive::Error>(())
/// ```
pub fn pair(capture: &PairCapture) -> Result<Report> {
    let PairMeasurement { centre, side, readings, .. } = match capture.measure()? {
        Ok(measured) => measured,
        Err(reason) => {
            return Ok(Report::of("No pair was measured", vec![Check::unmeasured("eye_in_view", reason.message())]));
        }
    };
    let [centre_patch, side_patch] = [&centre, &side].map(|view| Patch::of(&view.frame, &view.pupil, &view.iris));
    let [glare, lids] = images::glare_and_lids([&side_patch].into_iter());
    let glare = match readings.has_glare && glare.ok {
        true => Check { ok: false, advice: crate::Reason::Glare.message().into(), ..glare },
        false => glare,
    };
    let checks = vec![
        images::one_eye(readings.is_alone),
        images::iris_size(2.0 * readings.iris_radius_px),
        focus([&centre_patch, &side_patch], readings.least_focus),
        glare,
        lids,
        first_purkinje([&centre, &side]),
        fourth_purkinje(readings.purkinje_distance_px),
        centre_lamp(&centre),
        side_lamp(readings.glint_shift),
    ];
    Ok(Report::of("An eye was found in both images", checks))
}

/// The paper's `focus_value` is what a verdict asks for, but a bright glint or noise keeps it high in a blurred image.
fn focus([centre, side]: [&Patch; 2], focus_value: f64) -> Check {
    let by_edge = images::focus(centre.pupil_edge_width().max(side.pupil_edge_width()).into());
    if !by_edge.ok || focus_value >= LEAST_FOCUS.into() {
        return by_edge;
    }
    let meaning = format!("The softer image has a focus value of {focus_value:.1}; {LEAST_FOCUS} is needed.");
    Check::of("focus", focus_value, false, meaning, "Refocus on the iris, and do not rescale the images.")
}

fn first_purkinje(views: [&View; 2]) -> Check {
    let count = views.iter().filter(|view| view.purkinje.p1.is_some()).count();
    let meaning = format!("The lamp's reflection from the cornea shows in {count} of the 2 images.");
    let remedy = "Turn on one small infrared lamp for each image, and have the person look at the lens.";
    Check::of("first_purkinje", count as f64, count == views.len(), meaning, remedy)
}

fn fourth_purkinje(distance_px: Option<f64>) -> Check {
    match distance_px {
        Some(distance_px) => {
            let meaning =
                format!("The side lamp's reflection from the lens lies {distance_px:.1} pixels from the cornea's.");
            Check::of("fourth_purkinje", distance_px, true, meaning, "")
        }
        None => Check::unmeasured(
            "fourth_purkinje",
            "The side lamp's faint reflection from the lens was not found in the pupil. Dim the room to widen the \
             pupil, bring the lamp nearer to the camera, refocus, and do not compress the images.",
        ),
    }
}

fn centre_lamp(centre: &View) -> Check {
    let Some(glint) = centre.purkinje.p1 else { return Check::unmeasured("center_lamp", NO_GLINT) };
    let angle = angle_deg(glint.distance(centre.iris.outline.centre) / centre.iris.outline.radius());
    let meaning = format!("The centre lamp seems {angle:.0}° off the lens's axis; up to 15° is fine.");
    let remedy = "Put it beside the lens, have the person look at the lens, and see that the images are not swapped.";
    Check::of("center_lamp", angle, angle <= MOST_CENTRE_ANGLE_DEG, meaning, remedy)
}

fn side_lamp(glint_shift: Option<f32>) -> Check {
    let Some(angle) = glint_shift.map(angle_deg) else { return Check::unmeasured("side_lamp", NO_GLINT) };
    let meaning = format!("The lamps seem {angle:.0}° apart; 8° to 30° works, and 15° to 25° is best.");
    let remedy = "Move the side lamp, and turn on only one lamp for each image.";
    Check::of("side_lamp", angle, SIDE_ANGLES_DEG.contains(&angle), meaning, remedy)
}

const NO_GLINT: &str = "This cannot be measured until the lamps' reflections are found.";

/// The angle through which a lamp turns to move its glint by `shift` iris radii. The cornea is a convex mirror, whose
/// normal at the glint lies halfway between the lamp and the camera.
fn angle_deg(shift: f32) -> f64 {
    2.0 * f64::from(shift / CORNEA_IN_IRIS_RADII).min(1.0).asin().to_degrees()
}
