//! A model at an operating point, and what it is asked to judge.

use std::sync::Arc;

use crate::Result;
use crate::capture::Flash;
use crate::model::Model;
use crate::rates::{OperatingPoint, Target};
use crate::reflex::{CHALLENGE_S, challenge_start_s};

/// Frame times are rounded to this.
const ROUNDING_S: f64 = 0.001;

/// What a caller may ask of a verdict besides the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// Whether to include the measurements.
    pub detail: bool,
    /// The pupil-to-iris ratio of the enrolled image, to which the best frame should be nearest.
    pub(super) enrolled_ratio: Option<f32>,
}

impl Options {
    /// Checks a caller's choices. `enrolled_ratio` is the pupil's radius over the iris's in the enrolled image. The best
    /// frame is then the one nearest to it.
    pub fn new(detail: bool, enrolled_ratio: Option<f64>) -> Result<Self> {
        match enrolled_ratio {
            Some(ratio) if !(ratio > 0.0 && ratio < 1.0) => {
                Err(crate::Error::invalid("enrolled_ratio", "the pupil's radius over the iris's is between 0 and 1"))
            }
            _ => Ok(Self { detail, enrolled_ratio: enrolled_ratio.map(|ratio| ratio as f32) }),
        }
    }
}

/// Judges captures with one model at one threshold.
///
/// ```
/// use irislive::capture::Flash;
/// use irislive::simulate::{Behaviour, Recording};
/// use irislive::verify::{Judge, Outcome, Stimulus};
///
/// let trace = Recording::new(Behaviour::Live, 1).trace()?;
/// let verdict = Judge::default().trace(&trace, &Stimulus::Light(Flash::at(0.5)))?;
/// assert_eq!(verdict.verdict, Outcome::Live);
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Judge {
    pub(super) model: Arc<Model>,
    point: OperatingPoint,
    /// What the verdicts include.
    pub options: Options,
}

/// The built-in reflex model at its default operating point.
impl Default for Judge {
    fn default() -> Self {
        let model = Model::reflex_default();
        Self { point: model.default_point().clone(), model, options: Options::default() }
    }
}

impl Judge {
    /// A judge that meets `target`, or a refusal where the model's calibration cannot show it.
    pub fn new(model: Arc<Model>, target: Target, options: Options) -> Result<Self> {
        Ok(Self { point: model.operating_point(target)?, model, options })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The threshold and its rates.
    pub fn operating_point(&self) -> &OperatingPoint {
        &self.point
    }
}

/// The light that the eye was shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Stimulus {
    /// One light, timed by the caller.
    Light(Flash),
    /// The flashes of a challenge, on a clock that starts with it.
    Challenge(Vec<Flash>),
}

impl Stimulus {
    /// Every flash.
    pub fn flashes(&self) -> &[Flash] {
        match self {
            Self::Light(flash) => std::slice::from_ref(flash),
            Self::Challenge(flashes) => flashes,
        }
    }

    /// Refuses times that are not numbers or are out of order, which a caller can have put in its fields.
    pub(super) fn check(&self) -> Result<()> {
        self.flashes().iter().try_for_each(|flash| Flash::new(flash.on_s, flash.off_s).map(drop))?;
        match self.flashes().is_sorted_by(|one, next| one.on_s < next.on_s) {
            true => Ok(()),
            false => Err(crate::Error::invalid("challenge", "its flashes are not in order")),
        }
    }

    /// The flash whose reflex is scored.
    pub(super) fn first(&self) -> Result<&Flash> {
        self.flashes().first().ok_or_else(|| crate::Error::invalid("challenge", "it has no flashes"))
    }

    /// The time after which nothing can change the verdict of a model that looks `window_s` past the light.
    pub(crate) fn end_s(&self, window_s: f64) -> f64 {
        ROUNDING_S
            + match self {
                Self::Light(flash) => flash.on_s + window_s,
                Self::Challenge(flashes) => challenge_start_s(flashes) + CHALLENGE_S,
            }
    }
}
