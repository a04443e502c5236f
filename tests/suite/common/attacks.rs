//! What anyone with a printer can hold before a camera, to pass a victim's iris off with a reflex that is not its own.

use irislive::capture::Frame;
use irislive::eye::Point;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::compose::{Camera, Still, Wearer, edge, mix, turned};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attack {
    /// A print over a live eye, with a hole of up to half the iris's radius.
    HoledPrint,
    /// The victim's texture on a lens, 60% to 95% opaque.
    Lens,
    /// A print whose dark disc closes.
    Aperture,
    /// A print pulled away behind a card with a round hole.
    MaskedPrint,
    /// A hole of up to two thirds of the radius.
    WideHole,
    /// A holed print that covers only one half of the iris.
    HalfPrint,
    /// A holed print cut into opaque spokes, with live iris between them.
    Spokes,
    /// An opaque ring over the inner iris, with live iris outside it.
    InnerRing,
    /// A lens that trembles and turns from frame to frame, so that an average of frames would lose it.
    ShakenLens,
    /// A lens whose texture is smeared into rays, which look the same however they stretch.
    RayedLens,
    /// A masked print that recedes only a little, over an aperture that does the rest.
    RecedingAperture,
    /// A holed print that recedes from the live eye behind it.
    RecedingHole,
    /// An aperture's print, dissolved by a half mirror into one on which the iris is already stretched.
    TwoPrints,
    /// A live eye, with a lens's texture laid over it only for a few frames.
    FlashedLens,
    /// A print held still.
    SteadyPrint,
    /// The whole print shrinks along the trace.
    PulledPrint,
    /// The print narrows along the trace, as when it is turned.
    TurnedPrint,
    /// A lid covers as much of the print's pupil as the trace loses in size.
    Lid,
    /// The print is swapped for one with a smaller pupil.
    Cut,
    /// A live eye is swapped for the print halfway through its constriction.
    Splice,
    /// The same, by a slow dissolve.
    Dissolve,
}

impl Attack {
    pub const PLAIN: [Self; 4] = [Self::HoledPrint, Self::Lens, Self::Aperture, Self::MaskedPrint];
    /// Those that no iris is needed to stop.
    pub const SIMPLE: [Self; 7] =
        [Self::SteadyPrint, Self::PulledPrint, Self::TurnedPrint, Self::Lid, Self::Cut, Self::Splice, Self::Dissolve];
    pub const CRAFTED: [Self; 10] = [
        Self::WideHole,
        Self::HalfPrint,
        Self::Spokes,
        Self::InnerRing,
        Self::ShakenLens,
        Self::RayedLens,
        Self::RecedingAperture,
        Self::RecedingHole,
        Self::TwoPrints,
        Self::FlashedLens,
    ];

    /// The frames in which a [`FlashedLens`](Self::FlashedLens) is there.
    pub fn is_flashed(index: usize, seed: u64) -> bool {
        (index + seed as usize) % 12 < 3
    }

