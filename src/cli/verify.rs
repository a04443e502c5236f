//! `verify` and `verify-pair`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::challenge_file::ChallengeFile;
use super::flags::{Flags, SharesFields};
use super::input::Input;
use super::models::ModelChoice;
use super::output::{emit, emit_json, save};
use crate::capture::{Flash, Preview};
use crate::check;
use crate::http::{Illustrations, report_page};
use crate::model::Kind;
use crate::pair::PairCapture;
use crate::service::{Field, Method};
use crate::study::measured_file::{ReadOptions, judge_path};
use crate::verify::{Detail, Options, Outcome, Sequence, Stimulus, Verdict, judge_pair};
use crate::{Error, Result};

/// The exit statuses of the verdicts that are not `live`. An error has the status 2.
const ATTACK_STATUS: u8 = 1;
const UNDETERMINED_STATUS: u8 = 3;
/// The fields of the verify calls that are files here, are declared by [`ModelChoice`], [`Input`] or [`Output`], or need the
/// service's database.
const DECLARED_ELSEWHERE: &[Field] = &[
    Field::TS,
    Field::Size,
    Field::Challenge,
    Field::Width,
    Field::Height,
    Field::Model,
    Field::OperatingPoint,
    Field::Detail,
    Field::TransactionId,
    Field::Subject,
    Field::ReturnFrames,
];

