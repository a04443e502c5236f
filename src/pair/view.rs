//! One image of a pair, with its eye measured.

use crate::Reason;
use crate::capture::Frame;
use crate::eye::{Eye, Iris, OpenIris, Plane, Pupil, Purkinje, SATURATED, Signature, focus};

/// Below this focus value the fourth Purkinje image and the iris's shadows are lost.
pub(crate) const LEAST_FOCUS: f32 = 3.5;

/// Glare is counted with the iris shrunk to about this radius, at which a lamp's own glint hardly saturates a cell.
const GLARE_RADIUS_CELLS: f32 = 60.0;

/// An image in which an eye was found.
#[derive(Clone, Debug)]
pub struct View {
    /// The image.
    pub frame: Frame,
    /// The pupil.
    pub pupil: Pupil,
    /// The iris.
    pub iris: Iris,
    /// The part of the iris that can be seen.
    pub open: OpenIris,
    /// The lamp's reflections.
    pub purkinje: Purkinje,
    /// The paper's focus value.
    pub focus: f32,
    /// The iris's texture.
    pub signature: Signature,
}

impl View {
    /// Measures the `eye` that was found in `frame`.
    pub fn of(frame: &Frame, eye: Option<Eye>) -> Result<Self, Reason> {
        let eye = eye.ok_or(Reason::NoEye)?;
        let (pupil, iris) = (eye.pupil, eye.iris.ok_or(Reason::IrisNotFound)?);
        let open = OpenIris::of(frame, &pupil, &iris);
        Ok(Self {
            frame: frame.clone(),
            purkinje: Purkinje::find(frame, &pupil, &iris, open.grey),
            focus: focus(frame, &iris),
            signature: Signature::of(frame, &pupil, &iris),
            pupil,
            iris,
            open,
        })
    }

    /// Whether the image passes the focus check.
    pub fn is_sharp(&self) -> bool {
        self.focus >= LEAST_FOCUS
    }

    /// The share of the iris above grey 250, by which the paper chooses the pair without large reflections.
    pub fn saturated_share(&self) -> f32 {
        let plane = Plane::around(&self.frame, &self.iris.outline, self.iris.scale_for(GLARE_RADIUS_CELLS));
        let is_saturated =
            |&at: &usize| plane.greys[at] > SATURATED && self.iris.outline.reach(plane.position(at)) < 1.0;
        (0..plane.greys.len()).filter(is_saturated).count() as f32 / plane.greys.len() as f32
    }
}
