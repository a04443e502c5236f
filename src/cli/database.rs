//! Which database a command uses, and under which policy.

use clap::builder::BoolishValueParser;

use crate::Result;
use crate::service::{Policy, Registry, Secret};
use crate::store::{Address, IfMissing, Store};

/// Where `serve` keeps its data unless it is told otherwise.
const DEFAULT_URL: &str = "sqlite://irislive.db";

#[derive(clap::Args)]
pub(super) struct Database {
    /// The service's database: sqlite://PATH or postgres://… [default: sqlite://irislive.db]
    #[arg(long, global = true, env = "IRISLIVE_DATABASE", hide_env_values = true)]
    database: Option<Secret>,
}

impl Database {
    fn address(&self) -> Result<Address> {
        Address::parse(self.database.as_ref().map_or(DEFAULT_URL, Secret::reveal))
    }

    /// Whether none was named, and there is none in the usual place.
    pub(super) fn is_absent(&self) -> Result<bool> {
        Ok(self.database.is_none() && self.address()?.is_missing_file())
    }

    /// Opens it for a command that only reads.
    pub(super) async fn read(&self) -> Result<Store> {
        Store::open(&self.address()?, IfMissing::Refuse).await
    }

    /// Opens it for a command that changes it, and says which it is.
    pub(super) async fn write(&self, if_missing: IfMissing) -> Result<Store> {
        let address = self.address()?;
        let store = Store::open(&address, if_missing).await?;
        let age = if store.is_new() { "a new" } else { "the existing" };
        eprintln!("using {age} database at {}", crate::error::printable(&address.to_string(), usize::MAX));
        Ok(store)
    }
}

/// The service's own flags of these names.
#[derive(clap::Args)]
pub(super) struct PolicyFlags {
    /// The highest APCER of a model in the database [default: as the service last started on it, or 0.05]
    #[arg(long, global = true, env = "IRISLIVE_MAX_APCER")]
    max_apcer: Option<f64>,
    /// Allow the database's models that were trained on simulation [default: as the service last started on it]
    #[arg(long, global = true, env = "IRISLIVE_ALLOW_SIMULATED", value_parser = BoolishValueParser::new())]
    allow_simulated: bool,
}

impl PolicyFlags {
    pub(super) async fn registry(&self, store: &Store) -> Result<Registry> {
        if self.max_apcer.is_some_and(|apcer| !(apcer > 0.0 && apcer <= 1.0)) {
            return Err(crate::Error::invalid("--max-apcer", "it must be a fraction above 0, such as 0.05"));
        }
        let published = Registry::published_policy(store).await?;
        let policy = Policy {
            max_apcer: self.max_apcer.unwrap_or(published.max_apcer),
            allow_simulated: self.allow_simulated || published.allow_simulated,
        };
        Registry::new(store.clone(), policy).await
    }
}