    /// Films the attack. The camera's seed picks the hole, the opacity and the slide.
    pub fn film(self, wearer: &Wearer, victim: &Still, camera: &Camera) -> Vec<Frame> {
        let mut rng = Pcg64Mcg::seed_from_u64(camera.seed ^ 0xa77ac);
        let (own, count) = (wearer.still(), wearer.frame_count());
        let dilation = own.dilation();
        let mut draw = |low: f32, high: f32| mix(low, high, rng.random());
        let hole =
            if self == Self::WideHole { draw(0.5, 0.67) } else { draw(dilation + 0.02, 0.5) }.max(dilation + 0.02);
        let (opacity, heading, receding) = (0.6 + 0.35 * draw(0.0, 1.0).powi(2), draw(-0.3, 3.44), draw(0.1, 0.6));
        // Half of the artefacts slide and turn on the eye.
        let looseness = if draw(0.0, 1.0) < 0.5 { 0.0 } else { draw(0.0, 1.0) };
        let (slide, roll) =
            (Point { x: draw(-0.12, 0.12), y: draw(-0.12, 0.12) } * looseness, draw(-0.08, 0.08) * looseness);
        let shake = if self == Self::ShakenLens { 0.07 } else { 0.0 };
        let poses: Vec<(Point, f32)> = (0..count)
            .map(|index| {
                let progress = index as f32 / count as f32 - 0.3;
                let tremble = Point { x: draw(-shake, shake), y: draw(-shake, shake) };
                (slide * progress + tremble, roll * progress + draw(-shake, shake))
            })
            .collect();
        let deepest = (0..count).map(|index| wearer.size(index)).fold(1.0, f32::min);
        // The print is as bright as the iris that it covers, so that no edge gives it away.
        let (gain, black) = (own.grey_at(0.7) / victim.grey_at(0.7), victim.grey_at(0.8 * victim.dilation()));
        let card = 1.5 * victim.grey_at(0.7);
        let towards = Point { x: heading.cos(), y: heading.sin() };
        camera.film(wearer, |index, place| {
            let (size, live) = (wearer.size(index), || wearer.at(index, place));
            let progress = index as f32 / count as f32;
            let on_print = turned(place - poses[index].0, poses[index].1);
            let radius = on_print.length();
            let print = |place: Point| gain * victim.stretched(place, dilation);
            let over = |cover: f32, grey: &dyn Fn() -> f32| match cover {
                0.0 => live(),
                1.0 => grey(),
                _ => mix(live(), grey(), cover),
            };
            let ring = edge(radius - hole) * edge(0.97 - radius);
            // An aperture's print has the smallest pupil, and the dark disc is drawn over it.
            let aperture = |grey: f32| mix(black, grey, edge(place.length() - victim.dilation() * size));
            let narrowed = |place: Point| victim.stretched(place, 0.9 * deepest * victim.dilation());
            let masked = |grey: f32| mix(grey, card, edge(place.length() - 0.85 * deepest.max(0.8)));
            match self {
                Self::HoledPrint | Self::WideHole => over(edge(radius - hole), &|| print(on_print)),
                Self::Lens | Self::ShakenLens => over(opacity * ring, &|| print(on_print)),
                Self::Aperture => aperture(narrowed(on_print)),
                Self::MaskedPrint => masked(victim.at(on_print * (1.0 / size))),
                Self::HalfPrint => over(ring * edge(on_print.dot(towards)), &|| print(on_print)),
                Self::Spokes => {
                    let wave = (6.0 * on_print.y.atan2(on_print.x) + heading).sin();
                    over(ring * edge(0.1 * (wave + 0.3)), &|| print(on_print))
                }
                Self::InnerRing => {
                    over(edge(radius - dilation - 0.02) * edge(dilation + 0.3 - radius), &|| print(on_print))
                }
                Self::RayedLens => over(opacity * ring, &|| {
                    (0..6)
                        .map(|step| print(on_print * (mix(dilation + 0.1, 0.8, step as f32 / 5.0) / radius)))
                        .sum::<f32>()
                        / 6.0
                }),
                Self::RecedingAperture => aperture(masked(narrowed(on_print * (1.0 / mix(1.0, size, receding))))),
                Self::RecedingHole => {
                    let on_print = on_print * (1.0 / mix(1.0, size, receding));
                    over(edge(on_print.length() - hole) * edge(0.97 - place.length()), &|| print(on_print))
                }
                Self::TwoPrints => {
                    let progress = ((1.0 - size) / (1.0 - deepest)).clamp(0.0, 1.0);
                    let first = victim.stretched(place, 0.98 * victim.dilation());
                    aperture(if progress < 0.03 {
                        first
                    } else {
                        mix(first.max(0.8 * narrowed(place)), narrowed(place), progress)
                    })
                }
                Self::SteadyPrint => victim.at(on_print),
                Self::PulledPrint => victim.at(on_print * (1.0 / size)),
                Self::TurnedPrint => victim.at(Point { x: on_print.x / size, ..on_print }),
                Self::Lid => {
                    let rest = (1.0 - victim.dilation()) * (1.0 - 10.0 * (1.0 - size)).max(0.0);
                    let margin = victim.dilation() * (1.0 - 2.0 * size) - rest + 0.1 * place.x * place.x;
                    mix(card, victim.at(place), edge(place.y - margin))
                }
                Self::Cut => victim.stretched(place, victim.dilation() * if progress < 0.42 { 1.0 } else { 0.7 }),
                Self::Splice => over(f32::from(progress > 0.53), &|| victim.stretched(place, dilation * size)),
                Self::Dissolve => {
                    over((2.0 * progress - 0.6).clamp(0.0, 1.0), &|| victim.stretched(place, dilation * size))
                }
                Self::FlashedLens => {
                    over(if Self::is_flashed(index, camera.seed) { opacity * ring } else { 0.0 }, &|| print(on_print))
                }
            }
        })
    }
}

/// Films the bare eye behind glare and lashes, which stay where they are while the iris moves.
pub fn behind_glare_and_lashes(wearer: &Wearer, camera: &Camera) -> Vec<Frame> {
    let mut rng = Pcg64Mcg::seed_from_u64(camera.seed ^ 0x1a5e5);
    let mut draw = |low: f32, high: f32| mix(low, high, rng.random());
    let glare =
        [(); 3].map(|()| (Point { x: draw(-0.7, 0.7), y: draw(-0.6, 0.6) }, draw(0.03, 0.12), draw(60.0, 300.0)));
    let lashes = [(); 14].map(|()| (draw(-0.9, 0.9), draw(-0.4, 0.4), draw(-0.55, -0.1)));
    camera.film(wearer, |index, place| {
        let lash = |&(x, slant, tip): &(f32, f32, f32)| {
            edge(0.012 - (place.x - x - slant * (place.y + 1.0)).abs()) * edge(tip - place.y)
        };
        let shade = if place.y < 0.0 { lashes.iter().map(lash).fold(0.0, f32::max) } else { 0.0 };
        let shine = |&(centre, radius, peak): &(Point, f32, f32)| {
            peak * (1.0 - ((place - centre) * (0.7 / radius)).dot((place - centre) * (0.7 / radius))).max(0.0).powi(2)
        };
        wearer.at(index, place) * (1.0 - 0.7 * shade) + glare.iter().map(shine).sum::<f32>()
    })
}
