//! When the light was on, and when each frame was taken.

use serde::{Deserialize, Serialize};

use crate::numeric::median;
use crate::{Code, Error, Result};

/// How far the light may come before the first sample, for clocks that differ slightly.
const CLOCK_SLACK_S: f64 = 0.05;
/// Samples further apart than this are not in seconds: 2 kHz in milliseconds gives the same figure.
const LONGEST_INTERVAL_S: f64 = 0.49;
/// Times are rounded to milliseconds, so a shorter light would have no length.
const SHORTEST_LIGHT_S: f64 = 0.001;
/// No eye camera is faster than 10,000 frames a second.
const SHORTEST_INTERVAL_S: f64 = 1e-4;
/// A container's frames that all lie this near an even grid have a constant rate. Matroska rounds to milliseconds.
const EVEN_GRID_S: f64 = 0.0015;

/// The advice for times that have lost their last digits.
const KEEP_DECIMALS: &str =
    "a spreadsheet does that to long numbers, so export them again, or save them with three decimals";

/// One light stimulus, on the capture's clock. Its times are checked when it is judged, however it was made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Flash {
    /// When the light came on.
    pub on_s: f64,
    /// When it went off. `None` is a light of unknown length, 0.2 s or more.
    pub off_s: Option<f64>,
}

impl Flash {
    /// A light that goes off, if it does, after it comes on.
    pub fn new(on_s: f64, off_s: Option<f64>) -> Result<Self> {
        if !on_s.is_finite() {
            return Err(Error::invalid("light_on_s", format!("{on_s} is not a time")));
        }
        match off_s {
            Some(off_s) if !(off_s.is_finite() && off_s - on_s >= SHORTEST_LIGHT_S) => {
                Err(bad_timing("light_off_s", format!("{off_s} is not after light_on_s, {on_s}")))
            }
            _ => Ok(Self { on_s, off_s }),
        }
    }

    /// A light of unknown length.
    pub fn at(on_s: f64) -> Self {
        Self { on_s, off_s: None }
    }

    /// Seconds from the light to `time_s`, to the millisecond.
    ///
    /// Rounding makes a capture's score the same whether its times came from a rate, a container or an epoch clock.
    pub fn until(&self, time_s: f64) -> f64 {
        // Common rates put frames exactly halfway between milliseconds, where rounding errors would pick the side.
        ((time_s - self.on_s) * 1e3 + 0.501).floor() / 1e3
    }

    /// How long the light lasted, where that is known.
    pub fn length_s(&self) -> Option<f64> {
        self.off_s.map(|off_s| self.until(off_s))
    }

    /// Refuses a light that lies outside the samples at `times_s`.
    pub(crate) fn check_inside(&self, times_s: &[f64]) -> Result<()> {
        match (times_s.first(), times_s.last()) {
            (Some(first), Some(last)) if (first - CLOCK_SLACK_S..=*last).contains(&self.on_s) => Ok(()),
            (Some(first), Some(last)) => Err(bad_timing(
                "light_on_s",
                format!("{} s is outside the capture, which runs from {first} to {last} s", self.on_s),
            )),
            _ => Err(bad_timing("light_on_s", "the capture is empty")),
        }
    }
}

/// Where a sequence's frame times come from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Timing {
    /// The video's own timestamps.
    #[default]
    Container,
    /// Frames a second, with frame 0 at 0 s. A variable-rate video keeps its own timestamps.
    Rate(f64),
    /// One time for each frame.
    Times(Vec<f64>),
}

