//! The gRPC transport: `irislive.v1.Liveness`, health and reflection. It only translates.

mod liveness;
mod replies;
mod requests;
mod status;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::post_service;
use tonic::Status;
use tonic_health::ServingStatus;

use self::proto::liveness_server::{LivenessServer, SERVICE_NAME};
use crate::service::{CallKind, Service};
use crate::{Code, Error, Result};

/// The messages, and a client and server for them, generated from `proto/`.
#[expect(missing_docs, clippy::all, reason = "generated")]
pub mod proto {
    tonic::include_proto!("irislive.v1");
}

const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
/// How soon the health service follows a change in readiness.
const HEALTH_LAG: Duration = Duration::from_millis(100);

/// Health and reflection need no key and are never shed, so their messages, which are only names, are kept small.
const MOST_OPEN_BYTES: usize = 4096;

/// Each method, with the call that it is where it takes a capture.
const METHODS: [(&str, Option<CallKind>); 8] = [
    ("VerifySequence", Some(CallKind::Sequence)),
    ("VerifyStream", Some(CallKind::Stream)),
    ("VerifyTrace", Some(CallKind::Trace)),
    ("VerifyPair", Some(CallKind::Pair)),
    ("VerifyCombined", Some(CallKind::Combined)),
    ("Inspect", Some(CallKind::Inspect)),
    ("CreateChallenge", None),
    ("GetVerification", None),
];

/// The gRPC routes.
pub fn router(service: &Arc<Service>) -> Result<Router> {
    // The largest message is a pair of six images. The exact limits are the service's, and the same as over HTTP.
    let most_bytes = service.config.limits.max_frame_bytes.saturating_mul(6).saturating_add(4 << 20);
    let liveness = LivenessServer::new(liveness::Handlers).max_decoding_message_size(most_bytes);
    let mut router = Router::new();
    for (method, kind) in METHODS {
        let gate = middleware::from_fn_with_state((service.clone(), kind), admit);
        router = router.route(&format!("/{SERVICE_NAME}/{method}"), post_service(liveness.clone()).route_layer(gate));
    }
    let (reporter, health) = tonic_health::server::health_reporter();
    let watched = Arc::downgrade(service);
    tokio::spawn(async move {
        let mut reported = None;
        while let Some(is_ready) = watched.upgrade().map(|service| service.is_ready()) {
            if reported.replace(is_ready) != Some(is_ready) {
                for name in ["", SERVICE_NAME] {
                    reporter
                        .set_service_status(
                            name,
                            if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing },
                        )
                        .await;
                }
            }
            tokio::time::sleep(HEALTH_LAG).await;
        }
    });
    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure().register_encoded_file_descriptor_set(DESCRIPTORS);
        builder.register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let broken = |cause| Error::new(Code::Internal, cause);
    let (v1, v1alpha) = (reflection().build_v1().map_err(broken)?, reflection().build_v1alpha().map_err(broken)?);
    Ok(router
        .route("/grpc.health.v1.Health/{method}", post_service(health.max_decoding_message_size(MOST_OPEN_BYTES)))
        .route(
            "/grpc.reflection.v1.ServerReflection/{method}",
            post_service(v1.max_decoding_message_size(MOST_OPEN_BYTES)),
        )
        .route(
            "/grpc.reflection.v1alpha.ServerReflection/{method}",
            post_service(v1alpha.max_decoding_message_size(MOST_OPEN_BYTES)),
        ))
}

async fn admit(
    State((service, kind)): State<(Arc<Service>, Option<CallKind>)>,
    request: Request,
    next: Next,
) -> Response {
    let answer = async {
        let (request, call) = service.receive(request, kind, |error| Status::from(error).into())?;
        let response = call.within_deadline(next.run(request)).await?;
        Status::from_header_map(response.headers()).as_ref().and_then(status::oversized).map_or(Ok(response), Err)
    };
    let mut response = answer.await.unwrap_or_else(|error| Status::from(error).into_http());
    // A failed call's status is in its headers, from where the log takes it.
    let code = response.headers().get(status::CODE_KEY).and_then(|code| code.to_str().ok()?.parse::<Code>().ok());
    code.into_iter().for_each(|code| _ = response.extensions_mut().insert(code));
    response
}
