//! The command line. It only translates.

mod attempt;
mod audit;
mod challenge_file;
mod check;
mod client;
mod database;
mod flags;
mod load;
mod locate;
mod models;
mod payload;
mod process;
mod responder;
mod serve;
mod simulate;
mod study;
mod verify;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::capture::{Clip, Limits, Picture, RawShape};
use crate::service::Config;
use crate::{Error, Result};

/// The exit status of any command that fails. `verify` uses 1 and 3 for verdicts.
const FAILED: u8 = 2;

/// Iris liveness detection from pupil dynamics, Purkinje images and iris shadow
#[derive(Parser)]
#[command(name = "irislive", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start the service, verify simulated eyes through it, and keep serving
    #[command(mut_arg("database", |database| database.default_value("sqlite::memory:")))]
    #[command(mut_arg("log", |log| log.default_value("warn")))]
    Demo(Config),
    /// Run the service
    Serve(Config),
    /// Find the reflex in a new camera's capture, and say what to mend; exit 0 if every check passes, and 1 if not
    Check(check::Check),
    /// Judge a clip or a trace; exit 0 for live, 1 for attack, 2 for an error, 3 for undetermined
    Verify(verify::Reflex),
    /// Judge a centre-lit and a side-lit image, with the same exit codes
    VerifyPair(verify::Pair),
    /// Find the eye in each image on its own, as CSV
    Locate(locate::Locate),
    /// Follow the eye through a clip or a folder, as CSV
    Track(locate::Track),
    /// Train and calibrate a model on the captures in a manifest
    Train(study::Train),
    /// Measure a model's error rates on the captures in a manifest; exit 1 if a requirement is not met
    Evaluate(study::Evaluate),
    /// Work out the error rates of a score file in bob's CSV
    Rates(study::Rates),
    /// List, import, export, activate, roll back and delete models, and show their history
    Models(models::Models),
    /// List, export and check the records of the verdicts that the service gave
    Audit(audit::Audit),
    /// Render test captures and data sets
    #[command(subcommand)]
    Simulate(simulate::Simulate),
    /// Put a service under load, and check its verdicts
    Load(load::Load),
    /// Exit 0 if a service is ready, and 1 if not
    Health(serve::Health),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let done = |()| ExitCode::SUCCESS;
    let outcome = match Cli::parse().command {
        Command::Demo(config) => block_on(serve::demo(config)).map(done),
        Command::Serve(config) => block_on(serve::serve(config)).map(done),
        Command::Check(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::VerifyPair(command) => command.run(),
        Command::Locate(command) => command.run(),
        Command::Track(command) => command.run().map(done),
        Command::Train(command) => command.run().map(done),
        Command::Evaluate(command) => command.run(),
        Command::Rates(command) => command.run().map(done),
        Command::Models(command) => block_on(command.run()).map(done),
        Command::Audit(command) => block_on(command.run()),
        Command::Simulate(command) => command.run().map(done),
        Command::Load(command) => block_on(command.run()),
        Command::Health(command) => block_on(command.run()),
    };
    outcome.unwrap_or_else(|error| {
        complain(&error);
        ExitCode::from(FAILED)
    })
}

/// How images and clips are read.
#[derive(clap::Args)]
struct Input {
    /// The width of raw frames: one byte a pixel, or two with the low byte first
    #[arg(long, requires = "height")]
    width: Option<usize>,
    /// Their height
    #[arg(long, requires = "width")]
    height: Option<usize>,
    #[command(flatten)]
    limits: Limits,
}

impl Input {
    fn raw(&self) -> Result<Option<RawShape>> {
        RawShape::from_fields(self.width, self.height)
    }

    fn picture(&self, path: &Path) -> Result<Picture> {
        Picture::read(path, self.raw()?, &self.limits)
    }

    fn clip(&self, path: &Path) -> Result<Clip> {
        Clip::open(path, self.raw()?, &self.limits)
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    // Work that outlived the drain's deadline must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn complain(error: &Error) {
    eprintln!("error: {error} [{}]", error.code);
}

/// Writes to standard output. A reader that has left, as `head` does, is no failure.
fn emit(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()).or_else(unless_reader_left)
}

fn unless_reader_left(cause: std::io::Error) -> Result<()> {
    if cause.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause.into()) }
}

fn emit_json(value: &impl serde::Serialize) -> Result<()> {
    emit(serde_json::to_string_pretty(value).map_err(std::io::Error::from)? + "\n")
}

fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, content).map_err(|cause| Error::from(cause).about(path.display()))
}

/// A bar that is drawn only on a terminal.
fn progress(captures: usize) -> indicatif::ProgressBar {
    indicatif::ProgressBar::new(captures as u64).with_finish(indicatif::ProgressFinish::AndClear)
}