impl Timing {
    /// The timing that the optional fields `fps` and `times_s` give.
    pub fn from_fields(fps: Option<f64>, times_s: Option<Vec<f64>>) -> Result<Self> {
        let timing = match (fps, times_s) {
            (Some(_), Some(_)) => return Err(Error::invalid("times_s", "give either fps or times_s, not both")),
            (Some(fps), None) => Self::Rate(fps),
            (None, Some(times_s)) => Self::Times(times_s),
            (None, None) => Self::Container,
        };
        timing.check().map(|()| timing)
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::Rate(fps) if !is_usable_interval(1.0 / fps) => {
                Err(Error::invalid("fps", format!("{fps} is not a usable number of frames a second")))
            }
            Self::Times(times_s) => check_times(times_s, "times_s"),
            _ => Ok(()),
        }
    }

    /// Whether the frame at `index`, which its container put at `own_s`, is sure to come after `time_s`.
    pub(crate) fn is_after(&self, index: usize, own_s: Option<f64>, time_s: f64) -> bool {
        match self {
            Self::Container => own_s.is_some_and(|own_s| own_s > time_s),
            Self::Rate(fps) => index as f64 / fps > time_s && own_s.is_none_or(|own_s| own_s > time_s),
            Self::Times(times_s) => times_s.get(index).is_some_and(|&at| at > time_s),
        }
    }

    /// The time of every frame, given the times that their container states, counted from its first frame.
    pub(crate) fn resolve(&self, own_s: &[Option<f64>]) -> Result<Vec<f64>> {
        self.check()?;
        let stated: Option<Vec<f64>> = own_s.iter().copied().collect();
        match (self, stated) {
            (Self::Times(times_s), _) if times_s.len() == own_s.len() => Ok(times_s.clone()),
            (Self::Times(times_s), _) => {
                Err(bad_timing("times_s", format!("{} times for {} frames", times_s.len(), own_s.len())))
            }
            (Self::Rate(fps), stated) if stated.as_deref().is_none_or(is_even) => {
                Ok((0..own_s.len()).map(|index| index as f64 / fps).collect())
            }
            (_, Some(stated)) => check_times(&stated, "clip").map(|()| stated),
            (_, None) => {
                Err(Error::new(Code::MissingField, "these frames carry no times; give fps or times_s").in_field("fps"))
            }
        }
    }
}

/// Whether a camera can take its frames `interval_s` apart, and still show a reflex.
pub(super) fn is_usable_interval(interval_s: f64) -> bool {
    (SHORTEST_INTERVAL_S..=LONGEST_INTERVAL_S).contains(&interval_s)
}

fn is_even(times_s: &[f64]) -> bool {
    let interval_s = times_s.last().unwrap_or(&0.0) / (times_s.len().max(2) - 1) as f64;
    times_s.iter().enumerate().all(|(index, at)| (at - index as f64 * interval_s).abs() <= EVEN_GRID_S)
}

/// Refuses times that are not finite, run backwards, stand still or are not in seconds.
pub(super) fn check_times(times_s: &[f64], field: &str) -> Result<()> {
    let at = |index: usize, problem: String| Error::new(Code::InvalidTiming, problem).in_frame(index).in_field(field);
    if let Some(index) = times_s.iter().position(|time| !time.is_finite()) {
        return Err(at(index, format!("{} is not a time", times_s[index])));
    }
    if let Some(index) = times_s.windows(2).position(|pair| pair[1] < pair[0]) {
        return Err(at(index + 1, format!("time runs backwards, from {} to {}", times_s[index], times_s[index + 1])));
    }
    let interval_s = median(times_s.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0.0));
    let is_rounded = 2 * times_s.windows(2).filter(|pair| pair[0] == pair[1]).count() > times_s.len();
    if interval_s > LONGEST_INTERVAL_S && is_rounded {
        return Err(bad_timing(field, format!("the times are rounded to steps of {interval_s}; {KEEP_DECIMALS}")));
    }
    if interval_s > LONGEST_INTERVAL_S {
        let problem = format!(
            "samples are {interval_s:.1} apart; times must be in seconds, not milliseconds or frame numbers, \
             unless a table's time_unit says otherwise"
        );
        return Err(bad_timing(field, problem));
    }
    if interval_s.is_nan() && times_s.len() > 1 {
        return Err(bad_timing(field, format!("every sample has the same time; {KEEP_DECIMALS}")));
    }
    Ok(())
}

fn bad_timing(field: &str, problem: impl ToString) -> Error {
    Error::new(Code::InvalidTiming, problem).in_field(field)
}
