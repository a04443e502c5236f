//! Opening a database: its connections' settings, and its migrations.

use sqlx::Error::PoolTimedOut;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{AnyPool, Connection};
use tokio::time::timeout;

use super::address::Engine;
use super::failure::CALL_TIMEOUT;
use super::writer::Writer;
use super::{Address, Store};
use crate::error::fail;
use crate::{Code, Error, Result};

static MIGRATOR: Migrator = sqlx::migrate!();

/// Each statement is short, so a few connections serve a replica, and ten replicas fit PostgreSQL's default of 100.
const POSTGRES_CONNECTIONS: u32 = 8;
/// SQLite has one writer, beside which these read.
const SQLITE_READERS: u32 = 3;

/// A commit waits for the disk, and so survives a power cut. macOS needs `fullfsync` for that.
const SQLITE_SETTINGS: &str =
    "PRAGMA busy_timeout = 4000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
/// The server gives up before the client does. Otherwise each abandoned statement would keep a backend waiting.
const POSTGRES_SETTINGS: &str =
    "SET lock_timeout = '2s'; SET statement_timeout = '4s'; SET idle_in_transaction_session_timeout = '10s'";
/// A migration of a large table, and the wait for another process's, may take minutes.
const SQLITE_MIGRATION_SETTINGS: &str = "PRAGMA busy_timeout = 600000";
const POSTGRES_MIGRATION_SETTINGS: &str = "SET lock_timeout = 0; SET statement_timeout = 0";

/// What to do where there is no database, or one with none of the tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    /// Make it.
    Create,
    /// Fail, and leave nothing behind.
    Refuse,
}

impl Store {
    /// Connects, and applies any migrations.
    pub async fn open(address: &Address, if_missing: IfMissing) -> Result<Self> {
        if if_missing == IfMissing::Refuse && address.is_missing_file() {
            fail!(NotFound, "there is no database at {address}; name the service's with --database");
        }
        sqlx::any::install_default_drivers();
        let writers = pool(address, 1).await?;
        let version = version(&writers).await;
        if if_missing == IfMissing::Refuse && version.is_none() {
            writers.close().await;
            fail!(NotFound, "{address} holds no irislive database; name the service's with --database");
        }
        if version != MIGRATOR.iter().map(|migration| migration.version).max() {
            migrate(&writers, address).await.map_err(|cause| match cause {
                MigrateError::VersionMissing(_) => {
                    cannot_open("the database is from a newer release; upgrade irislive")
                }
                cause => cannot_open(format!("the database's tables cannot be set up: {cause}")),
            })?;
        }
        let readers = match address.engine {
            Engine::SqliteFile(_) => pool(address, SQLITE_READERS).await?,
            Engine::SqliteMemory | Engine::Postgres(_) => writers.clone(),
        };
        let writer = if address.is_postgres() { Writer::postgres(writers) } else { Writer::sqlite(writers) };
        Ok(Self { readers, writer, is_new: version.is_none() })
    }
}

async fn pool(address: &Address, sqlite_connections: u32) -> Result<AnyPool> {
    let settings = if address.is_postgres() { POSTGRES_SETTINGS } else { SQLITE_SETTINGS };
    let options = AnyPoolOptions::new()
        // Half of a call's time is left for its statement.
        .acquire_timeout(CALL_TIMEOUT / 2)
        .after_connect(move |connection, _| {
            Box::pin(async move { sqlx::raw_sql(settings).execute(connection).await.map(drop) })
        });
    let options = match address.is_postgres() {
        // sqlx pings each connection that it takes back, with no time limit. After a failover, those to the old server
        // would fill the pool until TCP gave up on them.
        true => options.max_connections(POSTGRES_CONNECTIONS).after_release(|connection, _| {
            Box::pin(async {
                timeout(CALL_TIMEOUT, connection.ping()).await.unwrap_or(Err(PoolTimedOut)).map(|()| true)
            })
        }),
        // A connection is never retired, since an in-memory database would go with it.
        false => {
            options.max_connections(sqlite_connections).idle_timeout(None).max_lifetime(None).test_before_acquire(false)
        }
    };
    options.connect(&address.url).await.map_err(|cause| match cause {
        // sqlx retries a refused connection or setting until its time is up, and reports only the time.
        PoolTimedOut if address.is_postgres() => {
            cannot_open("nothing accepts connections at the host and port in --database")
        }
        PoolTimedOut => cannot_open("the file in --database is not a SQLite database, or cannot be written"),
        cause => cannot_open(format!("the database cannot be opened: {cause}")),
    })
}

/// The last migration that was applied, or `None` for a database that has had none.
async fn version(pool: &AnyPool) -> Option<i64> {
    sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(pool).await.ok().flatten()
}

async fn migrate(pool: &AnyPool, address: &Address) -> Result<(), MigrateError> {
    let mut connection = pool.acquire().await?;
    if address.is_postgres() {
        // The migrator takes a lock of its own, which closing the connection releases whatever happens.
        connection.close_on_drop();
        sqlx::raw_sql(POSTGRES_MIGRATION_SETTINGS).execute(&mut *connection).await?;
        return MIGRATOR.run_direct(None, &mut *connection, false).await;
    }
    // On SQLite it takes none, so processes that start together take turns at this transaction.
    sqlx::raw_sql(SQLITE_MIGRATION_SETTINGS).execute(&mut *connection).await?;
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    MIGRATOR.run_direct(None, &mut *transaction, false).await?;
    transaction.commit().await?;
    Ok(sqlx::raw_sql(SQLITE_SETTINGS).execute(&mut *connection).await.map(drop)?)
}

fn cannot_open(problem: impl ToString) -> Error {
    Error::new(Code::Unavailable, problem)
}
