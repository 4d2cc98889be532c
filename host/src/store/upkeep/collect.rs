//! Freeing journals and payloads.

use crate::error::{Error, Result};
use crate::store::{Db, Hash, PayloadId, Run};

/// The hashes whose bytes the tables cannot do without.
const REQUIRED: &str = "
    SELECT program FROM tape_runs WHERE chain NOT NULL AND NOT collected
    UNION ALL SELECT shell_state FROM tape_runs
    UNION ALL SELECT program FROM tape_tools
    UNION ALL SELECT data FROM tape_effects JOIN tape_runs ON id = run WHERE NOT collected
    UNION ALL SELECT old_state FROM tape_journal WHERE typeof(old_state) = 'blob'";
/// The chunks that `diff` may show for the remaining runs: those that they wrote, and those that
/// they found in files that they changed.
const SHOWN_CHUNKS: &str = "
    SELECT ino, item, new_state AS hash FROM tape_journal WHERE kind = 'chunk'
    UNION
    SELECT ino, item, state FROM tape_found AS found WHERE kind = 'chunk' AND EXISTS (
        SELECT 1 FROM tape_journal
        WHERE kind IN ('inode', 'chunk') AND ino = found.ino AND run >= found.run)";

impl Db {
    /// Marks finished runs as collected, and lets go of their journals and shell states.
    pub fn collect(&self, runs: &[Run]) -> Result<()> {
        for run in runs {
            self.execute("UPDATE tape_runs SET collected = 1 WHERE id = ?", [run.id])?;
        }
        self.fold_journal()?;
        for run in runs {
            self.execute("DELETE FROM tape_journal WHERE run = ?", [run.id])?;
        }
        // A state stays while it is its session's last, or is that in a fork at a later run.
        let sql = "UPDATE tape_runs AS this SET shell_state = NULL
                   WHERE collected AND shell_state NOT NULL AND (dry_run OR (
                       SELECT NOT EXISTS (SELECT 1 FROM tape_runs
                                          WHERE id > this.id AND id <= next.id
                                            AND chain NOT NULL AND NOT collected)
                       FROM tape_runs AS next
                       WHERE session = this.session AND id > this.id
                         AND shell_state NOT NULL AND NOT dry_run
                       ORDER BY id LIMIT 1))";
        self.execute(sql, []).map(drop)
    }

    /// Removes the runs after a finished one, with their journals and all later rows of
    /// `tool_calls`, but not their payloads.
    pub fn drop_runs_after(&self, run: u64) -> Result<()> {
        let seal = self.run(run)?.seal.ok_or(Error::NoSuchRun { run })?;
        self.execute("DELETE FROM tape_effects WHERE run > ?", [run])?;
        self.execute("DELETE FROM tape_runs WHERE id > ?", [run])?;
        self.execute("DELETE FROM tape_journal WHERE run > ?", [run])?;
        self.execute("DELETE FROM tape_requests WHERE run > ?", [run])?;
        self.drop_calls_after(*seal.calls.end())?;
        self.measure_backlog()
    }

    /// The payloads whose bytes a run, a session, a tool or the journal needs, apart from those that
    /// calls name.
    pub fn required_payloads(&self) -> Result<Vec<PayloadId>> {
        self.payloads_among(REQUIRED)
    }

    /// The payloads that have the only copy of what a remaining run left.
    pub fn wanted_payloads(&self) -> Result<Vec<PayloadId>> {
        let mut wanted = self.payloads_among(
            "SELECT new_state FROM tape_journal JOIN tape_runs ON id = run
             WHERE kind IN ('key', 'tool') OR kind = 'chunk' AND dry_run",
        )?;
        let sql = format!(
            "SELECT id, hash, ino, item FROM ({SHOWN_CHUNKS}) JOIN tape_payloads USING (hash)
             WHERE typeof(data) <> 'null'"
        );
        for (id, hash, ino, index) in self.rows(&sql, [], |row| <(_, Hash, _, _)>::try_from(row))? {
            // A chunk that is still in its file becomes a payload again when a run replaces it.
            if (self.read_chunk(ino, index)?).is_none_or(|bytes| blake3::hash(&bytes) != hash) {
                wanted.push(id);
            }
        }
        Ok(wanted)
    }

    pub fn program_payloads(&self) -> Result<Vec<PayloadId>> {
        self.payloads_among("SELECT program FROM tape_runs")
    }

    fn payloads_among(&self, hashes: &str) -> Result<Vec<PayloadId>> {
        let sql = format!("SELECT id FROM tape_payloads WHERE hash IN ({hashes})");
        self.rows(&sql, [], |row| row.get(0))
    }
}
