//! The margins of the upper and lower lids, where they cross the iris.

use super::Point;
use super::patch::{IRIS_CELLS, Patch, SIDE, UNSEEN};
use crate::numeric::vectorised;

/// The margins tried: how far they rise from one side of the iris to the other, and how far they bend, in iris radii.
const TILTS: [f32; 7] = [-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3];
const BENDS: [f32; 4] = [0.0, 0.1, 0.2, 0.3];
/// They are tried from the iris's centre out to this many cells.
const HEIGHTS: usize = 48;
/// Room for a margin's tilt and bend, beyond either end of those heights.
const SLACK: usize = 20;
/// Columns within this share of the iris's radius vote.
const WIDTH: f32 = 0.75;
/// An edge is measured over this many rows on either side, and over three columns.
const EDGE_ROWS: usize = 3;
/// A change of this many levels over six cells gets half a vote. Iris texture is seldom as steep for long.
const HALF_VOTE_LEVELS: f32 = 20.0;
/// A margin has at least this share of the votes.
const LEAST_VOTES: f32 = 0.36;
/// An iris darkens towards its rim, so an edge that darkens outwards keeps only this share of its votes.
const DARKENING_WEIGHT: f32 = 0.7;
/// The innermost edge with this share of the best one's votes is taken, since lashes and the lid's crease make stronger
/// edges further out.
const RIVAL_VOTES: f32 = 0.7;
/// The pupil's own edge is left out, to this many cells from it.
const PUPIL_RIM_CELLS: f32 = 4.5;

/// Glare is counted within this share of the iris's radius, clear of the bright sclera.
const GLARE_REACH: f32 = 0.9;

/// A lid that is not found is put this many iris radii from the centre, outside the patch.
const CLEAR_HEIGHT: f32 = 2.0;

/// One lid's margin: a parabola, at `height + tilt·x − bend·x²` from the iris's centre. Lengths are in iris radii.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Margin {
    height: f32,
    tilt: f32,
    bend: f32,
}

impl Margin {
    fn at(&self, x: f32) -> f32 {
        self.height + self.tilt * x - self.bend * x * x
    }
}

/// The upper and the lower margin, in a patch. A lid that is clear of the iris has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lids([Option<Margin>; 2]);

/// The direction from the iris's centre to each lid, along a patch's columns.
const SIDES: [f32; 2] = [-1.0, 1.0];
const CENTRE: f32 = (SIDE - 1) as f32 / 2.0;

impl Lids {
    /// Finds both in `patch`.
    pub fn find(patch: &Patch) -> Self {
        Self(SIDES.map(|side| vectorised!(margin(patch, side))))
    }

    /// The first and the last row of a patch's `column` that lie between the lids. They may be outside the patch.
    pub fn open_rows(&self, column: f32) -> (f32, f32) {
        let x = (column - CENTRE) / IRIS_CELLS;
        let row =
            |lid: usize| CENTRE + SIDES[lid] * IRIS_CELLS * self.0[lid].map_or(CLEAR_HEIGHT, |margin| margin.at(x));
        (row(0), row(1))
    }

    /// The share of the iris's disc in `patch` that lies between the lids, and the share of that which is saturated or
    /// outside the frame.
    pub(crate) fn open_and_glare_shares(&self, patch: &Patch) -> (f32, f32) {
        let (mut disc, mut open, mut glare) = (0.0, 0.0, 0.0);
        for (row, column) in (0..SIDE).flat_map(|row| (0..SIDE).map(move |column| (row, column))) {
            let cell = Point { x: column as f32, y: row as f32 };
            let (is_iris, is_open) = (patch.iris.reach(cell) < GLARE_REACH, self.leave_open(cell));
            disc += f32::from(is_iris);
            open += f32::from(is_iris && is_open);
            glare += f32::from(is_iris && is_open && patch.levels[row][column] == UNSEEN);
        }
        (open / f32::max(disc, 1.0), glare / f32::max(open, 1.0))
    }

    /// Whether a point of the patch lies between the lids.
    pub fn leave_open(&self, cells: Point) -> bool {
        let (first, last) = self.open_rows(cells.x);
        (first..=last).contains(&cells.y)
    }
}

/// The innermost clear edge across the patch on one `side`, whether it is a dark line of lashes or pale skin.
#[inline(always)]
fn margin(patch: &Patch, side: f32) -> Option<Margin> {
    let all_votes = edge_votes(patch, side);
    let columns = (2..SIDE - 2).step_by(2).filter(|&column| (column as f32 - CENTRE).abs() <= WIDTH * IRIS_CELLS);
    let votes: Vec<(f32, [f32; HEIGHTS + 2 * SLACK])> = columns
        .map(|column| ((column as f32 - CENTRE) / IRIS_CELLS, std::array::from_fn(|height| all_votes[height][column])))
        .collect();
    let mut best = [(0.0, 0.0, 0.0); HEIGHTS];
    for (tilt, bend) in TILTS.into_iter().flat_map(|tilt| BENDS.map(|bend| (tilt, bend))) {
        let mut sums = [0.0; HEIGHTS];
        for (x, votes) in &votes {
            let start = (SLACK as f32 + 0.5 + IRIS_CELLS * Margin { height: 0.0, tilt, bend }.at(*x)) as usize;
            sums.iter_mut().zip(&votes[start..start + HEIGHTS]).for_each(|(sum, vote)| *sum += vote);
        }
        for (best, sum) in best.iter_mut().zip(sums) {
            let share = sum.max(-DARKENING_WEIGHT * sum) / votes.len() as f32;
            *best = if share > best.0 { (share, tilt, bend) } else { *best };
        }
    }
    let least = best.iter().map(|best| RIVAL_VOTES * best.0).fold(LEAST_VOTES, f32::max);
    let height = (0..HEIGHTS - 1).find(|&height| best[height].0 >= least && best[height].0 > best[height + 1].0)?;
    Some(Margin { height: height as f32 / IRIS_CELLS, tilt: best[height].1, bend: best[height].2 })
}

/// How surely the level rises (1) or falls (−1) at each height of each column, going away from the iris's centre.
#[inline(always)]
fn edge_votes(patch: &Patch, side: f32) -> [[f32; SIDE]; HEIGHTS + 2 * SLACK] {
    let rim = patch.pupil.scaled(1.0 + PUPIL_RIM_CELLS / patch.pupil.radius());
    let mut votes = [[0.0; SIDE]; HEIGHTS + 2 * SLACK];
    for (height, votes) in votes.iter_mut().enumerate() {
        let y = CENTRE + side * (height as f32 - SLACK as f32 + 0.5);
        if !(EDGE_ROWS as f32..(SIDE - EDGE_ROWS) as f32).contains(&y) {
            continue;
        }
        let mut rises = [0i32; SIDE];
        for far in 1..=EDGE_ROWS {
            let (below, above) = (&patch.levels[y as usize + far], &patch.levels[y as usize - far]);
            for column in 0..SIDE {
                rises[column] += i32::from(below[column]) - i32::from(above[column]);
            }
        }
        for column in 1..SIDE - 1 {
            let rise = side * (rises[column - 1] + rises[column] + rises[column + 1]) as f32 / (2 * EDGE_ROWS) as f32;
            let vote = rise * rise.abs() / (rise * rise + HALF_VOTE_LEVELS * HALF_VOTE_LEVELS);
            votes[column] = if rim.reach(Point { x: column as f32, y }) > 1.0 { vote } else { 0.0 };
        }
    }
    votes
}
