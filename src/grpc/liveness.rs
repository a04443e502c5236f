//! The methods of `irislive.v1.Liveness`.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::{Request, Response, Status, Streaming};
use tracing::Instrument;

use super::proto::liveness_server::Liveness;
use super::proto::{self, Verdict};
use super::replies::structure;
use super::requests::Parts;
use super::status::oversized;
use crate::service::{Call, CallKind, StreamUpdate, Upload, fields_of};
use crate::{Code, Error};

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct Handlers;

fn call_of<T>(request: &Request<T>) -> Result<Arc<Call>, Error> {
    request.extensions().get().cloned().ok_or_else(|| Error::new(Code::Internal, "the call was not admitted"))
}

async fn receive_one(request: Request<impl Into<Parts>>, kind: CallKind) -> Result<Upload, Error> {
    let mut upload = Upload::new(call_of(&request)?, kind);
    request.into_inner().into().add_to(&mut upload).await?;
    Ok(upload)
}

async fn verify_many<T: Into<Parts>>(request: Request<Streaming<T>>, kind: CallKind) -> Reply<Verdict> {
    let mut upload = Upload::new(call_of(&request)?, kind);
    let mut messages = request.into_inner();
    while let Some(message) = messages.message().await? {
        message.into().add_to(&mut upload).await?;
    }
    Ok(Response::new(upload.verify().await?.into()))
}

/// Reads frames until there is something to say. The upload comes back unless that was the verdict.
async fn next_update(
    mut upload: Upload,
    messages: &mut Streaming<proto::SequenceRequest>,
) -> Result<(StreamUpdate, Option<Upload>), Status> {
    while let Some(message) =
        messages.message().await.map_err(|status| oversized(&status).map_or(status, Status::from))?
    {
        if message.clip.is_some() {
            CallKind::Stream.check_field("clip")?;
        }
        if Parts::from(message).add_to(&mut upload).await? {
            match upload.step().await? {
                Some(trouble @ StreamUpdate::Trouble(..)) => return Ok((trouble, Some(upload))),
                Some(done) => return Ok((done, None)),
                None => {}
            }
        }
    }
    Ok((StreamUpdate::Done(Box::new(upload.verify().await?)), None))
}

#[tonic::async_trait]
impl Liveness for Handlers {
    type VerifyStreamStream = BoxStream<'static, Result<proto::StreamUpdate, Status>>;

    async fn verify_sequence(&self, request: Request<Streaming<proto::SequenceRequest>>) -> Reply<Verdict> {
        verify_many(request, CallKind::Sequence).await
    }

    async fn verify_combined(&self, request: Request<Streaming<proto::CombinedRequest>>) -> Reply<Verdict> {
        verify_many(request, CallKind::Combined).await
    }

    async fn verify_stream(
        &self,
        request: Request<Streaming<proto::SequenceRequest>>,
    ) -> Reply<Self::VerifyStreamStream> {
        let (call, span) = (call_of(&request)?, tracing::Span::current());
        let start = (Some(Upload::new(call.clone(), CallKind::Stream)), request.into_inner());
        let updates = stream::try_unfold(start, move |(upload, mut messages)| {
            let call = call.clone();
            let step = async move {
                let Some(upload) = upload else { return Ok(None) };
                let (update, upload) = call.within_deadline(next_update(upload, &mut messages)).await??;
                Ok(Some((update.into(), (upload, messages))))
            };
            step.instrument(span.clone())
        });
        Ok(Response::new(updates.boxed()))
    }

    async fn verify_trace(&self, request: Request<proto::TraceRequest>) -> Reply<Verdict> {
        let mut upload = Upload::new(call_of(&request)?, CallKind::Trace);
        let trace = request.into_inner();
        upload.add_fields(
            fields_of!(trace: light_on_s, light_off_s, challenge, model, operating_point, detail, transaction_id),
        )?;
        Ok(Response::new(upload.verify_trace(trace.t_s, trace.size.into_iter().map(Some).collect()).await?.into()))
    }

    async fn verify_pair(&self, request: Request<proto::PairRequest>) -> Reply<Verdict> {
        Ok(Response::new(receive_one(request, CallKind::Pair).await?.verify().await?.into()))
    }

    async fn inspect(&self, request: Request<proto::InspectRequest>) -> Reply<proto::Inspection> {
        Ok(Response::new(receive_one(request, CallKind::Inspect).await?.inspect().await?.into()))
    }

    async fn create_challenge(&self, request: Request<proto::CreateChallengeRequest>) -> Reply<proto::Challenge> {
        Ok(Response::new(call_of(&request)?.issue_challenge().await?.into()))
    }

    async fn get_verification(&self, request: Request<proto::GetVerificationRequest>) -> Reply<prost_types::Struct> {
        let record = call_of(&request)?.verification(&request.get_ref().request_id).await?;
        Ok(Response::new(structure(serde_json::from_str(&record).map_err(|cause| Error::new(Code::Internal, cause))?)))
    }
}
