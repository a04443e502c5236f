//! `train`, `evaluate` and `rates`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::models::{ModelChoice, RATE_NAMES};
use super::output::{emit, emit_json, progress, save};
use crate::capture::{Limits, read_file};
use crate::model::{Bands, built_in};
use crate::rates::score_file::read_scores;
use crate::rates::{OperatingPoint, Summary, Target};
use crate::reflex::FeatureSet;
use crate::study::{Evaluation, Experiment, Manifest, Report, Requirement, Training};
use crate::verify::Options;
use crate::{Error, Result};

/// An NPCER above this usually comes from wrong light times or labels.
const WORRYING_NPCER: f64 = 0.1;
/// The exit status of `evaluate` where a requirement is not met.
const UNMET: u8 = 1;

#[derive(clap::Args)]
pub(super) struct Train {
    /// A CSV of captures: path, subject, label, species, and light_on_s, flashes or side_path
    manifest: PathBuf,
    /// What to call the model
    #[arg(long)]
    name: String,
    /// Where to write it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The seed of the folds and of the derived captures
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// A reflex model's features
    #[arg(long, value_enum, default_value_t)]
    features: FeatureSet,
    /// Seconds after the light that it looks at [default: 1.2, or 3 for the paper's features]
    #[arg(long)]
    window_s: Option<f64>,
    /// A pair model's sub-bands
    #[arg(long, value_enum, default_value_t)]
    bands: Bands,
    /// An operating point to report as well, such as apcer:0.05. Training fails if the data cannot show it
    #[arg(long)]
    operating_point: Vec<Target>,
    #[command(flatten)]
    limits: Limits,
}

impl Train {
    pub(super) fn run(self) -> Result<()> {
        if built_in(&self.name).is_some() {
            return Err(Error::invalid("--name", "a built-in model has that name"));
        }
        let manifest = Manifest::read(&self.manifest)?;
        let training = Training {
            name: self.name,
            seed: self.seed.into(),
            features: self.features,
            window_s: self.window_s,
            bands: self.bands,
            credits: Vec::new(),
        };
        let bar = progress(manifest.rows.len());
        let trained = training.run(&manifest, &self.limits, &|| bar.inc(1));
        drop(bar);
        trained.unusable.iter().for_each(|capture| eprintln!("left out {:?}: {}", capture.path, capture.cause));
        let model = trained.model?;
        let points = [Target::Default]
            .iter()
            .chain(&self.operating_point)
            .map(|&target| model.operating_point(target))
            .collect::<Result<Vec<_>>>()?;
        save(&self.out, model.to_json())?;
        let (used, provenance) =
            (manifest.rows.len().saturating_sub(trained.unusable.len()), &model.content().provenance);
        emit(format!(
            "{}: {used} of {} {} captures; {}\n",
            model.name(),
            manifest.rows.len(),
            provenance.trained_on,
            provenance.procedure
        ))?;
        if model.default_point().npcer > WORRYING_NPCER {
            eprintln!(
                "warning: this model rejects many of its own live captures; check their light times and labels before activating it"
            );
        }
        model.default_point().few_people_warning().iter().for_each(|warning| eprintln!("warning: {warning}"));
        points.iter().try_for_each(|point| emit(point.to_string()))?;
        emit(RATE_NAMES)
    }
}

#[derive(clap::Args)]
pub(super) struct Evaluate {
    /// A CSV of captures, as for train
    manifest: PathBuf,
    #[command(flatten)]
    choice: ModelChoice,
    /// Judge the same captures with this model too, and show the two side by side
    #[arg(long, value_name = "NAME_OR_FILE")]
    compare: Option<String>,
    /// Exit 1 unless the rate's 95% upper bound is under the limit, as in 'npcer<0.05'. The rates are apcer, npcer,
    /// bpnrr and live_not_accepted. Repeatable
    #[arg(long, value_name = "RATE<LIMIT")]
    require: Vec<Requirement>,
    /// Print JSON, with every capture's verdict, in place of the table
    #[arg(long)]
    json: bool,
    /// Write the scores in bob's CSV
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// Write a self-contained report
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also repeat the paper's own experiment on these captures: Czajka's for reflexes, Lee and Son's for pairs
    #[arg(long)]
    experiment: bool,
    #[command(flatten)]
    limits: Limits,
}

impl Evaluate {
    pub(super) fn run(self) -> Result<ExitCode> {
        let manifest = Manifest::read(&self.manifest)?;
        let judge = self.choice.judge(manifest.kind, Options::default())?;
        let judge = judge.ok_or_else(|| Error::invalid("--model", "no pair model is active, so name one"))?;
        let other_judge = self.compare.as_deref().map(|name| self.choice.judge_named(name)).transpose()?;
        let passes = 1 + usize::from(other_judge.is_some()) + usize::from(self.experiment);
        let bar = progress(passes * manifest.rows.len());
        let evaluate = |judge| Evaluation::run(&manifest, judge, &self.limits, &|| bar.inc(1));
        let (mut evaluation, compared) = (evaluate(&judge)?, other_judge.as_ref().map(evaluate).transpose()?);
        if self.experiment {
            evaluation.experiment = Some(Experiment::run(&manifest, &self.limits, &|| bar.inc(1))?);
        }
        drop(bar);
        for (capture, error) in
            evaluation.captures.iter().filter_map(|capture| Some((capture, capture.error.as_ref()?)))
        {
            eprintln!("could not read {:?}: {error}", capture.label.name);
        }
        self.scores.iter().try_for_each(|path| save(path, evaluation.score_file()?))?;
        let report = Report::new(evaluation, compared, &self.require);
        self.report.iter().try_for_each(|path| save(path, report.to_html()?))?;
        if self.json { emit_json(&report) } else { emit(report.to_string()) }?;
        let unmet = report.unmet_requirements().inspect(|message| eprintln!("{message}")).count();
        Ok(if unmet == 0 { ExitCode::SUCCESS } else { ExitCode::from(UNMET) })
    }
}

#[derive(clap::Args)]
pub(super) struct Rates {
    /// A CSV with the columns is_bonafide and score, and optionally attack_type and claimed_id
    #[arg(value_name = "SCORES.csv")]
    scores: PathBuf,
    /// Also give the rates at this threshold
    #[arg(long, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Print JSON, with rates as fractions
    #[arg(long)]
    json: bool,
}

impl Rates {
    pub(super) fn run(self) -> Result<()> {
        // A score file of millions of rows is still only numbers.
        let file =
            read_file(&self.scores, &Limits { max_frame_bytes: Limits::default().max_bytes, ..Limits::default() })?;
        let (scores, unscored) = read_scores(&file).map_err(|error| error.about(self.scores.display()))?;
        let mut summary = Summary::of(&scores);
        summary
            .points
            .extend(self.threshold.map(|threshold| OperatingPoint::at(&scores, "given".to_owned(), threshold)));
        if self.json {
            let mut json = serde_json::json!(summary);
            json["unscored"] = unscored.into();
            return emit_json(&json);
        }
        emit(format!("{summary}{:<24}{unscored}\n", "Rows with no score"))?;
        summary.points.iter().try_for_each(|point| emit(point.to_string()))
    }
}
