//! The page on integrating, and the files for watching the service, say what the service does.

use irislive::Reason;
use irislive::simulate::Behaviour;
use strum::IntoEnumIterator;

use crate::common::server::Process;
use crate::common::trace_json;

const PAGE: &str = include_str!("../../../docs/integrating.md");

#[test]
fn the_page_says_what_to_do_about_every_reason() {
    let missing: Vec<_> = Reason::iter().filter(|reason| !PAGE.contains(&format!("`{reason}`"))).collect();
    assert_eq!(missing, []);
}

#[test]
#[ignore = "needs Python with requests and PyJWT"]
fn the_pages_backend_takes_a_live_eye_through_a_lost_response_and_refuses_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let backend = PAGE.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    std::fs::write(folder.path().join("backend.py"), backend).unwrap();
    super::receipts::write_signing_key(&folder.path().join("key.pem"));
    let process =
        Process::start(folder.path(), "--api-key one --signing-key key.pem --require-challenge --max-attempts 1");
    let mut python = std::process::Command::new("python3");
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integrating.py"))
        .arg(env!("CARGO_BIN_EXE_irislive"))
        .current_dir(&folder);
    python
        .env("PYTHONPATH", ".")
        .env("IRISLIVE_URL", format!("http://{}", process.client.address))
        .env("IRISLIVE_API_KEY", "one");
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(
        [process.client.metric("irislive_verdicts_total"), process.client.metric("irislive_replays_total")],
        [2.0, 1.0]
    );
}

#[test]
fn the_alerts_and_the_dashboard_ask_only_for_metrics_that_there_are() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys"), "lobby one\n").unwrap();
    let process = Process::start(folder.path(), "--api-key-file keys");
    process.client.with_key("one").post("/v1/verify/trace?subject=somebody", trace_json(Behaviour::Live)).verdict();
    let metrics = process.client.get("/metrics").text;
    assert!(!metrics.contains("lobby") && !metrics.contains("somebody"));
    for name in ["score", "reflex_depth", "reflex_latency_seconds", "verdict_seconds"] {
        assert!(metrics.contains(&format!("irislive_{name}_count{{model=\"reflex-default\"}} 1")), "{name}");
    }
    assert!(metrics.contains("irislive_active_model{kind=\"reflex\",model=\"reflex-default\""));
    let dashboard = include_str!("../../../deploy/monitoring/dashboard.json");
    serde_json::from_str::<serde_json::Value>(dashboard).unwrap();
    for file in [dashboard, include_str!("../../../deploy/monitoring/alerts.yaml")] {
        let names = file
            .split(|letter: char| !(letter.is_ascii_lowercase() || letter == '_'))
            .filter(|word| word.starts_with("irislive_"));
        for name in names {
            assert!(metrics.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name}");
        }
    }
}
