//! `models`, and how other commands choose one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::database::{Database, PolicyFlags};
use super::output::{emit, emit_json, save};
use super::runtime::block_on;
use crate::model::{Kind, Model, built_in};
use crate::rates::{Target, percent};
use crate::service::{Registry, Secret};
use crate::store::{Address, Catalogue, IfMissing, ModelEvent, ModelSummary, Store};
use crate::verify::{Judge, Options};
use crate::{Code, Error, Result};

/// Who the history says made a change from here.
const ACTOR: &str = "command-line";
/// What is printed under a model's rates.
pub(super) const RATE_NAMES: &str = "APCER is the share of one kind of attack that is accepted, and NPCER the share of live eyes \
    called an attack.\n\"Up to\" is the 95% upper bound. Only more people narrow it.\n";

/// Which model judges, and how strictly.
#[derive(clap::Args)]
pub(super) struct ModelChoice {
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
    #[command(flatten)]
    policy: PolicyFlags,
}

impl ModelChoice {
    /// The judge, unless no model was named and none of `kind` is active. Any model may be measured.
    pub(super) fn judge(&self, kind: Kind, options: Options) -> Result<Option<Judge>> {
        let model = self.model(kind, self.registry()?.as_ref())?;
        model.map(|model| Judge::new(model, self.operating_point, options)).transpose()
    }

    /// The judge that the model called `name` makes, at the same operating point.
    pub(super) fn judge_named(&self, name: &str) -> Result<Judge> {
        Judge::new(find_model(name, self.registry()?.as_ref())?, self.operating_point, Options::default())
    }

    /// The judge for a verdict. With a database, the judge must be one that its service would allow.
    pub(super) fn allowed_judge(&self, kind: Kind, options: Options) -> Result<Option<Judge>> {
        let Some(registry) = self.registry()? else { return self.judge(kind, options) };
        let judge = |model| registry.policy().judge(&registry.catalogue(), model, self.operating_point, options);
        self.model(kind, Some(&registry))?.map(judge).transpose()
    }

    fn registry(&self) -> Result<Option<Registry>> {
        let read = async |url: &Secret| {
            let store = Store::open(&Address::parse(url.reveal())?, IfMissing::Refuse).await?;
            let registry = self.policy.registry(&store).await;
            store.close().await;
            registry
        };
        self.database.as_ref().map(|url| block_on(read(url))).transpose()
    }

    fn model(&self, kind: Kind, registry: Option<&Registry>) -> Result<Option<Arc<Model>>> {
        match (self.model.as_deref(), registry) {
            (Some(name), _) => find_model(name, registry).map(Some),
            (None, Some(registry)) => registry.catalogue().active(kind),
            (None, None) => Catalogue::default().active(kind),
        }
    }
}

/// The built-in model called `name`, or else the one in that file, or else the one in `registry`.
fn find_model(name: &str, registry: Option<&Registry>) -> Result<Arc<Model>> {
    match (built_in(name), registry) {
        (Some(model), _) => Ok(model),
        _ if Path::new(name).is_file() => Model::read(Path::new(name)).map(Arc::new),
        (None, Some(registry)) => registry.catalogue().get(name),
        (None, None) => Err(Error::new(
            Code::NotFound,
            format!("{name:?} is neither a file nor a built-in model; for one in a registry, give --database"),
        )),
    }
}

#[derive(clap::Args)]
pub(super) struct Models {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    policy: PolicyFlags,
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
    /// Show every import, activation, rollback and deletion, oldest first
    History {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Models {
    pub(super) async fn run(self) -> Result<()> {
        let store = match &self.action {
            Action::List { .. } | Action::Export { .. } if self.database.is_absent()? => {
                eprintln!("there is no database here, so only the built-in models are known; name one with --database");
                return self.action.show(&Catalogue::default());
            }
            Action::List { .. } | Action::Export { .. } | Action::History { .. } => self.database.read().await?,
            // The file is read first, so that a bad one leaves no database behind.
            Action::Import { file } => Model::read(file).map(|_| self.database.write(IfMissing::Create))?.await?,
            Action::Activate { .. } | Action::Delete { .. } | Action::Rollback { .. } => {
                self.database.write(IfMissing::Refuse).await?
            }
        };
        let outcome = async { self.action.run(&store, &self.policy.registry(&store).await?).await }.await;
        store.close().await;
        outcome
    }
}

impl Action {
    async fn run(&self, store: &Store, registry: &Registry) -> Result<()> {
        match self {
            Self::List { .. } | Self::Export { .. } => self.show(&registry.catalogue()),
            Self::History { json: true } => emit_json(&store.model_history().await?),
            Self::History { json: false } => {
                emit(store.model_history().await?.iter().map(event_line).collect::<String>())
            }
            Self::Import { file } => {
                let (listed, is_new) = registry.import(&Model::read(file)?, ACTOR).await?;
                emit(format!("{} {}\n", listed.model.name, if is_new { "is imported" } else { "was there already" }))
            }
            Self::Activate { name, accept_unknown_apcer } => {
                let listed = registry.activate(name, *accept_unknown_apcer, ACTOR).await?;
                emit(format!("{name} is active; it was trained on {} data\n", listed.model.trained_on))
            }
            Self::Delete { name } => {
                registry.delete(name, ACTOR).await.and_then(|()| emit(format!("{name} is deleted\n")))
            }
            Self::Rollback { kind } => {
                registry.roll_back(*kind, ACTOR).await?;
                emit(format!(
                    "{} is active\n",
                    registry.catalogue().active(*kind)?.as_deref().map_or("no pair model", Model::name)
                ))
            }
        }
    }

    /// The actions that need only a catalogue.
    fn show(&self, catalogue: &Catalogue) -> Result<()> {
        let listed = catalogue.models().map(|model| catalogue.summary(model));
        match self {
            Self::Export { name, out } => {
                let model = match name {
                    Some(name) => catalogue.get(name)?,
                    None => catalogue.active(Kind::Reflex)?.ok_or_else(|| Error::missing("NAME"))?,
                };
                out.as_ref().map_or_else(|| emit(model.to_json()), |path| save(path, model.to_json()))
            }
            Self::List { json: true } => emit_json(&listed.collect::<Vec<_>>()),
            _ => {
                emit(listed.map(model_line).collect::<String>())?;
                eprint!("\n{RATE_NAMES}");
                Ok(())
            }
        }
    }
}

fn model_line(ModelSummary { model, kind, active, operating_point: point, .. }: ModelSummary) -> String {
    let bounded = |(rate, bound)| format!("{} (up to {})", percent(rate), percent(bound));
    let apcer = point.apcer.zip(point.apcer_upper_bound).map_or("unknown".to_owned(), bounded);
    let (npcer, people) = (bounded((point.npcer, point.npcer_upper_bound)), point.live.subjects);
    let (mark, digest) = (if active { '*' } else { ' ' }, model.digest.to_string());
    let few = if point.few_people_warning().is_some() { "only " } else { "" };
    let rates = format!("APCER {apcer:<20} NPCER {npcer} on {few}{people} people");
    format!("{mark} {:<24} {kind:<7} {:<10} {digest:.12}  {rates}\n", model.name, model.trained_on)
}

fn event_line(ModelEvent { at, action, name, digest, actor }: &ModelEvent) -> String {
    format!("{at:.0}  {action:<8} {name:<24} {:<12.12}  by {actor}\n", digest.as_deref().unwrap_or_default())
}
