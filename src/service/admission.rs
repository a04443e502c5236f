//! Whether a request may start, decided before its body is read, and the memory that it may then hold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::BoxError;
use axum::extract::Request;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::listener::OverCap;
use super::telemetry::RequestId;
use super::{Caller, Config, Service, body};
use crate::error::fail;
use crate::{Code, Error, Result};

const KIB: usize = 1024;
/// What any request holds: its connection's buffers and its measurements.
const BASE_BYTES: usize = 1024 * KIB;

/// The calls that take a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CallKind {
    /// Frames or a clip
    Sequence,
    /// Frames as they are captured, over gRPC
    Stream,
    /// Pupil sizes
    Trace,
    /// Centre-lit and side-lit images
    Pair,
    /// A sequence and a pair
    Combined,
    /// One image's measurements, and the console's pictures
    Inspect,
}

pub(super) struct Admission {
    slots: Arc<Semaphore>,
    /// Each busy request holds a clone.
    busy: Arc<()>,
    /// One permit a KiB.
    memory: Arc<Semaphore>,
}

impl Admission {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(config.max_requests.get().min(Semaphore::MAX_PERMITS))),
            busy: Arc::default(),
            memory: Arc::new(Semaphore::new(config.memory_budget_mb.get() as usize * KIB)),
        }
    }
}

/// An admitted request. Dropping it gives back its place and its memory.
pub struct Call {
    /// The service that admitted it.
    pub service: Arc<Service>,
    /// The name by which it is logged and audited.
    pub request_id: String,
    /// Who made it.
    pub caller: Caller,
    /// When it was admitted.
    pub started: Instant,
    _slot: OwnedSemaphorePermit,
    busy: Mutex<Option<Arc<()>>>,
    memory: Mutex<OwnedSemaphorePermit>,
    /// Bytes of the body that were read and have not been passed on.
    buffered: AtomicUsize,
    /// Bytes set aside for what was passed on.
    kept: AtomicUsize,
}

impl Service {
    /// Admits a request, or sheds it at no cost. `kind` is `None` for a call that takes no capture.
    fn admit(self: &Arc<Self>, kind: Option<CallKind>, caller: Caller, request_id: String) -> Result<Arc<Call>> {
        if let Some(kind) = kind.filter(|kind| !self.config.calls.contains(kind)) {
            fail!(Forbidden, "the operator has closed the {kind} call");
        }
        if !self.is_database_up.load(Relaxed) && kind != Some(CallKind::Inspect) {
            fail!(Unavailable, "the database is unavailable, so nothing could be audited; retry shortly");
        }
        if kind.is_some() && self.busy_requests() >= self.config.max_queue.get().saturating_mul(self.config.workers()) {
            return Err(shed("queue"));
        }
        let slot = self.admission.slots.clone().try_acquire_owned().map_err(|_| shed("requests"))?;
        let memory = self
            .admission
            .memory
            .clone()
            .try_acquire_many_owned((BASE_BYTES / KIB) as u32)
            .map_err(|_| shed("memory"))?;
        Ok(Arc::new(Call {
            service: self.clone(),
            request_id,
            caller,
            started: Instant::now(),
            _slot: slot,
            busy: Mutex::new(None),
            memory: Mutex::new(memory),
            buffered: AtomicUsize::new(0),
            kept: AtomicUsize::new(0),
        }))
    }

    /// Identifies and admits the request that is about to be read, and puts its body under the call's limits.
    /// `fault` wraps a limit that the body breaks later in the transport's own error type.
    pub(crate) fn receive(
        self: &Arc<Self>,
        request: Request,
        kind: Option<CallKind>,
        fault: fn(Error) -> BoxError,
    ) -> Result<(Request, Arc<Call>)> {
        let admitted = self.authenticate(request.uri(), request.headers()).and_then(|caller| {
            tracing::Span::current().record("caller", &caller.id);
            if request.extensions().get::<OverCap>().is_some() {
                return Err(shed("connections"));
            }
            self.admit(kind, caller, request.extensions().get::<RequestId>().map(|id| id.0.clone()).unwrap_or_default())
        });
        match admitted {
            Ok(call) => Ok((body::meter(request, &call, kind, fault)?, call)),
            Err(error) => {
                body::refuse(request);
                Err(error)
            }
        }
    }

    /// How many requests are limited by the service's speed, and not by their clients'.
    pub(super) fn busy_requests(&self) -> usize {
        Arc::strong_count(&self.admission.busy) - 1
    }

    /// How many requests are in progress, and how many bytes of the budget they hold.
    pub(super) fn load(&self) -> (usize, usize) {
        let (requests, kib) = (self.config.max_requests.get(), self.config.memory_budget_mb.get() as usize * KIB);
        (requests - self.admission.slots.available_permits(), (kib - self.admission.memory.available_permits()) * KIB)
    }
}

fn shed(cause: &'static str) -> Error {
    metrics::counter!("irislive_shed_total", "cause" => cause).increment(1);
    Error::new(Code::Overloaded, format!("the service is at its limit of {cause}; retry shortly"))
}

impl Call {
    /// Says whether this request is one of the busy ones, of which only so many are queued.
    pub(super) fn set_busy(&self, is_busy: bool) {
        *self.busy.lock().unwrap_or_else(PoisonError::into_inner) =
            is_busy.then(|| self.service.admission.busy.clone());
    }

    /// Counts `bytes` that were read from the socket against the budget.
    pub(super) fn buffer(&self, bytes: usize) -> Result<()> {
        self.buffered.fetch_add(bytes, Relaxed);
        self.cover()
    }

    /// Notes that what was read so far has left the transport's buffers, and sets `bytes` more aside for it.
    pub(super) fn keep(&self, bytes: usize) -> Result<()> {
        self.buffered.store(0, Relaxed);
        self.kept.fetch_add(bytes, Relaxed);
        self.cover()
    }

    /// Grows the reservation. Buffered bytes count twice, since they are copied once on their way out.
    fn cover(&self) -> Result<()> {
        let needed_kib = (BASE_BYTES + 2 * self.buffered.load(Relaxed) + self.kept.load(Relaxed)).div_ceil(KIB);
        let mut held = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let budget_mb = self.service.config.memory_budget_mb;
        if needed_kib > budget_mb.get() as usize * KIB {
            fail!(
                LimitExceeded,
                "the request needs more than the {budget_mb} MiB that all requests share (--memory-budget-mb); send frames, which stream"
            );
        }
        if let Some(more) = needed_kib.checked_sub(held.num_permits()).filter(|&more| more > 0) {
            held.merge(
                self.service
                    .admission
                    .memory
                    .clone()
                    .try_acquire_many_owned(more as u32)
                    .map_err(|_| shed("memory"))?,
            );
        }
        Ok(())
    }

    /// Runs `work` until the request's deadline.
    pub async fn within_deadline<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let limit = self.service.config.request_timeout();
        let late =
            |_| Error::new(Code::Timeout, format!("the request took over {} s (--request-timeout-s)", limit.as_secs()));
        tokio::time::timeout_at((self.started + limit).into(), work).await.map_err(late)
    }
}
