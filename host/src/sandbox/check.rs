//! Verifying a whole store.

use super::Sandbox;
use crate::error::{Error, Result};
use crate::store::{Db, Selection};
use crate::tape::{self, CALL_PREFIX};

/// What [`Sandbox::check`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Checked {
    /// A sentence for each fault. A sound store has none.
    pub problems: Vec<String>,
    /// How many finished runs were verified.
    pub runs: u64,
    /// How many calls those have.
    pub calls: u64,
    /// How many payloads were verified.
    pub payloads: u64,
    /// The head of the hash chain, in hexadecimal. Kept elsewhere, it shows later whether the tape
    /// up to here was rewritten.
    pub head: Option<String>,
}

impl Sandbox {
    /// Verifies SQLite's structure, AgentFS's rules, every payload's hash, and the hash chain over
    /// every run's rows.
    pub fn check(&self) -> Result<Checked> {
        let mut report = Checked::default();
        if let Some(store) = report.unless_damaged(self.read())? {
            for part in [
                Checked::check_tables,
                Checked::check_payloads,
                Checked::check_runs,
            ] {
                let outcome = part(&mut report, &store.db);
                report.unless_damaged(outcome)?;
            }
        }
        Ok(report)
    }
}

impl Checked {
    fn check_tables(&mut self, db: &Db) -> Result<()> {
        self.problems.extend(db.breaches()?);
        Ok(())
    }

    fn check_payloads(&mut self, db: &Db) -> Result<()> {
        let mut last = 0;
        while let Some(id) = db.payload_after(last)? {
            self.unless_damaged(db.load_payload(id))?;
            (self.payloads, last) = (self.payloads + 1, id);
        }
        Ok(())
    }

    fn check_runs(&mut self, db: &Db) -> Result<()> {
        for run in db.runs(&Selection::default())? {
            let Some(seal) = &run.seal else { continue };
            if let Some(Some(fault)) = self.unless_damaged(tape::verify(db, &run, seal))? {
                self.problems.push(format!("run {}: {fault}", run.id));
            }
            self.runs += 1;
            self.calls = self.calls.saturating_add(seal.call_count());
            self.head = Some(hex::encode(seal.chain));
        }
        let mut stray = None;
        db.scan_application_calls(|id, row| {
            if row.name.starts_with(CALL_PREFIX)
                && row
                    .parameters
                    .is_some_and(|json| json.starts_with("{\"run\":"))
            {
                stray.get_or_insert(id);
            }
        })?;
        self.problems.extend(
            stray.map(|id| {
                format!("row {id} of tool_calls is a system call that belongs to no run")
            }),
        );
        Ok(())
    }

    /// Turns damage into a problem, so that the check goes on.
    fn unless_damaged<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::Damaged { reason }) => {
                self.problems.push(reason);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
