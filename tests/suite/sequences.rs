//! Simulated sequences, through the library.

use irislive::capture::{Digest, Frame, Timing};
use irislive::eye::Point;
use irislive::simulate::{Behaviour, Recording, Shot};
use irislive::verify::{Detail, Judge, Options, Outcome, Verdict};
use irislive::{Code, Reason};

use crate::common::{LIVE, film, judge, light, redraw, sequence, streamed};

fn live_with(adjust: impl Fn(usize, Shot) -> Shot + Sync) -> Verdict {
    judge(&film(&Recording::new(Behaviour::Live, 1), adjust))
}

fn behaving(behaviour: Behaviour) -> Verdict {
    judge(&film(&Recording::new(behaviour, 2), |_, shot| shot))
}

#[test]
fn a_reacting_eye_is_live() {
    let verdict = judge(&LIVE);
    assert_eq!((verdict.verdict, &verdict.reasons[..]), (Outcome::Live, &[][..]));
}

#[test]
fn a_print_held_still_or_pulled_away_is_an_attack() {
    for behaviour in [Behaviour::Print, Behaviour::PulledPrint] {
        let verdict = behaving(behaviour);
        assert_eq!(
            (verdict.verdict, verdict.reasons, verdict.best_frames),
            (Outcome::Attack, vec![Reason::NoReflex], vec![])
        );
    }
}

#[test]
fn a_late_reflex_and_a_cut_are_attacks() {
    assert_eq!(behaving(Behaviour::Mistimed).reasons, [Reason::ReflexMistimed]);
    assert_eq!(behaving(Behaviour::Cut).reasons, [Reason::UnnaturalReflex]);
}

#[test]
fn a_victims_iris_around_someone_elses_reflex_is_an_attack() {
    for behaviour in [Behaviour::HoledPrint, Behaviour::TexturedLens, Behaviour::Aperture, Behaviour::MaskedPrint] {
        let frames = film(&Recording::new(behaviour, 1), |_, shot| shot);
        for verdict in [judge(&frames), streamed(&frames, 30.0, 0.5)] {
            let found = (verdict.verdict, verdict.reasons, verdict.best_frames);
            assert_eq!(found, (Outcome::Attack, vec![Reason::IrisDidNotStretch], vec![]), "{behaviour}");
        }
    }
}

#[test]
fn an_iris_whose_texture_cannot_be_followed_is_unproven() {
    let smooth =
        |frame: &Frame| frame.map(&std::array::from_fn(|grey| if (45..140).contains(&grey) { 90 } else { grey as u8 }));
    let verdict = judge(&LIVE.iter().map(smooth).collect::<Vec<_>>());
    assert_eq!((verdict.verdict, verdict.reasons), (Outcome::Undetermined, vec![Reason::IrisUnproven]));
}

#[test]
fn the_detail_shows_the_tissue_moving_inwards() {
    let mut judge = Judge::default();
    judge.options.detail = true;
    let verdict = judge.sequence(&sequence(&LIVE), &Timing::Rate(30.0), &light(0.5)).unwrap();
    let Some(Detail::Reflex(detail)) = verdict.detail else { panic!("no detail") };
    let tissue = detail.tissue.unwrap();
    let pupil = detail.frames[tissue.narrow_frame].pupil.unwrap();
    let centre = Point { x: pupil.x, y: pupil.y };
    assert!((0.85..1.15).contains(&tissue.stretch) && detail.telling_frames.contains(&tissue.narrow_frame));
    assert!(
        tissue.arrows.len() >= 10
            && tissue.arrows.iter().all(|at| at.from.distance(centre) > at.to.distance(centre) + 2.0)
    );
}

#[test]
fn a_falling_lid_is_no_reflex() {
    assert_ne!(behaving(Behaviour::FallingLid).verdict, Outcome::Live);
}

