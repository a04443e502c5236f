//! Whether the iris itself is alive: real clips, and captures composed from real stills. Each test prints the figures
//! that `docs/performance.md` reports.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use irislive::capture::{Clip, Frame, Limits, Timing, Trace};
use irislive::verify::{Judge, Outcome, Sequence, Verdict};
use rayon::prelude::*;

use crate::common::attacks::{Attack, behind_glare_and_lashes};
use crate::common::compose::{Camera, LIGHT_S, REAL_REFLEXES, Still, Wearer};
use crate::common::{data, light, real_traces, sequence, streamed};

/// The limits of the tissue's gate were set on lower seeds.
const FIRST_SEED: u64 = 1000;
/// An offered frame whose code is nearer than this to the victim's would be matched as theirs.
const MATCHING_DISTANCE: f32 = 0.33;

/// The real eyes, reflexes and victims that captures are composed of.
struct Cast {
    stills: Vec<Still>,
    filmed: Vec<Wearer>,
    traces: Vec<Trace>,
}

static CAST: LazyLock<Cast> = LazyLock::new(|| {
    let is_clear = |trace: &Trace| {
        let verdict = Judge::default().trace(trace, &light(0.0)).unwrap();
        verdict.verdict == Outcome::Live && verdict.reflex().is_some_and(|(depth, _)| depth >= 0.2)
    };
    let windows =
        real_traces::windows(&data(), "traces").into_iter().filter(|sample| sample.is_exact && sample.label.is_live());
    let traces = windows.map(|sample| sample.trace).filter(is_clear).collect();
    Cast { stills: Still::from_iris_cameras(&data()), filmed: Wearer::filmed(&data()), traces }
});

impl Cast {
    fn warped(&self, stills: &[Still], seed: u64) -> Wearer {
        Wearer::warped(&stills[seed as usize % stills.len()], &self.traces[seed as usize * 7 % self.traces.len()])
    }

    /// Runs `with` on a real clip for even seeds, and on a warped still for odd ones.
    fn wear<T>(&self, seed: u64, with: impl FnOnce(&Wearer) -> T) -> T {
        match seed % 2 {
            0 => with(&self.filmed[seed as usize / 2 % self.filmed.len()]),
            _ => with(&self.warped(&self.stills, seed / 2)),
        }
    }

    fn victim(&self, wearer: &Wearer, seed: u64) -> &Still {
        let all = self.stills.iter().chain([self.filmed[0].still(), self.filmed[2].still()]);
        all.cycle().skip(seed as usize * 5 / 3 % 8).find(|still| !still.is_same_eye(wearer.still())).unwrap()
    }
}

/// The verdict on a film sent whole, and streamed.
fn both_ways(frames: &[Frame], fps: f64) -> [Verdict; 2] {
    let whole = Judge::default().sequence(&sequence(frames), &Timing::Rate(fps), &light(LIGHT_S)).unwrap();
    [whole, streamed(frames, fps, LIGHT_S)]
}

/// Of `count` films of `attack`: how many were called attacks, how many were accepted whole or streamed, and how many
/// of those offered a frame that matches the victim.
fn tried(attack: Attack, count: u64) -> [usize; 3] {
    let film = |seed: u64| {
        CAST.wear(seed, |wearer| {
            let victim = CAST.victim(wearer, seed);
            let frames = attack.film(wearer, victim, &Camera::any(seed));
            let verdicts = both_ways(&frames, wearer.fps());
            let mut offered = verdicts.iter().flat_map(|verdict| &verdict.best_frames);
            [
                verdicts[0].verdict == Outcome::Attack,
                verdicts.iter().any(|verdict| verdict.verdict == Outcome::Live),
                offered.any(|best| Still::offered(&frames, best).distance(victim) < MATCHING_DISTANCE),
            ]
        })
    };
    let all: Vec<[bool; 3]> = (FIRST_SEED..FIRST_SEED + count).into_par_iter().map(film).collect();
    let counts @ [attacks, accepted, matched] = [0, 1, 2].map(|at| all.iter().filter(|one| one[at]).count());
    println!("{attack:?}: of {count}, {attacks} attack, {accepted} accepted, {matched} with the victim's iris offered");
    counts
}

/// How often each answer was given to the films of `seeds`.
fn tally(name: &str, count: u64, film: impl Fn(u64) -> Verdict + Sync) -> BTreeMap<String, u64> {
    let verdicts: Vec<Verdict> = (FIRST_SEED..FIRST_SEED + count).into_par_iter().map(&film).collect();
    let mut counts = BTreeMap::new();
    for verdict in verdicts {
        assert_ne!(verdict.verdict, Outcome::Attack, "{name}: {:?}", verdict.reasons);
        *counts.entry(verdict.reasons.first().map_or("live".into(), ToString::to_string)).or_default() += 1;
    }
    println!("{name}: {counts:?}");
    counts
}

fn judged(wearer: &Wearer, frames: &[Frame]) -> Verdict {
    Judge::default().sequence(&sequence(frames), &Timing::Rate(wearer.fps()), &light(LIGHT_S)).unwrap()
}

