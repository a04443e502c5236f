//! The service's answers as reply messages.

use base64::Engine;
use bytes::Bytes;
use prost_types::value::Kind;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::proto;
use crate::eye::{Circle, Point};
use crate::service::{StreamUpdate, Verifications};
use crate::verify::Inspection;
use crate::{Code, Error, Reason, Result};

/// Converts `answer` to a message through its JSON, whose names are the message's. The two transports thus cannot
/// drift apart, and a retry's answer, which comes from its audit record, needs no code of its own.
pub(super) fn message_of<M: DeserializeOwned>(answer: &impl Serialize) -> Result<M> {
    serde_json::to_string(answer)
        .and_then(|json| serde_json::from_str(&json))
        .map_err(|cause| Error::new(Code::Internal, cause))
}

/// Reads a verdict's name as its number.
pub(super) fn read_outcome<'de, D: Deserializer<'de>>(json: D) -> Result<i32, D::Error> {
    let name = String::deserialize(json)?.to_uppercase();
    proto::Outcome::from_str_name(&name).map(Into::into).ok_or_else(|| D::Error::custom("no such verdict"))
}

pub(super) fn read_struct<'de, D: Deserializer<'de>>(json: D) -> Result<Option<prost_types::Struct>, D::Error> {
    Ok(Option::deserialize(json)?.map(structure))
}

pub(super) fn read_base64<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Bytes>, D::Error> {
    let decoded = base64::prelude::BASE64_STANDARD.decode(String::deserialize(json)?);
    decoded.map(|bytes| Some(bytes.into())).map_err(D::Error::custom)
}

/// An audit record's JSON as a message.
pub(super) fn record(json: &str) -> Result<prost_types::Struct> {
    serde_json::from_str(json).map(structure).map_err(|cause| Error::new(Code::Internal, cause))
}

impl TryFrom<Verifications> for proto::Verifications {
    type Error = Error;

    fn try_from(Verifications { verifications, next }: Verifications) -> Result<Self> {
        Ok(Self { verifications: verifications.iter().map(|json| record(json.get())).collect::<Result<_>>()?, next })
    }
}

impl TryFrom<StreamUpdate> for proto::StreamUpdate {
    type Error = Error;

    fn try_from(update: StreamUpdate) -> Result<Self> {
        use proto::stream_update::Update;
        let update = match update {
            StreamUpdate::Trouble(frame, reason) => {
                Update::Trouble(proto::Trouble { frame: Some(frame as u32), reason: Some(reason.into()) })
            }
            StreamUpdate::Done(answer) => Update::Verdict(message_of(&answer)?),
        };
        Ok(Self { update: Some(update) })
    }
}

impl From<Reason> for proto::Reason {
    fn from(reason: Reason) -> Self {
        Self { code: reason.to_string(), message: reason.message().to_owned() }
    }
}

impl From<Point> for proto::Point {
    fn from(Point { x, y }: Point) -> Self {
        Self { x: Some(x), y: Some(y) }
    }
}

impl From<Circle> for proto::Circle {
    fn from(Circle { x, y, r }: Circle) -> Self {
        Self { x: Some(x), y: Some(y), r: Some(r) }
    }
}

impl From<Inspection> for proto::Inspection {
    fn from(Inspection { pupil, iris, purkinje, quality }: Inspection) -> Self {
        Self {
            pupil: pupil.map(Into::into),
            iris: iris.map(Into::into),
            purkinje: Some(proto::Purkinje { p1: purkinje.p1.map(Into::into), p4: purkinje.p4.map(Into::into) }),
            quality: serde_json::from_value(json!(quality)).unwrap_or_default(),
        }
    }
}

/// A JSON object as a `google.protobuf.Struct`.
fn structure(object: Value) -> prost_types::Struct {
    fn convert(value: Value) -> prost_types::Value {
        let kind = match value {
            Value::Null => Kind::NullValue(0),
            Value::Bool(flag) => Kind::BoolValue(flag),
            Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or(f64::NAN)),
            Value::String(text) => Kind::StringValue(text),
            Value::Array(items) => {
                Kind::ListValue(prost_types::ListValue { values: items.into_iter().map(convert).collect() })
            }
            Value::Object(_) => Kind::StructValue(structure(value)),
        };
        prost_types::Value { kind: Some(kind) }
    }
    let Value::Object(members) = object else { return prost_types::Struct::default() };
    prost_types::Struct { fields: members.into_iter().map(|(name, member)| (name, convert(member))).collect() }
}
