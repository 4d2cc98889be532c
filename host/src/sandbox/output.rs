//! What a past run printed, read from the tape without executing anything.

use std::ops::Range;

use super::Sandbox;
use super::history::RunRow;
use crate::error::{Error, Result};

impl Sandbox {
    /// These bytes of a run's standard output, as far as it has them.
    ///
    /// A run that did not finish or was collected gives [`Error::HistoryLost`].
    pub fn stdout_of(&self, run: u64, bytes: Range<u64>) -> Result<Vec<u8>> {
        self.output_of(run, 0, bytes)
    }

    /// Like [`Sandbox::stdout_of`], for standard error.
    pub fn stderr_of(&self, run: u64, bytes: Range<u64>) -> Result<Vec<u8>> {
        self.output_of(run, 1, bytes)
    }

    fn output_of(&self, run: u64, stream: usize, bytes: Range<u64>) -> Result<Vec<u8>> {
        let store = self.read()?;
        let (db, found) = (&store.db, store.db.run(run)?);
        let lost = |reason: &str| Error::HistoryLost {
            run,
            reason: reason.into(),
        };
        let seal = match &found.seal {
            None => return Err(lost("it did not finish, so its output was not kept")),
            Some(_) if found.collected => return Err(lost("gc has freed its output")),
            Some(seal) => seal,
        };
        let (mut wanted, mut start) = (Vec::new(), 0);
        for &id in &RunRow::of(db, seal)?.printed[stream] {
            if start >= bytes.end {
                break;
            }
            let end = start.saturating_add(db.payload_size(&db.payload_hash(id)?)?);
            if end > bytes.start {
                let block = db.load_payload(id)?;
                let index = |at: u64| at.saturating_sub(start).min(block.len() as u64) as usize;
                wanted.extend(
                    block
                        .get(index(bytes.start)..index(bytes.end))
                        .unwrap_or(&[]),
                );
            }
            start = end;
        }
        Ok(wanted)
    }
}
