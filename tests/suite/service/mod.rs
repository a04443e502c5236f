//! The service, its database, its command line and the formats that they take.

mod access;
mod attempts;
mod audit;
mod bad_input;
mod challenges;
mod clients;
mod command_line;
mod databases;
mod fairness;
mod fields;
pub mod formats;
mod grpc;
mod hostile;
mod http;
mod integrating;
#[cfg(target_os = "linux")]
mod memory;
mod outages;
mod overload;
mod receipts;
mod registry;
mod retries;
mod returned_frames;
mod store;
mod streams;
mod tables;
mod videos;
mod watching;
