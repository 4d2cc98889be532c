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
        let mut emptied = Vec::new();
        for (id, has_data) in db.payloads()? {
            if has_data {
                self.unless_damaged(db.load_payload(id))?;
                self.payloads += 1;
            } else {
                emptied.push(id);
            }
        }
        if !emptied.is_empty() {
            let needed = super::upkeep::needed_payloads(db)?;
            let lost = emptied.iter().filter(|id| needed.contains(id));
            (self.problems).extend(lost.map(|id| format!("the data of payload {id} is missing")));
        }
        Ok(())
    }

    fn check_runs(&mut self, db: &Db) -> Result<()> {
        // Not read from the last run, so that a store with runs left out never has the same head.
        let mut head = [0; 32];
        for run in db.runs(&Selection::default())? {
            let Some(seal) = &run.seal else { continue };
            if let Some(Some(fault)) = self.unless_damaged(tape::verify(db, &run, seal))? {
                self.problems.push(format!("run {}: {fault}", run.id));
            }
            self.runs += 1;
            self.calls = self.calls.saturating_add(seal.call_count());
            head = blake3::hash(&[head, seal.digest].concat()).into();
            self.head = Some(hex::encode(head));
        }
        for gap in db.ids_between_runs()? {
            let stray = db.scan_calls(gap, |id, row| {
                let names_a_run =
                    (row.parameters).is_some_and(|json| json.starts_with("{\"run\":"));
                Ok((row.name.starts_with(CALL_PREFIX) && names_a_run).then_some(id))
            })?;
            if let Some(id) = stray {
                let problem =
                    format!("row {id} of tool_calls is a system call that belongs to no run");
                self.problems.push(problem);
                break;
            }
        }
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
