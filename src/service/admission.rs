//! Whether a request may start. This is decided before its body is read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::resources::{Need, RequestResources};
use super::{Call, Caller, Method, Role, Service, shed};
use crate::Result;
use crate::error::fail;

/// What any request holds: the bytes that its client may send ahead, and its answer.
const BASE_BYTES: usize = 1 << 20;

impl Service {
    /// Admits a request, or sheds it at no cost.
    pub(crate) async fn admit(
        self: &Arc<Self>,
        method: Method,
        caller: Caller,
        request_id: String,
        client_timeout: Option<Duration>,
    ) -> Result<Arc<Call>> {
        if let Some(kind) = method.kind().filter(|kind| !self.config.calls.contains(kind)) {
            fail!(Forbidden, "the operator has closed the {kind} call");
        }
        if method.needs_admin() {
            self.require_admin(&caller, "this call")?;
        }
        if method == Method::Check {
            self.require_admin_if_keyed(&caller, "a check")?;
        }
        if method.is_verify() || method == Method::Challenge {
            self.database.check()?;
        }
        let most_busy = self.config.max_queue.get().saturating_mul(self.config.workers());
        if method.kind().is_some() && self.resources.is_queue_full(&caller.id, most_busy) {
            return Err(shed("queue"));
        }
        let resources = RequestResources::open(&self.resources, caller.id.clone());
        // The admin must be able to roll a model back however full the service is.
        let _permits = match caller.role == Role::Admin && method.kind().is_none() {
            true => Vec::new(),
            false => vec![resources.acquire(Need::Request).await?, resources.acquire(Need::Memory(BASE_BYTES)).await?],
        };
        let (service, started, semaphores) =
            (self.clone(), Instant::now(), self.key_limits.of(&caller, self.config.workers()));
        Ok(Arc::new(Call {
            service,
            method,
            request_id,
            caller,
            started,
            resources,
            client_timeout,
            semaphores,
            _permits,
        }))
    }
}