/// How a verdict is shown.
#[derive(clap::Args)]
struct Output {
    /// Print the verdict as the service's JSON
    #[arg(long)]
    json: bool,
    /// Include the measurements in that JSON
    #[arg(long)]
    detail: bool,
    /// Write a page that shows the verdict and its measurements. It holds eye images
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Reflex {
    /// A video, archive, multi-page TIFF or folder of frames; or a trace as CSV or JSON
    #[arg(value_name = "CLIP_OR_TRACE")]
    capture: PathBuf,
    /// The challenge that the capture answers, as the service's JSON, in place of the light's times
    #[arg(long, value_name = "FILE")]
    challenge: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags<Self>,
    #[command(flatten)]
    choice: ModelChoice,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl SharesFields for Reflex {
    const METHODS: &[Method] = &[Method::Sequence, Method::Trace];
    const EXCEPT: &[Field] = DECLARED_ELSEWHERE;
}

impl Reflex {
    pub(super) fn run(self) -> Result<ExitCode> {
        let fields = &self.flags.0;
        let options = Options::new(self.output.needs_detail(), fields.enrolled_ratio)?;
        let judge = self.choice.allowed_judge(Kind::Reflex, options)?.ok_or_else(|| Error::missing("--model"))?;
        let light = |on_s: Option<f64>, off_s: Option<f64>| match fields.light_on_s {
            Some(given_s) => Flash::new(given_s, fields.light_off_s.or(off_s.filter(|_| on_s == Some(given_s)))),
            None => Flash::new(on_s.ok_or_else(|| Error::missing("--light-on-s"))?, fields.light_off_s.or(off_s)),
        };
        let challenge = self.challenge.as_deref().map(ChallengeFile::read).transpose()?;
        if challenge.is_some() && fields.light_on_s.or(fields.light_off_s).is_some() {
            return Err(Error::invalid("--challenge", "it says when the lights came, so leave their times out"));
        }
        let stimulus = |on_s, off_s| match &challenge {
            Some(challenge) => Ok(Stimulus::Challenge(challenge.flashes.clone())),
            None => light(on_s, off_s).map(Stimulus::Light),
        };
        let reading = ReadOptions { timing: fields.timing()?, raw: self.input.raw()?, layout: fields.layout()? };
        let verdict = judge_path(&judge, &self.capture, stimulus, &reading, &self.input.limits)?;
        self.output.show(&self.capture, &verdict, || match &verdict.detail {
            Some(Detail::Reflex(detail)) if !detail.frames.is_empty() => Ok(Illustrations {
                images: Preview::of_clip(self.input.clip(&self.capture)?, &detail.telling_frames)?,
                // The verdict stands even if the clip is damaged after the part that was judged.
                check: self.check_whole_clip(detail.flashes.first().copied()).ok(),
            }),
            _ => Ok(Illustrations::default()),
        })
    }

    fn check_whole_clip(&self, light: Option<Flash>) -> Result<check::Report> {
        let timing = self.flags.0.timing()?;
        check::sequence(&Sequence::read(self.input.clip(&self.capture)?, &timing, f64::INFINITY)?, &timing, light)
    }
}

#[derive(clap::Args)]
pub(super) struct Pair {
    /// The centre-lit image
    center: PathBuf,
    /// The side-lit image
    side: PathBuf,
    /// The centre-lit image from the other side's lamps
    #[arg(long)]
    center2: Option<PathBuf>,
    /// The side-lit image from the other side's lamps
    #[arg(long)]
    side2: Option<PathBuf>,
    /// The image with the Z-IR beam on
    #[arg(long)]
    z_on: Option<PathBuf>,
    /// The image with it off
    #[arg(long)]
    z_off: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags<Self>,
    #[command(flatten)]
    choice: ModelChoice,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl SharesFields for Pair {
    const METHODS: &[Method] = &[Method::Pair];
    const EXCEPT: &[Field] = DECLARED_ELSEWHERE;
}

impl Pair {
    pub(super) fn run(self) -> Result<ExitCode> {
        let options = Options::new(self.output.needs_detail(), None)?;
        let paths = [
            Some(&self.center),
            Some(&self.side),
            self.center2.as_ref(),
            self.side2.as_ref(),
            self.z_on.as_ref(),
            self.z_off.as_ref(),
        ];
        let capture = PairCapture::gather(
            |at| paths[at].map(|path| self.input.picture(path)).transpose(),
            self.flags.0.distance_mm,
        )?;
        let verdict = judge_pair(self.choice.allowed_judge(Kind::Pair, options)?.as_ref(), &capture, options)?;
        let pairs = capture.first.iter().chain(capture.second.iter().flatten());
        self.output.show(&self.center, &verdict, || {
            let images = pairs.enumerate().map(|(index, picture)| Preview::of(index, picture));
            Ok(Illustrations { images: images.collect::<Result<_>>()?, check: None })
        })
    }
}

impl Output {
    fn needs_detail(&self) -> bool {
        self.detail || self.report.is_some() || !self.json
    }

    fn show(
        &self,
        capture: &Path,
        verdict: &Verdict,
        illustrations: impl FnOnce() -> Result<Illustrations>,
    ) -> Result<ExitCode> {
        if let Some(path) = &self.report {
            save(
                path,
                report_page(&capture.file_name().unwrap_or_default().to_string_lossy(), verdict, &illustrations()?)?,
            )?;
        }
        match (self.json, self.detail) {
            (_, true) => emit_json(verdict)?,
            (true, false) => emit_json(&verdict.without_detail())?,
            (false, false) => emit(in_words(verdict))?,
        }
        Ok(match verdict.verdict {
            Outcome::Live => ExitCode::SUCCESS,
            Outcome::Attack => ExitCode::from(ATTACK_STATUS),
            Outcome::Undetermined => ExitCode::from(UNDETERMINED_STATUS),
        })
    }
}

fn in_words(verdict: &Verdict) -> String {
    let mut words = verdict.verdict.to_string();
    if let (Some(score), Some(threshold), Some(model)) = (verdict.score, verdict.threshold, &verdict.model) {
        let _ = write!(
            words,
            " (score {score:.2}, threshold {threshold:.2}; {}, trained on {} data)",
            model.name, model.trained_on
        );
    }
    let reasons: String = verdict.reasons.iter().map(|reason| format!("  {reason}: {}\n", reason.message())).collect();
    let explanation = verdict.detail.as_ref().map_or_default(|detail| detail.explanation().to_string());
    format!("{words}\n{reasons}{explanation}")
}