#[test]
fn a_live_eye_may_back_away_flinch_or_squint() {
    let ramp = |index: usize, frames: f32| (index as f32 - 18.0).clamp(0.0, frames);
    assert_eq!(live_with(|at, shot| Shot { distance_mm: 300.0 + 6.0 * ramp(at, 12.0), ..shot }).reasons, []);
    assert_eq!(
        live_with(|at, shot| Shot { offset_mm: shot.offset_mm + Point { x: 1.5 * ramp(at, 3.0), y: 0.0 }, ..shot })
            .reasons,
        []
    );
    assert_eq!(live_with(|at, shot| Shot { closure: 0.05 * ramp(at, 4.0), ..shot }).reasons, []);
}

#[test]
fn a_short_blink_is_bridged_and_a_long_one_is_undetermined() {
    let blink = |frames: std::ops::Range<usize>| {
        live_with(|at, shot| Shot { closure: f32::from(frames.contains(&at)), ..shot })
    };
    assert_eq!(blink(30..35).reasons, []);
    assert_eq!(blink(24..36).reasons, [Reason::Blink]);
}

#[test]
fn captures_that_cannot_be_judged_say_why() {
    assert_eq!(live_with(|_, shot| Shot { dilation: 0.15, ..shot }).reasons, [Reason::PupilTooSmall]);
    assert_eq!(live_with(|_, shot| Shot { dilation: 0.3, blur_px: 14.0, ..shot }).reasons, [Reason::Blurred]);
    assert_eq!(live_with(|_, shot| Shot { closure: 1.0, ..shot }).verdict, Outcome::Undetermined);
    assert_eq!(judge(&vec![Frame::new(640, 480, vec![90; 640 * 480]).unwrap(); 54]).reasons, [Reason::NoEye]);
    assert_eq!(judge(&LIVE[..40]).reasons, [Reason::TooShort]);
}

#[test]
fn two_eyes_in_the_frame_are_undetermined() {
    let doubled: Vec<Frame> =
        LIVE.iter().map(|frame| redraw(frame, (1280, 480), |x, y| Some((x % 640, y)), 0)).collect();
    assert_eq!(judge(&doubled).reasons, [Reason::SeveralEyes]);
}

#[test]
fn a_second_eye_is_noticed_when_it_comes_late_and_is_unlike_the_first() {
    let other = Recording::new(Behaviour::Print, 7).frame(0).map(&std::array::from_fn(|grey| 110 + grey as u8 / 3));
    let beside = |(index, frame): (usize, &Frame)| {
        let pixel = |at: usize| match (at % 960, at / 960) {
            (x @ 0..640, y) => frame.row(y)[x],
            (x, y @ 0..240) if index >= 33 => other.row(2 * y)[2 * (x - 640)],
            _ => 150,
        };
        Frame::new(960, 480, (0..960 * 480).map(pixel).collect::<Vec<_>>()).unwrap()
    };
    let frames: Vec<Frame> = LIVE.iter().enumerate().map(beside).collect();
    assert_eq!(judge(&frames).reasons, [Reason::SeveralEyes]);
}

#[test]
fn a_glance_aside_breaks_no_track() {
    // The eye turns 25° within two frames: it narrows, and moves across the frame.
    let glance = |(index, frame): (usize, &Frame)| {
        let turn = (index.saturating_sub(30) as f32 / 2.0).min(1.0);
        let source = |x: usize, y| Some(((320.0 + (x as f32 - 320.0 - 45.0 * turn) / (1.0 - 0.1 * turn)) as usize, y));
        redraw(frame, (640, 480), source, 150)
    };
    assert_eq!(judge(&LIVE.iter().enumerate().map(glance).collect::<Vec<_>>()).reasons, []);
}

#[test]
fn a_sharp_print_before_a_soft_live_eye_is_never_offered() {
    let print = film(&Recording::new(Behaviour::Print, 1), |_, shot| shot);
    let soft = film(&Recording::new(Behaviour::Live, 1), |_, shot| Shot { blur_px: 2.5, ..shot });
    let verdict = judge(&[&print[..15], &soft[15..]].concat());
    assert!(verdict.verdict == Outcome::Live && verdict.best_frames.iter().all(|best| best.index >= 15), "{verdict:?}");
}

