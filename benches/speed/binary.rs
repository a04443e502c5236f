//! The `irislive` binary, as a command and as a server.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// The binary, in `folder`, with arguments separated by spaces.
pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_irislive"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Runs it to a verdict or to success, and returns its output.
pub fn run(folder: &Path, arguments: &str) -> Vec<u8> {
    let output = command(folder, arguments).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{arguments}: {output:?}");
    output.stdout
}

pub struct Server {
    pub child: Child,
    pub url: String,
    _folder: tempfile::TempDir,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut child = command.current_dir(folder.path()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let first: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        std::thread::spawn(move || lines.count());
        Self { child, url: format!("http://{}", first["address"].as_str().unwrap()), _folder: folder }
    }

    pub fn serve(flags: &str) -> Self {
        Self::start(&mut command(Path::new("."), &format!("serve --listen 127.0.0.1:0 --allow-simulated {flags}")))
    }

    pub fn load(&self, flags: &str) -> Value {
        let output = command(Path::new("."), &format!("load --json --url {} {flags}", self.url)).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn latency_ms(&self, flags: &str) -> f64 {
        self.load(&format!("--concurrency 1 --duration-s 1 {flags}"))["latency_ms"]["p50"].as_f64().unwrap()
    }

    pub fn goodput(&self, flags: &str) -> f64 {
        self.load(flags)["verdicts_per_s"].as_f64().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
