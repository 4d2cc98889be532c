//! Keeping the tape small, and handing part of it on.

use super::Sandbox;
use crate::error::Result;
use crate::store::Store;

impl Sandbox {
    /// Called under the writer lock, after each run has committed.
    pub(super) fn archive_if_due(&self, _: &Store) -> Result<()> {
        Ok(())
    }
}
