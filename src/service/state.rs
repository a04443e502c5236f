//! What a running service holds.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::database_health::DatabaseHealth;
use super::key_limits::KeyLimits;
use super::keys::Keys;
use super::resources::SharedResources;
use super::{Config, Pool, PublicKeys, Registry, Reloaded, SigningKeys};
use crate::Result;
use crate::error::fail;
use crate::store::Store;

/// The running service, without its socket. [`Listener`](crate::http::Listener) serves it.
pub struct Service {
    /// The operator's settings.
    pub(crate) config: Config,
    /// Where all work on pixels runs.
    #[doc(hidden)]
    pub pool: Pool,
    /// Cancelled when the service is asked to stop.
    pub(crate) stopping: CancellationToken,
    /// Cancelled a little later, when it takes no more requests.
    pub(crate) closing: CancellationToken,
    /// Send on this to have keys and certificates read again.
    pub(crate) reloads: watch::Sender<()>,
    pub(super) store: Store,
    pub(super) registry: Registry,
    pub(super) keys: Reloaded<Keys>,
    pub(super) signing_keys: Reloaded<SigningKeys>,
    pub(super) resources: Arc<SharedResources>,
    pub(super) database: DatabaseHealth,
    pub(super) key_limits: KeyLimits,
}

impl Service {
    /// Asks the service to stop. It turns unready at once, and its listener then lets the requests in progress finish.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Whether a load balancer should send requests here: a call that chooses nothing would get a recorded verdict.
    pub(crate) fn readiness(&self) -> Result<()> {
        if self.stopping.is_cancelled() {
            fail!(Unavailable, "the service is stopping");
        }
        self.database.check()?;
        if self.config.policy().check_defaults(&self.registry.catalogue(), &self.config.calls).is_err() {
            fail!(Unavailable, "the active model is outside the operator's limits; roll it back or activate another");
        }
        Ok(())
    }

    /// The most memory that requests have held together since this was last called.
    pub(crate) fn take_peak_memory(&self) -> usize {
        self.resources.take_peak_memory()
    }

    /// The keys that check its receipts.
    pub(crate) fn public_keys(&self) -> PublicKeys {
        self.signing_keys.get().public().clone()
    }

    /// Closes the database, once no request is left.
    pub(crate) async fn close(&self) {
        self.store.close().await;
    }
}
