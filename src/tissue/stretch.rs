//! The iris's motion over a whole constriction, from the few frames that show it best.

use serde::Serialize;

use super::align::Alignment;
use super::comparison::Comparison;
use super::evidence::{Products, Regions, SECTORS, STAYED_CREDIT, ZONES, clear_of_lashes};
use super::motion::{Grid, Motion, term};
use super::texture::Texture;
use super::view::View;
use super::{Arrow, Correlations, IrisImage};
use crate::eye::Lids;
use crate::eye::patch::IRIS_CELLS;

/// Pairs of frames compared. Frames are never averaged, since that would blur away a lens that trembles.
const PAIRS: usize = 2;
/// The lids are settled over this many frames at each end.
const LID_FRAMES: usize = 3;
/// The frames of an end lie within this share of the pupil's whole change from it.
const END_SHARE: f32 = 0.22;
/// A region moved as tissue if the tissue's account alone gets this much credit.
const FOLLOWED_CREDIT: f32 = 0.25;
/// A frame shows the followed tissue if it keeps this share of the correlation that its pupil's size leads one to expect.
const KEPT_SIMILARITY: f32 = 0.82;
/// Two frames correlate no better than this, unless they are copies.
const BEST_REPEATABILITY: f32 = 0.95;
/// Frames tried, of those nearest to halfway through the constriction, and how far from halfway they may be.
const MIDWAY_TRIES: usize = 3;
const MIDWAY_REACH: f32 = 0.3;

/// How an iris moved as its pupil shrank.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Stretch {
    /// The clearest frame with the pupil wide.
    pub wide_frame: usize,
    /// The clearest with it narrow.
    pub narrow_frame: usize,
    /// How far the pupil's edge moved between them, in iris radii.
    pub pupil_change: f32,
    /// The part of the motion that no rigid thing can make, over the pupil's change: about 1 for tissue, 0 for a print.
    pub stretch: f32,
    /// How far the motion would move the limbus, over the pupil's change: about 0 for tissue, and more for a print that
    /// recedes.
    pub limbus_motion: f32,
    /// The inner zone and the outer one.
    pub zones: [Zone; 2],
    /// The share of both zones that is clear of lids, lashes and reflections.
    pub seen_share: f32,
    /// The share of that which moved as tissue does.
    pub followed_share: f32,
    /// The share of it which moved as something rigid does.
    pub stayed_share: f32,
    /// The correlation of two frames of the same pupil, which noise and blur limit.
    pub repeatability: f32,
    /// The size of the texture, as a percentage of the iris's grey.
    pub contrast: f32,
    /// How alike the inner and the outer texture are at each angle. Straight rays look the same however they stretch.
    pub straightness: f32,
    /// Whether a frame halfway through the constriction shows the same tissue halfway there.
    pub passed_midway: bool,
    /// The motion of each region that was seen.
    pub arrows: Vec<Arrow>,
}

/// The motion of one ring of the iris.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Zone {
    /// How far it moved, as a share of what an evenly stretching sheet would.
    pub following: f32,
    /// Tissue against something rigid that stayed with the limbus.
    pub against_still: Correlations,
    /// Tissue against something rigid that slid, turned or receded in whatever way fits best.
    pub against_loose: Correlations,
}

/// The tissue that was followed, with which any other frame can be compared.
pub struct Tissue<'a> {
    /// How it moved.
    pub stretch: Stretch,
    /// The wide frames and the narrow ones.
    ends: [Vec<View<'a>>; 2],
    /// Its motion for each cell that the pupil changes.
    unit_motion: Motion,
    /// The correlation of the two ends.
    similarity: f32,
}

