//! Why a capture was not found live.

use serde::Serialize;

/// One cause of an `attack` or `undetermined` verdict. It serialises as `{code, message}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Reason {
    NoEye,
    SeveralEyes,
    IrisNotFound,
    Blurred,
    Blink,
    TooShort,
    FrameRateTooLow,
    PupilTooSmall,
    TrackBroken,
    MovedCloser,
    Glare,
    RigNotCalibrated,
    DistanceUnknown,
    SameEyeUnproven,
    FitFailed,
    IrisUnproven,
    WeakReflex,
    NoisyTrace,
    TimingUnclear,
    AnswersUnclear,

    NoReflex,
    ReflexMistimed,
    UnnaturalReflex,
    IrisDidNotStretch,
    FlashUnanswered,
    UnaskedReaction,
    SameImage,
    NoGlint,
    GlintDidNotMove,
    DifferentEyes,
    NoFourthPurkinje,
    BelowThreshold,
}

impl Reason {
    /// What was seen and, for a capture that cannot be judged, how to retake it.
    pub fn message(self) -> &'static str {
        match self {
            Self::NoEye => {
                "No open eye was found. Centre one open eye in the frame, make the lighting bright and even, and retake."
            }
            Self::SeveralEyes => "Two eyes are in the frame. Crop the frames to the eye that will be matched.",
            Self::IrisNotFound => {
                "The iris's outer edge is not visible. Open the eye wide, look at the camera and keep the whole iris in the frame."
            }
            Self::Blurred => "The image is too blurred to measure. Refocus, hold still and retake.",
            Self::Blink => {
                "The pupil was hidden, partly covered or unmeasured for too much of its constriction. Ask the subject not to blink or look away, and retake after a rest."
            }
            Self::TooShort => {
                "The capture ends too soon. Keep recording until at least 1.2 s after the light comes on, or to the end of the challenge."
            }
            Self::FrameRateTooLow => "There are too few samples a second. Record at least 8, and 20 for a challenge.",
            Self::PupilTooSmall => {
                "The pupil is already too small to constrict. Dim the room, wait a few seconds and retake."
            }
            Self::TrackBroken => {
                "The frames could not be shown to be one unbroken view of one eye. Hold still and retake."
            }
            Self::MovedCloser => {
                "The iris grew in the frame while the pupil hardly shrank. Hold the head still and retake."
            }
            Self::Glare => "Reflections hide the pupil or the iris. Tilt or remove any glasses and retake.",
            Self::RigNotCalibrated => {
                "No pair model is active for this rig, so a pair cannot be found live. Train one on live pairs from this rig and activate it."
            }
            Self::DistanceUnknown => {
                "The Z-IR spot was not found, or the distance does not fit the size of the iris. Check distance_mm and retake."
            }
            Self::SameEyeUnproven => {
                "The iris shows too little texture to tell that both captures are of one eye. Refocus and retake both."
            }
            Self::FitFailed => "The measurements gave no usable number. Retake.",
            Self::IrisUnproven => {
                "Too little of the iris's texture could be followed to show that it is alive. Move closer, refocus, light the eye well, open it wide, remove any patterned lens, and retake."
            }
            Self::WeakReflex => {
                "The pupil constricted on time, but too little to tell from the dips of a resting one. Use a brighter light or a dimmer room, let the eye rest, and retake."
            }
            Self::NoisyTrace => {
                "The pupil's measured size is too unsteady to judge. Refocus, light the eye well, hold still and retake."
            }
            Self::TimingUnclear => {
                "The pupil constricted a little too soon or too late for the light. Check that light_on_s is on the frames' clock, and retake."
            }
            Self::AnswersUnclear => {
                "The answers to the flashes could not be told from the pupil's own movement. Use brighter flashes, let the eye rest, and run a new challenge."
            }
            Self::IrisDidNotStretch => {
                "The pupil shrank, but the iris around it did not stretch as living tissue does. It may be a print or a patterned lens."
            }
            Self::NoReflex => "The pupil did not constrict when the light called for it.",
            Self::ReflexMistimed => "The pupil constricted, but not at the moment that the light calls for.",
            Self::UnnaturalReflex => "The pupil changed size in a way that no living pupil does.",
            Self::FlashUnanswered => "The pupil did not answer every flash of the challenge on time.",
            Self::UnaskedReaction => "The pupil reacted where the challenge had no flash.",
            Self::SameImage => "The centre-lit and side-lit images are the same picture.",
            Self::NoGlint => "The lamp left no reflection on the cornea.",
            Self::GlintDidNotMove => "The reflection on the cornea did not move with the lamp.",
            Self::DifferentEyes => "The images show different eyes.",
            Self::NoFourthPurkinje => "The lamp left no reflection from the lens inside the pupil.",
            Self::BelowThreshold => "The measurements are less like a live eye's than the operating point requires.",
        }
    }
}

/// A reason as it is sent.
#[derive(Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = Reason))]
pub(crate) struct ReasonBody {
    /// A stable name.
    code: &'static str,
    /// What was seen, and how to retake the capture.
    message: &'static str,
}

impl Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ReasonBody { code: self.into(), message: self.message() }.serialize(serializer)
    }
}