#[test]
fn framing_does_not_matter() {
    type Source = fn(usize, usize) -> Option<(usize, usize)>;
    let framings: [(&str, (usize, usize), Source, u8); 6] = [
        ("mirrored", (640, 480), |x, y| Some((639 - x, y)), 0),
        ("on its side", (480, 640), |x, y| Some((y, x)), 0),
        ("tight and odd", (257, 231), |x, y| Some((x + 190, y + 125)), 0),
        ("small", (192, 192), |x, y| Some((2 * x + 130, 2 * y + 50)), 0),
        ("black border", (1001, 900), |x, y| x.checked_sub(300).zip(y.checked_sub(70)), 0),
        ("white border", (900, 700), |x, y| x.checked_sub(20).zip(y.checked_sub(200)), 255),
    ];
    for (name, size, source, border) in framings {
        assert_eq!(
            judge(&LIVE.iter().map(|frame| redraw(frame, size, source, border)).collect::<Vec<_>>()).reasons,
            [],
            "{name}"
        );
    }
}

#[test]
fn pupils_from_a_tenth_to_eight_tenths_of_the_iris_are_measured() {
    let recording = Recording::new(Behaviour::Live, 3);
    for dilation in [0.1, 0.2, 0.5, 0.7, 0.8] {
        let shot = Shot { dilation, lamp_mm: Point { x: 90.0, y: 12.0 }, ..Shot::of(&recording.subject) };
        let (truth, found) = (
            recording.subject.truth(&shot),
            irislive::verify::inspect(&recording.subject.render(&shot, &mut crate::common::rng(0))),
        );
        assert!(found.pupil.is_some_and(|pupil| (pupil.r / truth.pupil.r - 1.0).abs() < 0.06), "{dilation}: {found:?}");
        assert!(found.iris.is_some_and(|iris| (iris.r / truth.iris.r - 1.0).abs() < 0.05), "{dilation}: {found:?}");
    }
}

#[test]
fn a_splice_of_two_live_eyes_is_never_live() {
    let other = film(&Recording::new(Behaviour::Live, 4), |at, _| Recording::new(Behaviour::Live, 1).shot(at));
    for at in [18, 30, 48] {
        assert_eq!(judge(&[&LIVE[..at], &other[at..]].concat()).reasons, [Reason::TrackBroken], "at frame {at}");
    }
}

#[test]
fn the_frames_offered_for_matching_are_all_of_the_live_eye() {
    let print = film(&Recording::new(Behaviour::Print, 5), |_, shot| shot);
    let frames = [&print[..14], &LIVE[14..52], &print[..20]].concat();
    let verdict = judge(&frames);
    assert_eq!((verdict.verdict, verdict.best_frames.len()), (Outcome::Live, 3));
    for best in verdict.best_frames {
        assert!((14..52).contains(&best.index));
        assert_eq!(best.digest, Digest::of(frames[best.index].pixels()));
    }
}

#[test]
fn the_best_frame_is_nearest_to_the_enrolled_ratio() {
    let wanted = Recording::new(Behaviour::Live, 1).shot(27).dilation;
    let mut judge = Judge::default();
    judge.options = Options::new(false, Some(wanted.into())).unwrap();
    let best = judge.sequence(&sequence(&LIVE), &Timing::Rate(30.0), &light(0.5)).unwrap().best_frames;
    assert!(best.len() == 1 && (best[0].pupil_iris_ratio - wanted).abs() < 0.01, "{best:?}");
}

#[test]
fn a_stream_is_found_live_early_and_an_attack_waits_for_the_full_window() {
    let watch = |frames: &[Frame]| {
        let verdict = streamed(frames, 30.0, 0.5);
        (verdict.verdict, verdict.decided_after_s.unwrap())
    };
    assert_eq!(watch(&LIVE), (Outcome::Live, 0.767));
    assert_eq!(watch(&vec![LIVE[0].clone(); 54]), (Outcome::Attack, 1.2));
}

