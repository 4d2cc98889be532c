//! Copying runs to a new store.

use rusqlite::types::Value;
use rusqlite::{params, params_from_iter};

use crate::error::Result;
use crate::store::db::failure;
use crate::store::{Db, Hash, PayloadId, Run, Seal, schema};

impl Db {
    /// Makes a new store fit for this one's journal.
    pub fn prepare_excerpt(&self, target: &Db) -> Result<()> {
        let sql = "UPDATE fs_config SET value = ? WHERE key = 'chunk_size'";
        target.execute(sql, [schema::chunk_size(self)?])?;
        // The journal names files by inode, so new files must not get the numbers of ours.
        let sql = "UPDATE sqlite_sequence SET seq = ? WHERE name = 'fs_inode'";
        target.execute(sql, [self.unused_ino()? - 1]).map(drop)
    }

    /// Copies a run with its calls and journal, after those before it. Returns the payloads that it
    /// needs besides those that its calls name.
    pub fn copy_run(&self, target: &Db, run: &Run, seal: &Seal) -> Result<Vec<PayloadId>> {
        let follows: Option<u64> =
            target.value("SELECT coalesce(max(id), 0) FROM tape_runs", [])?;
        self.copy_rows(target, "tape_runs", "id", run.id)?;
        self.copy_rows(target, "tape_journal", "run", run.id)?;
        self.copy_rows(target, "tape_writes", "run", run.id)?;
        self.copy_rows(target, "tape_effects", "run", run.id)?;
        self.scan_calls(seal.calls.clone(), |id, row| {
            target.add_call_as(id, row).map(|()| None::<()>)
        })?;

        let sql = "UPDATE tape_runs SET archived = 0, previous_chain = ?, follows = ? WHERE id = ?";
        target.execute(sql, params![Value::Null, Value::Null, run.id])?;
        let previous = self.chain_before(run.id)?;
        if previous != target.chain_before(run.id)? {
            target.execute(sql, params![previous, follows, run.id])?;
        }

        let sql = "SELECT program FROM tape_runs WHERE id = ?1 AND program NOT NULL
                   UNION SELECT shell_state FROM tape_runs WHERE id = ?1 AND shell_state NOT NULL
                   UNION SELECT data FROM tape_effects WHERE run = ?1 AND data NOT NULL
                   UNION SELECT old_state FROM tape_journal
                         WHERE run = ?1 AND typeof(old_state) = 'blob'";
        let hashes: Vec<Hash> = self.rows(sql, [run.id], |row| row.get(0))?;
        hashes
            .iter()
            .map(|hash| self.payload_with_hash(hash))
            .collect()
    }

    /// Copies a payload under the same id, by which calls name it.
    pub fn copy_payload(&self, target: &Db, id: PayloadId) -> Result<()> {
        self.copy_rows(target, "tape_payloads", "id", id)?;
        self.embed_payload(target, id)?;
        target.load_payload(id).map(drop)
    }

    fn copy_rows(&self, target: &Db, table: &str, column: &str, value: u64) -> Result<()> {
        let mut select = self.statement(&format!("SELECT * FROM {table} WHERE {column} = ?"))?;
        let columns = select.column_count();
        let insert = format!(
            "INSERT INTO {table} VALUES ({})",
            vec!["?"; columns].join(",")
        );
        let mut rows = select.query([value]).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            let values = (0..columns).map(|column| row.get_ref_unwrap(column));
            target.execute(&insert, params_from_iter(values))?;
        }
        Ok(())
    }
}
