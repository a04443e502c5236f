//! How a request takes things from the ledger, waits for them and gives them back.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Ledger;
use super::books::{Decision, Need, Resource, Standing};
use crate::error::fail;
use crate::service::{lock, shed};
use crate::{Error, Result};

/// How long a request waits for memory that is about to be given back. A decoder waits longer than an upload, since
/// its capture has been received and would have to be sent again.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(2);
const DECODER_PATIENCE: Duration = Duration::from_secs(20);
/// A video waits for its turn until its request's deadline.
const NO_LIMIT: Duration = Duration::from_secs(u32::MAX as u64);

/// One request's line in the ledger. Its jobs share it, so it can outlast the request.
pub(in crate::service) struct Account {
    pub(super) ledger: Arc<Ledger>,
    pub(super) number: u64,
    pub(super) shed: CancellationToken,
}

impl Account {
    /// Gets what is needed: at once, from a key that is over its share, or after a wait for what will soon be free.
    pub(in crate::service) async fn take(self: &Arc<Self>, need: Need) -> Result<Grant> {
        let patience = match need {
            Need::Request | Need::Memory(_) => UPLOAD_PATIENCE,
            Need::Scratch(_) => DECODER_PATIENCE,
            Need::Video => NO_LIMIT,
        };
        let (deadline, mut waiting) = (Instant::now() + patience, None);
        loop {
            let given_back = self.ledger.given_back.notified();
            if let Some(grant) = self.try_take(need)? {
                return Ok(grant);
            }
            waiting.get_or_insert_with(|| Waiting(self));
            if self.shed.run_until_cancelled(timeout_at(deadline, given_back)).await.is_some_and(|woken| woken.is_err())
            {
                return Err(shed(need.parts().0.into()));
            }
        }
    }

    /// `None` where it is worth waiting.
    fn try_take(self: &Arc<Self>, need: Need) -> Result<Option<Grant>> {
        let (mut books, (resource, amount)) = (lock(&self.ledger.books), need.parts());
        let (at, budget) = (Resource::Memory as usize, books.capacity[Resource::Memory as usize]);
        let entry = books.entry(self.number);
        if resource == Resource::Memory && amount.saturating_add(entry.held[at] - entry.scratch) > budget {
            fail!(
                LimitExceeded,
                "the request needs more than the {} MiB that all requests share (--memory-budget-mb); send smaller \
                 images, as frames, which stream",
                budget >> 20
            );
        }
        match books.decide(self.number, need) {
            Decision::Grant => {
                books.add(self.number, need);
                Ok(Some(Grant { account: self.clone(), need }))
            }
            Decision::Wait => Ok(None),
            Decision::Refuse => Err(shed(resource.into())),
        }
    }

    pub(in crate::service) fn set_busy(&self, is_busy: bool) {
        lock(&self.ledger.books).entry(self.number).is_busy = is_busy;
    }

    /// Waits until the request is shed for another key's, and gives its error.
    pub(in crate::service) async fn until_shed(&self) -> Error {
        self.shed.cancelled().await;
        match lock(&self.ledger.books).entry(self.number).standing {
            Standing::Leaving(resource) => shed(resource.into()),
            _ => shed(Resource::Requests.into()),
        }
    }

    /// Keeps the request from being shed from now on, unless it has been already.
    pub(in crate::service) fn begin_commit(&self) -> Result<()> {
        match &mut lock(&self.ledger.books).entry(self.number).standing {
            Standing::Leaving(resource) => Err(shed((*resource).into())),
            standing => {
                *standing = Standing::Committing;
                Ok(())
            }
        }
    }

    /// Whether the request has been shed, or has ended.
    pub(in crate::service) fn is_leaving(&self) -> bool {
        self.shed.is_cancelled()
    }

    pub(in crate::service) fn is_committing(&self) -> bool {
        lock(&self.ledger.books).entry(self.number).standing == Standing::Committing
    }

    /// Ends the request. Any of its jobs that are still running get nothing more.
    pub(in crate::service) fn close(&self) {
        let mut books = lock(&self.ledger.books);
        let entry = books.entry(self.number);
        (entry.standing, entry.is_busy) = (Standing::Leaving(Resource::Requests), false);
        self.shed.cancel();
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        lock(&self.ledger.books).entries.remove(&self.number);
    }
}

/// Withdraws a request's claim when its wait ends, however it does.
struct Waiting<'a>(&'a Account);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if lock(&self.0.ledger.books).claims.remove(&self.0.number).is_some() {
            self.0.ledger.given_back.notify_waiters();
        }
    }
}

