//! The models that ship inside the binary. `cargo run --release --example built_in_models` rebuilds them.

use std::sync::{Arc, LazyLock};

use super::{Content, Model};
use crate::capture::Digest;

/// The reflex model that is active on a fresh install, trained on real traces.
pub const REFLEX_DEFAULT: &str = "reflex-default";
/// A pair model for the simulator's rig. It says nothing of any real one.
pub const SIMULATED_RIG: &str = "simulated-rig";
/// The names of both.
pub const BUILT_IN_NAMES: [&str; 2] = [REFLEX_DEFAULT, SIMULATED_RIG];

static REFLEX: LazyLock<Arc<Model>> = LazyLock::new(|| parse(include_bytes!("../../models/reflex-default.json")));
static RIG: LazyLock<Arc<Model>> = LazyLock::new(|| parse(include_bytes!("../../models/simulated-rig.json")));

/// The built-in model of that name.
///
/// ```
/// use irislive::model::{Kind, SIMULATED_RIG, built_in};
///
/// assert_eq!(built_in(SIMULATED_RIG).map(|model| model.kind()), Some(Kind::Pair));
/// ```
pub fn built_in(name: &str) -> Option<Arc<Model>> {
    match name {
        REFLEX_DEFAULT => Some(REFLEX.clone()),
        SIMULATED_RIG => Some(RIG.clone()),
        _ => None,
    }
}

impl Model {
    /// The built-in reflex model.
    pub fn reflex_default() -> Arc<Self> {
        REFLEX.clone()
    }
}

/// Checking the digest would double the time that a command takes to start, so a test does that.
fn parse(file: &[u8]) -> Arc<Model> {
    #[derive(serde::Deserialize)]
    struct File {
        digest: Digest,
        model: Content,
    }
    let model = serde_json::from_slice(file).ok().and_then(|File { digest, model }| Model::sealed(model, digest).ok());
    Arc::new(model.expect("the tests open every built-in model"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_its_file_with_every_check_made() {
        for name in BUILT_IN_NAMES {
            let path = format!("{}/models/{name}.json", env!("CARGO_MANIFEST_DIR"));
            assert_eq!(Model::read(path.as_ref()).unwrap(), *built_in(name).unwrap());
        }
    }
}
