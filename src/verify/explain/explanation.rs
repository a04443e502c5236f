//! What an explanation holds, and how it is printed.

use std::fmt;

use serde::Serialize;

/// A verdict in plain words.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Explanation {
    /// One sentence on what was seen, with the numbers behind the verdict.
    pub sentence: String,
    /// The main measurements, each with the range that is normal for a live eye.
    pub readings: Vec<Reading>,
    /// The times of the light and of the capture that the verdict assumed. `null` for a pair.
    pub timing: Option<String>,
}

/// One measurement, and the range that is normal for a live eye. A value just outside it can still pass.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Reading {
    /// What was measured.
    pub name: &'static str,
    /// The measurement.
    pub value: f64,
    /// The unit of the measurement and of the range.
    pub unit: Unit,
    /// The least that is normal.
    pub normal_from: f64,
    /// The most that is normal, or `null` where more is never suspect.
    pub normal_to: Option<f64>,
}

/// The unit of a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// A fraction, where 1 is 100%.
    Share,
    /// Seconds.
    Seconds,
}

impl Unit {
    fn spell(self, value: f64) -> String {
        match self {
            Self::Share => percent(value),
            Self::Seconds => format!("{value:.2} s"),
        }
    }
}

/// A share as a whole percentage.
pub(super) fn percent(share: impl Into<f64>) -> String {
    format!("{}%", (100.0 * share.into()).round() as i64)
}

impl fmt::Display for Reading {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, from] = [self.value, self.normal_from].map(|number| self.unit.spell(number));
        let to = self.normal_to.map_or("or more".to_owned(), |to| format!("to {}", self.unit.spell(to)));
        write!(out, "{}: {value} (normal: {from} {to})", self.name)
    }
}

/// The sentence, each reading and the timing, one to a line.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.sentence)?;
        self.readings.iter().try_for_each(|reading| writeln!(out, "  {reading}"))?;
        self.timing.iter().try_for_each(|timing| writeln!(out, "{timing}"))
    }
}
