//! `models`, and how other commands choose one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{block_on, emit, emit_json, save};
use crate::model::{Kind, Model, built_in};
use crate::rates::Target;
use crate::service::Secret;
use crate::store::{Catalogue, Store};
use crate::verify::{Judge, Options};
use crate::{Code, Error, Result};

/// Which model judges, and how strictly.
#[derive(clap::Args)]
pub(super) struct Choice {
    /// A model file, a built-in model, or one in --database [default: the active one in --database; with no
    /// --database, reflex-default]
    #[arg(long, value_name = "NAME_OR_FILE")]
    model: Option<String>,
    /// The registry in which to find it
    #[arg(long, env = "IRISLIVE_DATABASE", hide_env_values = true)]
    database: Option<Secret>,
    /// default, apcer:X, npcer:X, or paper for the classifier's own boundary
    #[arg(long, default_value_t)]
    operating_point: Target,
}

impl Choice {
    /// The judge, unless no model was named and none of `kind` is active.
    pub(super) fn judge(&self, kind: Kind, options: Options) -> Result<Option<Judge>> {
        let model = match (self.model.as_deref(), &self.database) {
            (Some(name), _) if built_in(name).is_some() => built_in(name),
            (Some(path), _) if Path::new(path).is_file() => Some(Arc::new(Model::read(Path::new(path))?)),
            (Some(name), None) => {
                return Err(Error::new(
                    Code::NotFound,
                    format!("{name:?} is neither a file nor a built-in model; for one in a registry, give --database"),
                ));
            }
            (None, None) => (kind == Kind::Reflex).then(Model::reflex_default),
            (name, Some(database)) => {
                let catalogue =
                    block_on(async { Store::open(database.reveal()).await?.catalogue(&Catalogue::default()).await })?;
                name.map_or_else(|| catalogue.active(kind), |name| catalogue.get(name).map(Some))?
            }
        };
        model.map(|model| Judge::new(model, self.operating_point, options)).transpose()
    }
}

#[derive(clap::Args)]
pub(super) struct Models {
    #[command(subcommand)]
    action: Action,
    /// sqlite://PATH or postgres://…
    #[arg(
        long,
        global = true,
        env = "IRISLIVE_DATABASE",
        hide_env_values = true,
        default_value = "sqlite://irislive.db"
    )]
    database: Secret,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every model and its rates; * marks the active ones
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Store a model file, without activating it
    Import {
        /// The file that train wrote
        file: PathBuf,
    },
    /// Write a model's file
    Export {
        /// The model [default: the active reflex model]
        name: Option<String>,
        /// Where to write it [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Make a model the active one of its kind. Running services follow within a second
    Activate {
        /// The model
        name: String,
        /// Serve it even though it was calibrated on no attacks
        #[arg(long)]
        accept_unknown_apcer: bool,
    },
    /// Remove a model that is not active, so that no caller can name it
    Delete {
        /// The model
        name: String,
    },
    /// Undo the latest activation
    Rollback {
        /// reflex or pair
        #[arg(default_value = "reflex")]
        kind: Kind,
    },
}

impl Models {
    pub(super) async fn run(self) -> Result<()> {
        let store = Store::open(self.database.reveal()).await?;
        let outcome = self.action.run(&store).await;
        store.close().await;
        outcome
    }
}

impl Action {
    async fn run(self, store: &Store) -> Result<()> {
        let catalogue = store.catalogue(&Catalogue::default()).await?;
        match self {
            Self::List { json: true } => {
                emit_json(&catalogue.models().map(|model| catalogue.summary(model)).collect::<Vec<_>>())
            }
            Self::List { json: false } => {
                catalogue.models().map(|model| catalogue.summary(model)).try_for_each(|listed| {
                    let (model, point) = (listed.model, listed.operating_point);
                    let apcer = point.apcer.map_or("unknown".to_owned(), |apcer| format!("{:.2}%", 100.0 * apcer));
                    let (mark, digest) = (if listed.active { '*' } else { ' ' }, model.digest.to_string());
                    let rates =
                        format!("APCER {apcer:<8} NPCER {:.2}% on {} people", 100.0 * point.npcer, point.live.subjects);
                    emit(format!(
                        "{mark} {:<24} {:<7} {:<10} {digest:.12}  {rates}\n",
                        model.name, listed.kind, model.trained_on
                    ))
                })
            }
            Self::Import { file } => {
                let model = Model::read(&file)?;
                emit(format!(
                    "{} {}\n",
                    model.name(),
                    if store.import(&model).await? { "is imported" } else { "was there already" }
                ))
            }
            Self::Export { name, out } => {
                let model = name.map_or_else(
                    || catalogue.active(Kind::Reflex)?.ok_or_else(|| Error::missing("NAME")),
                    |name| catalogue.get(&name),
                )?;
                out.map_or_else(|| emit(model.to_json()), |path| save(&path, model.to_json()))
            }
            Self::Activate { name, accept_unknown_apcer } => {
                let model = catalogue.get(&name)?;
                store.activate(&catalogue, &model, accept_unknown_apcer).await?;
                emit(format!("{name} is active; it was trained on {} data\n", model.reference().trained_on))
            }
            Self::Delete { name } => store.delete(&name).await.and_then(|()| emit(format!("{name} is deleted\n"))),
            Self::Rollback { kind } => {
                store.roll_back(kind).await?;
                let active = store.catalogue(&catalogue).await?.active(kind)?;
                emit(format!("{} is active\n", active.as_deref().map_or("no pair model", Model::name)))
            }
        }
    }
}
