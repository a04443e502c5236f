//! Every write is a transaction, whose caller learns whether it was committed.

use std::any::Any;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::failure::{timed, unavailable};
use crate::{Code, Error, Result};

/// The most writes that share one of SQLite's commits.
const MOST_GROUP: usize = 256;
/// A commit cannot be called back, so its outcome is worth a long wait.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(60);

type Output = Box<dyn Any + Send>;
type Work = Box<dyn for<'a> FnOnce(&'a mut AnyConnection) -> BoxFuture<'a, sqlx::Result<Output>> + Send>;

struct Write {
    work: Work,
    reply: oneshot::Sender<Result<Output>>,
}

#[derive(Clone)]
pub(super) struct Writer {
    pool: AnyPool,
    route: Route,
}

/// How a write reaches the database.
#[derive(Clone)]
enum Route {
    /// On a connection of its own. PostgreSQL groups commits itself.
    Direct,
    /// Through the queue for SQLite's one writing connection.
    Queued(mpsc::UnboundedSender<Write>),
}

impl Writer {
    pub(super) fn postgres(pool: AnyPool) -> Self {
        Self { pool, route: Route::Direct }
    }

    /// All the writes that arrive during one commit share the next, and with it one wait for the disk.
    pub(super) fn sqlite(pool: AnyPool) -> Self {
        let ((queue, mut waiting), own_pool) = (mpsc::unbounded_channel(), pool.clone());
        tokio::spawn(async move {
            let mut group = Vec::new();
            while waiting.recv_many(&mut group, MOST_GROUP).await > 0 {
                commit(own_pool.clone(), "BEGIN IMMEDIATE", std::mem::take(&mut group)).await;
            }
        });
        Self { pool, route: Route::Queued(queue) }
    }

    /// Runs `work` in a transaction, and returns once that is on the disk. The transaction may hold others' work too,
    /// so work that ends in a refusal must undo what it wrote.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut AnyConnection) -> BoxFuture<'a, sqlx::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        let work: Work = Box::new(|connection| work(connection).map(|output| Ok(Box::new(output?) as Output)).boxed());
        // A task of its own keeps the connection until the database is done with it, even if the caller leaves.
        match &self.route {
            Route::Queued(queue) => drop(queue.send(Write { work, reply })),
            Route::Direct => drop(tokio::spawn(commit(self.pool.clone(), "BEGIN", vec![Write { work, reply }]))),
        }
        let output = replied.await.ok().transpose()?.and_then(|output| output.downcast().ok());
        output.map(|output| *output).ok_or_else(|| Error::new(Code::Internal, "a write was lost"))
    }

    /// The lock that makes transactions with the same `key` run one after another.
    pub(super) fn lock(&self, key: &[&str]) -> Lock {
        let hash = key.iter().fold(blake3::Hasher::new(), |mut hasher, part| {
            hasher.update(part.as_bytes()).update(&[0]);
            hasher
        });
        let number = i64::from_le_bytes(std::array::from_fn(|at| hash.finalize().as_bytes()[at]));
        match self.route {
            Route::Direct => Lock::Advisory(number),
            Route::Queued(_) => Lock::Implicit,
        }
    }

    pub(super) async fn close(&self) {
        self.pool.close().await;
    }
}

/// A lock that lasts until the end of its transaction.
#[derive(Clone, Copy)]
pub(super) enum Lock {
    /// PostgreSQL's advisory lock of this number.
    Advisory(i64),
    /// SQLite runs one writing transaction at a time, so it needs none.
    Implicit,
}

impl Lock {
    pub(super) async fn take(self, connection: &mut AnyConnection) -> sqlx::Result<()> {
        let Self::Advisory(number) = self else { return Ok(()) };
        sqlx::query("SELECT 1 FROM pg_advisory_xact_lock($1)").bind(number).execute(connection).await.map(drop)
    }
}

async fn commit(pool: AnyPool, begin: &'static str, group: Vec<Write>) {
    let wanted = group.into_iter().filter(|write| !write.reply.is_closed());
    let (works, replies): (Vec<_>, Vec<_>) = wanted.map(|write| (write.work, write.reply)).unzip();
    let written = timed(async {
        let (mut transaction, mut outputs) = (pool.begin_with(begin).await?, Vec::new());
        for work in works {
            outputs.push(work(&mut transaction).await?);
        }
        Ok((transaction, outputs))
    });
    let committed = async {
        let (transaction, outputs) = written.await?;
        match timeout(COMMIT_TIMEOUT, transaction.commit()).await {
            Ok(Ok(())) => Ok(outputs),
            Ok(Err(cause @ sqlx::Error::Database(_))) => Err(unavailable(cause)),
            unknown => {
                tracing::error!(cause = ?unknown, "the outcome of a commit is unknown");
                Err(Error::new(Code::Unavailable, "the database did not say whether it committed; retry shortly"))
            }
        }
    };
    // Sending fails only where a caller has left.
    match committed.await {
        Ok(outputs) => replies.into_iter().zip(outputs).for_each(|(reply, output)| _ = reply.send(Ok(output))),
        Err(error) => replies.into_iter().for_each(|reply| _ = reply.send(Err(error.clone()))),
    }
}
