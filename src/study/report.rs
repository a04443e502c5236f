//! An evaluation as one self-contained HTML page. It holds numbers and paths, and no eye images.

use askama::Template;

use super::{Evaluation, Experiment, Judged, plots};
use crate::verify::Outcome;
use crate::{Code, Error, Result};

/// How many of the worst captures of each class are listed.
const WORST: usize = 10;

#[derive(Template)]
#[template(path = "evaluation.html")]
struct Page<'a> {
    evaluation: &'a Evaluation,
    figures: Vec<(&'static str, String)>,
    worst: [(&'static str, Vec<&'a Judged>); 3],
}

impl Evaluation {
    /// The report.
    pub fn to_html(&self) -> Result<String> {
        let scores = self.scores();
        let mut figures = vec![
            ("DET curve. Rates below 0.1% are drawn at 0.1%.", plots::det(&scores)?),
            ("Score distributions.", plots::distributions(&scores, self.measured.threshold)?),
            ("The decision plane.", plots::plane(self)?),
        ];
        if let Some(Experiment::Czajka(rows)) = &self.experiment {
            figures.push(("The paper's method, leaving out one subject at a time.", plots::error_by_window(rows)?));
        }
        let worst = |is_live: bool| {
            let badness = |capture: &Judged| capture.score.map(|score| if is_live { -score } else { score });
            let mut scored: Vec<_> = self
                .captures
                .iter()
                .filter(|capture| capture.label.is_live() == is_live)
                .filter_map(|capture| Some((badness(capture)?, capture)))
                .collect();
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            scored.into_iter().take(WORST).map(|(_, capture)| capture).collect()
        };
        let undetermined =
            self.captures.iter().filter(|capture| capture.verdict == Outcome::Undetermined).take(10 * WORST).collect();
        let worst = [
            ("Highest-scoring attacks", worst(false)),
            ("Lowest-scoring live captures", worst(true)),
            ("Undetermined captures (the first 100)", undetermined),
        ];
        Page { evaluation: self, figures, worst }.render().map_err(|cause| Error::new(Code::Internal, cause))
    }
}
