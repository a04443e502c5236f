//! Keys and certificates, which follow their files while the service runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::{Code, Error, Result};

/// How often the files are read. Watching them would miss a mounted secret, which changes by a swap of folders.
const POLL: Duration = Duration::from_millis(500);

/// A value that is made from some files, and made again when they change.
pub(crate) struct Reloaded<T>(watch::Receiver<Arc<T>>);

impl<T: Send + Sync + 'static> Reloaded<T> {
    /// Makes the value from the contents of `paths` now, and again whenever they change or `reloads` says so. Files that
    /// cannot be used are logged under `what`, and the last value stays.
    pub(crate) fn new(
        what: &'static str,
        paths: Vec<PathBuf>,
        reloads: &watch::Sender<()>,
        make: impl Fn(&[Vec<u8>]) -> Result<T> + Send + 'static,
    ) -> Result<Self> {
        let contents: Vec<_> = paths.iter().map(|path| read(path)).collect::<Result<_>>()?;
        let (sender, receiver) = watch::channel(Arc::new(make(&contents)?));
        if !paths.is_empty() {
            metrics::gauge!("irislive_reload_failed", "what" => what).set(0);
            tokio::spawn(follow(
                what,
                Arc::new(paths.into_iter().zip(contents).collect()),
                reloads.subscribe(),
                sender,
                make,
            ));
        }
        Ok(Self(receiver))
    }

    /// The latest value.
    pub(crate) fn get(&self) -> Arc<T> {
        self.0.borrow().clone()
    }
}

async fn follow<T>(
    what: &'static str,
    first: Arc<Vec<(PathBuf, Vec<u8>)>>,
    mut reloads: watch::Receiver<()>,
    sender: watch::Sender<Arc<T>>,
    make: impl Fn(&[Vec<u8>]) -> Result<T>,
) {
    let mut applied = Ok(first.iter().map(|(_, content)| content.clone()).collect::<Vec<_>>());
    let mut last_seen = applied.clone();
    loop {
        let is_asked = match timeout(POLL, reloads.changed()).await {
            Ok(Ok(())) => true,
            Ok(Err(_)) => return,
            Err(_) => false,
        };
        let first = first.clone();
        let seen = tokio::task::spawn_blocking(move || first.iter().map(read_again).collect()).await;
        let seen = seen.unwrap_or_else(|cause| Err(Error::new(Code::Internal, cause)));
        // A change counts once it has been seen twice, so that half a key is never taken for one.
        if is_asked || (seen == last_seen && seen != applied) {
            applied = seen.clone();
            let made = seen.clone().and_then(|contents| make(&contents));
            metrics::gauge!("irislive_reload_failed", "what" => what).set(f64::from(made.is_err()));
            match made.map(|value| sender.send_replace(Arc::new(value))) {
                Ok(_) => tracing::info!(what, "reloaded"),
                Err(cause) => tracing::error!(what, %cause, "not reloaded; the earlier files stay in use"),
            }
        }
        last_seen = seen;
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::from(cause).about(path.display()))
}

/// A pipe, as from a shell's `<(…)`, can be read only once.
fn read_again((path, first): &(PathBuf, Vec<u8>)) -> Result<Vec<u8>> {
    if path.exists() && !path.is_file() { Ok(first.clone()) } else { read(path) }
}
