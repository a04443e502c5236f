//! How far off a given light time seems to be.

use serde::Serialize;

use super::reflexes::Found;
use super::{Check, Light};
use crate::capture::Flash;

/// A verdict tolerates a light time that is this far off.
const TOLERANCE_S: f64 = 0.08;

/// How the given light time compares with what the capture shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Clock {
    /// How much later it is than the light seems to have been. It is negative where it is earlier.
    pub late_s: f64,
    /// The same in words, with the evidence.
    pub advice: String,
}

/// Compares `light` with the time at which it shows in the frames or, failing that, with the reflex that it caused.
pub(super) fn check(light: Flash, found: &Found, shown: Option<&Light>) -> (Clock, Check) {
    let late_s = light.on_s - shown.map_or(found.likely_light_s(), |shown| shown.on_s);
    let evidence = match shown {
        Some(shown) => format!("the frames' brightness changes at {:.2} s", shown.on_s),
        None => format!(
            "the pupil starts to shrink at {:.2} s, and usually does so 0.17 to 0.45 s after a light",
            found.reflex.starts_s
        ),
    };
    let meaning = format!(
        "The light time seems {:.2} s {}: {evidence}.",
        late_s.abs(),
        if late_s < 0.0 { "early" } else { "late" }
    );
    let ok = shown.map_or(found.answers(light), |shown| late_s.abs() <= TOLERANCE_S + shown.error_s);
    let remedy = "Take light_on_s from the hardware that switches the light, on the frames' own clock.";
    let check = Check::of("clock", late_s, ok, meaning, remedy);
    (Clock { late_s, advice: check.advice.clone() }, check)
}
