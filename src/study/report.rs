//! What `evaluate` reports: one model's evaluation or two side by side, and whether the requirements are met.

use std::fmt;

use serde::Serialize;

use super::comparison::{Comparison, names};
use super::evaluate::Evaluation;
use super::requirement::{Finding, Requirement};
use super::wording::GLOSSARY;
use crate::rates::{Rate, percent};

/// An evaluation with its conclusion. It prints as text, and serialises as JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub(super) conclusion: String,
    pub(super) requirements: Vec<Finding>,
    #[serde(flatten)]
    pub(super) evaluation: Evaluation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) compared: Option<Comparison>,
}

/// A row of a table that has one column for each model. A cell is `None` where that model has no such figure.
pub(super) struct TableRow<T> {
    pub(super) name: String,
    pub(super) cells: Vec<Option<T>>,
}

impl Report {
    /// The report on `evaluation`, which must meet `requirements`. `compared` is another model's on the same captures.
    pub fn new(evaluation: Evaluation, compared: Option<Evaluation>, requirements: &[Requirement]) -> Self {
        Self {
            conclusion: evaluation.conclusion(),
            requirements: requirements.iter().map(|requirement| requirement.check(&evaluation)).collect(),
            compared: compared.map(|second| Comparison::of(&evaluation, second)),
            evaluation,
        }
    }

    /// What is wrong with each requirement that is not met.
    pub fn unmet_requirements(&self) -> impl Iterator<Item = &str> {
        self.requirements.iter().filter(|finding| !finding.met).map(|finding| &*finding.message)
    }

    pub(super) fn evaluations(&self) -> impl Iterator<Item = &Evaluation> {
        [&self.evaluation].into_iter().chain(self.compared.as_ref().map(|compared| &compared.evaluation))
    }

    pub(super) fn model_names(&self) -> Vec<String> {
        match &self.compared {
            Some(compared) => names([&self.evaluation, &compared.evaluation]).into(),
            None => vec![self.evaluation.model.name.clone()],
        }
    }

    pub(super) fn differences(&self) -> &[String] {
        self.compared.as_ref().map_or(&[], |compared| &compared.differences)
    }

    pub(super) fn caveats(&self) -> Vec<String> {
        let mut caveats = self.evaluation.caveats();
        let others = self.compared.iter().flat_map(|compared| compared.evaluation.caveats());
        caveats.extend(others.filter(|caveat| !caveats.contains(caveat)).collect::<Vec<_>>());
        caveats
    }

    /// The rates at each model's threshold.
    pub(super) fn rates(&self) -> Vec<TableRow<Rate>> {
        self.side_by_side(Evaluation::rates)
    }

    /// The figures that need no threshold.
    pub(super) fn summaries(&self) -> Vec<TableRow<f64>> {
        self.side_by_side(|evaluation| {
            evaluation.summary.named().into_iter().filter_map(|(name, rate)| Some((name.to_owned(), rate?))).collect()
        })
    }

    fn side_by_side<T: Copy>(&self, column: impl Fn(&Evaluation) -> Vec<(String, T)>) -> Vec<TableRow<T>> {
        let columns: Vec<_> = self.evaluations().map(column).collect();
        let mut rows: Vec<TableRow<T>> = Vec::new();
        for (name, _) in columns.iter().flatten() {
            if !rows.iter().any(|row| row.name == *name) {
                let cell = |column: &Vec<(String, T)>| column.iter().find(|cell| cell.0 == *name).map(|cell| cell.1);
                rows.push(TableRow { name: name.clone(), cells: columns.iter().map(cell).collect() });
            }
        }
        rows
    }

    /// The table that is printed: a header, and then each figure.
    fn text_table(&self) -> Vec<Vec<String>> {
        fn spelt<T>(TableRow { name, cells }: TableRow<T>, spell: impl Fn(T) -> String) -> Vec<String> {
            let cells = cells.into_iter().map(|cell| cell.map_or("not measured".to_owned(), &spell));
            [name].into_iter().chain(cells).collect()
        }
        let thresholds = self.evaluations().map(|it| format!("{:.3} ({})", it.measured.threshold, it.measured.name));
        let mut table = vec![
            ["Model".to_owned()].into_iter().chain(self.model_names()).collect(),
            ["Threshold".to_owned()].into_iter().chain(thresholds).collect(),
        ];
        table.extend(self.rates().into_iter().map(|row| spelt(row, |rate| rate.to_string())));
        table.extend(self.summaries().into_iter().map(|row| spelt(row, percent)));
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.conclusion)?;
        let findings = self.requirements.iter().map(|finding| &finding.message);
        self.caveats().iter().chain(self.differences()).chain(findings).try_for_each(|line| writeln!(out, "{line}"))?;
        write_table(out, &self.text_table())?;
        self.evaluation.experiment.iter().try_for_each(|experiment| write_table(out, &experiment.table()))?;
        writeln!(out)?;
        GLOSSARY.iter().try_for_each(|(term, meaning)| writeln!(out, "{term}: {meaning}"))
    }
}

/// Writes an empty line, and then `rows` with their columns aligned.
fn write_table(out: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    writeln!(out)?;
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:<width$}")).collect();
        writeln!(out, "{}", cells.join("   ").trim_end())
    })
}
