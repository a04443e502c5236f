//! Reads request bodies: a form into an upload, or a file whole.

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::header;
use http_body_util::BodyExt;

use super::multipart::{Event, Splitter};
use crate::capture::Limits;
use crate::capture::table::text;
use crate::error::fail;
use crate::pair::PairCapture;
use crate::service::{Call, Fields, Upload};
use crate::{Code, Error, Result};

/// Feeds a form's parts to an upload as they arrive. `check_field` refuses those that the route does not take.
pub(super) async fn receive(
    mut upload: Upload,
    check_field: impl Fn(&str) -> Result<()>,
    request: Request,
) -> Result<Upload> {
    let limits = upload.limits();
    let mut splitter = Splitter::new(
        request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default(),
    )?;
    let mut body = request.into_body();
    let (mut part, mut has_clip): (Option<(String, Pieces)>, bool) = (None, false);
    loop {
        let next_name = match splitter.next_event()? {
            None => {
                let Some(chunk) = next_chunk(&mut body).await? else {
                    fail!(MalformedRequest, "the form ends before its closing boundary")
                };
                splitter.push(chunk);
                continue;
            }
            Some(Event::Data(data)) => {
                match &mut part {
                    Some((name, _)) if name == "clip" => upload.add_file(name, data).await?,
                    Some((name, pieces)) => pieces.push(data, &limits).map_err(|error| error.in_field(name))?,
                    None => {}
                }
                continue;
            }
            Some(Event::Part(name)) => Some(name),
            Some(Event::End) => None,
        };
        if let Some((name, pieces)) = part.take() {
            match &*name {
                name if ["frame", "clip", "image"].contains(&name) || PairCapture::FIELDS.contains(&name) => {
                    upload.add_file(name, pieces.join()).await?
                }
                name => upload.add_fields(Fields::parse(name, &text(&pieces.join()))?)?,
            }
        }
        let Some(name) = next_name else { break };
        check_field(&name)?;
        if name == "clip" && std::mem::replace(&mut has_clip, true) {
            return Err(Error::invalid("clip", "it was given twice"));
        }
        part = Some((name, Pieces::default()));
    }
    // Reading to the end keeps the connection fit for the next request.
    while next_chunk(&mut body).await?.is_some() {}
    Ok(upload)
}

/// A body that is one file: a trace or a model.
pub(super) async fn whole(call: &Call, mut body: Body) -> Result<Bytes> {
    let mut pieces = Pieces::default();
    while let Some(chunk) = next_chunk(&mut body).await? {
        pieces.push(chunk, &call.service.config.limits)?;
    }
    Ok(pieces.join())
}

async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>> {
    match body.frame().await {
        None => Ok(None),
        Some(Ok(frame)) => Ok(Some(frame.into_data().unwrap_or_default())),
        Some(Err(error)) => Err(error
            .into_inner()
            .downcast()
            .map_or_else(|other| Error::new(Code::MalformedRequest, other), |ours| *ours)),
    }
}

/// A file's chunks so far. One that came in a single chunk is never copied.
#[derive(Default)]
struct Pieces {
    first: Bytes,
    joined: Vec<u8>,
}

impl Pieces {
    fn push(&mut self, chunk: Bytes, limits: &Limits) -> Result<()> {
        limits.check_frame_bytes(self.first.len() + self.joined.len() + chunk.len())?;
        if self.first.is_empty() && self.joined.is_empty() {
            self.first = chunk;
        } else {
            // Few distinct sizes let the allocator reuse one frame's memory for the next.
            let needed = self.joined.len() + self.first.len() + chunk.len();
            self.joined.reserve_exact(needed.next_power_of_two().max(1 << 19) - self.joined.len());
            self.joined.extend_from_slice(&std::mem::take(&mut self.first));
            self.joined.extend_from_slice(&chunk);
        }
        Ok(())
    }

    fn join(self) -> Bytes {
        if self.joined.is_empty() { self.first } else { self.joined.into() }
    }
}
