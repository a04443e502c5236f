//! The fields of a call that are not images.

use std::str::FromStr;

use super::CallKind;
use crate::capture::{Flash, RawShape, Timing};
use crate::rates::Target;
use crate::verify::Options;
use crate::{Code, Error, Result};

/// The longest `transaction_id`, in bytes.
const MOST_ID_BYTES: usize = 256;

/// A call's fields, under the names that both transports use. `docs/api.md` describes each.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the OpenAPI description and the proto file document each field")]
pub struct Fields {
    pub fps: Option<f64>,
    pub times_s: Vec<f64>,
    pub light_on_s: Option<f64>,
    pub light_off_s: Option<f64>,
    pub challenge: Option<String>,
    pub enrolled_ratio: Option<f64>,
    pub distance_mm: Option<f64>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub model: Option<String>,
    pub pair_model: Option<String>,
    pub operating_point: Option<String>,
    pub detail: Option<bool>,
    pub transaction_id: Option<String>,
}

/// The [`Fields`] that a transport's `message` has under the same names.
macro_rules! fields_of {
    ($message:ident: $($field:ident),+) => {
        $crate::service::Fields { $($field: $message.$field),+, ..Default::default() }
    };
}
pub(crate) use fields_of;

impl CallKind {
    /// Refuses a field that this call does not take.
    pub fn check_field(self, name: &str) -> Result<()> {
        const VERDICT: &[&str] = &["model", "operating_point", "detail", "transaction_id"];
        const RAW: &[&str] = &["width", "height"];
        const SEQUENCE: &[&str] =
            &["frame", "fps", "times_s", "light_on_s", "light_off_s", "challenge", "enrolled_ratio"];
        const PAIR: &[&str] = &["center", "side", "center2", "side2", "z_on", "z_off", "distance_mm"];
        let groups: &[&[&str]] = match self {
            Self::Sequence => &[SEQUENCE, &["clip"], RAW, VERDICT],
            Self::Stream => &[SEQUENCE, RAW, VERDICT],
            Self::Pair => &[PAIR, RAW, VERDICT],
            Self::Combined => &[SEQUENCE, &["clip", "pair_model"], PAIR, RAW, VERDICT],
            Self::Trace => &[&["t_s", "size", "light_on_s", "light_off_s", "challenge"], VERDICT],
            Self::Inspect => &[&["image"], RAW],
        };
        if groups.iter().any(|group| group.contains(&name)) {
            return Ok(());
        }
        Err(Error::new(
            Code::UnknownField,
            format!("this call has no such field; it takes {}", groups.concat().join(", ")),
        )
        .in_field(name))
    }
}

impl Fields {
    /// The fields that a form's text `value` for `name` gives.
    pub fn parse(name: &str, value: &str) -> Result<Self> {
        fn parsed<T: FromStr>(name: &str, value: &str, expected: &str) -> Result<T> {
            value.trim().parse().map_err(|_| {
                Error::invalid(name, format!("{:?} is not {expected}", value.chars().take(40).collect::<String>()))
            })
        }
        let number = || parsed(name, value, "a number").map(Some);
        let text = || Some(value.to_owned());
        let mut fields = Self::default();
        match name {
            "fps" => fields.fps = number()?,
            "light_on_s" => fields.light_on_s = number()?,
            "light_off_s" => fields.light_off_s = number()?,
            "enrolled_ratio" => fields.enrolled_ratio = number()?,
            "distance_mm" => fields.distance_mm = number()?,
            "width" => fields.width = Some(parsed(name, value, "a whole number")?),
            "height" => fields.height = Some(parsed(name, value, "a whole number")?),
            "detail" => fields.detail = Some(parsed(name, &value.to_lowercase(), "true or false")?),
            "challenge" => fields.challenge = text(),
            "model" => fields.model = text(),
            "pair_model" => fields.pair_model = text(),
            "operating_point" => fields.operating_point = text(),
            "transaction_id" => fields.transaction_id = text(),
            "times_s" => {
                let items = value
                    .split(|letter: char| letter.is_whitespace() || ",[]".contains(letter))
                    .filter(|item| !item.is_empty());
                fields.times_s = items.map(|item| parsed(name, item, "a number")).collect::<Result<_>>()?;
            }
            _ => return Err(Error::invalid(name, "this field is not text")),
        }
        Ok(fields)
    }

    /// Adds `more`. Times are appended. Any other field may be repeated, but not changed.
    pub(super) fn merge(&mut self, more: Self) -> Result<()> {
        macro_rules! merge {
            ($($field:ident),+) => {$(
                if let Some(new) = more.$field && self.$field.replace(new.clone()).is_some_and(|old| old != new) {
                    return Err(Error::invalid(stringify!($field), "it was given twice, with different values"));
                }
            )+};
        }
        merge!(fps, light_on_s, light_off_s, challenge, enrolled_ratio, distance_mm, width, height);
        merge!(model, pair_model, operating_point, detail, transaction_id);
        self.times_s.extend(more.times_s);
        if self.transaction_id.as_ref().is_some_and(|id| id.len() > MOST_ID_BYTES || id.contains(char::is_control)) {
            return Err(Error::invalid(
                "transaction_id",
                format!("it may have up to {MOST_ID_BYTES} bytes, and no control characters"),
            ));
        }
        Ok(())
    }

    pub(super) fn timing(&self) -> Result<Timing> {
        Timing::from_fields(self.fps, Some(self.times_s.clone()).filter(|times_s| !times_s.is_empty()))
    }

    pub(super) fn flash(&self) -> Result<Flash> {
        Flash::new(self.light_on_s.ok_or_else(|| Error::missing("light_on_s"))?, self.light_off_s)
    }

    pub(super) fn raw_shape(&self) -> Result<Option<RawShape>> {
        RawShape::from_fields(self.width.map(|width| width as usize), self.height.map(|height| height as usize))
    }

    pub(super) fn target(&self) -> Result<Target> {
        self.operating_point.as_deref().map_or(Ok(Target::Default), str::parse)
    }

    pub(super) fn options(&self) -> Result<Options> {
        Options::new(self.detail.unwrap_or(false), self.enrolled_ratio)
    }
}
