//! What is kept of a stream between its frames.

use super::criteria::{Criteria, check_same};
use crate::Result;
use crate::verify::Watch;

/// A stream that has had its first frame.
pub(super) struct Stream {
    pub(super) criteria: Criteria,
    pub(super) watch: Watch,
}

impl Stream {
    /// Refuses a late id that is not its challenge's.
    pub(super) fn check_transaction_id(&self, id: &Option<String>) -> Result<()> {
        self.criteria
            .challenge
            .iter()
            .try_for_each(|challenge| check_same("transaction_id", id, &challenge.transaction_id))
    }
}
