//! A challenge's schedule of flashes.

use rand::{Rng, RngExt};

use crate::capture::Flash;

/// How long a challenge runs.
pub const CHALLENGE_S: f64 = 6.0;
const FLASH_MS: u32 = 250;
/// When flashes may start. The last leaves time to see its answer.
const ONSETS_MS: std::ops::RangeInclusive<u32> = 200..=5200;
const FIRST_ONSET_S: f64 = *ONSETS_MS.start() as f64 / 1e3;
const LAST_ONSET_S: f64 = *ONSETS_MS.end() as f64 / 1e3;
#[cfg(feature = "study")]
const MOST_FLASHES: usize = 3;
/// The least time between flashes: the first reflex is judged whole before the second can touch it.
const LEAST_SPACING_MS: u32 = 1000;
/// Successive spacings differ by at least this, so that no regular pulse fits both.
const LEAST_IRREGULARITY_MS: u32 = 350;
/// The share of schedules with three flashes, and not two. An unknown count halves a recording's chance of fitting.
const THREE_FLASHES: f64 = 0.6;

/// Two or three flashes, drawn evenly from the schedules that are allowed. An attacker must not be able to
/// foresee them, so `rng` should be a secure generator.
///
/// ```
/// use irislive::reflex::{CHALLENGE_S, draw_flashes};
///
/// let flashes = draw_flashes(&mut rand::rng());
/// assert!(flashes.len() >= 2 && flashes.iter().all(|flash| flash.on_s < CHALLENGE_S));
/// ```
pub fn draw_flashes(rng: &mut impl Rng) -> Vec<Flash> {
    let count = 2 + usize::from(rng.random_bool(THREE_FLASHES));
    loop {
        let mut onsets: Vec<u32> = (0..count).map(|_| rng.random_range(ONSETS_MS)).collect();
        onsets.sort_unstable();
        let spacings: Vec<u32> = onsets.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let is_irregular = spacings.windows(2).all(|pair| pair[0].abs_diff(pair[1]) >= LEAST_IRREGULARITY_MS);
        if is_irregular && spacings.iter().all(|&spacing| spacing >= LEAST_SPACING_MS) {
            let seconds = |ms: u32| f64::from(ms) / 1e3;
            return onsets
                .into_iter()
                .map(|ms| Flash { on_s: seconds(ms), off_s: Some(seconds(ms + FLASH_MS)) })
                .collect();
        }
    }
}

/// When the challenge of `flashes` starts: at 0 s, unless they are a later part of a long recording.
pub(crate) fn challenge_start_s(flashes: &[Flash]) -> f64 {
    match flashes {
        [first, ..] if !flashes.iter().all(|flash| (0.0..=LAST_ONSET_S).contains(&flash.on_s)) => {
            first.on_s - FIRST_ONSET_S
        }
        _ => 0.0,
    }
}

/// The flashes of a long recording, in order, cut into groups that each fit one challenge.
#[cfg(feature = "study")]
pub(crate) fn split_into_challenges(mut flashes: &[Flash]) -> Vec<&[Flash]> {
    let mut groups = Vec::new();
    while let Some(first) = flashes.first() {
        let fits = |flash: &&Flash| flash.on_s - first.on_s <= LAST_ONSET_S - FIRST_ONSET_S + 0.001;
        let (group, rest) = flashes.split_at(flashes.iter().take(MOST_FLASHES).take_while(fits).count().max(1));
        groups.push(group);
        flashes = rest;
    }
    groups
}