impl<'a> Tissue<'a> {
    /// Follows the iris from the frames `before` a constriction to those `during` it. Both come clearest first.
    /// There is nothing to follow where either is empty, or the pupil did not shrink.
    pub fn follow(before: &[IrisImage<'a>], during: &[IrisImage<'a>]) -> Option<Self> {
        let (widest, narrowest) = (extreme(before, 1.0)?, extreme(during, -1.0)?);
        let reach = END_SHARE * (widest - narrowest);
        let ends = [end(before, widest, reach), end(during, narrowest, reach)];
        let is_measurable = |wide: &View, narrow: &View| Grid::between(wide, narrow).is_measurable();
        if !ends[0].iter().all(|wide| ends[1].iter().all(|narrow| is_measurable(wide, narrow))) {
            return None;
        }
        let pair = |turn: usize| Some(Comparison::of(ends[0].get(turn).or(ends[0].first())?, ends[1].get(turn)?));
        let comparisons: Vec<Comparison> = (0..PAIRS).filter_map(pair).collect();
        let first = comparisons.first()?;
        let mean = |of: &dyn Fn(&Comparison) -> f32| comparisons.iter().map(of).sum::<f32>() / comparisons.len() as f32;
        let per_change = |term: usize| mean(&|pair| pair.motion.0[term] / pair.grid.pupil_change);
        let pooled = |of: fn(&Comparison) -> &Regions| -> Regions {
            let region = |zone: usize, sector: usize| comparisons.iter().map(|pair| of(pair)[zone][sector]).sum();
            std::array::from_fn(|zone| std::array::from_fn(|sector| region(zone, sector)))
        };
        let (still, loose) = (pooled(|pair| &pair.against_still), pooled(|pair| &pair.against_loose));
        let has_stayed = |(zone, sector): (usize, usize)| {
            let credits = [&still, &loose].map(|regions| regions[zone][sector].credit());
            credits.iter().any(|credit| credit.rigid_only > credit.tissue_only.max(STAYED_CREDIT))
        };
        let has_followed = |(zone, sector): (usize, usize)| {
            still[zone][sector].credit().tissue_only > FOLLOWED_CREDIT && !has_stayed((zone, sector))
        };
        let regions = || (0..ZONES.len()).flat_map(|zone| (0..SECTORS).map(move |sector| (zone, sector)));
        let all: Products = still.into_iter().flatten().sum();
        let share = |holds: &dyn Fn((usize, usize)) -> bool| {
            regions().filter(|&at| holds(at)).map(|(zone, sector)| still[zone][sector].seen).sum::<f32>()
                / all.seen.max(1.0)
        };
        let shown = regions().filter(|&(zone, sector)| 3.0 * still[zone][sector].seen > still[zone][sector].whole);
        let unit_motion = Motion(std::array::from_fn(per_change));
        let repeats = ends.iter().filter_map(|views| Some(aligned_similarity(views.get(1)?, &views[0], &unit_motion)));
        let stretch = Stretch {
            wide_frame: ends[0][0].image.index,
            narrow_frame: ends[1][0].image.index,
            pupil_change: mean(&|pair| pair.grid.pupil_change) / IRIS_CELLS,
            stretch: per_change(term::STRETCH),
            limbus_motion: per_change(term::ZOOM),
            zones: [0, 1].map(|zone| Zone {
                following: mean(&|pair| pair.following(zone)),
                against_still: clear_of_lashes(&still[zone]).credit(),
                against_loose: clear_of_lashes(&loose[zone]).credit(),
            }),
            seen_share: all.seen / all.whole.max(1.0),
            followed_share: share(&has_followed),
            stayed_share: share(&has_stayed),
            repeatability: repeats.reduce(f32::min).map_or(BEST_REPEATABILITY, |least| least.min(BEST_REPEATABILITY)),
            contrast: mean(&|pair| pair.target.contrast_percent()),
            straightness: mean(&|pair| pair.target.straightness()),
            passed_midway: false,
            arrows: shown.map(|at| first.arrow(&ends[1][0], at, has_followed(at))).collect(),
        };
        let mut tissue = Self { stretch, similarity: mean(&|pair| pair.similarity), ends, unit_motion };
        let off_midway = |image: &IrisImage| ((image.dilation() - narrowest) / (widest - narrowest) - 0.5).abs();
        let mut midway: Vec<&IrisImage> = during.iter().filter(|image| off_midway(image) < MIDWAY_REACH).collect();
        midway.sort_by(|a, b| off_midway(a).total_cmp(&off_midway(b)));
        tissue.stretch.passed_midway = midway.into_iter().take(MIDWAY_TRIES).any(|&image| tissue.passes_through(image));
        Some(tissue)
    }

