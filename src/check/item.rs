//! One item of a report.

use serde::Serialize;

/// One thing that the capture guide asks for.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Check {
    /// A stable name.
    pub name: &'static str,
    /// Whether the capture has it. What could not be measured fails.
    pub ok: bool,
    /// What was measured, or `null` where nothing could be.
    pub value: Option<f64>,
    /// What the value means and, where it falls short, what to do.
    pub advice: String,
}

impl Check {
    /// The check of a measured `value`. `meaning` puts it in words, and `remedy` follows that unless it is `ok`.
    pub(super) fn of(name: &'static str, value: f64, ok: bool, meaning: String, remedy: &str) -> Self {
        let advice = if ok { meaning } else { format!("{meaning} {remedy}") };
        Self { name, ok, value: Some(value), advice }
    }

    /// The check of something that could not be measured.
    pub(super) fn unmeasured(name: &'static str, advice: &str) -> Self {
        Self { name, ok: false, value: None, advice: advice.to_owned() }
    }
}
