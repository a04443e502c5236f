//! A trace from a file: JSON, or a table as an eye tracker exports it.

use serde::Deserialize;

use super::format::{mistake, unsupported};
use super::table::{self, Column, Row, Table, plain_name};
use super::{Flash, Limits, SizeIs, Trace, corrupt};
use crate::{Code, Error, Result};

const TIME: Column = &["t_s", "time_s", "time", "t", "timestamp", "timestamp_s"];
const SIZE: Column = &[
    "size",
    "size_mm",
    "size_px",
    "pupil_size",
    "pupil_size_mm",
    "pupil",
    "diameter",
    "diameter_mm",
    "pupil_diameter",
    "pupil_diameter_mm",
];
/// These are read only where there is no column of lengths.
const AREA: Column =
    &["area", "area_px", "area_px2", "area_mm2", "pupil_area", "pupil_area_px", "pupil_area_px2", "pupil_area_mm2"];
/// What shows in a column's plain name that it holds areas, and what that it holds lengths. `px^2` has become `px_2`.
const AREA_WORDS: [&str; 7] = ["area", "square", "²", "mm2", "mm_2", "px2", "px_2"];
const LENGTH_WORDS: [&str; 4] = ["diam", "radius", "width", "axis"];
/// A table with one of these columns may hold the rows of both eyes.
const EYE: Column = &["eye_id", "eye"];

/// The unit of a table's times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum TimeUnit {
    /// `s`
    #[strum(to_string = "s")]
    Seconds,
    /// `ms`
    #[strum(to_string = "ms")]
    Milliseconds,
    /// `us`
    #[strum(to_string = "us", serialize = "µs", serialize = "μs")]
    Microseconds,
    /// `ns`
    #[strum(to_string = "ns")]
    Nanoseconds,
}

impl TimeUnit {
    fn in_a_second(self) -> f64 {
        match self {
            Self::Seconds => 1.0,
            Self::Milliseconds => 1e3,
            Self::Microseconds => 1e6,
            Self::Nanoseconds => 1e9,
        }
    }
}

/// How to read a trace that is not in the usual columns and units. Columns are named by their header's text, in which
/// letter case and punctuation do not count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceLayout {
    /// The column of times.
    pub time_column: Option<String>,
    /// The column of pupil sizes.
    pub size_column: Option<String>,
    /// The unit of the times, where the column's name does not end with it. Otherwise they are seconds.
    pub time_unit: Option<TimeUnit>,
    /// What the sizes measure, where the column's name does not say. Otherwise they are lengths.
    pub size_is: Option<SizeIs>,
    /// A column and a value. Only the rows with that value are read, such as those of one eye.
    pub rows: Option<(String, String)>,
}

impl TraceLayout {
    /// The name of the first option that is set and that only a table can have.
    pub(crate) fn table_option(&self) -> Option<&'static str> {
        let options = [
            ("time_column", self.time_column.is_some()),
            ("size_column", self.size_column.is_some()),
            ("time_unit", self.time_unit.is_some()),
            ("rows", self.rows.is_some()),
        ];
        options.into_iter().find(|(_, is_set)| *is_set).map(|(name, _)| name)
    }

    /// Refuses the options of a table, for samples that did not come as one.
    pub(crate) fn check_no_table(&self) -> Result<()> {
        self.table_option()
            .map_or(Ok(()), |name| Err(Error::invalid(name, "it describes a CSV table, and this is none")))
    }

    /// Refuses every option, for frames.
    #[cfg(feature = "study")]
    pub(crate) fn check_no_trace(&self) -> Result<()> {
        let option = self.table_option().or(self.size_is.map(|_| "size_is"));
        option.map_or(Ok(()), |name| Err(Error::invalid(name, "it describes a trace, and this is none")))
    }
}

/// A trace as a file holds it. Only JSON can state the light's times.
///
/// ```
/// use irislive::capture::{Limits, TraceFile, TraceLayout};
///
/// let export = "timestamp [ms],pupil diameter left [mm]\n1000,4.1\n1033,\n1067,4.0\n";
/// let layout = TraceLayout {
///     time_column: Some("timestamp [ms]".into()),
///     size_column: Some("pupil diameter left [mm]".into()),
///     ..TraceLayout::default()
/// };
/// let file = TraceFile::parse(export.as_bytes(), &layout, &Limits::default())?;
/// assert_eq!(file.trace.t_s(), [1.0, 1.033, 1.067]);
/// assert_eq!(file.trace.size(), [Some(4.1), None, Some(4.0)]);
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TraceFile {
    /// The samples.
    pub trace: Trace,
    /// When the light came on.
    pub light_on_s: Option<f64>,
    /// When it went off.
    pub light_off_s: Option<f64>,
}

/// What a file says, before it is checked. This is also the form of a JSON trace.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    t_s: Vec<f64>,
    size: Vec<Option<f64>>,
    size_is: Option<SizeIs>,
    light_on_s: Option<f64>,
    light_off_s: Option<f64>,
}

impl TraceFile {
    /// Reads a JSON object `{t_s, size}`, or a table with those two columns or the ones that `layout` names.
    pub fn parse(bytes: &[u8], layout: &TraceLayout, limits: &Limits) -> Result<Self> {
        let text = table::text(bytes);
        let content = if mistake(bytes).is_some() || (text.contains('\0') && text.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(unsupported(bytes, "a trace as CSV or JSON or, where a clip will do, a clip"));
        } else if text.trim_start().starts_with('{') {
            layout.check_no_table()?;
            serde_json::from_str(&text).map_err(|cause| corrupt("JSON trace")(explain_json(&cause, &text)))?
        } else {
            read_table(&text, layout, limits)?
        };
        limits.check_samples(content.t_s.len())?;
        Ok(Self {
            trace: Trace::new(content.t_s, content.size)?.sized_as(content.size_is)?.sized_as(layout.size_is)?,
            light_on_s: content.light_on_s,
            light_off_s: content.light_off_s,
        })
    }

