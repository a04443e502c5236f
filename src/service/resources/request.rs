//! How one request acquires shared resources, waits for them and releases them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::shared::SharedResources;
use super::usage::{Decision, Need, RequestState, Resource};
use crate::error::fail;
use crate::service::{lock, shed};
use crate::{Error, Result};

/// How long a request waits for memory that is about to be given back. A decoder waits longer than an upload, since
/// its capture has been received and would have to be sent again.
const UPLOAD_WAIT: Duration = Duration::from_secs(2);
const DECODER_WAIT: Duration = Duration::from_secs(20);
/// A video waits for its turn until its request's deadline.
const NO_LIMIT: Duration = Duration::from_secs(u32::MAX as u64);

/// What one request holds. Its jobs share this, so it can outlast the request.
pub(in crate::service) struct RequestResources {
    shared: Arc<SharedResources>,
    number: u64,
    shed: CancellationToken,
}

impl RequestResources {
    /// The resources of a new request of `caller`, which holds nothing yet.
    pub(in crate::service) fn open(shared: &Arc<SharedResources>, caller: Arc<str>) -> Arc<Self> {
        let shed = CancellationToken::new();
        Arc::new(Self { number: shared.register(caller, shed.clone()), shared: shared.clone(), shed })
    }

    /// Gets what is needed: at once, from a key that is over its share, or after a wait for what will soon be free.
    pub(in crate::service) async fn acquire(self: &Arc<Self>, need: Need) -> Result<Permit> {
        let wait = match need {
            Need::Request | Need::Memory(_) => UPLOAD_WAIT,
            Need::Scratch(_) => DECODER_WAIT,
            Need::Video => NO_LIMIT,
        };
        let (deadline, mut waiting) = (Instant::now() + wait, None);
        loop {
            let released = self.shared.released.notified();
            if let Some(permit) = self.try_acquire(need)? {
                return Ok(permit);
            }
            waiting.get_or_insert_with(|| Waiting(self));
            if self.shed.run_until_cancelled(timeout_at(deadline, released)).await.is_some_and(|woken| woken.is_err()) {
                return Err(shed(need.parts().0.into()));
            }
        }
    }

    /// `None` where it is worth waiting.
    fn try_acquire(self: &Arc<Self>, need: Need) -> Result<Option<Permit>> {
        let (mut usage, (resource, amount)) = (lock(&self.shared.usage), need.parts());
        let (at, budget) = (Resource::Memory as usize, usage.capacity[Resource::Memory as usize]);
        let entry = usage.entry(self.number);
        if resource == Resource::Memory && amount.saturating_add(entry.held[at] - entry.scratch) > budget {
            fail!(
                LimitExceeded,
                "the request needs more than the {} MiB that all requests share (--memory-budget-mb); send smaller \
                 images, as frames, which stream",
                budget >> 20
            );
        }
        match usage.decide(self.number, need) {
            Decision::Grant => {
                usage.add(self.number, need);
                Ok(Some(Permit { owner: self.clone(), need }))
            }
            Decision::Wait => Ok(None),
            Decision::Refuse => Err(shed(resource.into())),
        }
    }

    pub(in crate::service) fn set_busy(&self, is_busy: bool) {
        lock(&self.shared.usage).entry(self.number).is_busy = is_busy;
    }

    /// Waits until the request is shed for another key's, and gives its error.
    pub(in crate::service) async fn until_shed(&self) -> Error {
        self.shed.cancelled().await;
        match lock(&self.shared.usage).entry(self.number).state {
            RequestState::Leaving(resource) => shed(resource.into()),
            _ => shed(Resource::Requests.into()),
        }
    }

    /// Keeps the request from being shed from now on, unless it has been already.
    pub(in crate::service) fn begin_commit(&self) -> Result<()> {
        match &mut lock(&self.shared.usage).entry(self.number).state {
            RequestState::Leaving(resource) => Err(shed((*resource).into())),
            state => {
                *state = RequestState::Committing;
                Ok(())
            }
        }
    }

    /// Whether the request has been shed, or has ended.
    pub(in crate::service) fn is_leaving(&self) -> bool {
        self.shed.is_cancelled()
    }

    pub(in crate::service) fn is_committing(&self) -> bool {
        lock(&self.shared.usage).entry(self.number).state == RequestState::Committing
    }

    /// Ends the request. Any of its jobs that are still running get nothing more.
    pub(in crate::service) fn close(&self) {
        let mut usage = lock(&self.shared.usage);
        let entry = usage.entry(self.number);
        (entry.state, entry.is_busy) = (RequestState::Leaving(Resource::Requests), false);
        self.shed.cancel();
    }
}

