//! All that the transports share: keys, admission, the worker pool, the registry's policy, challenges, receipts and the
//! audit log.
//!
//! A transport has a [`Call`] admitted before it reads a body, feeds what arrives to an [`Upload`], and translates the
//! [`Answer`] or the [`Error`](crate::Error).

mod access;
mod admission;
mod answer;
mod attempts;
mod audit;
mod challenges;
mod checking;
mod clips;
mod conclusion;
mod config;
mod criteria;
mod crops;
mod fields;
mod frames;
mod json;
mod judging;
mod keys;
mod ledger;
mod memory;
mod method;
mod metrics;
mod models;
mod policy;
mod pool;
mod record;
mod registry;
mod reload;
mod requests;
mod retries;
mod signing;
mod telemetry;
mod upkeep;
mod upload;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::metrics::shed;
pub use access::Credentials;
pub use admission::Call;
pub use answer::{Answer, AnswerBody};
pub use attempts::Cleared;
pub use audit::Verifications;
pub(crate) use config::seconds;
pub use config::{Config, Secret};
pub use fields::{Field, FieldType, Fields, Value};
pub use judging::StreamUpdate;
pub use keys::{Caller, Role};
pub use memory::Buffer;
pub use method::{CallKind, Method};
pub use policy::Policy;
pub use pool::Pool;
pub use record::{AuditRecord, FrameTimes, Lights};
pub use registry::Registry;
pub use reload::Reloaded;
pub use requests::{Choice, Light, PairRequest, SequenceRequest, TraceRequest};
pub use retries::IDEMPOTENCY_KEY;
pub use signing::{PublicKey, PublicKeys, SigningKeys};
pub use telemetry::Telemetry;
pub use upload::Upload;

use crate::Result;
use crate::store::{Address, IfMissing, Store};

/// The running service, without its sockets.
pub struct Service {
    /// The operator's settings.
    pub config: Config,
    /// Where all work on pixels runs.
    pub pool: Pool,
    /// Cancelled when the service is asked to stop.
    pub stopping: CancellationToken,
    /// Cancelled a little later, when it takes no more requests.
    pub closing: CancellationToken,
    /// Send on this to have keys and certificates read again.
    pub reloads: watch::Sender<()>,
    store: Store,
    registry: Registry,
    keys: Reloaded<keys::Keys>,
    signing_keys: Reloaded<SigningKeys>,
    ledger: Arc<ledger::Ledger>,
    database: upkeep::DatabaseHealth,
    key_turns: admission::KeyTurns,
}

impl Service {
    /// Checks `config`, opens the database, and starts the upkeep that lasts as long as the service.
    pub async fn start(config: Config) -> Result<Arc<Self>> {
        self::metrics::register(&config);
        let reloads = watch::Sender::new(());
        let keys = keys::Keys::watch(&config, &reloads);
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
            ledger: ledger::Ledger::new(config.capacity()),
            database: upkeep::DatabaseHealth::default(),
            key_turns: admission::KeyTurns::default(),
            keys: keys?,
            signing_keys: signing_keys?,
            config,
            reloads,
            store,
            registry,
        });
        service.start_upkeep().await;
        Ok(service)
    }

    /// The keys that check its receipts.
    pub fn public_keys(&self) -> PublicKeys {
        self.signing_keys.get().public().clone()
    }

    /// Closes the database, once no request is left.
    pub async fn close(&self) {
        self.store.close().await;
    }
}

/// Nothing under these locks is left half done by a panic, so one fails only its own request.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
