//! The model registry. Models never change, and every change to the registry is one transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::{Store, now_ms, patiently};
use crate::error::fail;
use crate::model::{BUILT_IN_NAMES, Kind, Model, ModelRef, REFLEX_DEFAULT, SIMULATED_RIG, built_in};
use crate::rates::OperatingPoint;
use crate::{Code, Error, Result};

/// The kind and the name of each model that is on top of its kind's activations.
const ACTIVE: &str = "SELECT kind, name FROM activations AS a WHERE position = (SELECT MAX(position) FROM activations WHERE kind = a.kind)";

/// The registry at one moment, with the built-in models.
#[derive(Clone, Debug)]
pub struct Catalogue {
    /// A stored file that no longer opens is kept as its error, so that it fails its own requests and no others.
    models: BTreeMap<String, Result<Arc<Model>>>,
    consented: BTreeSet<String>,
    active: BTreeMap<Kind, String>,
}

/// A model as it is listed.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct ModelSummary {
    /// Its name, digest and kind of data.
    #[serde(flatten)]
    pub model: ModelRef,
    /// The method that it serves.
    pub kind: Kind,
    /// Whether it answers calls that name no model.
    pub active: bool,
    /// How it was made.
    pub procedure: String,
    /// Its default operating point.
    pub operating_point: OperatingPoint,
}

/// The registry of a fresh install.
impl Default for Catalogue {
    fn default() -> Self {
        Self {
            models: BUILT_IN_NAMES
                .into_iter()
                .filter_map(|name| Some((name.to_owned(), Ok(built_in(name)?))))
                .collect(),
            consented: BTreeSet::new(),
            active: [(Kind::Reflex, REFLEX_DEFAULT.to_owned())].into(),
        }
    }
}

impl Catalogue {
    /// The model called `name`.
    pub fn get(&self, name: &str) -> Result<Arc<Model>> {
        self.models.get(name).cloned().unwrap_or_else(|| Err(unknown(name)))
    }

    /// The active model of `kind`. A fresh install has none for pairs.
    pub fn active(&self, kind: Kind) -> Result<Option<Arc<Model>>> {
        self.active.get(&kind).map(|name| self.get(name)).transpose()
    }

    /// Whether `model` may be served: its APCER is known, or an operator has accepted that it is not.
    pub fn is_servable(&self, model: &Model) -> bool {
        model.default_point().apcer.is_some() || self.consented.contains(model.name())
    }

    /// Every model that opens.
    pub fn models(&self) -> impl Iterator<Item = &Arc<Model>> {
        self.models.values().flatten()
    }

    /// How `model` is listed.
    pub fn summary(&self, model: &Model) -> ModelSummary {
        ModelSummary {
            model: model.reference(),
            kind: model.kind(),
            active: self.active.get(&model.kind()).is_some_and(|name| name == model.name()),
            procedure: model.content().provenance.procedure.clone(),
            operating_point: model.default_point().clone(),
        }
    }
}

impl Store {
    /// The registry as it is now. Only the files that `known` lacks are read.
    pub async fn catalogue(&self, known: &Catalogue) -> Result<Catalogue> {
        // Activations are read first: a model is imported before it is activated, so each is then sure to be listed.
        let active: Vec<(String, String)> = patiently(sqlx::query_as(ACTIVE).fetch_all(&self.pool)).await?;
        let stored: Vec<(String, String, i64)> =
            patiently(sqlx::query_as("SELECT name, digest, has_consent FROM models").fetch_all(&self.pool)).await?;
        let mut catalogue = Catalogue::default();
        catalogue.active.extend(active.into_iter().filter_map(|(kind, name)| Some((kind.parse().ok()?, name))));
        for (name, digest, has_consent) in stored {
            let is_current = |model: &&Result<Arc<Model>>| {
                model.as_ref().map_or(true, |model| model.reference().digest.to_string() == digest)
            };
            let model = match known.models.get(&name).filter(is_current) {
                Some(model) => model.clone(),
                None => {
                    let file: String = patiently(
                        sqlx::query_scalar("SELECT file FROM models WHERE name = $1").bind(&name).fetch_one(&self.pool),
                    )
                    .await?;
                    Model::from_json(file.as_bytes()).map(Arc::new).map_err(|error| error.about(&name))
                }
            };
            if has_consent != 0 {
                catalogue.consented.insert(name.clone());
            }
            catalogue.models.insert(name, model);
        }
        Ok(catalogue)
    }

