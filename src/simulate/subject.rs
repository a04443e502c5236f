//! What is held before the camera, as optical properties.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::texture::Noise;

/// A cover's opening is this many iris radii wider than the resting pupil.
const COVER_CLEARANCE: f32 = 0.03;

/// The live presentations and the six artefacts of Lee and Son's experiment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[strum(serialize_all = "snake_case")]
pub enum Presentation {
    /// A live eye
    Bare,
    /// A live eye behind glasses, which mirror the lamps
    Glasses,
    /// A live eye with a clear contact lens
    ClearLens,
    /// A halftone print
    Print,
    /// A photograph, with both Purkinje images of the original in it
    Photograph,
    /// A print under a clear lens, which gives a moving glint
    PrintUnderLens,
    /// A moulded eye, whose iris has relief
    SiliconeEye,
    /// A prosthetic eye, some with a back surface that mirrors like a lens
    AcrylicEye,
    /// A live eye with a printed contact lens
    PatternedLens,
}

impl Presentation {
    /// Whether this is a person showing their own iris.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Bare | Self::Glasses | Self::ClearLens)
    }

    /// Whether there is a living pupil, as there also is behind a patterned lens.
    pub fn has_reflex(self) -> bool {
        self.is_live() || self == Self::PatternedLens
    }
}

/// One eye or artefact. Lengths are in millimetres, and reflectances run from 0 to 1.
///
/// ```
/// use irislive::simulate::{Presentation, Shot, Subject};
///
/// let eye = Subject::new(Presentation::Bare, 1);
/// let [near, far] = [200.0, 400.0].map(|distance_mm| eye.truth(&Shot { distance_mm, ..Shot::of(&eye) }));
/// assert!(near.iris.r > 1.9 * far.iris.r);
/// ```
#[derive(Clone)]
pub struct Subject {
    /// What it is.
    pub presentation: Presentation,
    /// The pupil's resting radius over the iris's.
    pub resting_dilation: f32,
    pub(super) iris_mm: f32,
    pub(super) iris_reflectance: f32,
    pub(super) skin_reflectance: f32,
    /// How far the upper lid lies from the centre.
    pub(super) upper_lid_mm: f32,
    /// How far the lower lid does.
    pub(super) lower_lid_mm: f32,
    /// The height of the iris's ridges.
    pub(super) relief_mm: f32,
    /// The radius of the convex front mirror, where there is one.
    pub(super) cornea_mm: Option<f32>,
    /// The mirror behind the pupil, where there is one.
    pub(super) inner_mirror: Option<Mirror>,
    /// How much of the iris a lens's pattern covers.
    pub(super) pattern_opacity: f32,
    /// The pitch of a printer's dot screen.
    pub(super) screen_mm: Option<f32>,
    /// The brightness of the reflections that were in the picture before it was printed.
    pub(super) printed_glint: Option<f32>,
    /// The pupil's share of the iris when its texture was printed. Such a texture does not stretch.
    pub(super) printed_dilation: Option<f32>,
    /// Someone else's iris, laid over this one.
    pub(super) cover: Option<Box<Cover>>,
    pub(super) fibres: Noise,
    pub(super) ridges: Noise,
    pub(super) skin: Noise,
}

/// The back of an eye's lens, or what an artefact has in its place.
#[derive(Clone, Copy)]
pub(super) struct Mirror {
    /// It is concave where this is positive.
    pub(super) radius_mm: f32,
    /// The brightness of the lamp's image in it.
    pub(super) peak: f32,
}

/// A victim's iris on paper or on a lens, with an opening for the wearer's pupil.
#[derive(Clone)]
pub(super) struct Cover {
    pub(super) victim: Subject,
    pub(super) opacity: f32,
    /// The opening's radius over the iris's.
    pub(super) opening: f32,
}

impl Subject {
    /// This eye behind the iris of the victim that `seed` picks.
    pub(super) fn covered(self, seed: u64, opacity: f32) -> Self {
        let opening = self.resting_dilation + COVER_CLEARANCE;
        let victim =
            Self { printed_dilation: Some(self.resting_dilation), ..Self::new(Presentation::Photograph, seed) };
        Self {
            cover: Some(Box::new(Cover { victim: Self { iris_mm: self.iris_mm, ..victim }, opacity, opening })),
            ..self
        }
    }

    /// The subject that `seed` picks. One seed is one eye, however it is presented.
    pub fn new(presentation: Presentation, seed: u64) -> Self {
        use Presentation::{
            AcrylicEye, Bare, ClearLens, Glasses, PatternedLens, Photograph, Print, PrintUnderLens, SiliconeEye,
        };
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let (fibres, ridges, skin) = (Noise::new(&mut rng), Noise::new(&mut rng), Noise::new(&mut rng));
        let mut draw = |low: f32, high: f32| rng.random_range(low..high);
        // Gullstrand's eye, with the spread of adults around it.
        let eye = Self {
            presentation,
            resting_dilation: draw(0.38, 0.55),
            iris_mm: draw(5.6, 6.2),
            iris_reflectance: draw(0.28, 0.45),
            skin_reflectance: draw(0.58, 0.75),
            upper_lid_mm: draw(4.2, 5.6),
            lower_lid_mm: draw(5.0, 6.4),
            relief_mm: draw(0.05, 0.1),
            cornea_mm: Some(draw(7.4, 8.2)),
            inner_mirror: Some(Mirror { radius_mm: draw(5.3, 6.3), peak: draw(0.14, 0.36) }),
            pattern_opacity: 0.0,
            screen_mm: None,
            printed_glint: None,
            printed_dilation: None,
            cover: None,
            fibres,
            ridges,
            skin,
        };
        let flat = Self {
            relief_mm: 0.0,
            cornea_mm: None,
            inner_mirror: None,
            printed_glint: Some(draw(0.5, 0.9)),
            ..eye.clone()
        };
        // The front of a contact lens is a little flatter than a cornea, and printers have 100 to 250 lines an inch.
        let (lens_mm, screen_mm) = (Some(draw(8.0, 8.8)), Some(draw(0.1, 0.25)));
        match presentation {
            Bare | Glasses => eye,
            ClearLens => Self { cornea_mm: lens_mm, ..eye },
            PatternedLens => Self { cornea_mm: lens_mm, pattern_opacity: draw(0.6, 0.95), screen_mm, ..eye },
            Photograph => flat,
            Print => Self { screen_mm, ..flat },
            PrintUnderLens => Self { screen_mm, cornea_mm: lens_mm, ..flat },
            SiliconeEye => {
                Self { relief_mm: draw(0.04, 0.1), cornea_mm: Some(draw(7.5, 11.0)), inner_mirror: None, ..eye }
            }
            AcrylicEye => Self {
                relief_mm: draw(0.0, 0.03),
                inner_mirror: Some(Mirror { radius_mm: draw(-5.0, 7.0), peak: draw(0.1, 0.4) }),
                ..eye
            },
        }
    }
}
