//! An open database.

use sqlx::AnyPool;

use super::writer::Writer;

/// The connections to one database. Cloning shares them.
#[derive(Clone)]
pub struct Store {
    pub(super) readers: AnyPool,
    pub(super) writer: Writer,
    pub(super) is_new: bool,
}

impl Store {
    /// Whether opening it made its tables.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Closes the connections, which folds SQLite's log back into its one file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}
