//! What each verify call asks for, checked and typed. The service and the command line both judge from these.

use super::Fields;
use crate::capture::{Flash, RawShape, SizeIs, Timing, Trace};
use crate::rates::Target;
use crate::verify::Options;
use crate::{Error, Result};

/// Which model judges, how strictly, and what its verdict holds.
#[derive(Clone, Debug)]
pub struct Choice {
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
pub struct SequenceRequest {
    /// Who judges.
    pub choice: Choice,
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
    pub choice: Choice,
    /// The light.
    pub light: Light,
    /// The samples.
    pub trace: Trace,
}

/// A request to judge a centre-lit and a side-lit image.
pub struct PairRequest {
    /// Who judges.
    pub choice: Choice,
    /// The distance to the eye.
    pub distance_mm: Option<f64>,
    /// The shape of any raw images.
    pub raw: Option<RawShape>,
}

impl Fields {
    /// The request that the fields of a sequence make.
    pub fn sequence(&self) -> Result<SequenceRequest> {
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
            (None, Some(t_s), Some(size)) => Trace::new(t_s, size.into_iter().map(Some))?,
        };
        Ok(TraceRequest { light: self.light()?, choice: self.choice()?, trace: trace.sized_as(self.size_is()?)? })
    }

    /// The request that the fields of a pair make.
    pub fn pair(&self) -> Result<PairRequest> {
        Ok(PairRequest { choice: self.choice()?, distance_mm: self.distance_mm, raw: self.raw()? })
    }

    /// The frames' times.
    pub fn timing(&self) -> Result<Timing> {
        Timing::from_fields(self.fps, self.times_s.clone().filter(|times_s| !times_s.is_empty()))
    }

    /// The light.
    pub fn light(&self) -> Result<Light> {
        match (&self.challenge, self.light_on_s, self.light_off_s) {
            (Some(id), None, None) => Ok(Light::Challenge(id.clone())),
            (Some(_), ..) => {
                Err(Error::invalid("challenge", "it sets the light's times, so leave out light_on_s and light_off_s"))
            }
            (None, Some(on_s), off_s) => Flash::new(on_s, off_s).map(Light::Timed),
            (None, None, _) => Err(Error::missing("light_on_s")),
        }
    }

    /// What a trace's sizes measure, where the caller says.
    pub fn size_is(&self) -> Result<Option<SizeIs>> {
        self.size_is
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|_| Error::invalid("size_is", "expected length or area"))
    }

    /// The shape of raw pixels.
    pub fn raw(&self) -> Result<Option<RawShape>> {
        RawShape::from_fields(self.width.map(|width| width as usize), self.height.map(|height| height as usize))
    }

    /// What the verdict includes.
    pub fn options(&self) -> Result<Options> {
        Options::new(self.detail.unwrap_or(false), self.enrolled_ratio)
    }

    fn choice(&self) -> Result<Choice> {
        let target = self.operating_point.as_deref().map_or(Ok(Target::Default), str::parse)?;
        Ok(Choice { model: self.model.clone(), target, options: self.options()? })
    }
}
