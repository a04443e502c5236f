//! The registry as the service sees it, and the operator's limits on what a caller may choose from it.

use std::sync::{Arc, PoisonError};

use super::{Call, Caller, Fields, Service};
use crate::error::fail;
use crate::model::{Kind, Model, SIMULATED_RIG};
use crate::rates::Target;
use crate::store::{Catalogue, ModelSummary};
use crate::verify::Judge;
use crate::{Code, Error, Result};

impl Service {
    /// The registry as last read.
    pub(super) fn catalogue(&self) -> Arc<Catalogue> {
        self.catalogue.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) async fn refresh(&self) -> Result<Arc<Catalogue>> {
        let _turn = self.refreshing.lock().await;
        let catalogue = Arc::new(self.store.catalogue(&self.catalogue()).await?);
        *self.catalogue.write().unwrap_or_else(PoisonError::into_inner) = catalogue.clone();
        Ok(catalogue)
    }

    fn offers(&self, model: &Model) -> bool {
        model.name() != SIMULATED_RIG || self.config.allow_simulated
    }

    /// The model called `name`, which another replica may have imported a moment ago.
    pub(super) async fn model(&self, name: &str) -> Result<Arc<Model>> {
        let model = match self.catalogue().get(name) {
            Err(error) if error.code == Code::NotFound => self.refresh().await?.get(name)?,
            known => known?,
        };
        if !self.offers(&model) {
            fail!(Forbidden, "{name} says nothing of a real rig, and is offered only under --allow-simulated");
        }
        Ok(model)
    }

    /// Every model on offer.
    pub async fn list_models(&self) -> Result<Vec<ModelSummary>> {
        let catalogue = self.refresh().await?;
        Ok(catalogue.models().filter(|model| self.offers(model)).map(|model| catalogue.summary(model)).collect())
    }

    /// The file of the model called `name`.
    pub async fn export_model(&self, caller: &Caller, name: &str) -> Result<String> {
        self.require_insider(caller, "exporting a model")?;
        let model = self.model(name).await?;
        self.pool.run(move || Ok(model.to_json())).await
    }

    /// Checks and stores the model in `file`, and says whether it is new. The file is read only for the admin.
    pub async fn import_model(
        &self,
        caller: &Caller,
        file: impl Future<Output = Result<bytes::Bytes>>,
    ) -> Result<(ModelSummary, bool)> {
        self.require_admin(caller, "importing a model")?;
        let file = file.await?;
        let model = self.pool.run(move || Model::from_json(&file)).await?;
        let is_new = self.store.import(&model).await?;
        tracing::info!(model = model.name(), is_new, "model imported");
        Ok((self.refresh().await?.summary(&model), is_new))
    }

    /// Makes the model called `name` the active one of its kind, here at once and on other replicas within a second.
    pub async fn activate_model(
        &self,
        caller: &Caller,
        name: &str,
        accepts_unknown_apcer: bool,
    ) -> Result<ModelSummary> {
        self.require_admin(caller, "activating a model")?;
        let catalogue = self.refresh().await?;
        let model = catalogue.get(name)?;
        self.check_apcer(model.default_point().apcer)?;
        self.store.activate(&catalogue, &model, accepts_unknown_apcer).await?;
        tracing::info!(model = name, "model activated");
        Ok(self.refresh().await?.summary(&model))
    }

    /// Removes the model called `name`, here at once and on other replicas within a second.
    pub async fn delete_model(&self, caller: &Caller, name: &str) -> Result<Vec<ModelSummary>> {
        self.require_admin(caller, "deleting a model")?;
        self.store.delete(name).await?;
        tracing::info!(model = name, "model deleted");
        self.list_models().await
    }

    /// Undoes the latest activation of a model of `kind`.
    pub async fn roll_back_model(&self, caller: &Caller, kind: Kind) -> Result<Vec<ModelSummary>> {
        self.require_admin(caller, "rolling back a model")?;
        self.store.roll_back(kind).await?;
        tracing::info!(%kind, "activation rolled back");
        self.list_models().await
    }

    fn check_apcer(&self, apcer: Option<f64>) -> Result<()> {
        match apcer.filter(|&apcer| apcer > self.config.max_apcer) {
            Some(apcer) => {
                let problem = format!(
                    "an APCER of {apcer:.4} is over the operator's limit of {} (--max-apcer)",
                    self.config.max_apcer
                );
                Err(Error::new(Code::OperatingPointRefused, problem).in_field("operating_point"))
            }
            None => Ok(()),
        }
    }
}

impl Call {
    /// The judge of `kind` that the model `name` and `fields` ask for. It serves the whole request.
    pub(super) async fn judge(&self, kind: Kind, name: Option<&str>, fields: &Fields) -> Result<Option<Judge>> {
        let (service, target, options) = (&self.service, fields.target()?, fields.options()?);
        if options.detail {
            service.require_insider(&self.caller, "this").map_err(|error| error.in_field("detail"))?;
        }
        let model = match name {
            Some(name) => Some(service.model(name).await.map_err(|error| error.in_field("model"))?),
            None => service.catalogue().active(kind)?,
        };
        let Some(model) = model else { return Ok(None) };
        if !service.catalogue().is_servable(&model) {
            return Err(Error::new(
                Code::Forbidden,
                "its APCER is unknown, and no operator has accepted that by activating it",
            )
            .in_field("model"));
        }
        if let Target::Apcer(asked) = target {
            service.check_apcer(Some(asked))?;
        }
        let judge = Judge::new(model, target, options)?;
        let (point, default) = (judge.operating_point(), judge.model().default_point());
        if point.apcer.is_none() && point.threshold < default.threshold {
            let problem =
                "the model's APCER is unknown, so no threshold below its default can be held to the operator's limit";
            return Err(Error::new(Code::OperatingPointRefused, problem).in_field("operating_point"));
        }
        service.check_apcer(point.apcer).map(|()| Some(judge))
    }

    /// The judge of reflexes, of which there always is one.
    pub(super) async fn reflex_judge(&self, name: Option<&str>, fields: &Fields) -> Result<Judge> {
        let judge = self.judge(Kind::Reflex, name, fields).await?.ok_or_else(|| Error::missing("model"))?;
        judge.model().reflex().map(drop).map(|()| judge)
    }
}
