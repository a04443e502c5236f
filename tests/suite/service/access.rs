//! Keys, foreign pages, TLS and the operator's limits on what callers may choose.

use irislive::simulate::Behaviour;
use serde_json::{Value, json};

use crate::common::server::{Process, Server, eventually};
use crate::common::{run, trace_json};

const TRACE: &str = "/v1/verify/trace";

fn trace_with(field: &str, value: Value) -> Value {
    let mut body = trace_json(Behaviour::Live);
    body[field] = value;
    body
}

#[test]
fn keys_guard_everything_but_the_probes_and_pages() {
    let server = Server::start("--api-key one,two --admin-key boss");
    for path in ["/healthz", "/readyz", "/metrics", "/openapi.json", "/docs/", "/"] {
        assert_eq!(server.get(path).status, 200, "{path}");
    }
    for client in [server.client.clone(), server.with_key("on"), server.with("authorization", "Basic one")] {
        assert_eq!(client.post(TRACE, trace_json(Behaviour::Live)).problem(), (401, "unauthorized"));
        assert_eq!(client.get("/v1/models").headers["www-authenticate"], "Bearer");
    }
    let answer = server.with_key("one").post(TRACE, trace_json(Behaviour::Live)).json;
    let record = format!("/v1/verifications/{}", answer["request_id"].as_str().unwrap());
    assert_eq!(["one", "two", "boss"].map(|key| server.with_key(key).get(&record).status), [200, 404, 200]);
}

#[test]
fn detail_and_models_need_the_admin_key() {
    let server = Server::start("--api-key one --admin-key boss");
    for (key, status) in [("one", 403), ("boss", 200)] {
        let client = server.with_key(key);
        assert_eq!(client.post(TRACE, trace_with("detail", json!(true))).status, status);
        assert_eq!(client.get("/v1/models/reflex-default").status, status);
        assert_eq!(client.post("/v1/models/reflex-default/activate", "").status, status);
    }
    assert_eq!(Server::start("").post("/v1/models/reflex-default/activate", "").problem(), (403, "forbidden"));
}

#[test]
fn a_keyless_service_refuses_foreign_pages() {
    let server = Server::start("");
    let status = |header, value: &str| server.with(header, value).post(TRACE, trace_json(Behaviour::Live)).status;
    assert_eq!(status("origin", &format!("http://{}", server.address)), 200);
    assert_eq!(
        [
            status("origin", "https://example.com"),
            status("origin", "null"),
            status("host", "rebound.example.com"),
            status("sec-fetch-site", "cross-site")
        ],
        [403; 4]
    );
}

#[test]
fn the_operator_limits_the_apcer_and_the_calls() {
    let server = Server::start("--max-apcer 0.02 --calls trace");
    let at = |point: &str| server.post(TRACE, trace_with("operating_point", json!(point)));
    assert_eq!(at("apcer:0.02").json["operating_point"]["name"], "apcer:0.02");
    assert_eq!([at("apcer:0.03").problem(), at("apcer:0.0001").problem()], [(422, "operating_point_refused"); 2]);
    assert_eq!(server.form("verify/sequence", &mut crate::common::live_form()).problem(), (403, "forbidden"));
    assert_eq!(
        Server::start("--require-challenge").post(TRACE, trace_json(Behaviour::Live)).json["field"],
        "challenge"
    );
}

#[test]
fn every_bad_setting_is_reported_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let (_, complaint) = run(folder.path(), "serve --listen 0.0.0.0:0 --max-apcer 5", 2);
    assert!(complaint.contains("--allow-anonymous") && complaint.contains("--max-apcer"), "{complaint}");
    std::fs::write(folder.path().join("keys"), "\n").unwrap();
    assert!(run(folder.path(), "serve --api-key-file keys", 2).1.contains("empty"));
}

#[test]
fn keys_come_from_files_and_never_reach_the_log() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys"), "first-secret\r\nsecond-secret\r\n").unwrap();
    let process = Process::start(folder.path(), "--api-key-file keys --log debug,sqlx=warn");
    let traced = process.client.with("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");
    let reply = traced.with_key("second-secret").post(TRACE, trace_json(Behaviour::Live));
    assert_eq!((reply.verdict(), traced.with_key("wrong-secret").get("/v1/models").status), ("live", 401));
    let log = process.kill();
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()) && !log.contains("secret"), "{log}");
    assert!(
        log.contains(reply.json["request_id"].as_str().unwrap()) && log.contains("0af7651916cd43dd8448eb211c80319c"),
        "{log}"
    );
}

#[test]
fn a_comment_is_no_key_and_a_name_is_no_key() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys"), "# lobby sensor\n\ngate first#secret # until May\nbare-secret\n")
        .unwrap();
    std::fs::write(folder.path().join("admins"), "  #ops\nann boss-secret\n").unwrap();
    let process = Process::start(folder.path(), "--api-key-file keys --admin-key-file admins");
    let status = |key: &str| process.client.with_key(key).get("/v1/models").status;
    assert_eq!(["first#secret", "bare-secret", "boss-secret"].map(status), [200; 3]);
    assert_eq!(
        ["#", "lobby", "sensor", "gate", "first", "until", "#ops", "ann", "gate first#secret"].map(status),
        [401; 9]
    );
}

#[test]
fn a_bad_key_file_is_named_by_its_line_and_never_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("gate a-long-enough-secret\nlobby short-secret\n", "line 2: away from loopback a key needs 16"),
        ("the lobby a-long-enough-secret\n", "line 1: expected KEY or NAME KEY"),
        ("gate a-long-enough-secret\nlobby a-long-enough-secret\n", "another name"),
        ("anonymous a-long-enough-secret\n", "a name is"),
        ("# nothing yet\n", "empty"),
    ];
    for (file, cause) in cases {
        std::fs::write(folder.path().join("keys"), file).unwrap();
        let complaint = run(folder.path(), "serve --listen 0.0.0.0:0 --api-key-file keys", 2).1;
        assert!(complaint.contains(cause) && !complaint.contains("-secret"), "{complaint}");
    }
    assert!(run(folder.path(), "serve --listen 0.0.0.0:0 --admin-key x", 2).1.contains("16 characters"));
}

