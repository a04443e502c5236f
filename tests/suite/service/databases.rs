//! Empty databases of either engine, and SQL on them from outside the service.

use irislive::internals::{Address, IfMissing, Store};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tokio::runtime::Runtime;

pub struct Database {
    pub url: String,
    pub folder: tempfile::TempDir,
    runtime: Runtime,
}

/// A connection that stays open, and so can hold a lock.
pub struct Session<'a>(&'a Runtime, AnyConnection);

impl Database {
    /// A SQLite file that is not there yet.
    pub fn sqlite() -> Self {
        sqlx::any::install_default_drivers();
        let folder = tempfile::tempdir().unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { url: format!("sqlite://{}/test.db", folder.path().display()), folder, runtime }
    }

    /// A new database on the server at `IRISLIVE_TEST_POSTGRES`.
    pub fn postgres() -> Self {
        let url = std::env::var("IRISLIVE_TEST_POSTGRES").expect("IRISLIVE_TEST_POSTGRES is set");
        let (server, name) = (Self { url, ..Self::sqlite() }, format!("test_{}", uuid::Uuid::new_v4().simple()));
        server.execute(&format!("CREATE DATABASE {name}"));
        Self { url: format!("{}/{name}", server.url.rsplit_once('/').unwrap().0), ..server }
    }

    /// The flag that names it.
    pub fn flag(&self) -> String {
        format!("--database {}", self.url)
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub async fn store(&self) -> Store {
        Store::open(&Address::parse(&self.url).unwrap(), IfMissing::Create).await.unwrap()
    }

    pub fn session(&self) -> Session<'_> {
        Session(&self.runtime, self.block_on(AnyConnection::connect(&self.url)).unwrap())
    }

    pub fn execute(&self, sql: &str) {
        self.session().execute(sql);
    }

    /// The first column of each row, which must be text.
    pub fn texts(&self, sql: &str) -> Vec<String> {
        let mut session = self.session();
        self.block_on(sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut session.1)).unwrap()
    }
}

impl Session<'_> {
    pub fn execute(&mut self, sql: &str) {
        self.0.block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.1)).unwrap();
    }
}

/// Declares a test of `$check` on each engine.
macro_rules! on_both_engines {
    ($($check:ident),+ $(,)?) => {$(
        mod $check {
            use crate::service::databases::Database;

            #[test]
            fn on_sqlite() {
                super::$check(&Database::sqlite());
            }

            #[test]
            #[ignore = "needs a PostgreSQL server at IRISLIVE_TEST_POSTGRES"]
            fn on_postgres() {
                super::$check(&Database::postgres());
            }
        }
    )+};
}
pub(crate) use on_both_engines;
