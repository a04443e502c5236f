//! The command line. It only translates.

mod audit;
mod challenge_file;
mod check;
mod client;
mod command;
mod database;
mod flags;
mod input;
mod load;
mod load_request;
mod locate;
mod models;
mod output;
mod payload;
mod process;
mod responder;
mod runtime;
mod serve;
mod simulate;
mod study;
mod verify;

pub use command::main;
