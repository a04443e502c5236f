//! The gates: one small check for each thing that must be true of a live capture, and the tables that list them.
//!
//! A gate that cannot tell answers [`Answer::Retake`]; none switches itself off. The first objection in a table decides
//! the verdict, so each table puts the capture's quality before its life.

mod answers_on_schedule;
mod constriction;
mod different_images;
mod eye_in_view;
mod focus;
mod frame_to_match;
mod glint;
mod iris_stretch;
mod lens_reflection;
mod natural_shape;
mod no_cut;
mod no_glare;
mod on_time;
mod one_eye;
mod own_constriction;
mod paper_fit;
mod parts;
mod plain_reflex;
mod room_to_constrict;
mod same_iris;
mod seen_enough;
mod steady_measurement;
mod strong_reflex;
mod tables;
mod unbroken_track;

pub(super) use glint::LEAST_SHIFT as LEAST_GLINT_SHIFT;
pub(super) use iris_stretch::STRETCHES;
pub(super) use natural_shape::MOST_AMPLITUDE;
pub(super) use strong_reflex::USUAL_LATENCIES_S;
pub(crate) use tables::is_plausible;
#[cfg(feature = "study")]
pub(crate) use tables::pair_physics;
pub(super) use tables::{CombinedCase, PairCase, ReflexCase};

use crate::Reason;

/// What a gate says of a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// It has no objection.
    Pass,
    /// The capture cannot be judged, and should be taken again.
    Retake(Reason),
    /// The capture shows something that a live eye does not do.
    Attack(Reason),
}

impl Answer {
    /// A pass where `holds`, and otherwise this answer. A comparison with NaN never holds.
    fn unless(self, holds: bool) -> Self {
        if holds { Self::Pass } else { self }
    }
}
