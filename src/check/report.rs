//! What a check of a capture says.

use serde::Serialize;

use super::{Check, Clock, Light, Reflex};
use crate::verify::Series;

/// What a capture shows, and whether it is fit to be judged. This is no verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = CheckReport))]
pub struct Report {
    /// The findings, in plain words.
    pub summary: String,
    /// Each constriction that has the shape of a light reflex, in order. A resting pupil makes a few too.
    pub reflexes: Vec<Reflex>,
    /// Each sudden change of brightness that may be the light, in order.
    pub lights: Vec<Light>,
    /// How far off the given light time seems to be. `null` where none was given, or no reflex was found.
    pub clock: Option<Clock>,
    /// What the capture guide asks for.
    pub checks: Vec<Check>,
    /// The pupil's size through the whole capture. For frames, that is its width over the iris's.
    pub trace: Series,
}

impl Report {
    /// A report that holds only `checks`, and whose summary starts with `finding`.
    pub(super) fn of(finding: &str, checks: Vec<Check>) -> Self {
        let failed: Vec<&str> = checks.iter().filter(|check| !check.ok).map(|check| check.name).collect();
        let summary = match failed.len() {
            0 => format!("{finding}. All {} checks pass.", checks.len()),
            1 => format!("{finding}. 1 of {} checks fails: {}.", checks.len(), failed[0]),
            count => format!("{finding}. {count} of {} checks fail: {}.", checks.len(), failed.join(", ")),
        };
        Self { summary, reflexes: Vec::new(), lights: Vec::new(), clock: None, checks, trace: Series::default() }
    }

    /// Whether every check passed.
    pub fn is_fit(&self) -> bool {
        self.checks.iter().all(|check| check.ok)
    }
}
