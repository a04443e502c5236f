//! Reads a request's fields into an upload: from its query string, and from a body of any kind that its call takes.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::{Uri, header};

use super::intake::{IncomingRequest, admit};
use super::multipart_parser::{Event, MultipartParser};
use crate::Error;
use crate::Result;
use crate::capture::table::text;
use crate::error::fail;
use crate::service::{Buffer, Field, FieldType, Method, Service, Upload, Value};

/// A file is expected to be as long as the one before, with one part in this many to spare.
const SPARE_PART: usize = 16;
/// The most that the body of a call with no files or lists may hold.
const MOST_SMALL_BODY_BYTES: usize = 16 << 10;

/// The service, as a handler extracts it.
pub(super) type Shared = State<Arc<Service>>;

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

/// Admits `request`, and gives `answer` the fields of its query and the one file that is its body.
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
        let file = read_whole_body(&upload, &mut intake).await?;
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

async fn read_body(upload: &mut Upload, intake: &mut IncomingRequest) -> Result<()> {
    let content_type =
        intake.head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is = |kind: &str| content_type.get(..kind.len()).is_some_and(|start| start.eq_ignore_ascii_case(kind));
    let (method, is_table) = (upload.call.method, is("text/csv"));
    let has_files = method.fields().any(|field| field.r#type() == FieldType::File);
    if has_files || (is("multipart/form-data") && method != Method::Trace && intake.length != Some(0)) {
        return read_form(upload, MultipartParser::new(content_type)?, intake).await;
    }
    let body = read_whole_body(upload, intake).await?;
    match method {
        Method::Trace if is_table => upload.add_table(body).await,
        Method::Trace => upload.add_json(body).await,
        _ if body.trim_ascii_start().starts_with(b"{") => upload.add_json(body).await,
        // Some clients send this for a body that they were not given.
        _ if body.trim_ascii() == b"null" => Ok(()),
        _ => read_pairs(upload, body.trim_ascii()).await,
    }
}

async fn read_whole_body(upload: &Upload, intake: &mut IncomingRequest) -> Result<Bytes> {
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
async fn read_form(upload: &mut Upload, mut parser: MultipartParser, intake: &mut IncomingRequest) -> Result<()> {
    let (limits, mut part): (_, Option<(Field, Buffer)>) = (upload.limits(), None);
    let (mut has_clip, mut last_file_bytes) = (false, 0);
    loop {
        tokio::task::coop::consume_budget().await;
        let next_name = match parser.next_event()? {
            None => {
                let Some(chunk) = intake.next().await? else {
                    fail!(MalformedRequest, "the form ends before its closing boundary")
                };
                parser.push(chunk);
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
        let expected =
            if field.r#type() == FieldType::File { last_file_bytes + last_file_bytes / SPARE_PART } else { 0 };
        part = Some((field, upload.call.buffer(expected)));
    }
    // Reading to the end keeps the connection fit for the next request.
    while intake.next().await?.is_some() {}
    Ok(())
}
