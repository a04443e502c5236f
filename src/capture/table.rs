//! Tables as spreadsheets save them: any common delimiter, a title above the header, decimal commas.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read};

use csv::StringRecord;

use super::corrupt;
use crate::error::fail;
use crate::{Code, Error, Result};

/// The names that a column may have, the documented one first.
pub(crate) type Column<'a> = &'a [&'a str];

/// How far down the header is looked for.
const TITLE_ROWS: usize = 30;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// An error names this many of the columns that a table has.
const MOST_NAMED_COLUMNS: usize = 100;
/// The longest row. The reader keeps eight bytes for each cell, even an empty one.
const MOST_ROW_BYTES: usize = 256 << 10;
/// What people and programs write where there is no value.
const BLANKS: [&str; 9] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."];

/// The text of a UTF-8 file, or of a UTF-16 one that has its byte order mark. Each run of bytes that are neither
/// becomes one replacement character, so the text is at most twice as long as the file.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    let (encoding, mark_bytes) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let bytes = &bytes[mark_bytes..];
    if encoding != encoding_rs::UTF_8 {
        return encoding.decode_without_bom_handling(bytes).0;
    }
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::with_capacity(2 * bytes.len() + 1);
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if !chunk.invalid().is_empty() && !text.ends_with(char::REPLACEMENT_CHARACTER) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Cow::Owned(text)
    })
}

/// Reads rows of up to [`MOST_ROW_BYTES`].
struct Rows<'a>(csv::Reader<RowBytes<'a>>);

struct RowBytes<'a> {
    rest: &'a [u8],
    /// How many have been read since the last row ended.
    count: usize,
}

impl Read for RowBytes<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.count > MOST_ROW_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.rest.read(buffer).inspect(|count| self.count += count)
    }
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, delimiter: u8) -> Self {
        let bytes = RowBytes { rest: text.as_bytes(), count: 0 };
        Self(csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes))
    }

    /// Reads the next row into `cells`, and says whether there was one.
    fn next(&mut self, cells: &mut StringRecord) -> Result<bool> {
        self.0.get_mut().count = 0;
        match self.0.read_record(cells) {
            Err(cause) if cause.is_io_error() => {
                fail!(LimitExceeded, "a row of the table is over {MOST_ROW_BYTES} bytes")
            }
            read => read.map_err(corrupt("table")),
        }
    }
}

/// The header of a table that is being read.
pub(crate) struct Table {
    width: usize,
    /// Where each name is, or `None` if two columns have it.
    places: HashMap<String, Option<usize>>,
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
        let mut cells = StringRecord::new();
        // Under the wrong delimiter a stray quote can make one row of the whole table, so the others are still tried.
        let mut too_long = None;
        for delimiter in DELIMITERS {
            let mut rows = Rows::new(text, delimiter);
            let table = match Self::find(&mut rows, required) {
                Ok(Some(table)) => table,
                other => {
                    too_long = too_long.or(other.err());
                    continue;
                }
            };
            while rows.next(&mut cells)? {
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
        too_long.map_or(Ok(()), Err)?;
        let names: Vec<_> = required.iter().map(|column| column[0]).collect();
        let found = likely_header(text).map_or("no header".into(), |header| format!("the columns {header}"));
        fail!(
            UnsupportedFormat,
            "expected a CSV table whose header has the columns {}, found {found}",
            names.join(", ")
        )
    }

    /// The first of the top rows that has all the `required` columns.
    fn find(rows: &mut Rows, required: &[Column]) -> Result<Option<Self>> {
        let mut cells = StringRecord::new();
        for _ in 0..TITLE_ROWS {
            if !rows.next(&mut cells)? {
                break;
            }
            let table = Self::new(&cells);
            if required.iter().all(|&column| table.place(column).is_some()) {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    fn new(header: &StringRecord) -> Self {
        let mut places = HashMap::new();
        for (index, name) in header.iter().map(plain_name).enumerate() {
            places.entry(name).and_modify(|place| *place = None).or_insert(Some(index));
        }
        Self { width: header.len(), places, decimal_mark: Cell::new(None) }
    }

    fn place(&self, column: Column) -> Option<(&String, &Option<usize>)> {
        column.iter().find_map(|&wanted| self.places.get_key_value(wanted))
    }

    fn check_width(&self, cells: &StringRecord) -> Result<()> {
        if cells.iter().skip(self.width).any(|cell| !cell.trim().is_empty()) {
            fail!(CorruptInput, "the row has more cells than the header; quote any cell that holds the delimiter");
        }
        Ok(())
    }
}

/// A column's name without its letter case and punctuation: `Time [ms]` is `time_ms`.
pub(super) fn plain_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// The quoted names in whichever of the top rows has the most words, under any delimiter.
fn likely_header(text: &str) -> Option<String> {
    let mut header: Vec<String> = Vec::new();
    for delimiter in DELIMITERS {
        let (mut rows, mut cells) = (Rows::new(text, delimiter), StringRecord::new());
        for _ in 0..TITLE_ROWS {
            if rows.next(&mut cells) != Ok(true) {
                break;
            }
            let is_word = |cell: &&str| cell.contains(char::is_alphabetic) && cell.parse::<f64>().is_err();
            let words = cells.iter().map(str::trim).filter(is_word).take(MOST_NAMED_COLUMNS);
            if words.clone().count() > header.len().max(1) {
                header = words.map(|word| format!("{word:?}")).collect();
            }
        }
    }
    (!header.is_empty()).then(|| header.join(", "))
}

/// One row of a table.
pub(crate) struct Row<'a> {
    table: &'a Table,
    cells: &'a StringRecord,
}

impl Row<'_> {
    /// Which of its names `column` has in this table.
    pub(super) fn name(&self, column: Column) -> &str {
        self.table.place(column).map_or("", |(name, _)| name)
    }

    /// The cell's text, or `None` where it is empty or the column is absent.
    pub(crate) fn text(&self, column: Column) -> Result<Option<&str>> {
        let Some((name, place)) = self.table.place(column) else { return Ok(None) };
        let Some(index) = *place else { fail!(CorruptInput, "two columns are named {name}") };
        Ok(self.cells.get(index).map(str::trim).filter(|cell| !cell.is_empty()))
    }

    #[cfg(feature = "study")]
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
