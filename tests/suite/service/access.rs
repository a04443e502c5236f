//! Keys, foreign pages, TLS and the operator's limits on what callers may choose.

use irislive::simulate::Behaviour;
use serde_json::{Value, json};

use crate::common::server::{Process, Server};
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
fn tls_serves_both_transports_and_the_probe_trusts_only_its_certificate() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["own", "other"] {
        let made = rcgen::generate_simple_self_signed(["irislive.test".to_owned()]).unwrap();
        std::fs::write(folder.path().join(format!("{name}.crt")), made.cert.pem()).unwrap();
        std::fs::write(folder.path().join(format!("{name}.key")), made.signing_key.serialize_pem()).unwrap();
    }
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
