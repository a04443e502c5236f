//! Pupil size over time, from JSON or CSV.

use serde::Deserialize;

use super::format::unsupported;
use super::table::{Column, Table};
use super::timing::check_times;
use super::{Digest, Limits, corrupt};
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

/// Two eyes are on alternate rows where the size goes up and down by turns this often, and by this share.
const ALTERNATING_SHARE: f64 = 0.9;
const EYES_APART: f64 = 0.06;
const LEAST_TURNS: usize = 12;

/// What a trace's sizes measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display, strum::EnumString)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SizeIs {
    /// A diameter or a radius
    Length,
    /// An area, as EyeLink records by default
    Area,
}

/// Pupil sizes in any unit, at times that never run backwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    t_s: Vec<f64>,
    size: Vec<Option<f64>>,
    /// What the sizes were said to measure. They are held as lengths in any case.
    size_is: Option<SizeIs>,
    /// The digest of the sizes as they were given, where those were areas.
    areas_digest: Option<Digest>,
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
        Ok(Self { t_s, size, size_is: None, areas_digest: None })
    }

    /// Says what the sizes measure, if the caller did. Areas become lengths, since an area shrinks twice as fast.
    pub fn sized_as(self, size_is: Option<SizeIs>) -> Result<Self> {
        match (self.size_is, size_is) {
            (Some(stated), Some(asked)) if stated != asked => {
                Err(Error::invalid("size_is", format!("it is {asked}, but the file says {stated}")))
            }
            (None, Some(SizeIs::Area)) => {
                let size = self.size.iter().map(|area| area.map(f64::sqrt)).collect();
                Ok(Self { size, size_is, areas_digest: Some(self.digest()), t_s: self.t_s })
            }
            _ => Ok(Self { size_is: self.size_is.or(size_is), ..self }),
        }
    }

    /// Refuses a trace whose samples are of two eyes by turns.
    pub(crate) fn check_one_eye(&self) -> Result<()> {
        let changes = || self.size.windows(2).filter_map(|pair| Some(pair[1]? / pair[0]? - 1.0));
        let turns = changes().zip(changes().skip(1));
        let wide =
            turns.clone().filter(|(one, next)| one * next < 0.0 && one.abs().min(next.abs()) > EYES_APART).count();
        if wide >= LEAST_TURNS && wide as f64 >= ALTERNATING_SHARE * turns.count() as f64 {
            return Err(Error::invalid(
                "size",
                "the sizes are of two eyes on alternate rows; keep the rows of one eye",
            ));
        }
        Ok(())
    }

    /// The time of each sample.
    pub fn t_s(&self) -> &[f64] {
        &self.t_s
    }

    /// The size at each sample as a length, where it was measured.
    pub fn size(&self) -> &[Option<f64>] {
        &self.size
    }

    /// The `(time, size)` of each measured sample.
    pub fn measured(&self) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        self.t_s.iter().zip(&self.size).filter_map(|(&t_s, size)| Some((t_s, (*size)?)))
    }

    /// The digest of each time and size as given, in turn as little-endian doubles, with 0 for an unmeasured size.
    pub fn digest(&self) -> Digest {
        let numbers = self.t_s.iter().zip(&self.size).flat_map(|(&t_s, size)| [t_s, size.unwrap_or(0.0)]);
        let digest = || Digest::of(numbers.map(f64::to_le_bytes).collect::<Vec<_>>().as_flattened());
        self.areas_digest.unwrap_or_else(digest)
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
    size_is: Option<SizeIs>,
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
            false => match columns(&text, SIZE, limits) {
                Err(error) if error.code == Code::UnsupportedFormat => Json {
                    size_is: Some(SizeIs::Area),
                    ..columns(&text, AREA, limits)
                        .map_err(|other| if other.code == Code::UnsupportedFormat { error } else { other })?
                },
                lengths => lengths?,
            },
        };
        limits.check_samples(json.t_s.len())?;
        Ok(Self {
            trace: Trace::new(json.t_s, json.size)?.sized_as(json.size_is)?,
            light_on_s: json.light_on_s,
            light_off_s: json.light_off_s,
        })
    }

    /// Reads the trace file at `path`.
    pub fn read(path: &std::path::Path, limits: &Limits) -> Result<Self> {
        Self::parse(&super::read_file(path, limits)?, limits).map_err(|error| error.about(path.display()))
    }
}

fn columns(text: &str, size: Column, limits: &Limits) -> Result<Json> {
    let mut json = Json { t_s: Vec::new(), size: Vec::new(), size_is: None, light_on_s: None, light_off_s: None };
    Table::for_each_row(text, &[TIME, size], |row| {
        json.t_s.push(row.required_number(TIME)?);
        json.size.push(row.number(size)?);
        limits.check_samples(json.t_s.len())
    })?;
    Ok(json)
}
