//! What commands print and write.

use std::io::Write;
use std::path::Path;

use crate::{Error, Result};

/// The exit status of any command that fails. `verify` uses 1 and 3 for verdicts.
pub(super) const FAILED: u8 = 2;

/// Writes `error` to standard error.
pub(super) fn print_error(error: &Error) {
    eprintln!("error: {error} [{}]", error.code);
}

/// Writes to standard output. A reader that has left, as `head` does, is no failure.
pub(super) fn emit(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()).or_else(unless_reader_left)
}

/// Passes `cause` on, unless it is only that the reader of standard output has left.
pub(super) fn unless_reader_left(cause: std::io::Error) -> Result<()> {
    if cause.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause.into()) }
}

pub(super) fn emit_json(value: &impl serde::Serialize) -> Result<()> {
    emit(serde_json::to_string_pretty(value).map_err(std::io::Error::from)? + "\n")
}

pub(super) fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, content).map_err(|cause| Error::from(cause).about(path.display()))
}

/// A bar that is drawn only on a terminal.
pub(super) fn progress(captures: usize) -> indicatif::ProgressBar {
    indicatif::ProgressBar::new(captures as u64).with_finish(indicatif::ProgressFinish::AndClear)
}
