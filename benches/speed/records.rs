//! Searches in a million audit records, and what signing, attempt limits and idempotency add to a verdict.
//!
//! PostgreSQL is measured too where `IRISLIVE_TEST_POSTGRES` names a server.

use std::time::Instant;

use irislive::simulate::{Behaviour, Recording};

use crate::binary::Server;
use crate::databases::Database;
use crate::{median, micros};

const RECORDS: usize = 1_000_000;
const VERDICTS: usize = 1000;

pub fn run() {
    let has_postgres = std::env::var_os("IRISLIVE_TEST_POSTGRES").is_some();
    for (engine, database) in
        [("SQLite", Database::sqlite())].into_iter().chain(has_postgres.then(|| ("PostgreSQL", Database::postgres())))
    {
        let here = database.folder.path().display();
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap().serialize_pem();
        std::fs::write(format!("{here}/key.pem"), key).unwrap();
        std::fs::write(format!("{here}/keys"), "busy busy\nquiet quiet\n").unwrap();
        let flags = format!("{} --api-key-file {here}/keys --admin-key admin", database.flag());
        let (plain, signing) = (Server::serve(&flags), Server::serve(&format!("{flags} --signing-key {here}/key.pem")));
        println!("{engine}, empty:");
        overhead(&plain, &signing);
        fill(&database);
        println!("{engine}, with {RECORDS} records:");
        overhead(&plain, &signing);
        searches(&plain);
    }
}

/// Copies of a real record over the last 80 days. One key has 1 in 1,000, a subject has 10, and 1 in 10,000 is an attack.
fn fill(database: &Database) {
    let start_ms = jiff::Timestamp::now().as_millisecond() - 7000 * RECORDS as i64;
    let record = &database.texts("SELECT record FROM verifications WHERE subject IS NULL LIMIT 1")[0];
    database.execute(&format!(
        "INSERT INTO verifications (request_id, caller, created_ms, verdict, transaction_id, subject, retry_key, record, seal) \
         WITH RECURSIVE n(i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < {RECORDS}) \
         SELECT 'r' || (i + {RECORDS}), CASE WHEN i % 1000 = 1 THEN 'quiet' ELSE 'busy' END, {start_ms} + 7000 * i, \
         CASE WHEN i % 10000 = 2 THEN 'attack' ELSE 'live' END, 't' || i, 's' || (i % 100000), 'k' || i, '{record}', '' FROM n"
    ));
    // PostgreSQL does this by itself within a minute. SQLite never does.
    if database.url.starts_with("postgres") {
        database.execute("ANALYZE");
    }
}

fn searches(service: &Server) {
    let (agent, month_ago) = (ureq::agent(), jiff::Timestamp::now() - std::time::Duration::from_secs(30 * 86_400));
    let queries = [
        "",
        "transaction_id=t500",
        "transaction_id=absent",
        "subject=s77&verdict=live",
        "verdict=attack",
        "verdict=live",
    ];
    for query in queries
        .map(str::to_owned)
        .into_iter()
        .chain([format!("until={month_ago:.0}"), format!("since={month_ago:.0}&verdict=undetermined")])
    {
        let [busy, quiet, admin] = ["busy", "quiet", "admin"].map(|key| {
            let request = || {
                agent
                    .get(format!("{}/v1/verifications?{query}", service.url))
                    .header("authorization", format!("Bearer {key}"))
            };
            micros(|| request().call().unwrap().into_body().read_to_vec().unwrap()) / 1e3
        });
        println!("  search as the busy key {busy:5.1} ms, the quiet one {quiet:5.1}, the admin {admin:5.1}  ?{query}");
    }
}

/// Calls alternate, so that both kinds meet the same noise.
fn overhead(plain: &Server, signing: &Server) {
    let agent = ureq::agent();
    for behaviour in [Behaviour::Live, Behaviour::Mistimed] {
        let trace = Recording::new(behaviour, 1).trace().unwrap();
        let body = serde_json::json!({"t_s": trace.t_s(), "size": trace.size(), "light_on_s": 0.5}).to_string();
        let timed = |request: ureq::RequestBuilder<_>| {
            let started = Instant::now();
            request.header("authorization", "Bearer busy").send(&body).unwrap().into_body().read_to_vec().unwrap();
            started.elapsed().as_secs_f64() * 1e3
        };
        let both = |_| {
            let id = uuid::Uuid::new_v4().to_string();
            let full = agent.post(format!("{}/v1/verify/trace?subject={id}&transaction_id={id}", signing.url));
            (timed(agent.post(format!("{}/v1/verify/trace", plain.url))), timed(full.header("idempotency-key", id)))
        };
        let (bare, full): (Vec<_>, Vec<_>) = (0..VERDICTS).map(both).unzip();
        let (bare, full) = (median(bare), median(full));
        println!(
            "  a {behaviour} trace: {bare:.2} ms, and {:.2} ms more when signed, limited and retryable",
            full - bare
        );
    }
}
