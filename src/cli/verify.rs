//! `verify` and `verify-pair`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::models::Choice;
use super::{Input, emit, emit_json, save};
use crate::capture::{Flash, Preview, Timing};
use crate::http::report_page;
use crate::model::Kind;
use crate::pair::PairCapture;
use crate::study::judge_path;
use crate::verify::{Detail, Options, Outcome, Verdict, judge_pair};
use crate::{Error, Result};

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
    /// When the light came on, in seconds. A JSON trace may state it itself
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    light_on_s: Option<f64>,
    /// When it went off
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    light_off_s: Option<f64>,
    /// Frames a second, for frames that carry no times
    #[arg(long, value_name = "N")]
    fps: Option<f64>,
    /// The time of each frame, separated by commas
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    times_s: Option<Vec<f64>>,
    /// The pupil-to-iris ratio of the enrolled image, to which the best frame should be nearest
    #[arg(long)]
    enrolled_ratio: Option<f64>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Reflex {
    pub(super) fn run(self) -> Result<ExitCode> {
        let options = Options::new(self.output.needs_detail(), self.enrolled_ratio)?;
        let judge = self.choice.judge(Kind::Reflex, options)?.ok_or_else(|| Error::missing("--model"))?;
        let light = |on_s: Option<f64>, off_s: Option<f64>| match self.light_on_s {
            Some(given_s) => Flash::new(given_s, self.light_off_s.or(off_s.filter(|_| on_s == Some(given_s)))),
            None => Flash::new(on_s.ok_or_else(|| Error::missing("--light-on-s"))?, self.light_off_s.or(off_s)),
        };
        let timing = Timing::from_fields(self.fps, self.times_s.clone())?;
        let verdict = judge_path(&judge, &self.capture, light, (&timing, self.input.raw()?), &self.input.limits)?;
        self.output.show(&self.capture, &verdict, || match &verdict.detail {
            Some(Detail::Reflex(detail)) if !detail.frames.is_empty() => {
                Preview::of_clip(self.input.clip(&self.capture)?, &detail.telling_frames)
            }
            _ => Ok(Vec::new()),
        })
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
    /// The distance to the eye, where it is known
    #[arg(long)]
    distance_mm: Option<f64>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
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
        let capture =
            PairCapture::gather(|at| paths[at].map(|path| self.input.picture(path)).transpose(), self.distance_mm)?;
        let verdict = judge_pair(self.choice.judge(Kind::Pair, options)?.as_ref(), &capture, options)?;
        let pairs = capture.first.iter().chain(capture.second.iter().flatten());
        self.output.show(&self.center, &verdict, || {
            pairs.enumerate().map(|(index, picture)| Preview::of(index, picture)).collect()
        })
    }
}

impl Output {
    fn needs_detail(&self) -> bool {
        self.detail || self.report.is_some()
    }

    fn show(
        &self,
        capture: &Path,
        verdict: &Verdict,
        images: impl FnOnce() -> Result<Vec<Preview>>,
    ) -> Result<ExitCode> {
        if let Some(path) = &self.report {
            save(path, report_page(&capture.file_name().unwrap_or_default().to_string_lossy(), verdict, &images()?)?)?;
        }
        match (self.json, self.detail) {
            (_, true) => emit_json(verdict)?,
            (true, false) => emit_json(&verdict.without_detail())?,
            (false, false) => emit(in_words(verdict))?,
        }
        Ok(ExitCode::from(match verdict.verdict {
            Outcome::Live => 0,
            Outcome::Attack => 1,
            Outcome::Undetermined => 3,
        }))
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
    verdict.reasons.iter().fold(words, |words, reason| format!("{words}\n  {reason}: {}", reason.message())) + "\n"
}
