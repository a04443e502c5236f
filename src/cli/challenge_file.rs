//! The file behind `--challenge`: a challenge as the service issues it.

use std::path::Path;

use serde::Deserialize;

use crate::capture::{Flash, Limits, read_file};
use crate::reflex::{CHALLENGE_S, split_into_challenges};
use crate::{Error, Result};

#[derive(Deserialize)]
pub(super) struct ChallengeFile {
    pub(super) id: Option<String>,
    pub(super) duration_s: Option<f64>,
    pub(super) flashes: Vec<Flash>,
}

impl ChallengeFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let refuse = |problem: String| Error::invalid("--challenge", problem);
        let file: Self =
            serde_json::from_slice(&read_file(path, &Limits::default())?).map_err(|cause| refuse(cause.to_string()))?;
        file.flashes.iter().try_for_each(|flash| Flash::new(flash.on_s, flash.off_s).map(drop))?;
        if !file.flashes.is_sorted_by(|first, next| first.on_s < next.on_s)
            || split_into_challenges(&file.flashes).len() != 1
        {
            return Err(refuse(format!(
                "expected one to three flashes, in order, that are answered within {CHALLENGE_S} s"
            )));
        }
        Ok(file)
    }
}
