//! A database that is stopped, read-only, full or slow: the service says so, recovers, and sends no verdict unrecorded.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use irislive::simulate::Behaviour;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};

use super::databases::Database;
use crate::common::server::{Client, Process, Server, eventually};
use crate::common::{run, trace_json};

const TRACE: &str = "/v1/verify/trace";

/// Ends a loop on another thread, even if a test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Sends traces throughout an outage that `begin` causes and `end` mends. Gives the ids of the verdicts that came
/// back, and of those that the database holds.
fn through_outage<T>(
    client: &Client,
    database: &Database,
    begin: impl FnOnce() -> T,
    end: impl FnOnce(T),
) -> [BTreeSet<String>; 2] {
    let (received, is_over, body) = (Mutex::new(BTreeSet::new()), AtomicBool::new(false), trace_json(Behaviour::Live));
    let count = || received.lock().unwrap().len();
    std::thread::scope(|threads| {
        let _stop = Stop(&is_over);
        for _ in 0..4 {
            threads.spawn(|| {
                while !is_over.load(Relaxed) {
                    let reply = client.post(TRACE, &body);
                    match reply.status {
                        200 => {
                            _ = received.lock().unwrap().insert(reply.json["request_id"].as_str().unwrap().to_owned())
                        }
                        _ => assert_eq!(reply.problem(), (503, "unavailable")),
                    }
                    std::thread::sleep(Duration::from_millis(10));
                }
            });
        }
        eventually(|| count() >= 10);
        let outage = begin();
        eventually(|| client.get("/readyz").status == 503);
        assert_eq!((client.post(TRACE, &body).status, client.get("/healthz").status), (503, 200));
        let before = count();
        end(outage);
        eventually(|| client.get("/readyz").status == 200 && count() >= before + 10);
    });
    [received.into_inner().unwrap(), database.texts("SELECT request_id FROM verifications").into_iter().collect()]
}

