//! `locate` and `track`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use rayon::prelude::*;

use super::input::Input;
use super::output::{FAILED, emit, print_error};
use crate::Result;
use crate::capture::{ClipFrame, Frame};
use crate::error::printable;
use crate::eye::{Circle, Eye, Tracker, locate};
use crate::rates::as_text;

/// `track` decodes this many frames on each thread at a time, so that a slow one leaves no thread idle.
const FRAMES_A_THREAD: usize = 2;
const HEADER: &str = "file,frame,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r,micros\n";

#[derive(clap::Args)]
pub(super) struct Locate {
    /// The images
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    #[command(flatten)]
    input: Input,
}

impl Locate {
    /// An image that cannot be read is reported, and the others still get their rows.
    pub(super) fn run(self) -> Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        emit(HEADER)?;
        for path in &self.images {
            let picture = self.input.picture(path);
            match picture.and_then(|picture| picture.decode().map_err(|error| error.about(path.display()))) {
                Ok(frame) => emit(row(path, 0, &frame, locate)?)?,
                Err(error) => {
                    print_error(&error);
                    status = ExitCode::from(FAILED);
                }
            }
        }
        Ok(status)
    }
}

#[derive(clap::Args)]
pub(super) struct Track {
    /// A video, archive, multi-page TIFF or folder of frames
    clip: PathBuf,
    #[command(flatten)]
    input: Input,
}

impl Track {
    pub(super) fn run(self) -> Result<()> {
        let mut frames = self.input.clip(&self.clip)?.enumerate();
        let mut tracker = Tracker::default();
        emit(HEADER)?;
        // Frames are decoded a few at a time on all cores, and then timed with nothing else running.
        while let batch @ [_, ..] =
            &frames.by_ref().take(FRAMES_A_THREAD * rayon::current_num_threads()).collect::<Vec<_>>()[..]
        {
            let decode = |(index, frame): &(usize, Result<ClipFrame>)| {
                let picture = &frame.as_ref().map_err(Clone::clone)?.picture;
                Ok((*index, picture.decode().map_err(|error| error.in_frame(*index))?))
            };
            for decoded in batch.par_iter().map(decode).collect::<Vec<Result<_>>>() {
                let (index, frame) = decoded?;
                emit(row(&self.clip, index, &frame, |frame| tracker.track(frame))?)?;
            }
        }
        Ok(())
    }
}

fn row(path: &Path, index: usize, frame: &Frame, find: impl FnOnce(&Frame) -> Option<Eye>) -> Result<Vec<u8>> {
    let started = Instant::now();
    let eye = find(frame);
    let micros = format!("{:.1}", started.elapsed().as_secs_f64() * 1e6);
    let cells = |circle: Option<Circle>| {
        circle.map_or_default(|Circle { x, y, r }| [x, y, r].map(|value| format!("{value:.2}")))
    };
    let (pupil, iris) = (eye.map(|eye| eye.pupil.outline.circle()), eye.and_then(|eye| Some(eye.iris?.circle())));
    let name = printable(&path.to_string_lossy(), usize::MAX);
    // A spreadsheet in a locale of semicolons would split the name at one.
    let quoting = if name.contains(';') { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
    let mut line = csv::WriterBuilder::new().quote_style(quoting).from_writer(Vec::new());
    let start = [as_text(&name).into_owned(), index.to_string()];
    line.write_record(start.into_iter().chain(cells(pupil)).chain(cells(iris)).chain([micros]))
        .map_err(std::io::Error::from)?;
    Ok(line.into_inner().map_err(csv::IntoInnerError::into_error)?)
}