impl Drop for RequestResources {
    fn drop(&mut self) {
        lock(&self.shared.usage).entries.remove(&self.number);
    }
}

/// Withdraws a request's claim when its wait ends, however it does.
struct Waiting<'a>(&'a RequestResources);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if lock(&self.0.shared.usage).claims.remove(&self.0.number).is_some() {
            self.0.shared.released.notify_waiters();
        }
    }
}

/// Something that a request holds until this is dropped.
pub(in crate::service) struct Permit {
    owner: Arc<RequestResources>,
    need: Need,
}

impl Permit {
    /// Gives back all but `bytes` of scratch.
    pub(in crate::service) fn shrink_scratch(&mut self, bytes: usize) {
        if let Need::Scratch(held @ 1..) = self.need {
            self.need = Need::Scratch(held.min(bytes));
            drop(Self { owner: self.owner.clone(), need: Need::Scratch(held.saturating_sub(bytes)) });
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        lock(&self.owner.shared.usage).subtract(self.owner.number, self.need);
        self.owner.shared.released.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::Code;

    const MIB: usize = 1 << 20;

    async fn holding(shared: &Arc<SharedResources>, caller: &str, need: Need) -> Result<Permit> {
        RequestResources::open(shared, caller.into()).acquire(need).await
    }

    fn is_shed(permit: &Permit) -> bool {
        permit.owner.shed.is_cancelled()
    }

    #[tokio::test]
    async fn a_lone_key_takes_all_and_then_gives_up_its_newest_down_to_an_even_share() {
        let (shared, mut first, mut second) = (SharedResources::new([6, 0, 0]), Vec::new(), Vec::new());
        while let Ok(permit) = holding(&shared, "first", Need::Request).await {
            first.push(permit);
        }
        while let Ok(permit) = holding(&shared, "second", Need::Request).await {
            second.push(permit);
        }
        assert_eq!(first.iter().map(is_shed).collect::<Vec<_>>(), [false, false, false, true, true, true]);
        assert_eq!(second.iter().map(is_shed).collect::<Vec<_>>(), [false; 3]);
    }

    #[tokio::test]
    async fn a_request_that_is_committing_is_never_shed() {
        let shared = SharedResources::new([2, 0, 0]);
        let older = holding(&shared, "first", Need::Request).await.unwrap();
        let newer = holding(&shared, "first", Need::Request).await.unwrap();
        newer.owner.begin_commit().unwrap();
        holding(&shared, "second", Need::Request).await.unwrap();
        assert_eq!((is_shed(&older), is_shed(&newer)), (true, false));
        assert_eq!(older.owner.begin_commit().unwrap_err().code, Code::Overloaded);
    }

    #[tokio::test]
    async fn much_memory_is_granted_only_once_it_is_back_and_then_to_the_key_that_it_was_freed_for() {
        let shared = SharedResources::new([0, 100 * MIB, 0]);
        let everything = holding(&shared, "first", Need::Memory(100 * MIB)).await.unwrap();
        let mut waiting = holding(&shared, "second", Need::Memory(40 * MIB)).boxed();
        assert!((&mut waiting).now_or_never().is_none() && is_shed(&everything));
        drop(everything);
        assert_eq!(holding(&shared, "first", Need::Memory(100 * MIB)).await.err().unwrap().code, Code::Overloaded);
        assert!(waiting.await.is_ok());
    }

    #[tokio::test]
    async fn scratch_is_waited_for_and_what_could_never_fit_is_past_a_limit() {
        let shared = SharedResources::new([0, 100, 0]);
        let mut decoding = holding(&shared, "first", Need::Scratch(80)).await.unwrap();
        let mut waiting = holding(&shared, "first", Need::Scratch(70)).boxed();
        assert!((&mut waiting).now_or_never().is_none());
        decoding.shrink_scratch(30);
        assert!(waiting.await.is_ok());
        assert_eq!(holding(&shared, "first", Need::Scratch(101)).await.err().unwrap().code, Code::LimitExceeded);
    }

    #[tokio::test]
    async fn another_keys_video_goes_before_those_that_one_key_has_waiting() {
        let shared = SharedResources::new([0, 0, 2]);
        let older = holding(&shared, "first", Need::Video).await.unwrap();
        let newer = holding(&shared, "first", Need::Video).await.unwrap();
        let [mut own, mut other] = ["first", "second"].map(|caller| holding(&shared, caller, Need::Video).boxed());
        assert!((&mut own).now_or_never().is_none() && (&mut other).now_or_never().is_none());
        assert_eq!((is_shed(&older), is_shed(&newer)), (false, true));
        drop(newer);
        assert!((&mut own).now_or_never().is_none());
        drop(other.await.unwrap());
        assert!(own.await.is_ok());
    }
}
