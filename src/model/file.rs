//! The model file: `{"format", "digest", "rates", "model"}`.

use std::sync::OnceLock;

use serde::Serialize;
use serde_json::{Value, json};

use super::soundness::flaw;
use super::{Content, Kind, Method, PairModel, ReflexModel, TrainedOn};
use crate::capture::{Digest, Limits, read_file, table};
use crate::error::fail;
use crate::rates::{OperatingPoint, Scope, Target};
use crate::{Code, Error, Result};

/// The newest format that this release reads and writes. Format 2 adds the scopes of the rates, and the retakes.
const FORMAT: u64 = 2;

/// A model that has been checked. It never changes.
///
/// ```
/// use irislive::model::{Kind, Model};
///
/// // `irislive train` writes such a file, and `Model::read` takes its path.
/// let file = Model::reflex_default().to_json();
/// let model = Model::from_json(file.as_bytes())?;
/// assert_eq!((model.name(), model.kind()), ("reflex-default", Kind::Reflex));
/// assert!(Model::from_json(file.replace("reflex-default", "edited").as_bytes()).is_err());
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    content: Content,
    digest: Digest,
    default_point: OperatingPoint,
    /// The rates of the other scopes at that point, worked out when a verdict first needs them.
    other_default_points: OnceLock<Vec<OperatingPoint>>,
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        (self.digest, &self.content) == (other.digest, &other.content)
    }
}

/// Names the model behind a verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ModelRef {
    /// Its name.
    pub name: String,
    /// The digest of its content.
    pub digest: Digest,
    /// The kind of data behind it.
    pub trained_on: TrainedOn,
}

impl Model {
    /// Checks and seals `content`.
    #[doc(hidden)]
    pub fn new(content: Content) -> Result<Self> {
        let digest = digest_of(&json!(content));
        Self::sealed(content, digest)
    }

    pub(super) fn sealed(content: Content, digest: Digest) -> Result<Self> {
        if let Some(flaw) = flaw(&content) {
            fail!(InvalidModel, "the model is unusable: {flaw}");
        }
        let default_point = OperatingPoint::choose(&content.calibration, Target::Default)?.measured_on(content.scope());
        Ok(Self { default_point, other_default_points: OnceLock::new(), content, digest })
    }

    /// Reads a model file.
    pub fn from_json(file: &[u8]) -> Result<Self> {
        let damaged = |cause: serde_json::Error| {
            Error::new(Code::InvalidModel, format!("the model file is damaged or truncated: {cause}"))
        };
        let mut file: Value = serde_json::from_str(&table::text(file)).map_err(damaged)?;
        match file["format"].as_u64() {
            Some(1..=FORMAT) => {}
            Some(newer) if newer > FORMAT => fail!(
                InvalidModel,
                "the model has format {newer}, newer than this release's {FORMAT}; upgrade irislive"
            ),
            _ => fail!(InvalidModel, "this is not an irislive model file: it has no format version"),
        }
        let digest = digest_of(&file["model"]);
        if file["digest"] != json!(digest) {
            fail!(InvalidModel, "the model file is damaged or was edited: its digest does not match its content");
        }
        let model = Self::sealed(serde_json::from_value(file["model"].take()).map_err(damaged)?, digest)?;
        if digest_of(&file["rates"]) != digest_of(&model.rates()) {
            fail!(InvalidModel, "the model file is damaged or was edited: its rates do not match its scores");
        }
        Ok(model)
    }

    /// Reads the model file at `path`.
    pub fn read(path: &std::path::Path) -> Result<Self> {
        Self::from_json(&read_file(path, &Limits::default())?).map_err(|error| error.about(path.display()))
    }

    /// The model file.
    pub fn to_json(&self) -> String {
        let (format, digest, rates, content) = (self.content.format(), self.digest, self.rates(), json!(self.content));
        format!("{{\"format\":{format},\"digest\":\"{digest}\",\n\"rates\":{rates},\n\"model\":{content}}}\n")
    }

    /// The default operating point, for whoever reads the file. Checking it also pins the rule that derives it.
    fn rates(&self) -> Value {
        let point = &self.default_point;
        json!({"threshold": point.threshold, "apcer": point.apcer, "npcer": point.npcer})
    }

