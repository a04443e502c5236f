//! Reads a request's fields into an upload: from its query string, and from a body of any kind that its call takes.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::{Uri, header};

use super::intake::{Intake, admit};
use super::multipart::{Event, Splitter};
use crate::Error;
use crate::Result;
use crate::capture::table::text;
use crate::error::fail;
use crate::service::{Buffer, Field, FieldType, Method, Service, Upload, Value};

/// The most that the body of a call with no files or lists may hold.
const MOST_SMALL_BODY_BYTES: usize = 16 << 10;

/// Admits `request`, reads all its fields, and gives them to `answer`.
pub(super) async fn serve<T, Answer: Future<Output = Result<T>>>(
    service: &Arc<Service>,
    method: Method,
    request: Request,
    answer: impl FnOnce(Upload) -> Answer,
) -> Result<T> {
    let (mut upload, mut intake) = admit(service, method, request).await?;
    let call = upload.call.clone();
    call.supervise(async move {
        read_query(&mut upload, &intake.head.uri).await?;
        read_body(&mut upload, &mut intake).await?;
        answer(upload).await
    })
    .await
}

/// The same for a call whose body is one file.
pub(super) async fn serve_file<T, Answer: Future<Output = Result<T>>>(
    service: &Arc<Service>,
    method: Method,
    request: Request,
    answer: impl FnOnce(Upload, Bytes) -> Answer,
) -> Result<T> {
    let (mut upload, mut intake) = admit(service, method, request).await?;
    let call = upload.call.clone();
    call.supervise(async move {
        read_query(&mut upload, &intake.head.uri).await?;
        let file = whole(&upload, &mut intake).await?;
        answer(upload, file).await
    })
    .await
}

async fn read_query(upload: &mut Upload, uri: &Uri) -> Result<()> {
    read_pairs(upload, uri.query().unwrap_or_default().as_bytes()).await
}

async fn read_pairs(upload: &mut Upload, encoded: &[u8]) -> Result<()> {
    for (name, value) in url::form_urlencoded::parse(encoded) {
        upload.add_value(upload.call.method.field(&name)?, Value::Text(&value)).await?;
    }
    Ok(())
}

async fn read_body(upload: &mut Upload, intake: &mut Intake) -> Result<()> {
    let content_type =
        intake.head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is = |kind: &str| content_type.get(..kind.len()).is_some_and(|start| start.eq_ignore_ascii_case(kind));
    let (method, is_table) = (upload.call.method, is("text/csv"));
    let has_files = method.fields().any(|field| field.r#type() == FieldType::File);
    if has_files || (is("multipart/form-data") && method != Method::Trace && intake.length != Some(0)) {
        return read_form(upload, Splitter::new(content_type)?, intake).await;
    }
    let body = whole(upload, intake).await?;
    match method {
        Method::Trace if is_table => upload.add_table(body).await,
        Method::Trace => upload.add_json(body).await,
        _ if body.trim_ascii_start().starts_with(b"{") => upload.add_json(body).await,
        // Some clients send this for a body that they were not given.
        _ if body.trim_ascii() == b"null" => Ok(()),
        _ => read_pairs(upload, body.trim_ascii()).await,
    }
}

async fn whole(upload: &Upload, intake: &mut Intake) -> Result<Bytes> {
    let check = |bytes: usize| match upload.call.method {
        Method::Trace | Method::ImportModel => upload.limits().check_frame_bytes(bytes),
        _ if bytes > MOST_SMALL_BODY_BYTES => {
            fail!(LimitExceeded, "this call's body may have {MOST_SMALL_BODY_BYTES} bytes")
        }
        _ => Ok(()),
    };
    let length = intake.length.unwrap_or(0);
    let mut body = check(length).map(|()| upload.call.buffer(length))?;
    while let Some(chunk) = intake.next().await? {
        check(body.as_ref().len() + chunk.len())?;
        body.push(&chunk).await?;
    }
    Ok(body.finish())
}

/// Feeds a form's parts to the upload as they arrive.
async fn read_form(upload: &mut Upload, mut splitter: Splitter, intake: &mut Intake) -> Result<()> {
    let (limits, mut part): (_, Option<(Field, Buffer)>) = (upload.limits(), None);
    let (mut has_clip, mut last_file_bytes) = (false, 0);
    loop {
        tokio::task::coop::consume_budget().await;
        let next_name = match splitter.next_event()? {
            None => {
                let Some(chunk) = intake.next().await? else {
                    fail!(MalformedRequest, "the form ends before its closing boundary")
                };
                splitter.push(chunk);
                continue;
            }
            Some(Event::Data(data)) => {
                match &mut part {
                    Some((Field::Clip, _)) => upload.add_file(Field::Clip, data).await?,
                    Some((field, content)) => {
                        field.check_bytes(content.as_ref().len() + data.len(), &limits)?;
                        content.push(&data).await?;
                    }
                    None => {}
                }
                continue;
            }
            Some(Event::Part(name)) => Some(name),
            Some(Event::End) => None,
        };
        match part.take() {
            Some((field, content)) if field.r#type() == FieldType::File => {
                last_file_bytes = content.as_ref().len();
                upload.add_file(field, content.finish()).await?;
            }
            Some((field, content)) => upload.add_value(field, Value::Text(&text(content.as_ref()))).await?,
            None => {}
        }
        let Some(name) = next_name else { break };
        let field = upload.call.method.field(&name)?;
        if field == Field::Clip && std::mem::replace(&mut has_clip, true) {
            return Err(Error::invalid("clip", "it was given twice"));
        }
        // A file is likely to be about as long as the one before.
        let expected = if field.r#type() == FieldType::File { last_file_bytes + last_file_bytes / 16 } else { 0 };
        part = Some((field, upload.call.buffer(expected)));
    }
    // Reading to the end keeps the connection fit for the next request.
    while intake.next().await?.is_some() {}
    Ok(())
}
