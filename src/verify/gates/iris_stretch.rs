//! The iris that a matcher would read stretched as the pupil shrank, all of it, and nothing else lies over it.
//!
//! The limits come from real clips and from attacks composed of real stills; `docs/performance.md` has both. Real
//! tissue is no even sheet, so they are far wider than a warped picture would need.

use std::ops::RangeInclusive;

use super::Answer;
use crate::Reason;
use crate::tissue::{Correlations, Stretch, Zone};

/// The pupil's edge must move this many iris radii, or the outer iris moves by less than the grain of its texture.
const LEAST_PUPIL_CHANGE: f32 = 0.035;
/// Lids, lashes and reflections must leave this share of the zones.
const LEAST_SEEN_SHARE: f32 = 0.3;

/// What tissue does, over the pupil's change. Real irises stretch by 0.65 to 1.3, and their zones follow by as much.
pub(in crate::verify) const STRETCHES: RangeInclusive<f32> = 0.55..=1.5;
const FOLLOWINGS: RangeInclusive<f32> = 0.45..=1.7;
const LIMBUS_MOTIONS: RangeInclusive<f32> = -0.55..=0.52;
/// The outer zone follows by at least this share of what the inner one does. Real irises reach 0.7, and a print over
/// part of the outer zone holds it further back.
const LEAST_OUTER_SHARE: f32 = 0.62;
/// Tissue alone must explain this share of what noise and blur allow.
const LEAST_SHARE_OF_REPEATABILITY: f32 = 0.55;
/// Frames of the same pupil that agree less than this are too noisy, or hold something that trembles.
const LEAST_REPEATABILITY: f32 = 0.35;
/// A second layer shows as rigid credit, and also drags the fitted tissue behind. A lag counts as this much credit.
const LAG_WEIGHT: f32 = 0.5;

/// How much doubt is allowed.
pub(super) struct Limits {
    /// What tissue alone must explain of each zone. Chance reaches 0.3.
    least_tissue_credit: f32,
    /// What a still layer may explain of it, with the lag counted in.
    most_still_credit: f32,
    /// What a loose layer may. Being free to slide, it finds more by chance.
    most_loose_credit: f32,
    /// How far either must trail the tissue.
    least_lead: f32,
    /// A matcher needs about two fifths of an iris to recognise it, so far less than that may be unaccounted for.
    least_followed_share: f32,
    most_stayed_share: f32,
    most_straightness: f32,
}

pub(super) const WHOLE: Limits = Limits {
    least_tissue_credit: 0.33,
    most_still_credit: 0.42,
    most_loose_credit: 0.42,
    least_lead: 0.12,
    least_followed_share: 0.7,
    most_stayed_share: 0.2,
    most_straightness: 0.4,
};
/// Each early look would be one more chance for a lens, so a look passes only what is beyond doubt.
pub(super) const EARLY: Limits = Limits {
    least_tissue_credit: 0.6,
    most_still_credit: 0.28,
    most_loose_credit: 0.3,
    least_lead: 0.4,
    least_followed_share: 0.9,
    most_stayed_share: 0.05,
    most_straightness: 0.3,
};

/// An attack takes texture of this contrast, as a percentage of the grey. A video encoder freezes fainter texture.
const PLAIN_CONTRAST: f32 = 0.9;
/// It also takes this much change of the pupil, and a zone that correlates this well as something rigid.
const PLAIN_PUPIL_CHANGE: f32 = 0.05;
const PLAIN_CORRELATION: f32 = 0.7;
/// The fitted motion is itself rigid where it stretches by less than this, or where the outer zone follows by more than
/// this: the motion of a print that recedes grows outwards.
const RIGID_STRETCH: f32 = 0.3;
const RECEDING_FOLLOWING: f32 = 2.3;
/// A second layer is plain where it alone explains this much, and more than tissue does.
const PLAIN_RIGID_CREDIT: f32 = 0.5;

pub(super) fn check(stretch: Option<&Stretch>, limits: &Limits) -> Answer {
    match stretch.filter(|it| it.pupil_change >= LEAST_PUPIL_CHANGE && it.seen_share >= LEAST_SEEN_SHARE) {
        Some(stretch) if moved_as_tissue(stretch, limits) && is_all_tissue(stretch, limits) => Answer::Pass,
        Some(stretch) if moved_rigidly(stretch) => Answer::Attack(Reason::IrisDidNotStretch),
        _ => Answer::Retake(Reason::IrisUnproven),
    }
}