#[cfg(unix)]
#[test]
fn keys_follow_their_file_and_a_rotated_one_keeps_its_names_records() {
    let folder = tempfile::tempdir().unwrap();
    let write = |keys: &str| std::fs::write(folder.path().join("keys"), keys).unwrap();
    write("gate old\n");
    let process = Process::start(folder.path(), "--api-key-file keys");
    let answer = process.client.with_key("old").post(TRACE, trace_json(Behaviour::Live)).json;
    let record = format!("/v1/verifications/{}", answer["request_id"].as_str().unwrap());
    let status = |key: &str| process.client.with_key(key).get(&record).status;
    write("gate new\nlobby other\n");
    eventually(|| status("new") == 200);
    assert_eq!(["old", "other"].map(status), [401, 404]);

    write("gate new and broken\n");
    process.signal("HUP");
    eventually(|| process.client.metric("irislive_reload_failed") == 1.0);
    assert!(status("new") == 200 && process.log().contains("SIGHUP"));
    write("# all revoked\n");
    eventually(|| status("new") == 401);
    assert_eq!(process.client.get("/v1/models").status, 401);
}

#[cfg(target_os = "linux")]
#[test]
fn the_service_leaves_no_core_dump() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::start(folder.path(), "");
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", process.child.id())).unwrap();
    assert_eq!(
        limits.split("Max core file size").nth(1).unwrap().split_whitespace().take(2).collect::<Vec<_>>(),
        ["0", "0"]
    );
}

/// Writes `NAME.crt` and `NAME.key` for each name. Each certificate signs itself.
pub fn certify(folder: &std::path::Path, names: &[&str]) {
    for name in names {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        std::fs::write(folder.join(format!("{name}.crt")), made.cert.pem()).unwrap();
        std::fs::write(folder.join(format!("{name}.key")), made.signing_key.serialize_pem()).unwrap();
    }
}

#[test]
fn a_renewed_certificate_is_served_with_no_restart() {
    let folder = tempfile::tempdir().unwrap();
    certify(folder.path(), &["own"]);
    let process = Process::start(folder.path(), "--tls-cert own.crt --tls-key own.key");
    std::fs::copy(folder.path().join("own.crt"), folder.path().join("old.crt")).unwrap();
    certify(folder.path(), &["own"]);
    let probe = |certificate: &str| format!("health --url https://{} --tls-cert {certificate}", process.client.address);
    eventually(|| crate::common::command(folder.path(), &probe("own.crt")).output().unwrap().status.success());
    run(folder.path(), &probe("old.crt"), 1);
}

#[test]
fn under_a_client_ca_only_the_probes_answer_without_its_certificate() {
    let folder = tempfile::tempdir().unwrap();
    certify(folder.path(), &["own", "client", "stranger"]);
    let process = Process::start(folder.path(), "--tls-cert own.crt --tls-key own.key --tls-client-ca client.crt");
    let url = format!("--url https://{} --tls-cert own.crt", process.client.address);
    run(folder.path(), &format!("health {url}"), 0);
    for transport in ["", "--grpc"] {
        let verdicts = |identity: &str, status| {
            let load = format!("load {url} {transport} {identity} --call trace --rate 10 --duration-s 0.1 --json");
            crate::common::run_json(folder.path(), &load, status)["verdicts"].clone()
        };
        assert_eq!(verdicts("--tls-client-cert client.crt --tls-client-key client.key", 0), 1);
        assert_eq!(verdicts("--tls-client-cert stranger.crt --tls-client-key stranger.key", 1), 0);
        assert_eq!(verdicts("", 1), 0);
    }
}

#[test]
fn tls_serves_both_transports_and_the_probe_trusts_only_its_certificate() {
    let folder = tempfile::tempdir().unwrap();
    certify(folder.path(), &["own", "other"]);
    let process = Process::start(folder.path(), "--tls-cert own.crt --tls-key own.key");
    let url = format!("--url https://{}", process.client.address);
    run(folder.path(), &format!("health {url} --tls-cert own.crt"), 0);
    run(folder.path(), &format!("health {url} --tls-cert other.crt"), 1);
    run(folder.path(), &format!("load {url} --tls-cert own.crt --grpc --call trace --duration-s 0.2"), 0);
    assert!(process.client.try_send("GET", "/healthz", "", &[]).is_err());
}

#[test]
fn a_client_given_an_issuer_trusts_its_certificates_under_their_own_names() {
    let (folder, mut authority) = (tempfile::tempdir().unwrap(), rcgen::CertificateParams::default());
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let [issuer_key, key] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let issuer = rcgen::CertifiedIssuer::self_signed(authority, issuer_key).unwrap();
    std::fs::write(folder.path().join("issuer.crt"), issuer.pem()).unwrap();
    std::fs::write(folder.path().join("own.key"), key.serialize_pem()).unwrap();
    for (name, status) in [("127.0.0.1", 0), ("irislive.test", 1)] {
        let own = rcgen::CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &issuer).unwrap();
        std::fs::write(folder.path().join("own.crt"), own.pem()).unwrap();
        let process = Process::start(folder.path(), "--tls-cert own.crt --tls-key own.key");
        run(folder.path(), &format!("health --url https://{} --tls-cert issuer.crt", process.client.address), status);
    }
}
