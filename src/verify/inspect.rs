//! Everything that can be measured on one image.

use serde::Serialize;

use crate::capture::Frame;
use crate::eye::{Circle, Purkinje, Quality, locate};
use crate::pair::View;

/// The eye in one image, with `null` for what was not found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Inspection {
    /// The pupil.
    pub pupil: Option<Circle>,
    /// The iris.
    pub iris: Option<Circle>,
    /// The lamp's reflections.
    pub purkinje: Purkinje,
    /// The image's quality, which needs both circles.
    pub quality: Option<Quality>,
}

impl From<&View> for Inspection {
    fn from(view: &View) -> Self {
        Self {
            pupil: Some(view.pupil.outline.circle()),
            iris: Some(view.iris.circle()),
            purkinje: view.purkinje,
            quality: Some(Quality::of(&view.frame, &view.pupil, &view.iris, &view.open)),
        }
    }
}

/// Measures the clearest eye in `frame`.
///
/// ```
/// use irislive::simulate::{Behaviour, Recording};
///
/// let inspection = irislive::verify::inspect(&Recording::new(Behaviour::Live, 1).frame(0));
/// assert!(inspection.quality.is_some_and(|quality| quality.usable_iris_area > 70.0));
/// ```
pub fn inspect(frame: &Frame) -> Inspection {
    let eye = locate(frame);
    match View::of(frame, eye) {
        Ok(view) => Inspection::from(&view),
        Err(_) => Inspection { pupil: eye.map(|eye| eye.pupil.outline.circle()), ..Inspection::default() },
    }
}
