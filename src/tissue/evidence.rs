//! How much of one frame's texture each account of the motion explains, region by region.

use std::iter::Sum;
use std::ops::{Add, Range};

use serde::Serialize;

use super::motion::{ANGLES, Grid};
use super::texture::{Texture, each};
use crate::numeric::{dot, vectorised};

/// The inner and the outer zone, as shares of the way from the pupil to the limbus. Further out, tissue moves too
/// little to be told from a print, and matchers read little.
pub(super) const ZONES: [Range<f32>; 2] = [0.0..0.33, 0.33..0.66];
/// Each zone is cut into this many sectors.
pub(super) const SECTORS: usize = 8;
pub(super) const SECTOR_ANGLES: usize = ANGLES / SECTORS;

/// A region may have stayed still if a rigid account alone gets this much credit.
pub(super) const STAYED_CREDIT: f32 = 0.4;

/// Sums over a region of the products of three textures: the narrow frame's, and the wide frame's as tissue and as
/// something rigid.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Products {
    /// The samples that show tissue, and all of them.
    pub(super) seen: f32,
    pub(super) whole: f32,
    /// The squares of the three, then narrow × tissue, narrow × rigid and tissue × rigid.
    sums: [f32; 6],
}

/// The products of each sector of each zone.
pub(super) type Regions = [[Products; SECTORS]; ZONES.len()];

/// What two accounts of a motion explain. Each figure is a correlation, from −1 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Correlations {
    /// Of the two frames, with the wide one stretched as tissue.
    pub as_tissue: f32,
    /// The same, once all that the rigid account explains is taken out: a partial correlation.
    pub tissue_only: f32,
    /// Of the two frames, with the wide one moved rigidly.
    pub as_rigid: f32,
    /// The same, once all that the tissue's account explains is taken out.
    pub rigid_only: f32,
}

impl Products {
    /// Compares `narrow` with both accounts of the wide frame.
    pub(super) fn by_region(narrow: &Texture, tissue: &Texture, rigid: &Texture, grid: &Grid) -> Regions {
        let mut regions = Regions::default();
        vectorised!(for ring in 0..grid.rings() {
            let Some(zone) = ZONES.iter().position(|zone| zone.contains(&grid.depth(ring))) else { continue };
            let seen = each(|angle| narrow.seen[ring][angle] * tissue.seen[ring][angle]);
            let [n, t, r] = [narrow, tissue, rigid].map(|texture| each(|at| seen[at] * texture.detail[ring][at]));
            for (sector, products) in regions[zone].iter_mut().enumerate() {
                let angles = sector * SECTOR_ANGLES..(sector + 1) * SECTOR_ANGLES;
                let sum =
                    |(one, other): (&[f32; ANGLES], &[f32; ANGLES])| dot(&one[angles.clone()], &other[angles.clone()]);
                let sums = [(&n, &n), (&t, &t), (&r, &r), (&n, &t), (&n, &r), (&t, &r)].map(sum);
                *products = *products + Self { seen: sum((&seen, &seen)), whole: SECTOR_ANGLES as f32, sums };
            }
        });
        regions
    }

    /// What each account explains. Where nothing was seen, that is 0.
    pub(super) fn credit(&self) -> Correlations {
        let [narrow, tissue, rigid, with_tissue, with_rigid, shared] = self.sums;
        let correlation = |products: f32, one: f32, other: f32| products / (one * other + 1e-9).sqrt();
        let (as_tissue, as_rigid) = (correlation(with_tissue, narrow, tissue), correlation(with_rigid, narrow, rigid));
        let shared = correlation(shared, tissue, rigid);
        let only = |own: f32, other: f32| {
            (own - other * shared) / ((1.0 - other * other) * (1.0 - shared * shared)).max(1e-4).sqrt()
        };
        Correlations {
            as_tissue,
            tissue_only: only(as_tissue, as_rigid),
            as_rigid,
            rigid_only: only(as_rigid, as_tissue),
        }
    }
}

/// The sum of a zone's sectors, less the upper or the lower quarter if that stayed. Fine lashes hang there, and stay
/// still before any iris.
pub(super) fn clear_of_lashes(sectors: &[Products; SECTORS]) -> Products {
    let quarter = |first: usize| first..first + SECTORS / 4;
    let [lower, upper] = [SECTORS / 8, 5 * SECTORS / 8].map(quarter);
    let rigid = |angles: &Range<usize>| sectors[angles.clone()].iter().copied().sum::<Products>().credit().rigid_only;
    let lashes = if rigid(&lower) > rigid(&upper) { lower } else { upper };
    let has_lashes = rigid(&lashes) > STAYED_CREDIT;
    (0..SECTORS).filter(|sector| !(has_lashes && lashes.contains(sector))).map(|sector| sectors[sector]).sum()
}

impl Add for Products {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sums = std::array::from_fn(|at| self.sums[at] + other.sums[at]);
        Self { seen: self.seen + other.seen, whole: self.whole + other.whole, sums }
    }
}

impl Sum for Products {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
