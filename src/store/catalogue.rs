//! The registry as it was at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::Store;
use super::failure::timed;
use crate::model::{BUILT_IN_NAMES, Kind, Model, ModelRef, REFLEX_DEFAULT, built_in};
use crate::rates::OperatingPoint;
use crate::{Code, Error, Result};

/// The kind and the name of each model that is on top of its kind's activations.
pub(super) const ACTIVE: &str = "SELECT kind, name FROM activations AS a WHERE position = (SELECT MAX(position) FROM activations WHERE kind = a.kind)";

/// The stored and the built-in models, and which are active.
#[derive(Clone, Debug)]
pub struct Catalogue {
    /// A stored file that no longer opens is kept as its error, so that it fails its own requests and no others.
    models: BTreeMap<String, Result<Arc<Model>>>,
    /// The digests of the stored models that have been activated.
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
    /// In the service's list of models, some other operating points that it would allow with this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub suggested_points: Vec<String>,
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
        self.models
            .get(name)
            .cloned()
            .unwrap_or_else(|| Err(Error::new(Code::NotFound, format!("there is no model called {name:?}"))))
    }

    /// The active model of `kind`. A fresh install has none for pairs.
    pub fn active(&self, kind: Kind) -> Result<Option<Arc<Model>>> {
        self.active.get(&kind).map(|name| self.get(name)).transpose()
    }

    /// Whether an operator has ever activated `model`.
    pub fn has_consent(&self, model: &Model) -> bool {
        self.consented.contains(&model.reference().digest.to_string())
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
            suggested_points: Vec::new(),
        }
    }
}

impl Store {
    /// The registry as it is now. Only the files that `known` lacks are read.
    pub async fn catalogue(&self, known: &Catalogue) -> Result<Catalogue> {
        // Activations are read first: a model is imported before it is activated, so each is then sure to be listed.
        let active: Vec<(String, String)> = timed(sqlx::query_as(ACTIVE).fetch_all(&self.readers)).await?;
        let stored: Vec<(String, String, i64)> =
            timed(sqlx::query_as("SELECT name, digest, has_consent FROM models").fetch_all(&self.readers)).await?;
        let mut catalogue = Catalogue::default();
        catalogue.active.extend(active.into_iter().filter_map(|(kind, name)| Some((kind.parse().ok()?, name))));
        for (name, digest, has_consent) in stored {
            let is_current = |model: &&Result<Arc<Model>>| {
                model.as_ref().map_or(true, |model| model.reference().digest.to_string() == digest)
            };
            let model = match known.models.get(&name).filter(is_current) {
                Some(model) => Some(model.clone()),
                None => self.read_model(&name).await?,
            };
            catalogue.consented.extend((has_consent != 0).then_some(digest));
            catalogue.models.extend(model.map(|model| (name, model)));
        }
        Ok(catalogue)
    }

    /// The stored model or what is wrong with it, unless it has just been deleted.
    async fn read_model(&self, name: &str) -> Result<Option<Result<Arc<Model>>>> {
        let query = sqlx::query_scalar::<_, String>("SELECT file FROM models WHERE name = $1").bind(name);
        let Some(file) = timed(query.fetch_optional(&self.readers)).await? else { return Ok(None) };
        let parsed = tokio::task::spawn_blocking(move || Model::from_json(file.as_bytes())).await;
        let parsed = parsed.map_err(|cause| Error::new(Code::Internal, cause))?;
        Ok(Some(parsed.map(Arc::new).map_err(|error| error.about(name))))
    }
}