/// Something that a request holds until this is dropped.
pub(in crate::service) struct Grant {
    account: Arc<Account>,
    need: Need,
}

impl Grant {
    /// Gives back all but `bytes` of scratch.
    pub(in crate::service) fn shrink_scratch(&mut self, bytes: usize) {
        if let Need::Scratch(held @ 1..) = self.need {
            self.need = Need::Scratch(held.min(bytes));
            drop(Self { account: self.account.clone(), need: Need::Scratch(held.saturating_sub(bytes)) });
        }
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        lock(&self.account.ledger.books).subtract(self.account.number, self.need);
        self.account.ledger.given_back.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::Code;

    const MIB: usize = 1 << 20;

    async fn holding(ledger: &Arc<Ledger>, caller: &str, need: Need) -> Result<Grant> {
        ledger.open(caller.into()).take(need).await
    }

    fn is_shed(grant: &Grant) -> bool {
        grant.account.shed.is_cancelled()
    }

    #[tokio::test]
    async fn a_lone_key_takes_all_and_then_gives_up_its_newest_down_to_an_even_share() {
        let (ledger, mut first, mut second) = (Ledger::new([6, 0, 0]), Vec::new(), Vec::new());
        while let Ok(grant) = holding(&ledger, "first", Need::Request).await {
            first.push(grant);
        }
        while let Ok(grant) = holding(&ledger, "second", Need::Request).await {
            second.push(grant);
        }
        assert_eq!(first.iter().map(is_shed).collect::<Vec<_>>(), [false, false, false, true, true, true]);
        assert_eq!(second.iter().map(is_shed).collect::<Vec<_>>(), [false; 3]);
    }

    #[tokio::test]
    async fn a_request_that_is_committing_is_never_shed() {
        let ledger = Ledger::new([2, 0, 0]);
        let older = holding(&ledger, "first", Need::Request).await.unwrap();
        let newer = holding(&ledger, "first", Need::Request).await.unwrap();
        newer.account.begin_commit().unwrap();
        holding(&ledger, "second", Need::Request).await.unwrap();
        assert_eq!((is_shed(&older), is_shed(&newer)), (true, false));
        assert_eq!(older.account.begin_commit().unwrap_err().code, Code::Overloaded);
    }

    #[tokio::test]
    async fn much_memory_is_granted_only_once_it_is_back_and_then_to_the_key_that_it_was_freed_for() {
        let ledger = Ledger::new([0, 100 * MIB, 0]);
        let hoard = holding(&ledger, "first", Need::Memory(100 * MIB)).await.unwrap();
        let mut waiting = holding(&ledger, "second", Need::Memory(40 * MIB)).boxed();
        assert!((&mut waiting).now_or_never().is_none() && is_shed(&hoard));
        drop(hoard);
        assert_eq!(holding(&ledger, "first", Need::Memory(100 * MIB)).await.err().unwrap().code, Code::Overloaded);
        assert!(waiting.await.is_ok());
    }

    #[tokio::test]
    async fn scratch_is_waited_for_and_what_could_never_fit_is_past_a_limit() {
        let ledger = Ledger::new([0, 100, 0]);
        let mut decoding = holding(&ledger, "first", Need::Scratch(80)).await.unwrap();
        let mut waiting = holding(&ledger, "first", Need::Scratch(70)).boxed();
        assert!((&mut waiting).now_or_never().is_none());
        decoding.shrink_scratch(30);
        assert!(waiting.await.is_ok());
        assert_eq!(holding(&ledger, "first", Need::Scratch(101)).await.err().unwrap().code, Code::LimitExceeded);
    }

    #[tokio::test]
    async fn another_keys_video_goes_before_those_that_one_key_has_waiting() {
        let ledger = Ledger::new([0, 0, 2]);
        let older = holding(&ledger, "first", Need::Video).await.unwrap();
        let newer = holding(&ledger, "first", Need::Video).await.unwrap();
        let [mut own, mut other] = ["first", "second"].map(|caller| holding(&ledger, caller, Need::Video).boxed());
        assert!((&mut own).now_or_never().is_none() && (&mut other).now_or_never().is_none());
        assert_eq!((is_shed(&older), is_shed(&newer)), (false, true));
        drop(newer);
        assert!((&mut own).now_or_never().is_none());
        drop(other.await.unwrap());
        assert!(own.await.is_ok());
    }
}
