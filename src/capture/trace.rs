//! Pupil size over time, from JSON or CSV.

use serde::Deserialize;

use super::format::unsupported;
use super::table::{Column, Table};
use super::timing::check_times;
use super::{Digest, Limits, corrupt};
use crate::{Error, Result};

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

/// Pupil sizes in any unit, at times that never run backwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    t_s: Vec<f64>,
    size: Vec<Option<f64>>,
}

impl Trace {
    /// Checks the times. Sizes that are zero, negative or not finite, as sensors mark blinks, become unmeasured.
    pub fn new(t_s: Vec<f64>, size: impl IntoIterator<Item = Option<f64>>) -> Result<Self> {
        let size: Vec<_> = size.into_iter().map(|size| size.filter(|size| size.is_finite() && *size > 0.0)).collect();
        if t_s.is_empty() {
            return Err(Error::invalid("t_s", "the trace is empty"));
        }
        if size.len() != t_s.len() {
            return Err(Error::invalid("size", format!("{} sizes for {} times", size.len(), t_s.len())));
        }
        check_times(&t_s, "t_s")?;
        Ok(Self { t_s, size })
    }

    /// The time of each sample.
    pub fn t_s(&self) -> &[f64] {
        &self.t_s
    }

    /// The size at each sample, where it was measured.
    pub fn size(&self) -> &[Option<f64>] {
        &self.size
    }

    /// The `(time, size)` of each measured sample.
    pub fn measured(&self) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        self.t_s.iter().zip(&self.size).filter_map(|(&t_s, size)| Some((t_s, (*size)?)))
    }

    /// The digest of each time and size in turn as little-endian doubles, with 0 for an unmeasured size.
    pub fn digest(&self) -> Digest {
        let numbers = self.t_s.iter().zip(&self.size).flat_map(|(&t_s, size)| [t_s, size.unwrap_or(0.0)]);
        Digest::of(numbers.map(f64::to_le_bytes).collect::<Vec<_>>().as_flattened())
    }
}

/// A trace as a file holds it. Only JSON can state the light's times.
#[derive(Clone, Debug, PartialEq)]
pub struct TraceFile {
    /// The samples.
    pub trace: Trace,
    /// When the light came on.
    pub light_on_s: Option<f64>,
    /// When it went off.
    pub light_off_s: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Json {
    t_s: Vec<f64>,
    size: Vec<Option<f64>>,
    light_on_s: Option<f64>,
    light_off_s: Option<f64>,
}

impl TraceFile {
    /// Reads a JSON object `{t_s, size}`, or a table with those two columns.
    pub fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = super::table::text(bytes);
        let json = match text.trim_start().starts_with('{') {
            true => serde_json::from_str(&text).map_err(corrupt("JSON trace"))?,
            false if text.contains('\0') && text.contains(char::REPLACEMENT_CHARACTER) => {
                return Err(unsupported(bytes, "a trace as CSV or JSON or, where a clip will do, a clip"));
            }
            false => columns(&text, limits)?,
        };
        limits.check_samples(json.t_s.len())?;
        Ok(Self { trace: Trace::new(json.t_s, json.size)?, light_on_s: json.light_on_s, light_off_s: json.light_off_s })
    }

    /// Reads the trace file at `path`.
    pub fn read(path: &std::path::Path, limits: &Limits) -> Result<Self> {
        Self::parse(&super::read_file(path, limits)?, limits).map_err(|error| error.about(path.display()))
    }
}

fn columns(text: &str, limits: &Limits) -> Result<Json> {
    let mut json = Json { t_s: Vec::new(), size: Vec::new(), light_on_s: None, light_off_s: None };
    Table::for_each_row(text, &[TIME, SIZE], |row| {
        json.t_s.push(row.required_number(TIME)?);
        json.size.push(row.number(SIZE)?);
        limits.check_samples(json.t_s.len())
    })?;
    Ok(json)
}
