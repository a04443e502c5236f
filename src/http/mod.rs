//! The socket that both transports share, and the HTTP transport with its OpenAPI description and the console. It only
//! translates.
//!
//! ```
//! use clap::Parser;
//! use irislive::service::{Config, Service};
//! use irislive::{grpc, http};
//!
//! # #[tokio::main]
//! # async fn main() -> irislive::Result<()> {
//! let flags = "serve --listen 127.0.0.1:0 --database sqlite::memory: --shutdown-delay-s 0";
//! let service = Service::start(Config::parse_from(flags.split(' '))).await?;
//! let listener = http::Listener::bind(&service)?;
//! println!("listening on {}", listener.address()?);
//! let serving = tokio::spawn(listener.serve(http::router(&service, grpc::router(&service)?)));
//! service.stop();
//! assert!(serving.await.is_ok());
//! # Ok(())
//! # }
//! ```

mod connections;
mod console;
mod form;
mod intake;
mod listener;
mod models;
pub mod multipart;
pub(crate) mod multipart_parser;
mod observe;
mod openapi;
mod pages;
mod problem;
mod records;
mod routes;
mod tls;
mod unsent;
mod verify;

pub use listener::Listener;
pub use routes::router;

pub(crate) use intake::{IncomingRequest, admit};
pub(crate) use observe::GRPC_CODE_KEY;
#[cfg(feature = "cli")]
pub(crate) use pages::{Illustrations, report_page};
#[cfg(feature = "cli")]
pub(crate) use tls::cryptography;
