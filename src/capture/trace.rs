//! Pupil size over time.

use serde::Deserialize;

use super::Digest;
use super::timing::check_times;
use crate::{Error, Result};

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
///
/// ```
/// // Eye trackers mark a blink with 0.
/// let trace = irislive::capture::Trace::new(vec![0.0, 0.04, 0.08], [4.1, 0.0, 4.0].map(Some))?;
/// assert_eq!(trace.size(), [Some(4.1), None, Some(4.0)]);
/// # Ok::<(), irislive::Error>(())
/// ```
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
        let changes = || self.measured().zip(self.measured().skip(1)).map(|(one, next)| next.1 / one.1 - 1.0);
        let turns = changes().zip(changes().skip(1));
        let wide =
            turns.clone().filter(|(one, next)| one * next < 0.0 && one.abs().min(next.abs()) > EYES_APART).count();
        if wide >= LEAST_TURNS && wide as f64 >= ALTERNATING_SHARE * turns.count() as f64 {
            return Err(Error::invalid(
                "size",
                "the sizes are of two eyes on alternate rows; keep those of one with the field rows, as COLUMN=VALUE",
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