fn moved_as_tissue(stretch: &Stretch, limits: &Limits) -> bool {
    let least_credit = limits.least_tissue_credit.max(LEAST_SHARE_OF_REPEATABILITY * stretch.repeatability);
    STRETCHES.contains(&stretch.stretch)
        && LIMBUS_MOTIONS.contains(&stretch.limbus_motion)
        && stretch.zones[1].following >= LEAST_OUTER_SHARE * stretch.zones[0].following
        && stretch.repeatability >= LEAST_REPEATABILITY
        && stretch.passed_midway
        && stretch
            .zones
            .iter()
            .all(|zone| FOLLOWINGS.contains(&zone.following) && zone.against_still.tissue_only >= least_credit)
}

fn is_all_tissue(stretch: &Stretch, limits: &Limits) -> bool {
    let has_no_layer = |&Zone { following, against_still: still, against_loose: loose }: &Zone| {
        still.rigid_only.max(0.0) + LAG_WEIGHT * (1.0 - following).max(0.0) <= limits.most_still_credit
            && loose.rigid_only <= limits.most_loose_credit
            && [still, loose].iter().all(|credit| credit.tissue_only - credit.rigid_only >= limits.least_lead)
    };
    stretch.zones.iter().all(has_no_layer)
        && stretch.followed_share >= limits.least_followed_share
        && stretch.stayed_share <= limits.most_stayed_share
        && stretch.straightness <= limits.most_straightness
}

fn moved_rigidly(stretch: &Stretch) -> bool {
    let is_layer = |credit: &Correlations| {
        credit.as_rigid >= PLAIN_CORRELATION && credit.rigid_only >= PLAIN_RIGID_CREDIT.max(credit.tissue_only)
    };
    let [_, outer] = stretch.zones;
    let is_fit_rigid = outer.against_still.as_tissue >= PLAIN_CORRELATION
        && (stretch.stretch.min(outer.following) < RIGID_STRETCH || outer.following > RECEDING_FOLLOWING);
    let has_layer = stretch.zones.iter().any(|zone| [zone.against_still, zone.against_loose].iter().any(is_layer));
    stretch.contrast >= PLAIN_CONTRAST && stretch.pupil_change >= PLAIN_PUPIL_CHANGE && (is_fit_rigid || has_layer)
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNPROVEN: Answer = Answer::Retake(Reason::IrisUnproven);
    const RIGID: Answer = Answer::Attack(Reason::IrisDidNotStretch);

    fn altered(alter: fn(&mut Stretch)) -> Answer {
        let credit = Correlations { as_tissue: 0.75, tissue_only: 0.7, as_rigid: 0.25, rigid_only: 0.1 };
        let mut stretch = Stretch {
            wide_frame: 15,
            narrow_frame: 45,
            pupil_change: 0.12,
            stretch: 1.0,
            limbus_motion: -0.1,
            zones: [Zone { following: 0.9, against_still: credit, against_loose: credit }; 2],
            seen_share: 0.8,
            followed_share: 0.95,
            stayed_share: 0.0,
            repeatability: 0.9,
            contrast: 2.0,
            straightness: 0.2,
            passed_midway: true,
            arrows: Vec::new(),
        };
        alter(&mut stretch);
        check(Some(&stretch), &WHOLE)
    }

    #[test]
    fn tissue_passes_and_a_print_or_a_plain_lens_is_an_attack() {
        assert_eq!(altered(|_| ()), Answer::Pass);
        assert_eq!(altered(|it| it.stretch = 0.05), RIGID);
        assert_eq!(altered(|it| it.zones[1].following = 0.0), RIGID);
        assert_eq!(altered(|it| it.zones[1].following = 3.0), RIGID);
        const LENS: Correlations = Correlations { as_tissue: 0.4, tissue_only: 0.3, as_rigid: 0.8, rigid_only: 0.75 };
        assert_eq!(altered(|it| it.zones[1].against_loose = LENS), RIGID);
    }

    #[test]
    fn whatever_cannot_be_followed_is_a_retake() {
        assert_eq!(check(None, &WHOLE), UNPROVEN);
        let doubts: [fn(&mut Stretch); 10] = [
            |it| it.pupil_change = 0.02,
            |it| it.seen_share = 0.2,
            |it| it.stretch = f32::NAN,
            |it| it.passed_midway = false,
            |it| it.zones[0].against_still.tissue_only = 0.25,
            |it| it.zones[1].against_still.rigid_only = 0.45,
            |it| it.stayed_share = 0.3,
            |it| (it.zones[0].following, it.zones[1].following) = (1.2, 0.7),
            |it| it.straightness = 0.8,
            |it| (it.stretch, it.contrast) = (0.0, 0.4),
        ];
        assert_eq!(doubts.map(altered), [UNPROVEN; 10]);
    }
}
