//! The model registry under the operator's policy, for the service and the command line alike.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::{Policy, lock};
use crate::error::fail;
use crate::model::{Kind, Model, REFLEX_DEFAULT, built_in};
use crate::store::{Catalogue, ModelSummary, Store};
use crate::{Code, Result};

/// The setting in which a service leaves its policy.
const POLICY_SETTING: &str = "policy";

/// A database's models. Each change names its `actor` in the history.
pub struct Registry {
    store: Store,
    policy: Policy,
    catalogue: Mutex<Arc<Catalogue>>,
    /// When the last good reading began. It is held over a reading, so that an older one never replaces a newer.
    read_at: tokio::sync::Mutex<Instant>,
}

impl Registry {
    /// Reads the registry in `store`.
    pub async fn new(store: Store, policy: Policy) -> Result<Self> {
        let read_at = Instant::now().into();
        let catalogue = Arc::new(store.catalogue(&Catalogue::default()).await?).into();
        Ok(Self { store, policy, catalogue, read_at })
    }

    /// The policy of the service that last started on `store`, or the default if none has.
    pub async fn published_policy(store: &Store) -> Result<Policy> {
        Ok(store.setting(POLICY_SETTING).await?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub(super) async fn publish_policy(&self) -> Result<()> {
        self.store.set_setting(POLICY_SETTING, serde_json::json!(self.policy).to_string()).await
    }

    /// The operator's limits.
    pub fn policy(&self) -> Policy {
        self.policy
    }

    /// The registry as last read.
    pub fn catalogue(&self) -> Arc<Catalogue> {
        lock(&self.catalogue).clone()
    }

    /// The registry as it is now. Callers that wait together share one reading.
    pub async fn refresh(&self) -> Result<Arc<Catalogue>> {
        let asked_at = Instant::now();
        let mut read_at = self.read_at.lock().await;
        if *read_at <= asked_at {
            let started = Instant::now();
            *lock(&self.catalogue) = Arc::new(self.store.catalogue(&self.catalogue()).await?);
            *read_at = started;
        }
        Ok(self.catalogue())
    }

    /// The model called `name`, which another replica may have imported a moment ago.
    pub async fn model(&self, name: &str) -> Result<Arc<Model>> {
        match self.catalogue().get(name) {
            Err(error) if error.code == Code::NotFound => self.refresh().await?.get(name),
            known => known,
        }
    }

    /// Stores `model`, and says whether it is new.
    pub async fn import(&self, model: &Model, actor: &str) -> Result<(ModelSummary, bool)> {
        let is_new = self.store.import(model, actor).await?;
        tracing::info!(model = model.name(), is_new, "model imported");
        Ok((self.refresh().await?.summary(model), is_new))
    }

    /// Makes the model called `name` the active one of its kind.
    pub async fn activate(&self, name: &str, accepts_unknown_apcer: bool, actor: &str) -> Result<ModelSummary> {
        let catalogue = self.refresh().await?;
        let model = catalogue.get(name)?;
        self.policy.check_activation(&catalogue, &model, accepts_unknown_apcer)?;
        if !catalogue.summary(&model).active {
            self.store.activate(&model, actor).await?;
            tracing::info!(model = name, "model activated");
        }
        Ok(self.refresh().await?.summary(&model))
    }

    /// Undoes the latest activation of a model of `kind`, unless that would replace a model that can be served with
    /// one that cannot.
    pub async fn roll_back(&self, kind: Kind, actor: &str) -> Result<()> {
        let (latest, catalogue) = (self.store.latest_activations(kind).await?, self.refresh().await?);
        let Some(current) = latest.first() else {
            fail!(Conflict, "no {kind} model has been activated, so there is nothing to roll back");
        };
        let check = |name: &str| self.policy.check_activation(&catalogue, &*catalogue.get(name)?, false);
        let restored = latest.get(1).map(String::as_str).or((kind == Kind::Reflex).then_some(REFLEX_DEFAULT));
        if let Some(Err(error)) = restored.map(check).filter(|_| check(current).is_ok()) {
            fail!(Conflict, "the model before {current} cannot be served, so activate another instead: {error}");
        }
        self.store.roll_back(kind, latest, actor).await?;
        tracing::info!(%kind, "activation rolled back");
        self.refresh().await.map(drop)
    }

    /// Removes the stored model called `name`, even one whose file no longer opens.
    pub async fn delete(&self, name: &str, actor: &str) -> Result<()> {
        if built_in(name).is_some() {
            fail!(Conflict, "{name} is built in");
        }
        self.refresh().await?.get(name).err().filter(|error| error.code == Code::NotFound).map_or(Ok(()), Err)?;
        self.store.delete(name, actor).await?;
        tracing::info!(model = name, "model deleted");
        self.refresh().await.map(drop)
    }
}
