//! The calls on the registry, and the choice of a request's judge.

use bytes::Bytes;

use super::resources::Need;
use super::{Call, JudgeChoice};
use crate::model::{Kind, Model};
use crate::store::{ModelEvent, ModelSummary};
use crate::verify::Judge;
use crate::{Error, Result};

/// What parsing a model's JSON holds for each value, and for each list or object besides.
const BYTES_A_VALUE: usize = 96;
const BYTES_A_CONTAINER: usize = 768;
/// It also holds the decoded text, the strings in it, and the bytes that are hashed for the digest.
const COPIES_OF_THE_TEXT: usize = 4;

impl Call {
    /// Every model on offer.
    pub(crate) async fn list_models(&self) -> Result<Vec<ModelSummary>> {
        let registry = &self.service.registry;
        let catalogue = registry.refresh().await?;
        let policy = registry.policy();
        let summary = |model| ModelSummary {
            suggested_points: policy.suggested_points(&catalogue, model),
            ..catalogue.summary(model)
        };
        Ok(catalogue.models().filter(|model| policy.lists(model)).map(summary).collect())
    }

    /// The file of the model called `name`.
    pub(crate) async fn export_model(&self, name: &str) -> Result<String> {
        self.service.require_admin_if_keyed(&self.caller, "exporting a model")?;
        let model = self.service.registry.model(name).await?;
        self.run(0, move || Ok(model.to_json())).await
    }

    /// Checks and stores the model in `file`, and says whether it is new.
    pub(crate) async fn import_model(&self, file: Bytes) -> Result<(ModelSummary, bool)> {
        let budget = self.budget();
        let parse = move || {
            let count = |marks: &[u8]| file.iter().filter(|byte| marks.contains(byte)).count();
            let tree_bytes = BYTES_A_VALUE * count(b",") + BYTES_A_CONTAINER * count(b"[{");
            let _tree = budget.acquire(Need::Scratch(COPIES_OF_THE_TEXT * file.len() + tree_bytes))?;
            Model::from_json(&file)
        };
        self.service.registry.import(&self.run(0, parse).await?, &self.caller.id).await
    }

    /// Makes the model called `name` the active one of its kind, here at once and on other replicas within a second.
    pub(crate) async fn activate_model(&self, name: &str, accepts_unknown_apcer: bool) -> Result<ModelSummary> {
        self.service.registry.activate(name, accepts_unknown_apcer, &self.caller.id).await
    }

    /// Removes the model called `name`, and lists those that are left.
    pub(crate) async fn delete_model(&self, name: &str) -> Result<Vec<ModelSummary>> {
        self.service.registry.delete(name, &self.caller.id).await?;
        self.list_models().await
    }

    /// Undoes the latest activation of a model of `kind`, and lists the models.
    pub(crate) async fn roll_back_model(&self, kind: Kind) -> Result<Vec<ModelSummary>> {
        self.service.registry.roll_back(kind, &self.caller.id).await?;
        self.list_models().await
    }

    /// Every change to the registry, oldest first.
    pub(crate) async fn model_history(&self) -> Result<Vec<ModelEvent>> {
        self.service.require_admin_if_keyed(&self.caller, "the registry's history")?;
        self.service.store.model_history().await
    }

    /// The judge of `kind` that `choice` asks for. It serves the whole request.
    pub(super) async fn judge(&self, kind: Kind, choice: &JudgeChoice) -> Result<Option<Judge>> {
        let registry = &self.service.registry;
        if choice.options.detail {
            self.service.require_admin_if_keyed(&self.caller, "this").map_err(|error| error.in_field("detail"))?;
        }
        let model = match &choice.model {
            Some(name) => Some(registry.model(name).await.map_err(|error| error.in_field("model"))?),
            None => registry.catalogue().active(kind)?,
        };
        model
            .map(|model| registry.policy().judge(&registry.catalogue(), model, choice.target, choice.options))
            .transpose()
    }

    /// The judge of reflexes, of which there always is one.
    pub(super) async fn reflex_judge(&self, choice: &JudgeChoice) -> Result<Judge> {
        let judge = self.judge(Kind::Reflex, choice).await?.ok_or_else(|| Error::missing("model"))?;
        judge.model().reflex().map(drop).map(|()| judge)
    }
}
