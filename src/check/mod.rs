//! Whether a camera's captures are fit to be judged, for someone who is setting one up.
//!
//! A check needs no light time, since it finds the reflexes itself. It then compares the capture with all that
//! `docs/capture.md` asks for, and says how to mend what falls short. It gives no verdict: a print can pass every check.
//!
//! ```
//! use irislive::simulate::{Behaviour, Recording};
//!
//! // The light of a simulated recording comes on at 0.5 s, but the check is not told so.
//! let report = irislive::check::trace(&Recording::new(Behaviour::Live, 1).trace()?, None)?;
//! assert!(report.is_fit());
//! assert!((0.6..1.0).contains(&report.reflexes[0].starts_s));
//! # Ok::<(), irislive::Error>(())
//! ```

mod clock;
mod images;
mod item;
mod lights;
mod pair;
mod reflexes;
mod report;
mod sampling;

pub use self::pair::pair;
pub use clock::Clock;
pub use item::Check;
pub use lights::Light;
pub use reflexes::Reflex;
pub use report::Report;

use self::reflexes::Found;
use crate::Result;
use crate::capture::{Flash, Timing, Trace};
use crate::reflex::{LEAD_IN_S, WINDOW_S};
use crate::verify::{Sequence, Series};

/// Checks a trace. `light` is when the light is thought to have come on.
pub fn trace(trace: &Trace, light: Option<Flash>) -> Result<Report> {
    trace.check_one_eye()?;
    if trace.measured().next().is_none() {
        let advice = "The pupil was never measured. Choose the column of an eye that was tracked.";
        return Ok(report(trace, &[], Vec::new(), light, vec![Check::unmeasured("eye_in_view", advice)]));
    }
    let found = reflexes::find(trace, |_| None);
    let chosen = reflexes::choose(&found, light);
    Ok(report(trace, &found, Vec::new(), light, sampling::checks(trace, chosen, light, 0.0)))
}

/// Checks a frame sequence, all of whose frames were measured. `light` is when the light is thought to have come on.
///
/// ```
/// use irislive::capture::Timing;
/// use irislive::simulate::{Behaviour, Recording};
/// use irislive::verify::Sequence;
///
/// let (camera, mut sequence) = (Recording::new(Behaviour::Live, 1), Sequence::default());
/// (0..10).for_each(|index| sequence.push_frame(camera.frame(index)));
/// let report = irislive::check::sequence(&sequence, &Timing::Rate(30.0), None)?;
/// // These frames end before the light, so the images pass and the reflex is missing.
/// assert!(report.checks.iter().all(|check| check.ok == (check.name != "depth")));
/// # Ok::<(), irislive::Error>(())
/// ```
pub fn sequence(sequence: &Sequence, timing: &Timing, light: Option<Flash>) -> Result<Report> {
    let (times_s, records) = (sequence.times_s(timing)?, sequence.records());
    let trace = sequence.overview(&times_s)?;
    let found = reflexes::find(&trace, |flash| sequence.trace_around(&times_s, flash));
    let chosen = reflexes::choose(&found, light);
    // The images count where a verdict would look at them.
    let judged = match chosen.map(Found::likely_light_s).or(light.map(|light| light.on_s)) {
        Some(on_s) if light.is_none_or(|light| chosen.is_some() || light.check_inside(&times_s).is_ok()) => {
            times_s.partition_point(|&t_s| t_s < on_s - LEAD_IN_S)
                ..times_s.partition_point(|&t_s| t_s <= on_s + WINDOW_S)
        }
        _ => 0..times_s.len(),
    };
    let mut checks = images::checks(&records[judged]);
    checks.extend(sampling::checks(&trace, chosen, light, images::repeated_share(records)));
    Ok(report(&trace, &found, lights::find(records, &times_s, &found), light, checks))
}

fn report(trace: &Trace, found: &[Found], lights: Vec<Light>, light: Option<Flash>, mut checks: Vec<Check>) -> Report {
    let chosen = reflexes::choose(found, light);
    let shown = chosen.and_then(|chosen| lights.iter().find(|light| light.explains(chosen)));
    let clock = light.zip(chosen).map(|(light, chosen)| clock::check(light, chosen, shown));
    checks.extend(clock.as_ref().map(|(_, check)| check.clone()));
    let finding = match chosen {
        None => "No reflex was found".to_owned(),
        Some(chosen) => format!(
            "The pupil shrank {:.0}% from {:.2} s, and the light {} {:.2} s",
            100.0 * chosen.reflex.depth,
            chosen.reflex.starts_s,
            if shown.is_some() { "shows at" } else { "probably came on at about" },
            shown.map_or(chosen.likely_light_s(), |shown| shown.on_s)
        ),
    };
    Report {
        reflexes: found.iter().map(|found| found.reflex).collect(),
        lights,
        clock: clock.map(|(clock, _)| clock),
        trace: Series { t_s: trace.t_s().to_vec(), size: trace.size().to_vec() },
        ..Report::of(&finding, checks)
    }
}