    /// The light that the file states, if it states one.
    pub fn light(&self) -> Result<Option<Flash>> {
        self.light_on_s.map(|on_s| Flash::new(on_s, self.light_off_s)).transpose()
    }

    /// Reads the trace file at `path`.
    pub fn read(path: &std::path::Path, layout: &TraceLayout, limits: &Limits) -> Result<Self> {
        Self::parse(&super::read_file(path, limits)?, layout, limits).map_err(|error| error.about(path.display()))
    }
}

/// Why `text` is not JSON. Python writes words for numbers that JSON does not have.
pub(crate) fn explain_json(cause: &serde_json::Error, text: &str) -> String {
    let line = text.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
    let rest = &line[line.floor_char_boundary(cause.column().saturating_sub(1))..];
    match ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word)) {
        Some(word) => format!(
            "a bare {word}, as Python writes it, is not JSON (line {}, column {}); write null for an unmeasured size",
            cause.line(),
            cause.column()
        ),
        None => cause.to_string(),
    }
}

fn read_table(text: &str, layout: &TraceLayout, limits: &Limits) -> Result<Content> {
    let [time, size, filter] =
        [layout.time_column.as_ref(), layout.size_column.as_ref(), layout.rows.as_ref().map(|rows| &rows.0)]
            .map(|name| name.map(|name| plain_name(name)));
    let [time, size, filter] = [&time, &size, &filter].map(|name| name.as_deref().map(|name| [name]));
    let usual_sizes = [SIZE, AREA].concat();
    let time = time.as_ref().map_or(TIME, |name| name);
    let size = size.as_ref().map_or(&usual_sizes[..], |name| name);
    let filter = filter.as_ref().zip(layout.rows.as_ref()).map(|(column, (_, value))| (&column[..], value));

    let (mut content, mut in_a_second, mut first_eye, mut last_size) = (Content::default(), None, None, None);
    let required: Vec<Column> = [time, size].into_iter().chain(filter.map(|(column, _)| column)).collect();
    let read = Table::for_each_row(text, &required, |row| {
        if let Some((column, value)) = filter
            && !row.text(column)?.unwrap_or_default().eq_ignore_ascii_case(value)
        {
            return Ok(());
        }
        // Exports put events and other sensors on rows of their own.
        let (sample_time, sample_size) = (row.number(time)?, row.number(size)?);
        if sample_size.is_none() && sample_time.is_none() {
            return Ok(());
        }
        if sample_size.is_some() {
            check_one_eye(row, &mut first_eye)?;
        }
        let in_a_second = match in_a_second {
            Some(known) => known,
            None => {
                content.size_is = named_measure(row.name(size), layout.size_is)?;
                let unit = layout.time_unit.or(named_unit(row.name(time))).unwrap_or(TimeUnit::Seconds);
                *in_a_second.insert(unit.in_a_second())
            }
        };
        if let Some(now) = sample_size.filter(|&size| size > 0.0) {
            check_ungrouped(last_size.replace(now).unwrap_or(now), now)?;
        }
        content.t_s.push(row.required_number(time)? / in_a_second);
        content.size.push(sample_size);
        limits.check_samples(content.t_s.len())
    });
    read.map_err(|error| match error.code {
        Code::UnsupportedFormat | Code::LimitExceeded if in_a_second.is_none() => Error::new(
            error.code,
            format!(
                "{error}; name two columns as time_column and size_column or, for raw frames, give width and height"
            ),
        ),
        _ => error,
    })?;
    match filter {
        Some((_, value)) if content.t_s.is_empty() => {
            Err(Error::invalid("rows", format!("no row has {value:?} there")))
        }
        _ => Ok(content),
    }
}

/// The unit that the name of `column` ends with, as in `time_ms`.
fn named_unit(column: &str) -> Option<TimeUnit> {
    column.rsplit_once('_')?.1.parse().ok()
}

/// What the name of `column` says that it measures. One that names both an area and a length needs it `stated`.
fn named_measure(column: &str, stated: Option<SizeIs>) -> Result<Option<SizeIs>> {
    let has_any = |words: &[&str]| words.iter().any(|word| column.contains(word));
    match (has_any(&AREA_WORDS), has_any(&LENGTH_WORDS)) {
        (true, false) => Ok(Some(SizeIs::Area)),
        (true, true) if stated.is_none() => {
            Err(Error::invalid("size_is", format!("{column} could be an area or a length; give area or length")))
        }
        _ => Ok(None),
    }
}

/// Refuses neighbouring sizes such as `980` and `1,010`, where a mark that groups digits was taken for a decimal one.
fn check_ungrouped(one: f64, next: f64) -> Result<()> {
    let (small, large) = (one.min(next), one.max(next));
    if (1.0..1.2).contains(&small) && (800.0..1000.0).contains(&large) && large.fract() == 0.0 {
        let problem = format!("the size leaps from {one} to {next}; save the table without digit grouping");
        return Err(Error::new(Code::CorruptInput, problem).in_field("size"));
    }
    Ok(())
}

/// Refuses a row that says that it is of another eye than the `first` was.
fn check_one_eye(row: &Row, first: &mut Option<String>) -> Result<()> {
    let Some(eye) = row.value(EYE)? else { return Ok(()) };
    match first.get_or_insert_with(|| eye.to_owned()) {
        first if first == eye => Ok(()),
        first => Err(Error::invalid(
            "rows",
            format!("the table holds two eyes; keep one by giving this field as {}={first}", row.name(EYE)),
        )),
    }
}
