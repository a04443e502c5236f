//! What each verify call asks for, checked and typed. The service and the command line both judge from these.

use super::Fields;
use crate::capture::{Flash, RawShape, Timing, Trace, TraceLayout};
use crate::rates::Target;
use crate::verify::Options;
use crate::{Error, Result};

/// Which model judges, how strictly, and what its verdict holds.
#[derive(Clone, Debug)]
pub struct JudgeChoice {
    /// The model, if not the active one.
    pub model: Option<String>,
    /// The operating point.
    pub target: Target,
    /// What the verdict includes.
    pub options: Options,
}

/// How a caller says what light the eye was shown.
#[derive(Clone, Debug)]
pub enum Light {
    /// By its times.
    Timed(Flash),
    /// By a challenge's id.
    Challenge(String),
}

/// A request to judge frames, whole or as a stream.
pub(crate) struct SequenceRequest {
    /// Who judges.
    pub choice: JudgeChoice,
    /// The light.
    pub light: Light,
    /// The frames' times.
    pub timing: Timing,
    /// The shape of any raw frames.
    pub raw: Option<RawShape>,
}

/// A request to judge pupil sizes.
pub struct TraceRequest {
    /// Who judges.
    pub choice: JudgeChoice,
    /// The light.
    pub light: Light,
    /// The samples.
    pub trace: Trace,
}

/// A request to judge a centre-lit and a side-lit image.
pub(crate) struct PairRequest {
    /// Who judges.
    pub choice: JudgeChoice,
    /// The distance to the eye.
    pub distance_mm: Option<f64>,
}

impl Fields {
    /// The request that the fields of a sequence make.
    pub(crate) fn sequence(&self) -> Result<SequenceRequest> {
        Ok(SequenceRequest { light: self.light()?, choice: self.choice()?, timing: self.timing()?, raw: self.raw()? })
    }

    /// The request that the fields of a trace make. It takes their samples, unless those came as a `table`.
    pub fn trace(&mut self, table: Option<Trace>) -> Result<TraceRequest> {
        let trace = match (table, self.t_s.take(), self.size.take()) {
            (Some(table), None, None) => table,
            (Some(_), t_s, _) => {
                return Err(Error::invalid(if t_s.is_some() { "t_s" } else { "size" }, "the table has it too"));
            }
            (None, None, _) => return Err(Error::missing("t_s")),
            (None, _, None) => return Err(Error::missing("size")),
            (None, Some(t_s), Some(size)) => {
                self.layout()?.check_no_table()?;
                Trace::new(t_s, size.into_iter().map(Some))?
            }
        };
        Ok(TraceRequest {
            light: self.light()?,
            choice: self.choice()?,
            trace: trace.sized_as(self.layout()?.size_is)?,
        })
    }

    /// The request that the fields of a pair make.
    pub(crate) fn pair(&self) -> Result<PairRequest> {
        let choice = self.choice()?;
        // A bad width or height is refused before any image is opened.
        self.raw()?;
        Ok(PairRequest { choice, distance_mm: self.distance_mm })
    }

    /// The frames' times.
    pub(crate) fn timing(&self) -> Result<Timing> {
        Timing::from_fields(self.fps, self.times_s.clone().filter(|times_s| !times_s.is_empty()))
    }

    /// The light.
    pub(crate) fn light(&self) -> Result<Light> {
        match (&self.challenge, self.light_on_s, self.light_off_s) {
            (Some(id), None, None) => Ok(Light::Challenge(id.clone())),
            (Some(_), ..) => {
                Err(Error::invalid("challenge", "it sets the light's times, so leave out light_on_s and light_off_s"))
            }
            (None, Some(on_s), off_s) => Flash::new(on_s, off_s).map(Light::Timed),
            (None, None, _) => Err(Error::missing("light_on_s")),
        }
    }

    /// The light, for a call that needs none.
    pub(crate) fn optional_light(&self) -> Result<Option<Flash>> {
        self.light_on_s.map(|on_s| Flash::new(on_s, None)).transpose()
    }

    /// How to read a trace.
    pub(crate) fn layout(&self) -> Result<TraceLayout> {
        fn read<T>(
            name: &str,
            text: &Option<String>,
            expected: &str,
            parse: fn(&str) -> Option<T>,
        ) -> Result<Option<T>> {
            text.as_ref()
                .map(|text| parse(text).ok_or_else(|| Error::invalid(name, format!("expected {expected}"))))
                .transpose()
        }
        Ok(TraceLayout {
            time_column: self.time_column.clone(),
            size_column: self.size_column.clone(),
            time_unit: read("time_unit", &self.time_unit, "s, ms, us or ns", |text| text.parse().ok())?,
            size_is: read("size_is", &self.size_is, "length or area", |text| text.parse().ok())?,
            rows: read("rows", &self.rows, "COLUMN=VALUE", |text| {
                text.split_once('=').map(|(column, value)| (column.into(), value.trim().into()))
            })?,
        })
    }

    /// Refuses the fields that time frames, for a capture that has none.
    pub(crate) fn check_no_frames(&self) -> Result<()> {
        match self.timing()? {
            Timing::Container => Ok(()),
            Timing::Rate(_) => Err(Error::invalid("fps", "it describes a sequence, and this is none")),
            Timing::Times(_) => Err(Error::invalid("times_s", "it describes a sequence, and this is none")),
        }
    }

    /// Refuses the fields of a sequence or a trace, for a pair.
    pub(crate) fn check_no_reflex(&self) -> Result<()> {
        if self.light_on_s.is_some() {
            return Err(Error::invalid("light_on_s", "a pair is taken with no visible light"));
        }
        self.check_no_frames().and(self.layout()?.check_no_trace())
    }

    /// The shape of raw pixels.
    pub(crate) fn raw(&self) -> Result<Option<RawShape>> {
        RawShape::from_fields(self.width.map(|width| width as usize), self.height.map(|height| height as usize))
    }

    /// What the verdict includes.
    pub(crate) fn options(&self) -> Result<Options> {
        Options::new(self.detail.unwrap_or(false), self.enrolled_ratio)
    }

    fn choice(&self) -> Result<JudgeChoice> {
        let target = self.operating_point.as_deref().map_or(Ok(Target::Default), str::parse)?;
        Ok(JudgeChoice { model: self.model.clone(), target, options: self.options()? })
    }
}
