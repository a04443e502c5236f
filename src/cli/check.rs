//! `check`.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{Flags, SharesFields};
use super::input::Input;
use super::output::{emit, emit_json};
use crate::Result;
use crate::capture::{Clip, TraceFile};
use crate::check::{self, Report};
use crate::pair::PairCapture;
use crate::service::{Field, Method};
use crate::verify::Sequence;

#[derive(clap::Args)]
pub(super) struct Check {
    /// A video, archive or folder of frames; a trace as CSV or JSON; or the centre-lit image of a pair
    #[arg(value_name = "CAPTURE")]
    capture: PathBuf,
    /// The side-lit image of that pair
    side: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags<Self>,
    /// Print the findings as the service's JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl SharesFields for Check {
    const METHODS: &[Method] = &[Method::Check];
    const EXCEPT: &[Field] = &[Field::Width, Field::Height];
}

impl Check {
    pub(super) fn run(self) -> Result<ExitCode> {
        let report = self.report()?;
        if self.json {
            emit_json(&report)?
        } else {
            emit(in_words(&report))?
        }
        Ok(if report.is_fit() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn report(&self) -> Result<Report> {
        let (fields, input) = (&self.flags.0, &self.input);
        if let Some(side) = &self.side {
            fields.check_no_reflex()?;
            let picture = |at: usize| [&self.capture, side].get(at).map(|path| input.picture(path)).transpose();
            return check::pair(&PairCapture::gather(picture, None)?);
        }
        let (layout, timing, light) = (fields.layout()?, fields.timing()?, fields.optional_light()?);
        if !Clip::is_at(&self.capture, input.raw()?) {
            fields.check_no_frames()?;
            let file = TraceFile::read(&self.capture, &layout, &input.limits)?;
            return check::trace(&file.trace, light.or(file.light()?));
        }
        layout.check_no_trace()?;
        check::sequence(&Sequence::read(input.clip(&self.capture)?, &timing, f64::INFINITY)?, &timing, light)
    }
}

fn in_words(report: &Report) -> String {
    let mut words = format!("{}\n\n", report.summary);
    for reflex in &report.reflexes {
        let _ = writeln!(words, "reflex  from {:.2} s, {:.0}% deep", reflex.starts_s, 100.0 * reflex.depth);
    }
    for light in &report.lights {
        let _ = writeln!(words, "light   at {:.2} s, {:+.0}% in brightness", light.on_s, 100.0 * light.change);
    }
    for check in &report.checks {
        let _ = writeln!(words, "{:<8}{:<17}{}", if check.ok { "pass" } else { "FAIL" }, check.name, check.advice);
    }
    words
}
