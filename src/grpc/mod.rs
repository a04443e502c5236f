//! The gRPC transport: `irislive.v1.Liveness`, health and reflection. It only translates.

pub(crate) mod descriptors;
mod health;
mod liveness;
mod messages;
pub mod proto;
mod replies;
mod routes;
mod status;

pub use routes::router;
