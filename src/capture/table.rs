//! Tables as spreadsheets save them: any common delimiter, a title above the header, decimal commas.

use std::borrow::Cow;
use std::cell::Cell;

use csv::StringRecord;

use super::corrupt;
use crate::error::fail;
use crate::{Code, Error, Result};

/// The names that a column may have, the documented one first.
pub(crate) type Column = &'static [&'static str];

/// How far down the header is looked for.
const TITLE_ROWS: usize = 30;
/// What people and programs write where there is no value.
const BLANKS: [&str; 9] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."];

/// The text of a UTF-8 file, or of a UTF-16 one that has its byte order mark.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The header of a table that is being read.
pub(crate) struct Table {
    names: Vec<String>,
    /// The decimal mark of the first fraction read. A table that mixes marks is ambiguous.
    decimal_mark: Cell<Option<char>>,
}

impl Table {
    /// Finds the header that has all the `required` columns, and visits each row below it that is not blank.
    pub(crate) fn for_each_row(
        text: &str,
        required: &[Column],
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        for delimiter in *b",;\t|" {
            let mut reader = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            let header = reader.records().take(TITLE_ROWS).flatten().map(|row| Self::new(&row));
            let Some(table) = { header }.find(|table| required.iter().all(|&column| table.index(column).is_some()))
            else {
                continue;
            };
            let mut cells = StringRecord::new();
            while reader.read_record(&mut cells).map_err(corrupt("table"))? {
                if cells.iter().any(|cell| !cell.trim().is_empty()) {
                    let line = cells.position().map_or(0, csv::Position::line);
                    table
                        .check_width(&cells)
                        .and_then(|()| visit(&Row { table: &table, cells: &cells }))
                        .map_err(|error| error.about(format_args!("line {line}")))?;
                }
            }
            return Ok(());
        }
        let names: Vec<_> = required.iter().map(|column| column[0]).collect();
        fail!(UnsupportedFormat, "expected a CSV table whose header has the columns {}", names.join(", "))
    }

    fn new(header: &StringRecord) -> Self {
        let plain = |name: &str| {
            let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("_").to_lowercase()
        };
        Self { names: header.iter().map(plain).collect(), decimal_mark: Cell::new(None) }
    }

    fn index(&self, column: Column) -> Option<usize> {
        column.iter().find_map(|wanted| self.names.iter().position(|name| name == wanted))
    }

    fn check_width(&self, cells: &StringRecord) -> Result<()> {
        if cells.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty()) {
            fail!(CorruptInput, "the row has more cells than the header; quote any cell that holds the delimiter");
        }
        Ok(())
    }
}

/// One row of a table.
pub(crate) struct Row<'a> {
    table: &'a Table,
    cells: &'a StringRecord,
}

impl Row<'_> {
    /// The cell's text, or `None` where it is empty or the column is absent.
    pub(crate) fn text(&self, column: Column) -> Result<Option<&str>> {
        let Some(index) = self.table.index(column) else { return Ok(None) };
        let names = &self.table.names;
        if names[index + 1..].contains(&names[index]) {
            fail!(CorruptInput, "two columns are named {}", names[index]);
        }
        Ok(self.cells.get(index).map(str::trim).filter(|cell| !cell.is_empty()))
    }

    pub(crate) fn required_text(&self, column: Column) -> Result<&str> {
        self.text(column)?.ok_or_else(|| Error::missing(column[0]))
    }

    /// The cell's text, or `None` where it says that there is no value.
    pub(crate) fn value(&self, column: Column) -> Result<Option<&str>> {
        Ok(self.text(column)?.filter(|cell| !BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank))))
    }

    /// The cell's number, with either decimal mark, or `None` where it has no value.
    pub(crate) fn number(&self, column: Column) -> Result<Option<f64>> {
        let Some(cell) = self.value(column)? else { return Ok(None) };
        let problem = |what: &str| Error::new(Code::CorruptInput, format!("{cell:?} {what}")).in_field(column[0]);
        let plain = match cell.contains([',', '−']) {
            true => Cow::Owned(cell.replace(',', ".").replace('−', "-")),
            false => Cow::Borrowed(cell),
        };
        let number = plain.parse().map_err(|_| problem("is not a plain number"))?;
        if let Some(mark) = cell.chars().find(|letter| matches!(letter, ',' | '.'))
            && self.table.decimal_mark.replace(Some(mark)).is_some_and(|earlier| earlier != mark)
        {
            return Err(problem(
                "is ambiguous: the table has both points and commas in numbers; save it without digit grouping",
            ));
        }
        Ok(Some(number))
    }

    pub(crate) fn required_number(&self, column: Column) -> Result<f64> {
        self.number(column)?.ok_or_else(|| Error::missing(column[0]))
    }
}
