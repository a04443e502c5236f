//! The messages, and a client for them, generated from `proto/`.
//!
//! ```
//! use irislive::grpc::proto::{TraceRequest, liveness_client::LivenessClient};
//!
//! async fn verify(t_s: Vec<f64>, size: Vec<f64>) -> Result<(), Box<dyn std::error::Error>> {
//!     let mut client = LivenessClient::connect("http://127.0.0.1:8080").await?;
//!     let request = TraceRequest { t_s, size, light_on_s: Some(0.5), ..Default::default() };
//!     println!("{:?}", client.verify_trace(request).await?.into_inner().verdict());
//!     Ok(())
//! }
//! ```
#![expect(missing_docs, clippy::all, reason = "generated")]

tonic::include_proto!("irislive.v1");
