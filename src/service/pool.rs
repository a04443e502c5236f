//! The threads that do all the work on pixels, apart from the threads that move bytes.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use tokio::sync::oneshot;

use super::lock;
use super::metrics::record_stage;
use crate::{Code, Error, Result};

/// Threads beyond the workers, for keys that find them all taken by others.
const STANDBYS: usize = 2;

/// A job, which returns the step that hands its result over.
type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

/// A fixed number of workers, which take each key's jobs in order and the keys in turn.
///
/// A job cannot be interrupted, and one may take seconds. So a key with no job running does not wait for a worker: its
/// job goes to a standby thread, and the operating system shares the processors out.
pub struct Pool(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queues: Mutex<Queues>,
    for_workers: Condvar,
    for_standbys: Condvar,
}

#[derive(Default)]
struct Queues {
    /// One for each key that has jobs. The key that was served last is last.
    by_key: Vec<KeyQueue>,
    next_number: u64,
    idle_workers: usize,
    is_closed: bool,
}

/// The jobs of one key.
struct KeyQueue {
    caller: Arc<str>,
    waiting: VecDeque<(u64, Job)>,
    running: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum ThreadKind {
    /// It takes any job.
    Worker,
    /// It takes only the job of a key that has none running, while every worker is busy.
    Standby,
}

impl Pool {
    pub(super) fn new(workers: usize) -> Result<Self> {
        let pool = Self(Arc::default());
        for kind in std::iter::repeat_n(ThreadKind::Worker, workers).chain([ThreadKind::Standby; STANDBYS]) {
            let shared = pool.0.clone();
            std::thread::Builder::new().name("worker".into()).spawn(move || shared.work(kind))?;
        }
        Ok(pool)
    }

    /// Queues `caller`'s `job` now. If the returned future is dropped before a thread takes the job, it never runs.
    pub fn run<T, F>(&self, caller: &Arc<str>, job: F) -> impl Future<Output = Result<T>> + Send + Sync + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> Result<T> + Send + 'static,
    {
        let ((sender, receiver), queued) = (oneshot::channel(), Instant::now());
        let job: Job = Box::new(move || {
            record_stage("queue", queued);
            let result = catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| Err(job_failed()));
            Box::new(move || _ = sender.send(result))
        });
        let mut queues = lock(&self.0.queues);
        let queued_job = QueuedJob { shared: self.0.clone(), caller: caller.clone(), number: queues.push(caller, job) };
        self.0.wake(&queues);
        async move {
            let _queued_job = queued_job;
            receiver.await.map_err(|_| job_failed())?
        }
    }

    /// How many jobs are waiting for a worker.
    pub fn backlog(&self) -> usize {
        lock(&self.0.queues).by_key.iter().map(|queue| queue.waiting.len()).sum()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.0.queues).is_closed = true;
        self.0.for_workers.notify_all();
        self.0.for_standbys.notify_all();
    }
}

impl Shared {
    fn work(&self, kind: ThreadKind) {
        let (signal, idle) = if kind == ThreadKind::Worker { (&self.for_workers, 1) } else { (&self.for_standbys, 0) };
        let mut queues = lock(&self.queues);
        while !queues.is_closed {
            let Some((caller, job)) = queues.pop(kind) else {
                queues.idle_workers += idle;
                queues = signal.wait(queues).unwrap_or_else(PoisonError::into_inner);
                queues.idle_workers -= idle;
                continue;
            };
            self.wake(&queues);
            drop(queues);
            let hand_over = job();
            // The job has ended before its caller hears, who may then queue the next as a key with none running.
            lock(&self.queues).change(&caller, |queue| queue.running -= 1);
            hand_over();
            queues = lock(&self.queues);
        }
    }

    /// Wakes a thread for the next job, if there is one that an idle thread may take.
    fn wake(&self, queues: &Queues) {
        if queues.idle_workers > 0 && queues.next(ThreadKind::Worker).is_some() {
            self.for_workers.notify_one();
        } else if queues.next(ThreadKind::Standby).is_some() {
            self.for_standbys.notify_one();
        }
    }
}

impl Queues {
    fn push(&mut self, caller: &Arc<str>, job: Job) -> u64 {
        if !self.by_key.iter().any(|queue| queue.caller == *caller) {
            self.by_key.push(KeyQueue { caller: caller.clone(), waiting: VecDeque::new(), running: 0 });
        }
        let number = self.next_number;
        self.next_number += 1;
        self.change(caller, |queue| queue.waiting.push_back((number, job)));
        number
    }

    /// The queue whose turn it is: of those with the fewest jobs running, the one that has waited longest.
    fn next(&self, kind: ThreadKind) -> Option<usize> {
        let waiting = self.by_key.iter().enumerate().filter(|(_, queue)| !queue.waiting.is_empty());
        let (index, queue) = waiting.min_by_key(|(_, queue)| queue.running)?;
        let is_crowded_out = queue.running == 0 && self.idle_workers == 0 && self.by_key.len() > 1;
        (kind == ThreadKind::Worker || is_crowded_out).then_some(index)
    }

    fn pop(&mut self, kind: ThreadKind) -> Option<(Arc<str>, Job)> {
        let index = self.next(kind)?;
        self.by_key[index..].rotate_left(1);
        let queue = self.by_key.last_mut()?;
        queue.running += 1;
        Some((queue.caller.clone(), queue.waiting.pop_front()?.1))
    }

    /// Changes `caller`'s queue, and removes it if that leaves it empty.
    fn change<T>(&mut self, caller: &str, change: impl FnOnce(&mut KeyQueue) -> T) -> Option<T> {
        let index = self.by_key.iter().position(|queue| *queue.caller == *caller)?;
        let output = change(&mut self.by_key[index]);
        if self.by_key[index].running == 0 && self.by_key[index].waiting.is_empty() {
            self.by_key.remove(index);
        }
        Some(output)
    }
}

/// Takes a job out of the queue when its caller leaves, and with it the memory that the job holds.
struct QueuedJob {
    shared: Arc<Shared>,
    caller: Arc<str>,
    number: u64,
}

impl Drop for QueuedJob {
    fn drop(&mut self) {
        let withdraw = |queue: &mut KeyQueue| {
            let index = queue.waiting.binary_search_by_key(&self.number, |(number, _)| *number).ok()?;
            queue.waiting.remove(index)
        };
        let withdrawn = lock(&self.shared.queues).change(&self.caller, withdraw);
        drop(withdrawn);
    }
}

/// The error for a job that panicked or was lost.
pub(super) fn job_failed() -> Error {
    Error::new(Code::Internal, "measuring this request failed")
}
