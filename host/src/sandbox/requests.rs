//! Idempotency keys.

use super::{Command, Output};
use crate::error::Result;
use crate::store::{Db, Journal};

/// The output of the run that had the command's key, if one did. The writer lock is held.
pub(super) fn recall(_db: &Db, _command: &mut Command) -> Result<Option<Output>> {
    Ok(None)
}

/// Notes the command's key, in its run's transaction.
pub(super) fn remember(_journal: Journal, _command: &Command) -> Result<()> {
    Ok(())
}