#[test]
fn times_may_jitter_drop_repeat_or_come_from_an_epoch_clock() {
    let with_times = |frames: &[Frame], times_s: Vec<f64>, on_s| {
        Judge::default().sequence(&sequence(frames), &Timing::Times(times_s), &light(on_s)).unwrap()
    };
    let epoch = 1_798_761_600.0;
    assert_eq!(
        with_times(&LIVE, (0..54).map(|at| epoch + f64::from(at) / 30.0).collect(), epoch + 0.5).score,
        judge(&LIVE).score
    );
    let picked: Vec<usize> =
        (0..54).filter(|at| at % 5 != 2).flat_map(|at| vec![at; 1 + usize::from(at % 7 == 0)]).collect();
    let times_s = picked.iter().map(|&at| at as f64 / 30.0 + 0.008 * (at as f64).sin()).collect();
    assert_eq!(with_times(&picked.iter().map(|&at| LIVE[at].clone()).collect::<Vec<_>>(), times_s, 0.5).reasons, []);
}

#[test]
fn frames_that_an_encoder_repeats_are_judged_as_if_dropped() {
    let padded: Vec<Frame> = (0..54).map(|at| LIVE[at / 2 * 2].clone()).collect();
    let frozen: Vec<Frame> = (0..54).map(|at| LIVE[if (30..35).contains(&at) { 30 } else { at }].clone()).collect();
    assert_eq!([judge(&padded).verdict, judge(&frozen).verdict], [Outcome::Live; 2]);
}

#[test]
fn a_pupil_with_no_limbus_around_it_is_not_judged() {
    let flat = |frame: &Frame| frame.map(&std::array::from_fn(|grey| grey.min(45) as u8 * 3));
    assert_eq!(judge(&LIVE.iter().map(flat).collect::<Vec<_>>()).reasons, [Reason::IrisNotFound]);
}

#[test]
fn wrong_times_are_errors_that_name_the_frame_or_field() {
    let fault = |error: irislive::Error| (error.code, error.field.unwrap(), error.frame);
    let times = |times_s: &[f64]| fault(Timing::from_fields(None, Some(times_s.to_vec())).unwrap_err());
    assert_eq!(times(&[0.0, 0.1, 0.05]), (Code::InvalidTiming, "times_s".into(), Some(2)));
    assert_eq!(times(&[0.0, 33.0, 67.0]), (Code::InvalidTiming, "times_s".into(), None));
    let short = sequence(&LIVE[..3]);
    let judged = |timing, on_s| fault(Judge::default().sequence(&short, &timing, &light(on_s)).unwrap_err());
    assert_eq!(judged(Timing::Times(vec![0.0, 0.1]), 0.0), (Code::InvalidTiming, "times_s".into(), None));
    assert_eq!(judged(Timing::Rate(30.0), 500.0), (Code::InvalidTiming, "light_on_s".into(), None));
    assert_eq!(judged(Timing::Container, 0.0), (Code::MissingField, "fps".into(), None));
}

#[test]
fn times_that_were_put_straight_into_fields_are_checked_like_any_others() {
    let (frames, judge) = (sequence(&LIVE), Judge::default());
    let backwards = Timing::Times((0..LIVE.len()).rev().map(|index| index as f64 / 30.0).collect());
    for timing in [Timing::Rate(0.0), Timing::Rate(f64::NAN), backwards] {
        assert!(judge.sequence(&frames, &timing, &light(0.5)).is_err(), "{timing:?}");
    }
    let unordered = irislive::verify::Stimulus::Challenge([1.5, 0.5].map(irislive::capture::Flash::at).into());
    for stimulus in [light(f64::NAN), unordered] {
        assert!(judge.sequence(&frames, &Timing::Rate(30.0), &stimulus).is_err(), "{stimulus:?}");
    }
}
