//! The product's behaviour, through its library, its binary and its sockets.
//!
//! Tests marked `#[ignore]` need the real data, ffmpeg, PostgreSQL or scikit-learn. `.ci/run` provides those and
//! runs them.

mod common;

mod access;
mod bad_input;
mod challenges;
mod command_line;
mod formats;
mod grpc;
mod http;
mod models;
mod overload;
mod pairs;
mod properties;
mod rates;
mod real_images;
mod real_reflexes;
mod sequences;
mod store;
mod svm;
mod tables;
mod videos;
