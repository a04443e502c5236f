//! Changes to the model registry. Models never change, and each change is one transaction with its line of history.

use jiff::Timestamp;
use serde::Serialize;
use sqlx::AnyConnection;

use super::Store;
use super::catalogue::ACTIVE;
use super::clock::{now_ms, timestamp};
use super::failure::timed;
use crate::model::{Kind, Model, built_in};
use crate::{Code, Error, Result};

/// The position and the name of the two latest activations of a kind.
const TOP_TWO: &str = "SELECT position, name FROM activations WHERE kind = $1 ORDER BY position DESC LIMIT 2";

/// One change to the registry.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct ModelEvent {
    /// When it was made.
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// `import`, `activate`, `rollback` or `delete`.
    pub action: String,
    /// The model. For a rollback, the one that stopped being active.
    pub name: String,
    /// Its digest.
    pub digest: Option<String>,
    /// The name of the admin key, or `command-line`.
    pub actor: String,
}

/// A change that is being made, by an `actor` to the model called `name`.
struct Change {
    action: &'static str,
    name: String,
    actor: String,
}

impl Change {
    fn new(action: &'static str, name: &str, actor: &str) -> Self {
        Self { action, name: name.to_owned(), actor: actor.to_owned() }
    }

    /// The digest of the model, if it is there.
    async fn digest(&self, connection: &mut AnyConnection) -> sqlx::Result<Option<String>> {
        match built_in(&self.name) {
            Some(model) => Ok(Some(model.reference().digest.to_string())),
            None => {
                sqlx::query_scalar("SELECT digest FROM models WHERE name = $1")
                    .bind(&self.name)
                    .fetch_optional(connection)
                    .await
            }
        }
    }

    async fn add_to_history(&self, connection: &mut AnyConnection) -> sqlx::Result<()> {
        const INSERT: &str = "INSERT INTO model_history (number, at_ms, action, name, digest, actor) \
                              SELECT COALESCE(MAX(number), 0) + 1, $1, $2, $3, $4, $5 FROM model_history";
        let digest = self.digest(connection).await?;
        let insert =
            sqlx::query(INSERT).bind(now_ms()).bind(self.action).bind(&self.name).bind(digest).bind(&self.actor);
        insert.execute(connection).await.map(drop)
    }
}

impl Store {
    /// Stores `model`, and says whether it is new. No other model can take its name while it is stored.
    pub async fn import(&self, model: &Model, actor: &str) -> Result<bool> {
        const INSERT: &str =
            "INSERT INTO models (name, digest, file, imported_ms, has_consent) VALUES ($1, $2, $3, $4, 0)";
        let (change, lock) = (Change::new("import", model.name(), actor), self.writer.lock(&["registry"]));
        let (digest, file) = (model.reference().digest.to_string(), model.to_json());
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                lock.take(connection).await?;
                if let Some(holder) = change.digest(connection).await? {
                    let problem =
                        "a different model has this name; models never change, so train this one under a new name";
                    return Ok(if holder == digest { Ok(false) } else { Err(conflict(problem).about(change.name)) });
                }
                sqlx::query(INSERT)
                    .bind(&change.name)
                    .bind(digest)
                    .bind(file)
                    .bind(now_ms())
                    .execute(&mut *connection)
                    .await?;
                change.add_to_history(connection).await.map(|()| Ok(true))
            })
        });
        written.await?
    }

    /// Makes `model` the active one of its kind.
    pub async fn activate(&self, model: &Model, actor: &str) -> Result<()> {
        const PUSH: &str = "INSERT INTO activations (kind, position, name, activated_ms) \
                            SELECT $1, COALESCE(MAX(position), 0) + 1, $2, $3 FROM activations WHERE kind = $1";
        let (change, lock) = (Change::new("activate", model.name(), actor), self.writer.lock(&["registry"]));
        let (kind, digest) = (model.kind().to_string(), model.reference().digest.to_string());
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                lock.take(connection).await?;
                if change.digest(connection).await? != Some(digest) {
                    return Ok(Err(changed_meanwhile()));
                }
                sqlx::query("UPDATE models SET has_consent = 1 WHERE name = $1")
                    .bind(&change.name)
                    .execute(&mut *connection)
                    .await?;
                sqlx::query(PUSH).bind(kind).bind(&change.name).bind(now_ms()).execute(&mut *connection).await?;
                change.add_to_history(connection).await.map(Ok)
            })
        });
        written.await?
    }

    /// The names of the latest activation of `kind` and of the one before, as far as there are any.
    pub async fn latest_activations(&self, kind: Kind) -> Result<Vec<String>> {
        let top: Vec<(i64, String)> =
            timed(sqlx::query_as(TOP_TWO).bind(kind.to_string()).fetch_all(&self.readers)).await?;
        Ok(top.into_iter().map(|(_, name)| name).collect())
    }

    /// Undoes the latest activation of `kind`, if the `latest` are still those.
    pub async fn roll_back(&self, kind: Kind, latest: Vec<String>, actor: &str) -> Result<()> {
        let (actor, lock) = (actor.to_owned(), self.writer.lock(&["registry"]));
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                lock.take(connection).await?;
                let top: Vec<(i64, String)> =
                    sqlx::query_as(TOP_TWO).bind(kind.to_string()).fetch_all(&mut *connection).await?;
                let Some((position, name)) = top.first().filter(|_| top.iter().map(|(_, name)| name).eq(&latest))
                else {
                    return Ok(Err(changed_meanwhile()));
                };
                let pop = sqlx::query("DELETE FROM activations WHERE kind = $1 AND position = $2");
                pop.bind(kind.to_string()).bind(position).execute(&mut *connection).await?;
                Change::new("rollback", name, &actor).add_to_history(connection).await.map(Ok)
            })
        });
        written.await?
    }

    /// Removes a stored model that is not active, so that no call can name it and no rollback can reach it.
    pub async fn delete(&self, name: &str, actor: &str) -> Result<()> {
        let (change, lock) = (Change::new("delete", name, actor), self.writer.lock(&["registry"]));
        let written = self.writer.write(move |connection| {
            Box::pin(async move {
                lock.take(connection).await?;
                let active: Vec<(String, String)> = sqlx::query_as(ACTIVE).fetch_all(&mut *connection).await?;
                if active.iter().any(|(_, active)| *active == change.name) {
                    return Ok(
                        Err(conflict("it is active; roll it back or activate another first").about(change.name)),
                    );
                }
                if change.digest(connection).await?.is_none() {
                    return Ok(Err(changed_meanwhile()));
                }
                change.add_to_history(connection).await?;
                for delete in ["DELETE FROM models WHERE name = $1", "DELETE FROM activations WHERE name = $1"] {
                    sqlx::query(delete).bind(&change.name).execute(&mut *connection).await?;
                }
                Ok(Ok(()))
            })
        });
        written.await?
    }

    /// Every change to the registry, oldest first.
    pub async fn model_history(&self) -> Result<Vec<ModelEvent>> {
        let query = sqlx::query_as("SELECT at_ms, action, name, digest, actor FROM model_history ORDER BY number");
        let event = |(at_ms, action, name, digest, actor)| {
            Ok(ModelEvent { at: timestamp(at_ms)?, action, name, digest, actor })
        };
        timed(query.fetch_all(&self.readers)).await?.into_iter().map(event).collect()
    }
}

fn conflict(problem: &str) -> Error {
    Error::new(Code::Conflict, problem)
}

fn changed_meanwhile() -> Error {
    conflict("the registry changed at the same moment; look at the list and try again")
}
