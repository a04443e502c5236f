//! A report as one self-contained HTML page. It holds numbers and paths, and no eye images.

use askama::Template;

use super::evaluate::{Evaluation, JudgedCapture};
use super::experiment::Experiment;
use super::plots::{self, Chart};
use super::report::Report;
use super::wording::GLOSSARY;
use crate::rates::{RULED_OUT, percent};
use crate::verify::Outcome;
use crate::{Code, Error, Result};

/// How many of the worst-scoring captures of each class are listed.
const MOST_WORST: usize = 10;
/// How many undetermined captures are listed.
const MOST_UNDETERMINED: usize = 100;

#[derive(Template)]
#[template(path = "evaluation.html")]
struct Page<'a> {
    report: &'a Report,
    names: Vec<String>,
    figures: Vec<Figure>,
    listings: [(String, Vec<&'a JudgedCapture>); 3],
}

struct Figure {
    title: String,
    /// How to read it.
    caption: &'static str,
    chart: Chart,
}

impl Report {
    /// The report as a page.
    pub fn to_html(&self) -> Result<String> {
        let evaluation = &self.evaluation;
        let undetermined = evaluation.captures.iter().filter(|capture| capture.verdict == Outcome::Undetermined);
        let listings = [
            ("Attacks that came nearest to passing".to_owned(), worst(evaluation, false)),
            ("Live captures with the lowest scores".to_owned(), worst(evaluation, true)),
            (
                format!("Undetermined captures (up to {MOST_UNDETERMINED})"),
                undetermined.take(MOST_UNDETERMINED).collect(),
            ),
        ];
        let page = Page { report: self, names: self.model_names(), figures: self.figures()?, listings };
        page.render().map_err(|cause| Error::new(Code::Internal, cause))
    }

    /// Each kind of chart for each model, so that two models' charts lie side by side.
    fn figures(&self) -> Result<Vec<Figure>> {
        type Draw = fn(&Evaluation) -> Result<Chart>;
        let kinds: [(&str, &str, Draw); 3] = [
            (
                "One error against the other",
                "Each line follows one species as the threshold moves (a DET curve). Lower and further left is better. \
                 Rates under 0.1% or over 50% are drawn at the edge.",
                |evaluation| plots::det(&evaluation.scores()),
            ),
            (
                "Scores",
                "Captures to the right of the threshold are accepted. The less the two classes overlap, the better.",
                |evaluation| plots::distributions(&evaluation.scores(), evaluation.measured.threshold),
            ),
            ("Every capture", "Each dot is a capture. Look into those that lie among the other class.", plots::plane),
        ];
        let mut figures = Vec::new();
        for (title, caption, draw) in kinds {
            for (evaluation, name) in self.evaluations().zip(self.model_names()) {
                let title = if self.compared.is_some() { format!("{title}: {name}") } else { title.to_owned() };
                figures.push(Figure { title, caption, chart: draw(evaluation)? });
            }
        }
        if let Some(Experiment::Czajka(rows)) = &self.evaluation.experiment {
            figures.push(Figure {
                title: "The paper's method".to_owned(),
                caption: "Its errors by how long it watches the pupil, leaving out one subject at a time.",
                chart: plots::error_by_window(rows)?,
            });
        }
        Ok(figures)
    }
}

/// The live captures with the lowest scores, or the attacks with the highest.
fn worst(evaluation: &Evaluation, is_live: bool) -> Vec<&JudgedCapture> {
    let class = evaluation.captures.iter().filter(|capture| capture.label.is_live() == is_live);
    let scored = class.filter_map(|capture| Some((capture.score?, capture)));
    // An attack that was ruled out came nowhere near passing.
    let mut scored: Vec<_> = scored.filter(|&(score, _)| is_live || score > RULED_OUT).collect();
    scored.sort_by(|a, b| if is_live { a.0.total_cmp(&b.0) } else { b.0.total_cmp(&a.0) });
    scored.into_iter().take(MOST_WORST).map(|(_, capture)| capture).collect()
}
