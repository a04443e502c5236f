//! Starting the service.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::database_health::DatabaseHealth;
use super::key_limits::KeyLimits;
use super::keys::Keys;
use super::resources::SharedResources;
use super::{Config, Pool, Registry, Reloaded, Service, SigningKeys, metrics};
use crate::Result;
use crate::store::{Address, IfMissing, Store};

impl Service {
    /// Checks `config`, opens the database, and starts the maintenance that lasts as long as the service.
    pub async fn start(config: Config) -> Result<Arc<Self>> {
        metrics::register(&config);
        let reloads = watch::Sender::new(());
        let keys = Keys::watch(&config, &reloads);
        let is_temporary = config.has_temporary_signing_key;
        let signing_keys = Reloaded::new("signing keys", config.signing_key.clone(), &reloads, move |files| {
            if is_temporary && files.is_empty() { SigningKeys::temporary() } else { SigningKeys::read(files) }
        });
        config.check(keys.as_ref().err().into_iter().chain(signing_keys.as_ref().err()))?;
        let store = Store::open(&Address::parse(config.database.reveal())?, IfMissing::Create).await?;
        let registry = Registry::new(store.clone(), config.policy()).await?;
        config.policy().check_defaults(&registry.catalogue(), &config.calls)?;
        let service = Arc::new(Self {
            pool: Pool::new(config.workers())?,
            stopping: CancellationToken::new(),
            closing: CancellationToken::new(),
            resources: SharedResources::new(config.capacity()),
            database: DatabaseHealth::default(),
            key_limits: KeyLimits::default(),
            keys: keys?,
            signing_keys: signing_keys?,
            config,
            reloads,
            store,
            registry,
        });
        service.start_maintenance().await;
        Ok(service)
    }
}
