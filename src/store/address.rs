//! Where a database is.

use std::path::PathBuf;

use sqlx::sqlite::SqliteConnectOptions;
use url::Url;

use crate::{Error, Result};

/// A database's URL, checked. It is shown without its password.
#[derive(Clone)]
pub struct Address {
    pub(super) url: String,
    pub(super) engine: Engine,
}

#[derive(Clone, PartialEq)]
pub(super) enum Engine {
    SqliteFile(PathBuf),
    SqliteMemory,
    /// With the host and the database's name.
    Postgres(String),
}

impl Address {
    /// Reads `sqlite://PATH` or `postgres://…`.
    pub fn parse(url: &str) -> Result<Self> {
        let invalid = |problem: &dyn std::fmt::Display| Error::invalid("database", problem);
        match url.split_once(':') {
            Some(("sqlite", rest)) if rest.contains(":memory:") || rest.contains("mode=memory") => {
                Ok(Self { url: url.to_owned(), engine: Engine::SqliteMemory })
            }
            Some(("sqlite", rest)) => {
                let options: SqliteConnectOptions = url.parse().map_err(|cause| invalid(&cause))?;
                let url = if rest.contains('?') { url.to_owned() } else { format!("{url}?mode=rwc") };
                Ok(Self { url, engine: Engine::SqliteFile(std::path::absolute(options.get_filename())?) })
            }
            Some(("postgres" | "postgresql", _)) => {
                let mut url = Url::parse(url).map_err(|cause| invalid(&cause))?;
                if has_unchecked_root(&url) {
                    url.query_pairs_mut().append_pair("sslmode", "verify-ca");
                }
                let port = url.port().map_or_default(|port| format!(":{port}"));
                let location = format!("{}{port}{}", url.host_str().unwrap_or_default(), url.path());
                Ok(Self { url: url.into(), engine: Engine::Postgres(location) })
            }
            _ => Err(invalid(&"expected sqlite://PATH or postgres://…")),
        }
    }

    /// Whether it names a SQLite file that is not there.
    pub fn is_missing_file(&self) -> bool {
        matches!(&self.engine, Engine::SqliteFile(path) if !path.exists())
    }

    pub(super) fn is_postgres(&self) -> bool {
        matches!(self.engine, Engine::Postgres(_))
    }
}

/// Whether a root certificate is given under a mode in which sqlx, unlike libpq, would not look at it.
fn has_unchecked_root(url: &Url) -> bool {
    let setting = |names: &[&str], variable: &str| {
        let given = url.query_pairs().filter(|(name, _)| names.contains(&&**name)).last();
        given.map(|(_, value)| value.to_lowercase()).or_else(|| std::env::var(variable).ok())
    };
    let mode = setting(&["sslmode", "ssl-mode"], "PGSSLMODE");
    setting(&["sslrootcert", "ssl-root-cert", "ssl-ca"], "PGSSLROOTCERT").is_some()
        && matches!(mode.as_deref(), None | Some("allow" | "prefer" | "require"))
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.engine {
            Engine::SqliteFile(path) => write!(out, "sqlite://{}", path.display()),
            Engine::SqliteMemory => write!(out, "sqlite::memory:"),
            Engine::Postgres(location) => write!(out, "postgres://{location}"),
        }
    }
}
