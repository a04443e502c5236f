//! The table of gRPC routes.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::routing::post;
use prost::Message;
use prost_types::FileDescriptorSet;

use super::descriptors::{DESCRIPTORS, SERVICE_NAME};
use super::health;
use super::liveness::{METHODS, Rpc};
use crate::Result;
use crate::service::Service;

/// Each method, by its name.
static RPCS: LazyLock<Vec<(&str, Rpc)>> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(DESCRIPTORS).unwrap_or_default().file;
    let describe = |(name, method)| {
        let file = files.last()?;
        let rpc = file.service.first()?.method.iter().find(|rpc| rpc.name() == name)?;
        let request =
            file.message_type.iter().find(|message| rpc.input_type().rsplit('.').next() == Some(message.name()))?;
        let names = request.field.iter().map(|field| (field.number() as u32, field.name().to_owned())).collect();
        Some((name, Rpc { method, names, takes_one_message: !rpc.client_streaming() }))
    };
    METHODS.into_iter().map(describe).collect::<Option<_>>().expect("the proto file has every method")
});

/// The gRPC routes, which [`http::router`](crate::http::router) serves beside its own.
pub fn router(service: &Arc<Service>) -> Result<Router> {
    Ok(RPCS.iter().fold(health::router(service)?, |router, (name, rpc)| {
        let service = service.clone();
        router.route(&format!("/{SERVICE_NAME}/{name}"), post(move |request| rpc.serve(service, request)))
    }))
}