fn bare(wearer: &Wearer, camera: Camera) -> Verdict {
    judged(wearer, &camera.film(wearer, |index, place| wearer.at(index, place)))
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn no_holed_print_lens_aperture_or_masked_print_is_accepted() {
    for attack in Attack::PLAIN {
        assert_eq!(tried(attack, if attack == Attack::Lens { 150 } else { 60 })[1], 0, "{attack:?}");
    }
    for attack in Attack::SIMPLE {
        // Until a dissolve has hidden it, the wearer's own iris is there to be found live early, and offered.
        let [_, accepted, matched] = tried(attack, 16);
        assert!(matched == 0 && accepted <= usize::from(attack == Attack::Dissolve), "{attack:?}");
    }
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn crafted_artefacts_seldom_get_the_victims_iris_offered() {
    const EACH: u64 = 30;
    let matched: usize = Attack::CRAFTED.into_iter().map(|attack| tried(attack, EACH)[2]).sum();
    assert!(50 * matched <= EACH as usize * Attack::CRAFTED.len(), "{matched}");
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn warped_iris_camera_stills_are_live_and_most_are_behind_glare_and_lashes() {
    let (wearer, camera) = (|seed| CAST.warped(&CAST.stills, seed), |seed| Camera::good(110.0, seed));
    assert_eq!(tally("warped", 30, |seed| bare(&wearer(seed), camera(seed)))["live"], 30);
    let hidden = |seed| judged(&wearer(seed), &behind_glare_and_lashes(&wearer(seed), &camera(seed)));
    // The goal is all of them. Limits wide enough for the rest would be near those that lenses reach.
    assert!(tally("behind glare and lashes", 30, hidden)["live"] >= 24);
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn dim_small_or_soft_live_eyes_are_never_attacks() {
    assert!(tally("any camera", 60, |seed| CAST.wear(seed, |wearer| bare(wearer, Camera::any(seed))))["live"] >= 54);
    for radius in [24.0, 32.0, 40.0] {
        let small = |seed| CAST.wear(seed, |wearer| bare(wearer, Camera::good(radius, seed)));
        tally(&format!("an iris {} px wide", 2.0 * radius), 40, small);
    }
    let dim =
        [("stills/itmo_inp", 20), ("eyes", 30)].map(|(folder, count)| Still::from_eye_trackers(&data(), folder, count));
    for (name, stills) in ["dim stills", "scanner stills"].into_iter().zip(dim) {
        let film = |seed| {
            let wearer = CAST.warped(&stills, seed);
            bare(&wearer, Camera::good(wearer.still().iris_radius_px().min(120.0), seed))
        };
        tally(name, stills.len() as u64, film);
    }
}

#[test]
#[ignore = "needs the real data, and ffmpeg"]
fn every_real_reflex_is_live_at_half_size_and_as_h264_and_no_damage_makes_it_an_attack() {
    let folder = tempfile::tempdir().unwrap();
    let forms = [
        ("as it is", "null", "-c:v ffv1", true),
        ("half size", "scale=iw/2:ih/2", "-c:v ffv1", true),
        ("H.264", "null", "-c:v libx264", true),
        ("both", "scale=iw/2:ih/2", "-c:v libx264", true),
        ("quarter size", "scale=iw/4:ih/4", "-c:v ffv1", false),
        ("blurred", "gblur=sigma=5", "-c:v ffv1", false),
        ("dark and noisy", "lut=y=val*.15,noise=alls=3:allf=t", "-c:v ffv1", false),
        ("hazy", "lut=y=100+val*.3", "-c:v ffv1", false),
        ("starved H.264", "null", "-c:v libx264 -crf 42", false),
    ];
    let reflexes =
        REAL_REFLEXES.iter().flat_map(|&(name, fps, lights_s)| lights_s.iter().map(move |&on_s| (name, fps, on_s)));
    for (form, filter, codec, must_be_live) in forms {
        let mut answers = Vec::new();
        for (name, fps, on_s) in reflexes.clone() {
            let (first, clip) = (((on_s - 0.5) * fps) as usize, folder.path().join("clip.mkv"));
            let source = data().join(name);
            let filters =
                format!("trim=start_frame={first}:end_frame={},format=gray,{filter}", first + (2.0 * fps) as usize);
            let mut ffmpeg = Command::new("ffmpeg");
            ffmpeg.args(["-v", "error", "-y", "-r", &fps.to_string(), "-i"]);
            ffmpeg.arg(if source.is_dir() { source.join("%04d.jpg") } else { source });
            ffmpeg
                .args(["-an", "-vf", &filters, "-pix_fmt", "yuv420p", "-threads", "1"])
                .args(codec.split(' '))
                .arg(&clip);
            assert!(ffmpeg.status().unwrap().success());
            let (timing, stimulus) = (Timing::Rate(fps), light(on_s - first as f64 / fps));
            let frames = Sequence::read(Clip::open(&clip, None, &Limits::default()).unwrap(), &timing, 2.0).unwrap();
            let verdict = Judge::default().sequence(&frames, &timing, &stimulus).unwrap();
            let is_right =
                if must_be_live { verdict.verdict == Outcome::Live } else { verdict.verdict != Outcome::Attack };
            assert!(is_right, "{name} at {on_s} s, {form}: {:?}", verdict.reasons);
            answers.push(verdict.reasons.first().map_or("live".into(), ToString::to_string));
        }
        println!("real reflexes, {form}: {answers:?}");
    }
}
