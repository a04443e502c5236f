//! Derives many random streams from one seed, so that work can run in any order and give the same result.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// An item's number goes above this many bits of the seed, which is more than a seed from the command line has.
const SEED_BITS: u32 = 32;
/// Each seed of a data set has room for this many subjects before it would repeat another seed's.
const SUBJECTS_A_SEED: u64 = 1 << 24;

/// The random numbers of the item at `index` among those that share `seed`.
pub(crate) fn numbered_rng(seed: u64, index: usize) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed ^ ((index as u64) << SEED_BITS))
}

/// The name and the eye's seed of the subject at `number` in the data set of `seed`.
pub(crate) fn data_set_subject(seed: u64, number: u64) -> (String, u64) {
    (format!("sim{seed}-{number}"), seed.wrapping_mul(SUBJECTS_A_SEED).wrapping_add(number))
}
