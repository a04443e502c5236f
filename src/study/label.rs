//! What a manifest says that a capture is.

use serde::Serialize;

use crate::capture::Flash;

/// The species of a real eye that was shown no light.
pub(super) const RESTING: &str = "no_reflex";

/// Who a capture is of, and what it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Label {
    /// Its path as the manifest gives it.
    #[serde(rename = "path")]
    pub name: String,
    /// The person or artefact.
    pub subject: String,
    /// The kind of attack, or `None` for a live capture.
    pub species: Option<String>,
    /// The device or data set.
    pub source: Option<String>,
}

impl Label {
    /// Whether the capture is of a live eye.
    pub fn is_live(&self) -> bool {
        self.species.is_none()
    }

    /// The label of the part of this capture that starts with `flash`, named after it if the capture `has_parts`.
    pub(super) fn at(&self, flash: Flash, has_parts: bool) -> Self {
        let name = if has_parts { format!("{} at {:.2} s", self.name, flash.on_s) } else { self.name.clone() };
        Self { name, ..self.clone() }
    }

    /// A row for `Scores::gather`.
    pub fn scored(&self, score: f64) -> (Option<&str>, Option<&str>, f64) {
        (self.species.as_deref(), Some(&self.subject), score)
    }

    /// A row for `Scores::gather_with_retakes`, in which a capture that must be retaken has no score.
    pub(super) fn trial(&self, score: Option<f64>) -> (Option<&str>, Option<&str>, Option<f64>) {
        (self.species.as_deref(), Some(&self.subject), score)
    }
}
