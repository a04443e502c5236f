//! The library, on one thread unless it says otherwise.

use irislive::capture::{Clip, Digest, Flash, Frame, Limits, Timing};
use irislive::eye::{Tracker, locate};
use irislive::model::{SIMULATED_RIG, built_in};
use irislive::rates::Target;
use irislive::reflex::{FeatureSet, Response};
use irislive::simulate::{Behaviour, Presentation, Recording, SimulatedPair, Subject};
use irislive::study::{Manifest, TraceSample, Training};
use irislive::verify::{Judge, Options, Sequence, Stimulus, judge_pair};

use crate::{data, enlarged, median, micros, simulated_frames};

const REAL_CLIPS: [&str; 7] = [
    "clips/irissometry-light.mp4",
    "clips/deepvog.mp4",
    "hard-clips/meye.mp4",
    "clips/irissometry-sound.mp4",
    "clips/fejkur",
    "clips/two-eyes.mp4",
    "hard-clips/vedb.avi",
];

pub fn run() {
    let simulated = simulated_frames();
    frames("simulated", &simulated);
    let judge = Judge::new(built_in(SIMULATED_RIG).unwrap(), Target::Default, Options::default()).unwrap();
    let pairs: Vec<_> =
        (20..30).map(|seed| SimulatedPair::new(Subject::new(Presentation::Bare, seed), seed).two_frames()).collect();
    let verify = |pair| micros(|| judge_pair(Some(&judge), pair, Options::default()));
    println!("verify a raw pair, simulated: {:.0} µs", median(pairs.iter().map(verify).collect()));
    growth(&simulated);
    let Some(data) = data() else { return println!("no real data, so only simulated inputs were timed") };
    for name in REAL_CLIPS {
        let clip = Clip::open(&data.join(name), None, &Limits::default()).unwrap();
        frames(name, &clip.map(|frame| frame.unwrap().picture.decode().unwrap()).collect::<Vec<_>>());
    }
    let read = |name: &str| {
        irislive::capture::Picture::read(&data.join("pairs").join(name), None, &Limits::default())
            .unwrap()
            .decode()
            .unwrap()
    };
    let real = irislive::pair::PairCapture::new(read("live-b.tiff"), read("live-a.tiff")).unwrap();
    println!("verify a raw pair, real: {:.0} µs", micros(|| judge_pair(Some(&judge), &real, Options::default())));
    let path = data.join("traces/manifest.csv");
    let samples = Manifest::read(&path).unwrap().traces(3.0, 3.0, &Limits::default(), &|| ()).samples;
    let rows =
        csv::Reader::from_path(path).unwrap().into_deserialize::<std::collections::HashMap<String, String>>().flatten();
    let valid = samples
        .into_iter()
        .zip(rows)
        .filter(|(sample, row)| sample.label.is_live() && row["valid"].parse::<f64>().unwrap() >= 0.8);
    traces(&valid.map(|(sample, _)| sample).collect::<Vec<_>>());
}

fn frames(name: &str, frames: &[Frame]) {
    let each = |total: f64| total / frames.len() as f64;
    let tracking = micros(|| {
        let mut tracker = Tracker::default();
        frames.iter().filter_map(|frame| tracker.track(frame)).count()
    });
    let searching = micros(|| frames.iter().filter_map(locate).count());
    let hashing = micros(|| frames.iter().map(|frame| Digest::of(frame.pixels())).collect::<Vec<_>>());
    let measuring = micros(|| {
        let mut sequence = Sequence::default();
        frames.iter().for_each(|frame| sequence.push_frame(frame.clone()));
        sequence
    });
    println!(
        "{name}, µs a frame: track {:.1}; with all that a verdict keeps, less the hash, {:.1}; search {:.0}",
        each(tracking),
        each(measuring - hashing),
        each(searching)
    );
}

/// How time grows with ten times the frames, and with nine times the pixels.
fn growth(frames: &[Frame]) {
    let verify = |frames: &[Frame]| {
        micros(|| {
            let mut sequence = Sequence::default();
            frames.iter().for_each(|frame| sequence.push_frame(frame.clone()));
            Judge::default().sequence(&sequence, &Timing::Rate(30.0), &Stimulus::Light(Flash::at(0.5)))
        })
    };
    let (usual, longer) =
        (verify(frames), verify(&frames.iter().cycle().take(10 * frames.len()).cloned().collect::<Vec<_>>()));
    let larger = verify(&frames.iter().map(|frame| enlarged(frame, 3)).collect::<Vec<_>>());
    println!(
        "hash, track and judge 90 frames: {:.1} ms; 10× the frames {:.1}×; 9× the pixels {:.1}×",
        usual / 1e3,
        longer / usual,
        larger / usual
    );
}

/// The traces that the SciPy peer fits: the live ones of which 80% was measured, with a light that stays on.
fn traces(samples: &[TraceSample]) {
    let (judge, flash) = (Judge::default(), Flash::at(0.0));
    let paper = |sample: &TraceSample| Response::measure(&sample.trace, &flash, FeatureSet::Paper, 3.0);
    let over = |figure: &dyn Fn(&TraceSample) -> f64| median(samples.iter().map(figure).collect());
    let goodness_of_fit = over(&|sample| paper(sample).map_or(0.0, |response| response.goodness_of_fit));
    println!(
        "the paper's 3 s fit, with its median filter: {:.0} µs, median goodness of fit {goodness_of_fit:.4}",
        over(&|sample| micros(|| paper(sample)))
    );
    println!(
        "fit and classify by default: {:.0} µs",
        over(&|sample| micros(|| judge.trace(&sample.trace, &Stimulus::Light(flash))))
    );
}

/// `irislive train` on 10,000 trace files, on all cores.
pub fn training() {
    let folder = tempfile::tempdir().unwrap();
    let mut manifest = "path,subject,label,species,light_on_s\n".to_owned();
    for index in 0..10_000u64 {
        let (behaviour, label) =
            if index % 2 == 0 { (Behaviour::Live, "live,") } else { (Behaviour::Print, "attack,no_reflex") };
        let trace = Recording::new(behaviour, index).trace().unwrap();
        let rows: String = trace
            .measured()
            .map(|(t_s, size)| format!("{t_s},{}\n", size + 0.004 * (t_s * (index + 99) as f64 * 7.3).sin()))
            .collect();
        std::fs::write(folder.path().join(format!("{index}.csv")), format!("t_s,size\n{rows}")).unwrap();
        manifest += &format!("{index}.csv,p{},{label},0.5\n", index / 20);
    }
    let started = std::time::Instant::now();
    let manifest = Manifest::parse(manifest.as_bytes(), folder.path()).unwrap();
    Training { name: "bench".into(), ..Training::default() }.run(&manifest, &Limits::default(), &|| ()).model.unwrap();
    println!("train on 10,000 simulated traces: {:.1} s", started.elapsed().as_secs_f64());
}
