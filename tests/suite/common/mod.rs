//! Captures, servers and commands that several tests share.

pub mod attacks;
pub mod compose;
pub mod damage;
pub mod parsers;
pub mod real_traces;
pub mod server;

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use irislive::capture::{Clip, Flash, Frame, Limits, Timing};
use irislive::http::multipart::Form;
use irislive::simulate::{Behaviour, Recording, Shot};
use irislive::verify::{Judge, Progress, Sequence, Stimulus, Verdict, Watch};
use rand::SeedableRng;
use rayon::prelude::*;

/// 1.8 s of a live eye at 30 frames a second, with the light at 0.5 s.
pub static LIVE: LazyLock<Vec<Frame>> = LazyLock::new(|| film(&Recording::new(Behaviour::Live, 1), |_, shot| shot));

/// The folder of real data: `IRISLIVE_DATA`, or `../shared/data`.
pub fn data() -> PathBuf {
    let path = std::env::var_os("IRISLIVE_DATA")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data"), PathBuf::from);
    assert!(path.is_dir(), "the real data is not at {}", path.display());
    path
}

pub fn rng(seed: u64) -> rand_pcg::Pcg64Mcg {
    rand_pcg::Pcg64Mcg::seed_from_u64(seed)
}

/// The first 54 frames of `recording`, with `adjust` applied to the conditions of each.
pub fn film(recording: &Recording, adjust: impl Fn(usize, Shot) -> Shot + Sync) -> Vec<Frame> {
    (0..54)
        .into_par_iter()
        .map(|index| recording.subject.render(&adjust(index, recording.shot(index)), &mut rng(index as u64)))
        .collect()
}

/// `frame` redrawn at `size`, with `source` giving the original's pixel for each new one.
pub fn redraw(
    frame: &Frame,
    size: (usize, usize),
    source: impl Fn(usize, usize) -> Option<(usize, usize)>,
    border: u8,
) -> Frame {
    let pixel = |at: usize| {
        source(at % size.0, at / size.0)
            .and_then(|(x, y)| frame.pixels().get(y * frame.width() + x).filter(|_| x < frame.width()).copied())
    };
    Frame::new(size.0, size.1, (0..size.0 * size.1).map(|at| pixel(at).unwrap_or(border)).collect::<Vec<_>>()).unwrap()
}

pub fn sequence(frames: &[Frame]) -> Sequence {
    let mut sequence = Sequence::default();
    frames.iter().for_each(|frame| sequence.push_frame(frame.clone()));
    sequence
}

pub fn light(on_s: f64) -> Stimulus {
    Stimulus::Light(Flash::at(on_s))
}

/// The verdict on frames at 30 a second with the light at 0.5 s.
pub fn judge(frames: &[Frame]) -> Verdict {
    Judge::default().sequence(&sequence(frames), &Timing::Rate(30.0), &light(0.5)).unwrap()
}

/// The verdict that a stream of `frames` gets.
pub fn streamed(frames: &[Frame], fps: f64, on_s: f64) -> Verdict {
    let (mut watch, mut sequence, judge) = (Watch::default(), Sequence::default(), Judge::default());
    let step = |frame: &Frame| {
        sequence.push_frame(frame.clone());
        match watch.step(&judge, &sequence, &Timing::Rate(fps), &light(on_s)).unwrap() {
            Progress::Done(verdict) => Some(*verdict),
            _ => None,
        }
    };
    frames.iter().find_map(step).expect("the frames reach the end of the window")
}

/// The verdict on a clip file at 30 frames a second, with the light at 0.5 s.
pub fn judge_clip(bytes: &[u8], limits: &Limits) -> irislive::Result<Verdict> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    let timing = Timing::Rate(30.0);
    Judge::default().sequence(
        &Sequence::read(Clip::open(file.path(), None, limits)?, &timing, 2.0)?,
        &timing,
        &light(0.5),
    )
}

/// The fields of such a sequence, to which frames can be added.
pub fn form() -> Form {
    let mut form = Form::default();
    form.add("fps", "30").add("light_on_s", "0.5");
    form
}

pub fn live_form() -> Form {
    let mut form = form();
    form.add_all("frame", LIVE.iter().map(Frame::to_pgm));
    form
}

pub fn trace_json(behaviour: Behaviour) -> serde_json::Value {
    let trace = Recording::new(behaviour, 1).trace().unwrap();
    serde_json::json!({"t_s": trace.t_s(), "size": trace.size(), "light_on_s": 0.5})
}

pub fn zip(entries: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(&content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// `frames` as Y4M at 30 a second, with these colour `tags` and each frame's planes from `planes`.
pub fn y4m(frames: &[Frame], tags: &str, planes: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let header = format!("YUV4MPEG2 W{} H{} F30:1 Ip {tags}\n", frames[0].width(), frames[0].height());
    let frames = frames.iter().flat_map(|frame| [b"FRAME\n".to_vec(), planes(frame.pixels())]);
    [header.into_bytes()].into_iter().chain(frames).collect::<Vec<_>>().concat()
}

pub fn jpeg(frame: &Frame) -> Vec<u8> {
    frame.to_jpeg(75)
}

pub fn grey(frame: &Frame) -> image::GrayImage {
    image::GrayImage::from_raw(frame.width() as u32, frame.height() as u32, frame.pixels().to_vec()).unwrap()
}

pub fn encode(image: &image::DynamicImage, format: image::ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// The binary, in `folder`, with arguments separated by spaces.
pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_irislive"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Runs the binary, checks its exit status, and returns its output and its complaints.
#[track_caller]
pub fn run(folder: &Path, arguments: &str, status: i32) -> (String, String) {
    let Output { status: found, stdout, stderr } = command(folder, arguments).output().unwrap();
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
    assert_eq!(found.code(), Some(status), "{arguments}\n{stdout}{stderr}");
    (stdout, stderr)
}

#[track_caller]
pub fn run_json(folder: &Path, arguments: &str, status: i32) -> serde_json::Value {
    serde_json::from_str(&run(folder, arguments, status).0).unwrap()
}

/// Writes a manifest of simulated traces, one live and one print for each of `subjects`.
pub fn trace_data_set(folder: &Path, name: &str, subjects: std::ops::Range<u64>, has_attacks: bool) {
    let mut manifest = "path,subject,label,species,light_on_s,source\n".to_owned();
    for seed in subjects {
        for (behaviour, label) in [(Behaviour::Live, "live,"), (Behaviour::Print, "attack,no_reflex")]
            .into_iter()
            .take(1 + usize::from(has_attacks))
        {
            let trace = Recording::new(behaviour, seed).trace().unwrap();
            let noisy = |(index, (t_s, size)): (usize, (f64, f64))| {
                format!(
                    "{t_s},{}\n",
                    size + 0.002 * ((index as u64 * (seed + 7) * 2_654_435_761 % 101) as f64 / 50.0 - 1.0)
                )
            };
            std::fs::write(
                folder.join(format!("{seed}-{behaviour}.csv")),
                format!("t_s,size\n{}", trace.measured().enumerate().map(noisy).collect::<String>()),
            )
            .unwrap();
            manifest += &format!("{seed}-{behaviour}.csv,p{seed},{label},0.5,simulated\n");
        }
    }
    std::fs::write(folder.join(name), manifest).unwrap();
}
