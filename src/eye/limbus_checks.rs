//! When the tracker searches for the limbus afresh, and whether it moves to what a search finds.
//!
//! A search costs five times as much as following an edge. So it is made often at first, so that a wrong start does not
//! last, and seldom once searches agree: on one ring, or on there being none to see.

use super::iris::Iris;

/// Each search that confirms the limbus doubles the frames until the next, up to this many.
const MOST_FRAMES_UNSEARCHED: u32 = 16;
/// A limbus that is lost is searched for in this many frames in a row, as through a blink. After that the searches thin
/// out, to one in the second figure. The last limbus is still looked for in every frame.
const EAGER_SEARCHES: u32 = 3;
const MOST_FRAMES_APART_WHEN_LOST: u32 = 4;
/// Rings whose radii differ by less than this share are the same limbus.
const SAME_RING: f32 = 0.06;
/// The track moves to another ring once the searches that prefer it have scored this much. Each scores the support
/// that the other ring has more, and the second figure for being the search's choice.
const SCORE_TO_MOVE: f32 = 0.3;
const CHOICE_SCORE: f32 = 0.12;
/// A ring this many times as large as the followed one, with this support, encloses it as a limbus does the opening of
/// a lens.
const OUTER_RING_RATIO: f32 = 1.25;
const OUTER_RING_SUPPORT: f32 = 0.5;

#[derive(Clone, Debug, Default)]
pub(super) struct LimbusChecks {
    frames_between: u32,
    frames_left: u32,
    /// What the latest searches in a row have scored for another ring.
    score_against: f32,
    /// How many frames in a row have shown no limbus.
    frames_lost: u32,
}

impl LimbusChecks {
    /// The limbus of the next frame, given the one that was `followed` into it. `search` is called if one is due.
    pub(super) fn next(&mut self, followed: Option<Iris>, search: impl FnOnce() -> Option<Iris>) -> Option<Iris> {
        let is_due = match followed {
            Some(_) => self.frames_left == 0,
            None => self.frames_lost < EAGER_SEARCHES || self.frames_lost.is_multiple_of(MOST_FRAMES_APART_WHEN_LOST),
        };
        self.frames_left = self.frames_left.saturating_sub(1);
        let iris = if is_due { self.choose(followed, search()) } else { followed };
        self.frames_lost = if iris.is_some() { 0 } else { self.frames_lost + 1 };
        iris
    }

    /// The ring to go on with. One search seldom moves the track, since a lid or a glint can mislead it.
    pub(super) fn choose(&mut self, followed: Option<Iris>, found: Option<Iris>) -> Option<Iris> {
        let Some(followed) = followed else {
            *self = Self { frames_lost: self.frames_lost, ..Self::default() };
            return found;
        };
        let ratio = |found: &Iris| found.outline.radius() / followed.outline.radius();
        let is_other =
            |found: &Iris| (ratio(found) - 1.0).abs() > SAME_RING || found.is_sideways != followed.is_sideways;
        let is_outer_ring = |found: &Iris| ratio(found) > OUTER_RING_RATIO && found.support >= OUTER_RING_SUPPORT;
        let score = |other: &Iris| (other.support - followed.support + CHOICE_SCORE).max(0.0);
        let other = found.filter(is_other).filter(|other| score(other) > 0.0 || is_outer_ring(other));
        let score_against = other.map_or(0.0, |other| self.score_against + score(&other).max(CHOICE_SCORE / 2.0));
        let frames_between =
            if other.is_some() { 0 } else { (2 * self.frames_between + 1).min(MOST_FRAMES_UNSEARCHED) };
        *self = Self { frames_between, frames_left: frames_between, score_against, frames_lost: 0 };
        if score_against < SCORE_TO_MOVE {
            return Some(followed);
        }
        self.score_against = 0.0;
        other
    }
}