#[test]
fn a_sqlite_file_that_another_process_has_locked() {
    let database = Database::sqlite();
    let server = Server::start(&database.flag());
    let lock = || {
        let mut session = database.session();
        session.execute("BEGIN IMMEDIATE");
        session
    };
    let [received, recorded] = through_outage(&server, &database, lock, |mut session| session.execute("ROLLBACK"));
    assert_eq!(received, recorded);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sqlite_file_that_cannot_grow() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let (database, mut shell) = (Database::sqlite(), std::process::Command::new("sh"));
    // Past its limit on a file's size, a process that ignores this signal gets errors, as on a full disk.
    let script = format!("trap '' XFSZ; exec \"$0\" serve --listen 127.0.0.1:0 {}", database.flag());
    let process = Process::spawn(shell.args(["-c", &script, env!("CARGO_BIN_EXE_irislive")]));
    let limit = |current| {
        prlimit(Some(Pid::from_child(&process.child)), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    let fill = || limit(Some(std::fs::metadata(database.folder.path().join("test.db-wal")).unwrap().len() + 100_000));
    let [received, recorded] = through_outage(&process.client, &database, fill, |_| _ = limit(None));
    assert_eq!(received, recorded);
}

#[test]
fn a_sqlite_file_that_is_read_only() {
    let database = Database::sqlite();
    let answer = Server::start(&database.flag()).post(TRACE, trace_json(Behaviour::Live)).json;
    let server = Server::start(&format!("{}?mode=ro", database.flag()));
    assert_eq!([server.get("/readyz").status, server.post(TRACE, trace_json(Behaviour::Live)).status], [503; 2]);
    assert_eq!(server.get(&format!("/v1/verifications/{}", answer["request_id"].as_str().unwrap())).status, 200);
}

#[test]
fn a_long_purge_delays_neither_a_rollback_nor_verdicts() {
    let database = Database::sqlite();
    let here = database.folder.path();
    std::fs::write(here.join("model.json"), super::store::fixture("reflex").to_json()).unwrap();
    for step in ["import model.json", "activate fixture-reflex --allow-simulated"] {
        run(here, &format!("models {step} {}", database.flag()), 0);
    }
    // Each deletion is made slow, so that the purge outlasts the test.
    database.execute(
        "INSERT INTO verifications (request_id, caller, created_ms, record) \
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) SELECT i, 'old', i, '{}' FROM n; \
         CREATE TRIGGER slow AFTER DELETE ON verifications BEGIN SELECT length(hex(randomblob(50000))); END",
    );
    let server = Server::start(&format!("{} --allow-simulated", database.flag()));
    run(here, &format!("models rollback {}", database.flag()), 0);
    eventually(|| server.post(TRACE, trace_json(Behaviour::Live)).json["model"]["name"] == "reflex-default");
    assert!(!database.texts("SELECT request_id FROM verifications WHERE caller = 'old' LIMIT 1").is_empty());
}

/// What lies between the service and its PostgreSQL server.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    /// Connections are closed, as by a server that has stopped.
    Down,
    /// Nothing comes through, as from a host that has vanished.
    Silent,
}

/// The URL of `database` through a relay on loopback, and the relay's switch.
fn relayed(database: &Database) -> (String, Arc<tokio::sync::watch::Sender<Link>>) {
    let (url, switch) = (url::Url::parse(&database.url).unwrap(), Arc::new(tokio::sync::watch::Sender::new(Link::Up)));
    let (server, link) = (url.socket_addrs(|| Some(5432)).unwrap()[0], switch.clone());
    let address = database.block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut link = link.subscribe();
                tokio::spawn(async move {
                    let mut server = TcpStream::connect(server).await.unwrap();
                    tokio::select! {
                        biased;
                        _ = link.wait_for(|link| *link != Link::Up) => {}
                        _ = copy_bidirectional(&mut client, &mut server) => return,
                    }
                    _ = link.wait_for(|link| *link != Link::Silent).await;
                });
            }
        });
        address
    });
    (database.url.replace(&format!("{}:{}", url.host_str().unwrap(), server.port()), &address.to_string()), switch)
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
fn a_postgres_that_stops_or_falls_silent() {
    for outage in [Link::Down, Link::Silent] {
        let database = Database::postgres();
        let (url, link) = relayed(&database);
        let server = Server::start(&format!("--database {url}"));
        let (cut, mend) = (|| link.send_replace(outage), |_| _ = link.send_replace(Link::Up));
        let [received, recorded] = through_outage(&server, &database, cut, mend);
        // A commit whose confirmation was lost is recorded and not sent.
        assert!(received.is_subset(&recorded) && recorded.len() <= received.len() + 4);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
fn a_postgres_that_is_read_only() {
    let database = Database::postgres();
    let (server, name) = (Server::start(&database.flag()), database.url.rsplit('/').next().unwrap());
    let set = |state: &str| {
        let mut session = database.session();
        session.execute("SET default_transaction_read_only = off");
        session.execute(&format!("ALTER DATABASE {name} SET default_transaction_read_only = {state}"));
        session.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
    };
    let [received, recorded] = through_outage(&server, &database, || set("on"), |()| set("off"));
    assert!(received.is_subset(&recorded) && recorded.len() <= received.len() + 4);
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
fn a_postgres_whose_disk_is_full() {
    let database = Database::postgres();
    let server = Server::start(&database.flag());
    let fill = "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'; \
                CREATE TRIGGER full_disk BEFORE INSERT ON verifications FOR EACH ROW EXECUTE FUNCTION full_disk()";
    let free = |()| database.execute("DROP FUNCTION full_disk CASCADE");
    let [received, recorded] = through_outage(&server, &database, || database.execute(fill), free);
    assert_eq!(received, recorded);
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
fn a_postgres_table_that_is_locked_gets_no_more_connections_than_the_pool_has() {
    let database = Database::postgres();
    let server = Server::start(&database.flag());
    let lock = || {
        let mut session = database.session();
        session.execute("BEGIN; LOCK TABLE verifications");
        session
    };
    let [received, recorded] = through_outage(&server, &database, lock, |mut session| {
        std::thread::sleep(Duration::from_secs(12));
        let waiting = database.texts(
            "SELECT state FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
        );
        assert!(waiting.len() <= 1, "only the service's own trial waits: {waiting:?}");
        session.execute("ROLLBACK");
    });
    assert_eq!(received, recorded);
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
fn a_postgres_whose_commits_take_longer_than_a_request_may() {
    let database = Database::postgres();
    let server = Server::start(&format!("{} --request-timeout-s 5", database.flag()));
    let slow = "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS \
                'BEGIN IF EXISTS (SELECT FROM slowness) THEN PERFORM pg_sleep(6); END IF; RETURN NULL; END'; \
                CREATE TABLE slowness (is_on BOOLEAN); CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON verifications \
                DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow()";
    database.execute(slow);
    let begin = || database.execute("INSERT INTO slowness VALUES (TRUE)");
    let [received, recorded] = through_outage(&server, &database, begin, |()| database.execute("DELETE FROM slowness"));
    assert_eq!(received, recorded);
}

#[test]
#[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES, with TLS under IRISLIVE_TEST_POSTGRES_ROOT"]
fn a_root_certificate_that_is_given_is_checked() {
    let (database, root) = (Database::postgres(), std::env::var("IRISLIVE_TEST_POSTGRES_ROOT").unwrap());
    let here = database.folder.path();
    super::access::certify(here, &["wrong"]);
    std::fs::write(here.join("model.json"), super::store::fixture("reflex").to_json()).unwrap();
    for mode in ["sslmode=require&", "sslmode=verify-full&", ""] {
        let import = |root: &str| format!("models import model.json {}?{mode}sslrootcert={root}", database.flag());
        assert!(run(here, &import("wrong.crt"), 2).1.contains("certificate"), "{mode}");
        run(here, &import(&root), 0);
    }
}
