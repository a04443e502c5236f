//! Settings that the service leaves for the command line.

use futures_util::FutureExt;

use super::Store;
use super::failure::timed;
use crate::Result;

impl Store {
    /// The setting called `name`.
    pub async fn setting(&self, name: &str) -> Result<Option<String>> {
        timed(sqlx::query_scalar("SELECT value FROM settings WHERE name = $1").bind(name).fetch_optional(&self.readers))
            .await
    }

    /// Replaces the setting called `name`.
    pub async fn set_setting(&self, name: &'static str, value: String) -> Result<()> {
        const UPSERT: &str =
            "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        self.writer
            .write(move |connection| sqlx::query(UPSERT).bind(name).bind(value).execute(connection).boxed())
            .await
            .map(drop)
    }
}