    /// Whether `image` is more like both ends stretched to its pupil than like the two laid over each other, as a half
    /// mirror or a swap would show two prints.
    fn passes_through(&self, image: IrisImage) -> bool {
        let view = View::of(image, &[Lids::find(image.patch)]);
        let [wide, narrow] = self.ends.each_ref().map(|end| {
            let (grid, target, stretched) = align_flat(&end[0], &view, &self.unit_motion);
            (Texture::of(&end[0], &grid, &stretched.motion.flat_part()), stretched.texture, target)
        });
        let [unmoved, moved] =
            [wide.0.blended(&narrow.0), wide.1.blended(&narrow.1)].map(|both| both.correlation(&wide.2));
        moved > unmoved && moved >= KEPT_SIMILARITY * self.similarity
    }

    /// Whether `image` shows this tissue and no other, where the size of its pupil puts it.
    pub fn shows_in(&self, image: IrisImage) -> bool {
        let view = View::of(image, &[Lids::find(image.patch)]);
        let apart = |other: &&View| (other.pupil_cells - view.pupil_cells).abs();
        let others = self.ends.iter().flatten().filter(|other| other.image.index != image.index);
        others.min_by(|a, b| apart(a).total_cmp(&apart(b))).is_some_and(|nearest| {
            let share = (apart(&nearest) / (IRIS_CELLS * self.stretch.pupil_change)).min(1.0);
            let expected = self.stretch.repeatability + share.sqrt() * (self.similarity - self.stretch.repeatability);
            aligned_similarity(nearest, &view, &self.unit_motion) >= KEPT_SIMILARITY * expected.max(self.similarity)
        })
    }
}

/// The dilation at the wide (`sign` 1) or narrow (−1) end of `images`. The second from the end is taken, where there
/// are enough, so that one slip of the tracker does not set it.
fn extreme(images: &[IrisImage], sign: f32) -> Option<f32> {
    let mut dilations: Vec<f32> = images.iter().map(|image| sign * image.dilation()).collect();
    dilations.sort_by(|a, b| b.total_cmp(a));
    dilations.get(usize::from(dilations.len() > 3)).map(|dilation| sign * dilation)
}

/// The clearest frames within `reach` of `dilation`, between the lids that they agree on.
fn end<'a>(images: &[IrisImage<'a>], dilation: f32, reach: f32) -> Vec<View<'a>> {
    let near = images.iter().filter(|image| (image.dilation() - dilation).abs() <= reach);
    let lids: Vec<Lids> = near.clone().take(LID_FRAMES).map(|image| Lids::find(image.patch)).collect();
    near.take(PAIRS).map(|&image| View::of(image, &lids)).collect()
}

/// Aligns `one` with `other`, with the stretch held at `unit_motion` times the change of the pupil.
fn align_flat(one: &View, other: &View, unit_motion: &Motion) -> (Grid, Texture, Alignment) {
    let grid = Grid::between(one, other);
    let target = Texture::of(other, &grid, &Motion::default());
    let aligned = Alignment::refine::<{ term::FLAT }>(one, &target, &grid, unit_motion.radial_part(grid.pupil_change));
    (grid, target, aligned)
}

fn aligned_similarity(one: &View, other: &View, unit_motion: &Motion) -> f32 {
    let (_, target, aligned) = align_flat(one, other, unit_motion);
    aligned.texture.correlation(&target)
}
