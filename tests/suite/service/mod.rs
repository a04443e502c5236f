//! The service, its database, its command line and the formats that they take.

mod access;
mod bad_input;
mod challenges;
mod command_line;
pub mod formats;
mod grpc;
mod http;
mod overload;
mod store;
mod tables;
mod videos;
