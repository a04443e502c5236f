//! `simulate`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use strum::IntoEnumIterator;

use super::challenge_file::ChallengeFile;
use super::output::{emit, progress, save};
use super::payload::Encoding;
use crate::capture::{Flash, Limits};
use crate::error::fail;
use crate::pair::PairCapture;
use crate::reflex::CHALLENGE_S;
use crate::simulate::{Behaviour, Presentation, Recording, SimulatedPair, Subject, data_set_subject, pair_data_set};
use crate::{Error, Result};

#[derive(clap::Subcommand)]
pub(super) enum Simulate {
    /// A folder of frames around a light
    Sequence {
        #[command(flatten)]
        scene: Scene,
        #[command(flatten)]
        output: Output,
    },
    /// The same recording's pupil sizes, as JSON on standard output
    Trace {
        #[command(flatten)]
        scene: Scene,
        /// Which eye
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// The six frames of one visit to the simulated rig
    Pair {
        /// What is presented
        #[arg(long, value_enum, default_value_t = Presentation::Bare)]
        presentation: Presentation,
        #[command(flatten)]
        output: Output,
    },
    /// A data set of sequences with its manifest: each subject alive, and with one kind of attack
    Sequences {
        /// How many subjects
        #[arg(long, default_value_t = 10)]
        subjects: u16,
        #[command(flatten)]
        output: Output,
    },
    /// A data set of six-frame pairs with its manifest: ten visits of each person and each artefact
    Pairs {
        /// How many people, and as many artefacts
        #[arg(long, default_value_t = 60)]
        subjects: u16,
        /// Leave out the artefacts
        #[arg(long)]
        live_only: bool,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(clap::Args)]
pub(super) struct Scene {
    /// What happens at the light
    #[arg(long, value_enum, default_value_t = Behaviour::Live)]
    behaviour: Behaviour,
    /// What is presented, where the behaviour is live
    #[arg(long, value_enum)]
    presentation: Option<Presentation>,
    /// Frames a second
    #[arg(long, default_value_t = 30.0)]
    fps: f64,
    /// How long it runs
    #[arg(long, default_value_t = 2.0)]
    duration_s: f64,
    /// When the light comes on
    #[arg(long, default_value_t = 0.5)]
    light_on_s: f64,
    /// When it goes off
    #[arg(long)]
    light_off_s: Option<f64>,
    /// Answer the challenge in this JSON file, as /v1/challenges gives it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["duration_s", "light_on_s", "light_off_s"])]
    challenge: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Output {
    /// A new or empty folder
    #[arg(value_name = "FOLDER")]
    folder: PathBuf,
    /// Which eyes. One seed is one eye in sequences and pairs alike
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The images' format
    #[arg(long, value_enum, default_value_t = Encoding::Png)]
    format: Encoding,
}

impl Scene {
    /// The recording, and the id of the challenge that it answers.
    fn recording(&self, seed: u64) -> Result<(Recording, Option<String>)> {
        let mut recording = Recording::new(self.behaviour, seed);
        recording.subject =
            self.presentation.map_or(recording.subject, |presentation| Subject::new(presentation, seed));
        (recording.fps, recording.duration_s) = (self.fps, self.duration_s);
        recording.flashes = vec![Flash::new(self.light_on_s, self.light_off_s)?];
        let mut id = None;
        if let Some(path) = &self.challenge {
            let challenge = ChallengeFile::read(path)?;
            (recording.duration_s, recording.flashes, id) =
                (challenge.duration_s.unwrap_or(CHALLENGE_S), challenge.flashes, challenge.id);
        }
        if !(self.fps > 0.0 && recording.frame_count() > 0) {
            fail!(InvalidField, "--fps and --duration-s must give at least one frame");
        }
        Limits::default().check_frames(recording.frame_count()).map(|()| (recording, id))
    }
}

impl Output {
    /// Frames left over from another run would become part of this one's sequence.
    fn create(&self) -> Result<()> {
        if self.folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            fail!(Conflict, "{} is not empty", self.folder.display());
        }
        std::fs::create_dir_all(&self.folder).map_err(|cause| Error::from(cause).about(self.folder.display()))
    }

    fn sequence(&self, name: &str, recording: &Recording) -> Result<()> {
        let folder = self.folder.join(name);
        std::fs::create_dir_all(&folder)?;
        let write = |index| {
            save(&folder.join(format!("{index:04}.{}", self.format)), self.format.encode(&recording.frame(index)))
        };
        (0..recording.frame_count()).into_par_iter().try_for_each(write)
    }

    /// Writes the six frames, and returns their names.
    fn pair(&self, prefix: &str, pair: &SimulatedPair) -> Result<[String; 6]> {
        let names = PairCapture::FIELDS.map(|field| format!("{prefix}{field}.{}", self.format));
        names
            .par_iter()
            .enumerate()
            .try_for_each(|(index, name)| save(&self.folder.join(name), self.format.encode(&pair.frame(index))))?;
        Ok(names)
    }

    /// Writes a manifest of `count` rows, which `row` renders.
    fn data_set(&self, header: &str, count: usize, row: impl Fn(usize) -> Result<String> + Sync) -> Result<()> {
        self.create()?;
        let bar = progress(count);
        let rows = (0..count)
            .into_par_iter()
            .map(|index| Ok(row(index)? + ",simulated\n"))
            .inspect(|_| bar.inc(1))
            .collect::<Result<String>>()?;
        let path = self.folder.join("manifest.csv");
        save(&path, format!("subject,label,species,{header},source\n{rows}"))?;
        emit(format!("{count} simulated captures are listed in {}\n", Path::display(&path)))
    }
}

fn labelled(subject: &str, is_live: bool, species: impl std::fmt::Display) -> String {
    if is_live { format!("{subject},live,") } else { format!("{subject},attack,{species}") }
}

impl Simulate {
    pub(super) fn run(self) -> Result<()> {
        match self {
            Self::Sequence { scene, output } => {
                let (recording, challenge) = scene.recording(output.seed)?;
                output.create().and_then(|()| output.sequence("", &recording))?;
                let (count, fps) = (recording.frame_count(), recording.fps);
                emit(match challenge {
                    Some(id) => format!("{count} frames; send them with fps={fps} and challenge={id}\n"),
                    None => format!("{count} frames; verify with --fps {fps} --light-on-s {}\n", scene.light_on_s),
                })
            }
            Self::Trace { scene, seed } => {
                let (recording, challenge) = scene.recording(seed)?;
                let trace = recording.trace()?;
                let mut json = match challenge {
                    Some(id) => serde_json::json!({"t_s": trace.t_s(), "size": trace.size(), "challenge": id}),
                    None => {
                        serde_json::json!({"t_s": trace.t_s(), "size": trace.size(), "light_on_s": scene.light_on_s})
                    }
                };
                scene.light_off_s.into_iter().for_each(|off_s| json["light_off_s"] = off_s.into());
                emit(format!("{json}\n"))
            }
            Self::Pair { presentation, output } => {
                let pair = SimulatedPair::new(Subject::new(presentation, output.seed), output.seed);
                let names = output.create().and_then(|()| output.pair("", &pair))?;
                emit(format!("{} at {} mm\n", names.join(", "), pair.distance_mm()))
            }
            Self::Sequences { subjects, output } => {
                let attacks: Vec<Behaviour> =
                    Behaviour::iter().filter(|&behaviour| behaviour != Behaviour::Live).collect();
                output.data_set("path,light_on_s,fps", 2 * usize::from(subjects), |index| {
                    // Each subject has two rows: alive, and then with the next kind of attack.
                    let (number, is_live) = (index / 2, index % 2 == 0);
                    let behaviour = if is_live { Behaviour::Live } else { attacks[number % attacks.len()] };
                    let (subject, eye_seed) = data_set_subject(output.seed, number as u64);
                    let recording = Recording::new(behaviour, eye_seed);
                    let name = format!("{subject}-{behaviour}");
                    output.sequence(&name, &recording)?;
                    Ok(format!(
                        "{},{name},{},{}",
                        labelled(&subject, is_live, behaviour),
                        recording.flashes[0].on_s,
                        recording.fps
                    ))
                })
            }
            Self::Pairs { subjects, live_only, output } => {
                let mut visits = pair_data_set(subjects.into(), output.seed);
                visits.retain(|(_, presentation, _)| presentation.is_live() || !live_only);
                output.data_set(
                    "path,side_path,center2_path,side2_path,z_on_path,z_off_path,distance_mm",
                    visits.len(),
                    |index| {
                        let (subject, presentation, pair) = &visits[index];
                        let names = output.pair(&format!("{index:05}-"), pair)?.join(",");
                        Ok(format!(
                            "{},{names},{}",
                            labelled(subject, presentation.is_live(), presentation),
                            pair.distance_mm()
                        ))
                    },
                )
            }
        }
    }
}