    /// What the model holds.
    #[doc(hidden)]
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.content.name
    }

    /// Its name, digest and kind of data.
    pub fn reference(&self) -> ModelRef {
        ModelRef {
            name: self.content.name.clone(),
            digest: self.digest,
            trained_on: self.content.provenance.trained_on,
        }
    }

    /// The method that it serves.
    pub fn kind(&self) -> Kind {
        match self.content.method {
            Method::Reflex(_) => Kind::Reflex,
            Method::Pair(_) => Kind::Pair,
        }
    }

    /// The reflex classifier, or an error if this is a pair model.
    #[doc(hidden)]
    pub fn reflex(&self) -> Result<&ReflexModel> {
        match &self.content.method {
            Method::Reflex(model) => Ok(model),
            Method::Pair(_) => {
                Err(Error::invalid("model", format!("{} judges image pairs, not sequences or traces", self.name())))
            }
        }
    }

    /// The pair classifier, or an error if this is a reflex model.
    #[doc(hidden)]
    pub fn pair(&self) -> Result<&PairModel> {
        match &self.content.method {
            Method::Pair(model) => Ok(model),
            Method::Reflex(_) => {
                Err(Error::invalid("model", format!("{} judges sequences and traces, not image pairs", self.name())))
            }
        }
    }

    /// The operating point that the model has when none is asked for.
    pub fn default_point(&self) -> &OperatingPoint {
        &self.default_point
    }

    /// The operating point that meets `target`, or a refusal where the calibration data cannot show it.
    pub fn operating_point(&self, target: Target) -> Result<OperatingPoint> {
        match target {
            Target::Default => Ok(self.default_point.clone()),
            _ => Ok(OperatingPoint::choose(&self.content.calibration, target)?.measured_on(self.content.scope())),
        }
    }

    /// The rates of verdicts of `scope` at the threshold of `point`. Where those were not measured, it is `point` itself,
    /// whose own scope says so.
    pub(crate) fn rates_for(&self, scope: Scope, point: &OperatingPoint) -> OperatingPoint {
        let at_point =
            |(&scope, scores)| OperatingPoint::at(scores, point.name.clone(), point.threshold).measured_on(scope);
        let others = &self.content.other_calibrations;
        let found = match *point == self.default_point {
            true => {
                let defaults = self.other_default_points.get_or_init(|| others.iter().map(at_point).collect());
                defaults.iter().find(|other| other.scope == Some(scope)).cloned()
            }
            false => others.get_key_value(&scope).map(at_point),
        };
        found.unwrap_or_else(|| point.clone())
    }
}

/// Hashes the values and not their spelling, so that a file keeps its digest when a JSON tool reformats it.
fn digest_of(value: &Value) -> Digest {
    fn put(tag: u8, number: [u8; 8], bytes: &mut Vec<u8>) {
        bytes.push(tag);
        bytes.extend(number);
    }
    fn walk(value: &Value, bytes: &mut Vec<u8>) {
        let length = |length: usize| (length as u64).to_le_bytes();
        match value {
            Value::Null => bytes.push(b'n'),
            Value::Bool(flag) => bytes.push(if *flag { b't' } else { b'f' }),
            // Adding zero turns −0, which some tools write as 0, into 0.
            Value::Number(number) => put(b'd', (number.as_f64().unwrap_or(f64::NAN) + 0.0).to_le_bytes(), bytes),
            Value::String(text) => {
                put(b's', length(text.len()), bytes);
                bytes.extend(text.as_bytes());
            }
            Value::Array(items) => {
                put(b'a', length(items.len()), bytes);
                items.iter().for_each(|item| walk(item, bytes));
            }
            Value::Object(members) => {
                put(b'o', length(members.len()), bytes);
                for (key, member) in members.iter().collect::<std::collections::BTreeMap<_, _>>() {
                    walk(&Value::from(key.as_str()), bytes);
                    walk(member, bytes);
                }
            }
        }
    }
    let mut bytes = Vec::new();
    walk(value, &mut bytes);
    Digest::of(&bytes)
}
