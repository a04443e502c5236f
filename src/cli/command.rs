//! The list of commands.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::output::{FAILED, print_error};
use super::runtime::block_on;
use super::{audit, check, load, locate, models, serve, simulate, study, verify};
use crate::service::Config;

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
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     irislive::cli::main()
/// }
/// ```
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
        print_error(&error);
        ExitCode::from(FAILED)
    })
}
