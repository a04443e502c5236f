//! The `irislive` command.

fn main() -> std::process::ExitCode {
    irislive::cli::main()
}
