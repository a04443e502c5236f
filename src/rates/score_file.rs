//! Score files in bob's CSV: `claimed_id,test_label,is_bonafide,attack_type,score`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::Scores;
use crate::capture::table::{Column, Table, text};
use crate::error::fail;
use crate::{Error, Result};

const SUBJECT: Column = &["claimed_id"];
const IS_LIVE: Column = &["is_bonafide", "is_bona_fide"];
const SPECIES: Column = &["attack_type"];
const SCORE: Column = &["score"];

/// The scores in a file, and how many of its rows have none: the presentations that got no response.
pub fn read_scores(file: &[u8]) -> Result<(Scores, usize)> {
    let mut rows = Vec::new();
    let mut unscored = 0;
    Table::for_each_row(&text(file), &[IS_LIVE, SCORE], |row| {
        let species = match row.required_text(IS_LIVE)?.to_lowercase().as_str() {
            "true" | "1" | "yes" => None,
            "false" | "0" | "no" => Some(plain_name(row.text(SPECIES)?.unwrap_or("attack"))),
            other => return Err(Error::invalid(IS_LIVE[0], format!("{other:?} is neither True nor False"))),
        };
        match row.number(SCORE)? {
            Some(score) if score.is_finite() => rows.push((species, row.text(SUBJECT)?.map(plain_name), score)),
            Some(score) => return Err(Error::invalid(SCORE[0], format!("{score} is not a score"))),
            None => unscored += 1,
        }
        Ok(())
    })?;
    let scores =
        Scores::gather(rows.iter().map(|(species, subject, score)| (species.as_deref(), subject.as_deref(), *score)));
    if scores.live.is_empty() || scores.attacks.is_empty() {
        let attacks = rows.len() - scores.live.len();
        fail!(
            UnusableData,
            "rates need both classes, and the file has {} live and {attacks} attack scores",
            scores.live.len()
        );
    }
    Ok((scores, unscored))
}

/// A score file of `(subject, label, species, score)` rows. A live row has no species, and an undetermined one no score.
pub fn write_scores<'a>(
    rows: impl IntoIterator<Item = (&'a str, &'a str, Option<&'a str>, Option<f64>)>,
) -> Result<Vec<u8>> {
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record([SUBJECT[0], "test_label", IS_LIVE[0], SPECIES[0], SCORE[0]]).map_err(std::io::Error::from)?;
    for (subject, label, species, score) in rows {
        let is_live = if species.is_none() { "True" } else { "False" };
        let score = score.map_or("nan".to_owned(), |score| score.to_string());
        let cells = [&*as_text(subject), &as_text(label), is_live, &as_text(species.unwrap_or_default()), &score];
        file.write_record(cells).map_err(std::io::Error::from)?;
    }
    Ok(file.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// One spelling of a subject's or a species' name, whatever its letter case and however its accents are encoded.
pub(crate) fn plain_name(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}

/// Keeps a spreadsheet from reading a user's text as a formula, even one that splits cells at semicolons or tabs.
pub(crate) fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = |part: &str| part.starts_with(['=', '+', '-', '@', '\t', '\r']);
    let parts = cell.split_inclusive([';', '\t', '\r', '\n']);
    match parts.clone().any(is_formula) {
        true => parts.map(|part| if is_formula(part) { format!("'{part}") } else { part.to_owned() }).collect(),
        false => cell.into(),
    }
}
