//! A JSON object of fields. Each member is first taken as it is spelt, so that nothing is built before its size is known.

use std::borrow::Cow;

use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Field, Fields, Method, Value};
use crate::capture::table::text;
use crate::capture::{Limits, explain_json};
use crate::error::fail;
use crate::{Code, Error, Result};

/// A string that is spelt in more bytes than this is too long for any field, even if all of it is escapes.
const MOST_STRING_BYTES: usize = 4096;

impl Fields {
    /// Adds the members of the JSON object in `body`, which must be fields of `method`. A `null` is left out.
    pub fn put_json(&mut self, method: Method, body: &[u8], limits: &Limits) -> Result<()> {
        if str::from_utf8(body).is_err() && !matches!(body, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            fail!(MalformedRequest, "the body is not UTF-8");
        }
        let text = text(body);
        if !text.trim_start().starts_with('{') {
            let or_table = if method == Method::Trace { ", or a table sent as text/csv" } else { "" };
            fail!(MalformedRequest, "this call takes a JSON object{or_table}");
        }
        let mut refusal = None;
        let members = Members(|name: &str, value: &str| {
            let put = string(name).and_then(|name| self.put_member(method.field(&name)?, value, limits));
            put.map_err(|error| refusal = Some(error)).is_ok()
        });
        let mut json = serde_json::Deserializer::from_str(&text);
        json.deserialize_map(members)
            .and_then(|()| json.end())
            .map_err(|cause| refusal.unwrap_or_else(|| malformed(explain_json(&cause, &text))))
    }

    /// `spelt` is well-formed JSON.
    fn put_member(&mut self, field: Field, spelt: &str, limits: &Limits) -> Result<()> {
        let not_a_value = || Error::invalid(field.name(), "expected a number, text, true, false or a list of numbers");
        let text;
        let value = match spelt {
            "null" => return Ok(()),
            "true" | "false" => Value::Flag(spelt == "true"),
            _ if spelt.starts_with('"') => {
                text = string(spelt)?;
                Value::Text(&text)
            }
            _ if spelt.starts_with('[') => {
                let mut numbers = Vec::new();
                for item in spelt[1..spelt.len() - 1].trim().split_terminator(',').map(str::trim_ascii) {
                    numbers.push(if item == "null" { f64::NAN } else { item.parse().map_err(|_| not_a_value())? });
                    field.check_count(numbers.len(), limits)?;
                }
                Value::Numbers(numbers)
            }
            _ => Value::Number(spelt.parse().map_err(|_| not_a_value())?),
        };
        self.put(field, value, limits).map(drop)
    }
}

/// The text of a JSON string. One that is too long is given as it is spelt, for its field to refuse.
fn string(spelt: &str) -> Result<Cow<'_, str>> {
    match spelt.len() > MOST_STRING_BYTES {
        true => Ok(Cow::Borrowed(&spelt[1..spelt.len() - 1])),
        false => serde_json::from_str(spelt).map(Cow::Owned).map_err(malformed),
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::MalformedRequest, format!("the JSON is malformed: {cause}"))
}

/// Shows each member's name and value to a function, until that returns false.
struct Members<F>(F);

impl<'de, F: FnMut(&str, &str) -> bool> Visitor<'de> for Members<F> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut members: M) -> Result<(), M::Error> {
        while let Some((name, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if !self.0(name.get(), value.get()) {
                return Err(de::Error::custom("a member was refused"));
            }
        }
        Ok(())
    }
}
