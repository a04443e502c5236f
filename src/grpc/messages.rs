//! Reads a call's messages straight into its upload.
//!
//! A generated decoder would hold a message's lists before they could be counted, and would pass over a field that it
//! does not know. Here each field is looked up by its number in the proto file, and then by its name in the call's.

use std::collections::HashMap;

use bytes::{Buf, Bytes};
use prost::encoding::{WireType, decode_key, decode_varint};

use crate::error::fail;
use crate::http::IncomingRequest;
use crate::service::{Field, FieldType, Method, Upload, Value};
use crate::{Code, Error, Result};

/// A message's prefix: whether it is compressed, and its length.
const PREFIX_BYTES: usize = 5;
/// Room in a message for its text fields.
const TEXT_BYTES: usize = 64 << 10;
/// A number in a list that is not packed, with its key.
const NUMBER_BYTES: usize = 9;
/// The most images in a message, which are a pair's.
const MOST_IMAGES: usize = 6;
/// Room in a message beside its images.
const SPARE_BYTES: usize = 4 << 20;

/// The names of a request message's fields, by their numbers.
pub(super) type Names = HashMap<u32, String>;

/// What reading a call's next message found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Received {
    /// A message with a frame in it.
    Frame,
    /// A message with none.
    Fields,
    /// The end of the call.
    End,
}

/// The messages of one call.
pub(super) struct Messages<'a> {
    intake: IncomingRequest,
    names: &'a Names,
    /// What has arrived of the next message.
    rest: Bytes,
}

impl<'a> Messages<'a> {
    pub(super) fn new(intake: IncomingRequest, names: &'a Names) -> Self {
        Self { intake, names, rest: Bytes::new() }
    }

    /// Reads every message, and refuses a call that takes one and has another number.
    pub(super) async fn read_all(&mut self, upload: &mut Upload, takes_one: bool) -> Result<()> {
        let mut count = 0;
        while self.read(upload).await? != Received::End {
            count += 1;
        }
        if takes_one && count != 1 {
            fail!(MalformedRequest, "this call takes one message, and not {count}");
        }
        Ok(())
    }

    /// Adds the next message, if there is one, to `upload`.
    pub(super) async fn read(&mut self, upload: &mut Upload) -> Result<Received> {
        let Some(mut message) = self.next(upload).await? else { return Ok(Received::End) };
        let mut files = Vec::new();
        while message.has_remaining() {
            tokio::task::coop::consume_budget().await;
            let (number, wire_type) = decode_key(&mut message).map_err(malformed)?;
            let field = match self.names.get(&number) {
                Some(name) => upload.call.method.field(name)?,
                None => upload.call.method.field(&format!("number {number}"))?,
            };
            match (field.r#type(), wire_type) {
                (FieldType::File, WireType::LengthDelimited) => {
                    if files.iter().any(|(earlier, _)| *earlier == field) {
                        return Err(Error::invalid(field.name(), "it was given twice in one message"));
                    }
                    files.push((field, delimited(&mut message)?));
                }
                (FieldType::Text, WireType::LengthDelimited) => {
                    let text = delimited(&mut message)?;
                    field.check_bytes(text.len(), &upload.limits())?;
                    upload.add_value(field, Value::Text(str::from_utf8(&text).map_err(malformed)?)).await?;
                }
                _ => upload.add_value(field, value(field, wire_type, &mut message, upload)?).await?,
            }
        }
        // Files come last, since the values beside them may say how to read them.
        let has_frame = files.iter().any(|(field, _)| *field == Field::Frame);
        for (field, file) in files {
            upload.add_file(field, file).await?;
        }
        Ok(if has_frame { Received::Frame } else { Received::Fields })
    }

    async fn next(&mut self, upload: &Upload) -> Result<Option<Bytes>> {
        tokio::task::coop::consume_budget().await;
        let mut prefix = Vec::with_capacity(PREFIX_BYTES);
        while prefix.len() < PREFIX_BYTES {
            match self.take(PREFIX_BYTES - prefix.len()).await? {
                Some(piece) => prefix.extend(piece),
                None if prefix.is_empty() => return Ok(None),
                None => return Err(cut_short()),
            }
        }
        if prefix[0] != 0 {
            fail!(UnsupportedMediaType, "messages must not be compressed");
        }
        let length = (&prefix[1..]).get_u32() as usize;
        check_length(length, upload)?;
        let mut message = upload.call.buffer(length);
        while let missing @ 1.. = length - message.as_ref().len() {
            message.push(&self.take(missing).await?.ok_or_else(cut_short)?).await?;
        }
        Ok(Some(message.finish()))
    }

    /// Up to `most` of the body's next bytes.
    async fn take(&mut self, most: usize) -> Result<Option<Bytes>> {
        if self.rest.is_empty() {
            let Some(chunk) = self.intake.next().await? else { return Ok(None) };
            self.rest = chunk;
        }
        Ok(Some(self.rest.split_to(most.min(self.rest.len()))))
    }
}

/// Refuses a message that no valid request could fill, before any of it is read.
fn check_length(length: usize, upload: &Upload) -> Result<()> {
    let (limits, method) = (upload.limits(), upload.call.method);
    let has_files = method.fields().any(|field| field.r#type() == FieldType::File);
    match method {
        Method::Trace => Field::TS.check_count(length.saturating_sub(TEXT_BYTES) / (2 * NUMBER_BYTES), &limits),
        _ if has_files && length > limits.max_frame_bytes.saturating_mul(MOST_IMAGES).saturating_add(SPARE_BYTES) => {
            fail!(
                LimitExceeded,
                "a message is larger than six images may be (--max-frame-bytes); send a clip in pieces"
            )
        }
        _ if !has_files && length > TEXT_BYTES => {
            fail!(LimitExceeded, "this call's message may have {TEXT_BYTES} bytes")
        }
        _ => Ok(()),
    }
}

fn value(field: Field, wire_type: WireType, message: &mut Bytes, upload: &Upload) -> Result<Value<'static>> {
    Ok(match (field.r#type(), wire_type) {
        (FieldType::Number, WireType::SixtyFourBit) => Value::Number(message.try_get_f64_le().map_err(malformed)?),
        (FieldType::Whole, WireType::Varint) => Value::Number(decode_varint(message).map_err(malformed)? as f64),
        (FieldType::Flag, WireType::Varint) => Value::Flag(decode_varint(message).map_err(malformed)? != 0),
        (FieldType::Numbers, WireType::SixtyFourBit) => {
            Value::Numbers(vec![message.try_get_f64_le().map_err(malformed)?])
        }
        (FieldType::Numbers, WireType::LengthDelimited) => {
            let packed = delimited(message)?;
            let (numbers, []) = packed.as_chunks() else { return Err(malformed("a list ends inside a number")) };
            field.check_count(numbers.len(), &upload.limits())?;
            Value::Numbers(numbers.iter().copied().map(f64::from_le_bytes).collect())
        }
        _ => return Err(malformed("it has another type").in_field(field.name())),
    })
}

fn delimited(message: &mut Bytes) -> Result<Bytes> {
    let length = decode_varint(message).map_err(malformed)?;
    if length > message.len() as u64 {
        return Err(malformed("a field is longer than its message"));
    }
    Ok(message.split_to(length as usize))
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::MalformedRequest, format!("the protobuf is malformed: {cause}"))
}

fn cut_short() -> Error {
    malformed("the call ends inside a message")
}