    /// Stores `model`, and says whether it is new. No other model can take its name while it is stored.
    pub async fn import(&self, model: &Model) -> Result<bool> {
        const INSERT: &str = "INSERT INTO models (name, digest, file, imported_ms, has_consent) VALUES ($1, $2, $3, $4, 0) ON CONFLICT (name) DO NOTHING";
        let (name, digest) = (model.name(), model.reference().digest.to_string());
        let holder: String = match built_in(name) {
            Some(built_in) => built_in.reference().digest.to_string(),
            None => {
                let insert = sqlx::query(INSERT).bind(name).bind(&digest).bind(model.to_json()).bind(now_ms());
                if patiently(insert.execute(&self.pool)).await?.rows_affected() == 1 {
                    return Ok(true);
                }
                patiently(
                    sqlx::query_scalar("SELECT digest FROM models WHERE name = $1").bind(name).fetch_one(&self.pool),
                )
                .await?
            }
        };
        if holder != digest {
            fail!(
                Conflict,
                "a different model is already called {name}; models never change, so train this one under a new name"
            );
        }
        Ok(false)
    }

    /// Makes `model`, which is in `catalogue`, the active one of its kind.
    pub async fn activate(&self, catalogue: &Catalogue, model: &Model, accepts_unknown_apcer: bool) -> Result<()> {
        const PUSH: &str = "INSERT INTO activations (kind, position, name, activated_ms) \
                            SELECT $1, COALESCE(MAX(position), 0) + 1, $2, $3 FROM activations WHERE kind = $1 ON CONFLICT DO NOTHING";
        let name = model.name();
        if name == SIMULATED_RIG {
            fail!(Conflict, "{name} says nothing of a real rig, so it answers only when a call names it");
        }
        if !(catalogue.is_servable(model) || accepts_unknown_apcer) {
            fail!(
                Conflict,
                "{name} was calibrated on no attacks, so its APCER is unknown; activate it with accept_unknown_apcer (--accept-unknown-apcer) to serve it anyway"
            );
        }
        if catalogue.summary(model).active {
            return Ok(());
        }
        let pushed = patiently(async {
            let mut transaction = self.pool.begin().await?;
            let consent = sqlx::query("UPDATE models SET has_consent = 1 WHERE name = $1").bind(name);
            let is_stored = consent.execute(&mut *transaction).await?.rows_affected() == 1 || built_in(name).is_some();
            let push = sqlx::query(PUSH)
                .bind(model.kind().to_string())
                .bind(name)
                .bind(now_ms())
                .execute(&mut *transaction)
                .await?;
            if is_stored && push.rows_affected() == 1 { transaction.commit().await.map(|()| true) } else { Ok(false) }
        });
        if !pushed.await? {
            fail!(Conflict, "the registry changed at the same moment; look at the list and try again");
        }
        Ok(())
    }

    /// Removes a stored model that is not active, so that no call can name it and no rollback can reach it.
    pub async fn delete(&self, name: &str) -> Result<()> {
        if built_in(name).is_some() {
            fail!(Conflict, "{name} is built in");
        }
        // No name holds one, and PostgreSQL would fail on it.
        if name.contains('\0') {
            return Err(unknown(name));
        }
        let (was_stored, is_active) = patiently(async {
            let mut transaction = self.pool.begin().await?;
            // Taking the row first makes an activation of it wait, and then fail.
            let deleted =
                sqlx::query("DELETE FROM models WHERE name = $1").bind(name).execute(&mut *transaction).await?;
            let active: Vec<(String, String)> = sqlx::query_as(ACTIVE).fetch_all(&mut *transaction).await?;
            let is_active = active.iter().any(|(_, active)| active == name);
            if !is_active {
                sqlx::query("DELETE FROM activations WHERE name = $1").bind(name).execute(&mut *transaction).await?;
                transaction.commit().await?;
            }
            Ok((deleted.rows_affected() == 1, is_active))
        })
        .await?;
        match (was_stored, is_active) {
            (false, _) => Err(unknown(name)),
            (_, true) => fail!(Conflict, "{name} is active; roll it back or activate another first"),
            _ => Ok(()),
        }
    }

    /// Undoes the latest activation of a model of `kind`.
    pub async fn roll_back(&self, kind: Kind) -> Result<()> {
        const POP: &str = "DELETE FROM activations WHERE kind = $1 AND position = (SELECT MAX(position) FROM activations WHERE kind = $1)";
        if patiently(sqlx::query(POP).bind(kind.to_string()).execute(&self.pool)).await?.rows_affected() == 0 {
            fail!(Conflict, "no {kind} model has been activated, so there is nothing to roll back");
        }
        Ok(())
    }
}

fn unknown(name: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no model called {name:?}"))
}
