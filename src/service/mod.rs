//! All that both transports share: admission, the worker pool, keys, challenges and the audit log.
//!
//! A transport asks for a [`Call`] before it reads a body, feeds what arrives to an [`Upload`], and translates the
//! [`Answer`] or the [`Error`](crate::Error).

mod admission;
mod answer;
mod body;
mod config;
mod fields;
mod frames;
mod judging;
mod keys;
mod listener;
mod models;
mod pool;
mod telemetry;
mod upload;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio_util::sync::CancellationToken;

pub use admission::{Call, CallKind};
pub use answer::{Answer, AuditRecord};
pub(crate) use body::refuse;
pub use config::{Config, Secret};
pub use fields::Fields;
pub(crate) use fields::fields_of;
pub use judging::StreamUpdate;
pub use keys::Caller;
pub use listener::Listener;
#[cfg(feature = "cli")]
pub(crate) use listener::cryptography;
pub use pool::Pool;
pub use telemetry::Telemetry;
pub(crate) use telemetry::{RequestId, observe, render_metrics};
pub use upload::Upload;

use crate::Result;
use crate::store::{Catalogue, Store};

/// How often the registry is read again. This is also the check of the database behind `/readyz`.
const REFRESH: Duration = Duration::from_secs(1);
/// Refreshes between purges of old records.
const REFRESHES_A_PURGE: u64 = 30;

/// The running service, without its sockets.
pub struct Service {
    /// The operator's settings.
    pub config: Config,
    /// Where all work on pixels runs.
    pub pool: Pool,
    /// Cancelled when the service is asked to stop.
    pub stopping: CancellationToken,
    store: Store,
    keys: keys::Keys,
    admission: admission::Admission,
    /// Clips being unpacked, each by a thread and perhaps an ffmpeg of its own.
    clip_readers: Arc<Semaphore>,
    catalogue: RwLock<Arc<Catalogue>>,
    /// Held over a refresh, so that an older reading never replaces a newer one.
    refreshing: Mutex<()>,
    is_database_up: AtomicBool,
}

impl Service {
    /// Checks `config`, opens the database, and starts the upkeep that lasts as long as the service.
    pub async fn start(config: Config) -> Result<Arc<Self>> {
        let keys = config.check()?;
        telemetry::upkeep();
        let store = Store::open(config.database.reveal()).await?;
        let service = Arc::new(Self {
            pool: Pool::new(config.workers())?,
            stopping: CancellationToken::new(),
            admission: admission::Admission::new(&config),
            clip_readers: Arc::new(Semaphore::new(config.workers())),
            catalogue: RwLock::new(Arc::new(store.catalogue(&Catalogue::default()).await?)),
            refreshing: Mutex::new(()),
            is_database_up: AtomicBool::new(true),
            config,
            store,
            keys,
        });
        let weak = Arc::downgrade(&service);
        tokio::spawn(async move {
            for turn in 0u64.. {
                let Some(service) = weak.upgrade().filter(|service| !service.stopping.is_cancelled()) else { break };
                service.upkeep(turn % REFRESHES_A_PURGE == 0).await;
                drop(service);
                tokio::time::sleep(REFRESH).await;
            }
        });
        Ok(service)
    }

    async fn upkeep(&self, is_purge_due: bool) {
        telemetry::upkeep();
        let is_up = self.refresh().await.is_ok();
        if self.is_database_up.swap(is_up, Ordering::Relaxed) != is_up {
            tracing::warn!(is_up, "the database's state changed");
        }
        if is_up && is_purge_due {
            // A failure is logged where it happens, and the next purge makes up for it.
            let _ = self.store.purge(self.config.audit_retention()).await;
        }
    }

    /// Whether a load balancer should send requests here.
    pub fn is_ready(&self) -> bool {
        self.is_database_up.load(Ordering::Relaxed) && !self.stopping.is_cancelled()
    }
}
