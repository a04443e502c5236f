//! The service's answers as reply messages.

use prost_types::value::Kind;
use serde_json::{Value, json};

use super::proto;
use crate::Reason;
use crate::eye::{Circle, Point};
use crate::rates::{OperatingPoint, Rate};
use crate::service::{Answer, StreamUpdate};
use crate::store::Challenge;
use crate::verify::{BestFrame, Inspection, Outcome, Verdict};

impl From<Answer> for proto::Verdict {
    fn from(Answer { verdict, request_id, transaction_id }: Answer) -> Self {
        Self { request_id, transaction_id, ..verdict.into() }
    }
}

impl From<Verdict> for proto::Verdict {
    fn from(verdict: Verdict) -> Self {
        let outcome = match verdict.verdict {
            Outcome::Live => proto::Outcome::Live,
            Outcome::Attack => proto::Outcome::Attack,
            Outcome::Undetermined => proto::Outcome::Undetermined,
        };
        Self {
            verdict: outcome.into(),
            score: verdict.score,
            threshold: verdict.threshold,
            reasons: verdict.reasons.into_iter().map(Into::into).collect(),
            operating_point: verdict.operating_point.map(Into::into),
            model: verdict.model.map(|model| proto::Model {
                name: model.name,
                digest: model.digest.into(),
                trained_on: model.trained_on.to_string(),
            }),
            capture_digest: verdict.capture_digest.map(Into::into),
            best_frames: verdict.best_frames.into_iter().map(Into::into).collect(),
            decided_after_s: verdict.decided_after_s,
            sequence: verdict.sequence.map(|part| Box::new((*part).into())),
            pair: verdict.pair.map(|part| Box::new((*part).into())),
            detail: verdict.detail.map(|detail| structure(json!(detail))),
            ..Self::default()
        }
    }
}

impl From<StreamUpdate> for proto::StreamUpdate {
    fn from(update: StreamUpdate) -> Self {
        use proto::stream_update::Update;
        let update = match update {
            StreamUpdate::Trouble(frame, reason) => {
                Update::Trouble(proto::Trouble { frame: Some(frame as u32), reason: Some(reason.into()) })
            }
            StreamUpdate::Done(answer) => Update::Verdict(Box::new((*answer).into())),
        };
        Self { update: Some(update) }
    }
}

impl From<Reason> for proto::Reason {
    fn from(reason: Reason) -> Self {
        Self { code: reason.to_string(), message: reason.message().to_owned() }
    }
}

impl From<OperatingPoint> for proto::OperatingPoint {
    fn from(point: OperatingPoint) -> Self {
        Self {
            name: point.name,
            threshold: Some(point.threshold),
            apcer: point.apcer,
            npcer: Some(point.npcer),
            apcer_upper_bound: point.apcer_upper_bound,
            npcer_upper_bound: Some(point.npcer_upper_bound),
            live: Some(point.live.into()),
            attacks: point.attacks.into_iter().map(|(species, rate)| (species, rate.into())).collect(),
        }
    }
}

impl From<Rate> for proto::Rate {
    fn from(rate: Rate) -> Self {
        let [errors, captures, subjects] = [rate.errors, rate.captures, rate.subjects].map(|count| Some(count as u32));
        Self { rate: Some(rate.rate), errors, captures, subjects, upper_bound: Some(rate.upper_bound) }
    }
}

impl From<BestFrame> for proto::BestFrame {
    fn from(BestFrame { index, digest, pupil_iris_ratio, iris }: BestFrame) -> Self {
        Self {
            index: Some(index as u32),
            digest: digest.into(),
            pupil_iris_ratio: Some(pupil_iris_ratio),
            iris: Some(iris.into()),
        }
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

impl From<Challenge> for proto::Challenge {
    fn from(challenge: Challenge) -> Self {
        Self {
            expires_at: challenge.expires_at.to_string(),
            duration_s: Some(challenge.duration_s),
            flashes: challenge
                .flashes
                .iter()
                .map(|flash| proto::Flash { on_s: Some(flash.on_s), off_s: flash.off_s })
                .collect(),
            id: challenge.id,
        }
    }
}

/// A JSON object as a `google.protobuf.Struct`.
pub(super) fn structure(object: Value) -> prost_types::Struct {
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
