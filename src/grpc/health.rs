//! The standard health and reflection services, which need no key.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::post_service;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyStream, StreamBody};
use tonic::Status;
use tonic_health::ServingStatus;

use super::descriptors::{DESCRIPTORS, SERVICE_NAME};
use crate::service::Service;
use crate::{Code, Error, Result};

/// How soon the health service follows a change in readiness.
const HEALTH_LAG: Duration = Duration::from_millis(100);
/// These calls are never shed, so their messages, which are only names, are kept small.
const MOST_MESSAGE_BYTES: usize = 4096;

pub(super) fn router(service: &Arc<Service>) -> Result<Router> {
    let (reporter, health) = tonic_health::server::health_reporter();
    let watched = Arc::downgrade(service);
    tokio::spawn(async move {
        let mut reported = None;
        while let Some(is_ready) = watched.upgrade().map(|service| service.readiness().is_ok()) {
            if reported.replace(is_ready) != Some(is_ready) {
                let status = if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing };
                for name in ["", SERVICE_NAME] {
                    reporter.set_service_status(name, status).await;
                }
            }
            tokio::time::sleep(HEALTH_LAG).await;
        }
    });
    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure().register_encoded_file_descriptor_set(DESCRIPTORS);
        builder.register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let internal = |cause| Error::new(Code::Internal, cause);
    let v1 = reflection().build_v1().map_err(internal)?.max_decoding_message_size(MOST_MESSAGE_BYTES);
    let v1alpha = reflection().build_v1alpha().map_err(internal)?.max_decoding_message_size(MOST_MESSAGE_BYTES);
    Ok(Router::new()
        .route("/grpc.health.v1.Health/{method}", post_service(health.max_decoding_message_size(MOST_MESSAGE_BYTES)))
        .route("/grpc.reflection.v1.ServerReflection/{method}", post_service(v1))
        .route("/grpc.reflection.v1alpha.ServerReflection/{method}", post_service(v1alpha))
        .route_layer(middleware::from_fn_with_state(service.clone(), end_on_closing)))
}

/// A `Watch` or a reflection stream never ends by itself, and would hold up the drain.
async fn end_on_closing(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if response.headers().contains_key("grpc-status") {
        return response;
    }
    let closed = async move {
        service.closing.cancelled().await;
        // Its watchers hear first that it is not serving.
        tokio::time::sleep(2 * HEALTH_LAG).await;
    };
    let mut trailers = HeaderMap::new();
    let _ = Status::from(Error::new(Code::Unavailable, "the service is stopping")).add_header(&mut trailers);
    // A body ends with its first trailers, so these are read only if it was cut.
    let final_trailers = stream::iter([Ok(Frame::trailers(trailers))]);
    response.map(|body| Body::new(StreamBody::new(BodyStream::new(body).take_until(closed).chain(final_trailers))))
}
