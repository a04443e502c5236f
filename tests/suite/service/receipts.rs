//! Receipts, and the rotation of their keys. `integrating.rs` has a stock library check one.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use irislive::simulate::Behaviour;
use ring::signature::{ED25519, UnparsedPublicKey};
use serde_json::{Value, json};

use crate::common::server::{Process, Server, eventually};
use crate::common::{live_form, run, trace_json};

pub fn write_signing_key(path: &Path) {
    std::fs::write(path, rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap().serialize_pem()).unwrap();
}

/// The claims of `receipt`, if one of the keys in `jwks` signed it.
fn checked(receipt: &Value, jwks: &Value) -> Option<Value> {
    let (signed, signature) = receipt.as_str()?.rsplit_once('.')?;
    let [header, claims] = <[&str; 2]>::from(signed.split_once('.')?)
        .map(|part| serde_json::from_slice::<Value>(&BASE64.decode(part).unwrap()).unwrap());
    let key = jwks["keys"].as_array()?.iter().find(|key| key["kid"] == header["kid"] && header["alg"] == "EdDSA")?;
    let key = UnparsedPublicKey::new(&ED25519, BASE64.decode(key["x"].as_str()?).ok()?);
    key.verify(signed.as_bytes(), &BASE64.decode(signature).ok()?).ok().map(|()| claims)
}

#[test]
fn a_receipt_binds_the_verdict_to_its_capture_its_light_and_its_ids() {
    let folder = tempfile::tempdir().unwrap();
    write_signing_key(&folder.path().join("key.pem"));
    let server = Server::start(&format!("--api-key one --signing-key {}/key.pem", folder.path().display()));
    let answer = server
        .with_key("one")
        .form("verify/sequence?return_frames=true", live_form().add("subject", "ann").add("transaction_id", "t"))
        .json;
    let claims = checked(&answer["receipt"], &server.get("/.well-known/jwks.json").json).unwrap();
    for name in ["verdict", "request_id", "capture_digest", "transaction_id", "subject", "model", "frame_count"] {
        assert!(!answer[name].is_null() && claims[name] == answer[name], "{name}");
    }
    for pointer in
        ["/best_frames/0/digest", "/best_frames/0/iris", "/operating_point/threshold", "/operating_point/apcer"]
    {
        assert_eq!(claims.pointer(pointer).unwrap(), answer.pointer(pointer).unwrap());
    }
    assert_eq!(
        (&claims["stimulus"], &claims["timing"]),
        (&json!({"flashes": [{"on_s": 0.5, "off_s": null}]}), &json!({"fps": 30.0}))
    );
    assert!(claims["iat"].as_i64().unwrap().abs_diff(jiff::Timestamp::now().as_second()) < 100);
    assert!(answer["receipt"].as_str().unwrap().len() < 4000, "it fits in a header");
    let record =
        server.with_key("one").get(&format!("/v1/verifications/{}", answer["request_id"].as_str().unwrap())).json;
    assert_eq!(record["receipt"], answer["receipt"]);

    let unsigned = Server::start("");
    assert_eq!(unsigned.post("/v1/verify/trace", trace_json(Behaviour::Live)).json.get("receipt"), None);
    assert_eq!(unsigned.get("/.well-known/jwks.json").json, json!({"keys": []}));
}

#[test]
fn after_a_rotation_the_new_key_signs_and_the_old_ones_receipts_still_check() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, spare] = ["first.pem", "second.pem", "spare.pem"].map(|name| folder.path().join(name));
    [&first, &second].into_iter().for_each(|path| write_signing_key(path));
    let process = Process::start(folder.path(), "--signing-key first.pem --signing-key second.pem");
    let receipt = || process.client.post("/v1/verify/trace", trace_json(Behaviour::Live)).json["receipt"].clone();
    let keys = || process.client.get("/.well-known/jwks.json").json;
    let (old, before) = (receipt(), keys());
    for (from, to) in [(&first, &spare), (&second, &first), (&spare, &second)] {
        std::fs::rename(from, to).unwrap();
    }
    eventually(|| keys()["keys"] == json!([before["keys"][1], before["keys"][0]]));
    let only = |index: usize| json!({"keys": [before["keys"][index]]});
    assert!(checked(&old, &keys()).is_some() && checked(&old, &only(1)).is_none());
    assert!(checked(&receipt(), &only(1)).is_some());
}

#[test]
fn a_key_of_another_kind_stops_the_start() {
    let folder = tempfile::tempdir().unwrap();
    super::access::certify(folder.path(), &["ecdsa"]);
    assert!(run(folder.path(), "serve --signing-key ecdsa.key", 2).1.contains("openssl genpkey -algorithm ed25519"));
}
