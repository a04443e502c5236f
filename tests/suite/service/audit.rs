//! The audit log: what a record holds, finding it, and seeing that it was edited.

use irislive::grpc::proto::ListVerificationsRequest;
use irislive::http::multipart::Form;
use irislive::simulate::Behaviour;
use serde_json::{Value, json};

use super::databases::{Database, on_both_engines};
use crate::common::server::{Client, Server};
use crate::common::{LIVE, run, run_json, trace_json};

on_both_engines!(
    a_search_finds_a_keys_own_records_newest_first,
    a_released_databases_records_become_searchable,
    an_edit_to_any_column_is_found
);

fn ids(records: &Value) -> String {
    records["verifications"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["transaction_id"].as_str().unwrap())
        .collect()
}

/// Records a verdict for each letter of `ids`: `live` for a vowel.
fn record(client: &Client, subject: &str, ids: &str) {
    for id in ids.chars() {
        let behaviour = if "aeiou".contains(id) { Behaviour::Live } else { Behaviour::Mistimed };
        client
            .post(&format!("/v1/verify/trace?subject={subject}&transaction_id={id}"), trace_json(behaviour))
            .verdict();
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

fn a_search_finds_a_keys_own_records_newest_first(database: &Database) {
    std::fs::write(database.folder.path().join("keys"), "gate one\nlobby two\n").unwrap();
    let server = Server::start(&format!(
        "{} --api-key-file {}/keys --admin-key boss",
        database.flag(),
        database.folder.path().display()
    ));
    let [one, two, boss] = ["one", "two", "boss"].map(|key| server.with_key(key));
    record(&one, "ann", "abc");
    record(&two, "ann", "ax");
    record(&one, "'--", "de");
    let found = |client: &Client, query: &str| ids(&client.get(&format!("/v1/verifications?{query}")).json);
    let middle = one.get("/v1/verifications?transaction_id=c").json["verifications"][0]["created_at"]
        .as_str()
        .unwrap()
        .to_owned();
    let cases = [
        ("", "edcba"),
        ("subject=ann", "cba"),
        ("subject='--&verdict=live", "e"),
        ("transaction_id=a&subject=ann", "a"),
        ("transaction_id=x", ""),
        ("verdict=live", "ea"),
        (&format!("since={middle}"), "edc"),
        (&format!("until={}&since=2020-01-01", middle.replace('Z', "+00:00")), "ba"),
    ];
    for (query, expected) in cases {
        assert_eq!(found(&one, query), expected, "{query}");
    }
    assert_eq!(["", "caller=lobby", "transaction_id=a"].map(|query| found(&boss, query)), ["edxacba", "xa", "aa"]);
    assert_eq!(one.get("/v1/verifications?caller=lobby").problem(), (403, "forbidden"));

    let (mut pages, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(query) = cursor {
        let page = one.get(&format!("/v1/verifications?limit=2{query}")).json;
        cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
        pages.push(ids(&page));
    }
    assert_eq!(pages, ["ed", "cb", "a"]);
    let request = two.request(ListVerificationsRequest { limit: Some(1), ..Default::default() });
    let page =
        server.runtime.block_on(async { server.grpc().await.list_verifications(request).await }).unwrap().into_inner();
    assert!(page.verifications.len() == 1 && page.next.is_some());

    let command = |words: &str| format!("audit {words} {}", database.flag());
    let here = database.folder.path();
    assert_eq!(ids(&run_json(here, &command("list --json --subject ann --caller gate"), 0)), "cba");
    assert!(run(here, &command("list --limit 1"), 0).0.contains("live"));
    let lines: Vec<Value> =
        run(here, &command("export"), 0).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(ids(&json!({"verifications": lines})), "abcaxde");
}

fn a_released_databases_records_become_searchable(database: &Database) {
    let mut url = database.url.clone();
    url.extend(url.starts_with("sqlite").then_some("?mode=rwc"));
    database.block_on(async {
        let pool = sqlx::AnyPool::connect(&url).await.unwrap();
        sqlx::migrate!().run_to(1, &pool).await.unwrap();
        pool.close().await;
    });
    // As that release writes them, before the upgrade and from a replica that is still running during it.
    let write = |from: u32, to: u32| {
        database.execute(&format!(
            "INSERT INTO verifications (request_id, caller, created_ms, record) \
             WITH RECURSIVE n(i) AS (SELECT {from} UNION ALL SELECT i + 1 FROM n WHERE i < {to}) \
             SELECT 'old-' || i, 'anonymous', i / 3, '{{\"verdict\":\"live\",\"transaction_id\":\"t' || i || '\"}}' FROM n"
        ));
    };
    write(1, 1200);
    let server = Server::start(&format!("{} --audit-retention-days 1e6", database.flag()));
    write(1201, 1210);
    for id in ["t1", "t1200", "t1210"] {
        crate::common::server::eventually(|| {
            server.get(&format!("/v1/verifications?transaction_id={id}")).status != 503
        });
        assert_eq!(ids(&server.get(&format!("/v1/verifications?transaction_id={id}&verdict=live")).json), id);
    }
    let here = database.folder.path();
    assert!(run(here, &format!("audit verify {}", database.flag()), 0).0.starts_with("0 of 1210 records failed"));
    assert_eq!(
        run(here, &format!("audit export {}", database.flag()), 0)
            .0
            .lines()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        1210
    );
}

fn an_edit_to_any_column_is_found(database: &Database) {
    let here = database.folder.path();
    super::receipts::write_signing_key(&here.join("key.pem"));
    let server =
        Server::start(&format!("{} --max-attempts 20 --signing-key {}/key.pem", database.flag(), here.display()));
    std::fs::write(here.join("jwks.json"), server.get("/.well-known/jwks.json").text).unwrap();
    record(&server, "ann", "bcdfghjk");
    let verify = |flags: &str, status| run(here, &format!("audit verify {} {flags}", database.flag()), status).0;
    assert!(verify("--jwks jwks.json", 0).starts_with("0 of 8"));

    // An editor who knows the format makes the digest anew, and keeps the signature or drops it.
    for (id, keeps_signature) in [("b", true), ("c", false)] {
        let search = irislive::internals::Search { transaction_id: Some(id.into()), limit: 1, ..Default::default() };
        let mut row = database.block_on(async { database.store().await.search(&search).await.unwrap().rows.remove(0) });
        row.subject = Some("bo".into());
        let seal = format!("{}{}", row.digest(), if keeps_signature { &row.seal.as_ref().unwrap()[64..] } else { "" });
        database.execute(&format!(
            "UPDATE verifications SET subject = 'bo', seal = '{seal}' WHERE transaction_id = '{id}'"
        ));
    }
    verify("", 0);
    assert!(verify("--signing-key key.pem", 1).contains("2 of 8"));

    let edits = [
        "record = replace(record, 'anonymous', 'gate')",
        "verdict = 'live'",
        "caller = 'gate'",
        "created_ms = created_ms - 1",
        "seal = NULL",
    ];
    for (id, edit) in "dfghj".chars().zip(edits) {
        database.execute(&format!("UPDATE verifications SET {edit} WHERE transaction_id = '{id}'"));
    }
    let (said, untouched) =
        (verify("", 1), &database.texts("SELECT request_id FROM verifications WHERE transaction_id = 'k'")[0]);
    assert!(said.contains("5 of 8") && !said.contains(untouched), "{said}");
}

#[test]
fn a_record_and_its_capture_are_enough_to_reach_the_same_verdict_again() {
    let server = Server::start("");
    let mut form = Form::default();
    let times_s: Vec<f64> = (0..54).map(|at| 100.0 + f64::from(at) / 30.0 + 0.002 * f64::from(at % 3)).collect();
    form.add("times_s", json!(times_s).to_string())
        .add("light_on_s", "100.5")
        .add("light_off_s", "102")
        .add("width", "640")
        .add("height", "480");
    form.add("enrolled_ratio", "0.3")
        .add("operating_point", "apcer:0.05")
        .add_all("frame", LIVE.iter().map(|frame| frame.pixels()));
    let first = server.form("verify/sequence", &mut form).json;
    let record = server.get(&format!("/v1/verifications/{}", first["request_id"].as_str().unwrap())).json;
    assert_eq!(
        (&record["frame_count"], &record["stimulus"]["flashes"]),
        (&json!(54), &json!([{"on_s": 100.5, "off_s": 102.0}]))
    );

    let mut again = Form::default();
    for (name, value) in record["fields"].as_object().unwrap().iter().chain(record["timing"].as_object().unwrap()) {
        again.add(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    again
        .add("model", record["model"]["name"].as_str().unwrap())
        .add_all("frame", LIVE.iter().map(|frame| frame.pixels()));
    let mut second = server.form("verify/sequence", &mut again).json;
    second["request_id"] = first["request_id"].clone();
    assert_eq!(first, second);
}

#[test]
fn strangers_on_a_network_cannot_list_each_others_records() {
    let folder = tempfile::tempdir().unwrap();
    let mut serve = crate::common::command(folder.path(), "serve --listen 0.0.0.0:0 --allow-anonymous");
    let mut process = crate::common::server::Process::spawn(&mut serve);
    process.client.address = process.client.address.replace("0.0.0.0", "127.0.0.1");
    assert_eq!(process.client.get("/v1/verifications").problem(), (401, "unauthorized"));
}
