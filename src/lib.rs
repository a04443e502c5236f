//! Tells an iris recognition system whether the eye in front of its camera is alive.
//!
//! Two methods are implemented: the pupil's reflex to a light (Czajka, 2015), and the Purkinje images and iris shadow
//! of a centre-lit and side-lit pair (Lee and Son). Start at [`verify::Judge`].
//!
//! A module uses only those listed before it: [`capture`], [`eye`], [`reflex`], [`tissue`], [`pair`], `svm`, [`rates`],
//! [`model`], [`verify`], [`simulate`], then, behind features, `study`, `store`, `service`, the two transports and
//! `cli`. With `default-features = false` there is no async runtime, database or network, so a sensor can embed it.

// The command line calls a few helpers that live beside the code they serve. The default build checks that all are used.
#![cfg_attr(all(feature = "study", not(feature = "cli")), allow(dead_code, unused_imports))]

pub mod capture;
pub mod check;
pub mod eye;
pub mod model;
pub mod pair;
pub mod rates;
pub mod reflex;
pub mod simulate;
pub mod tissue;
pub mod verify;

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "server")]
pub mod grpc;
#[cfg(feature = "server")]
pub mod http;
#[cfg(feature = "server")]
pub mod service;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "study")]
pub mod study;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod internals;

mod error;
mod numeric;
mod reason;
mod svm;

pub use error::{Code, Error, Result};
pub use reason::Reason;
