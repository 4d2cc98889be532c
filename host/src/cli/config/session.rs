//! `--cwd` and `--env` for a shell that goes on from run to run.

use std::ops::ControlFlow;

use tapebox::Sandbox;

use super::Profile;

impl Profile {
    /// Drops them once the session has them, so that its user may change them. A shell that is
    /// stopped saves nothing, so only the tape can tell when that is.
    pub fn leave_start_to_session(&mut self, sandbox: &Sandbox, run: u64) -> tapebox::Result<()> {
        if self.cwd.is_none() && self.env.is_empty() {
            return Ok(());
        }
        let query = format!(
            "SELECT 1 FROM tape_runs WHERE id = {run} AND shell_state NOT NULL AND NOT dry_run"
        );
        sandbox.sql(&query, |_, _| {
            (self.cwd, self.env) = (None, Vec::new());
            ControlFlow::Break(())
        })
    }
}
