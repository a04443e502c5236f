//! The product's behaviour, through its library, its binary and its sockets.
//!
//! Tests marked `#[ignore]` need the real data, ffmpeg, PostgreSQL or Python packages. `.ci/run` provides those and
//! runs them.

mod common;

mod checks;
mod explanations;
mod models;
mod pairs;
mod properties;
mod rates;
mod real_challenges;
mod real_images;
mod real_irises;
mod real_reflexes;
mod reports;
mod sequences;
mod service;
mod traces;
