//! The consistency rules of SQLite, AgentFS and the tape's tables, each as a query for its breaches.

use super::Db;
use crate::error::Result;

/// How many breaches of one rule are listed.
const MOST_LISTED: usize = 20;

/// Each query returns one sentence for each breach. `:chunk` is the store's chunk size, and
/// `:largest` the largest size of a file.
const RULES: &[&str] = &[
    "SELECT 'the root, inode 1, is missing or is not a directory'
     WHERE NOT EXISTS (SELECT 1 FROM fs_inode WHERE ino = 1 AND mode & 0xf000 = 0x4000)",
    "SELECT format('the entry %Q in directory %d leads to inode %d, which is missing',
                   name, parent_ino, ino)
     FROM fs_dentry WHERE ino NOT IN (SELECT ino FROM fs_inode)",
    "SELECT format('the entry %Q is in inode %d, which is missing or is not a directory',
                   name, parent_ino)
     FROM fs_dentry
     WHERE parent_ino NOT IN (SELECT ino FROM fs_inode WHERE mode & 0xf000 = 0x4000)",
    "SELECT format('directory %d has an entry with the impossible name %Q', parent_ino, name)
     FROM fs_dentry
     WHERE typeof(name) <> 'text' OR name IN ('', '.', '..') OR instr(name, '/')
        OR instr(CAST(name AS BLOB), x'00')",
    "WITH RECURSIVE reached (ino) AS (
         SELECT 1 UNION SELECT fs_dentry.ino FROM fs_dentry JOIN reached ON parent_ino = reached.ino)
     SELECT format('inode %d cannot be reached from the root', ino)
     FROM fs_inode WHERE ino NOT IN reached",
    "SELECT format('directory %d has more than one place in the tree', ino)
     FROM fs_dentry JOIN fs_inode USING (ino) WHERE mode & 0xf000 = 0x4000
     GROUP BY ino HAVING count(*) > 1 OR ino = 1",
    "SELECT format('inode %d has %d names, but its link count is %d', ino, count(*), nlink)
     FROM fs_dentry JOIN fs_inode USING (ino) WHERE mode & 0xf000 <> 0x4000
     GROUP BY ino HAVING count(*) <> nlink",
    "SELECT format('inode %d has the mode %o, which names no kind of file', ino, mode)
     FROM fs_inode WHERE mode & 0xf000 NOT IN (0x1000, 0x2000, 0x4000, 0x6000, 0x8000, 0xa000, 0xc000)",
    "SELECT format('inode %d has data, but is missing or is not a regular file', ino)
     FROM fs_data WHERE ino NOT IN (SELECT ino FROM fs_inode WHERE mode & 0xf000 = 0x8000)
     GROUP BY ino",
    "SELECT format('chunk %d of inode %d has %d bytes, which does not fit a file of %d',
                   chunk_index, ino, octet_length(data), size)
     FROM fs_data JOIN fs_inode USING (ino)
     WHERE chunk_index < 0 OR octet_length(data) > min(:chunk, size - chunk_index * :chunk)",
    // The Rust SDK leaves holes, which the specification forbids. So a file that is short of its
    // size is a breach only if, by the journal, tapebox made it and nobody else has written to it.
    "WITH short (ino, size, held, stamp) AS MATERIALIZED (
         SELECT * FROM (SELECT ino, size, (SELECT total(octet_length(data)) FROM fs_data
                                           WHERE fs_data.ino = fs_inode.ino) AS held,
                               json_array(ctime, ctime_nsec)
                        FROM fs_inode WHERE mode & 0xf000 = 0x8000)
         WHERE held <> size),
     steps (ino, found, left_before, left_now, left_next) AS (
         SELECT ino, old_state -> 'ctime', lag(new_state -> 'ctime') OVER runs,
                new_state -> 'ctime', lead(run) OVER runs
         FROM tape_journal
         WHERE kind = 'inode' AND ino IN (SELECT ino FROM short)
           AND run NOT IN (SELECT id FROM tape_runs WHERE dry_run)
           AND json_valid(coalesce(old_state, 0)) AND json_valid(coalesce(new_state, 0))
         WINDOW runs AS (PARTITION BY ino ORDER BY run))
     SELECT format('inode %d has the size %d, but its chunks hold %d bytes', ino, size, held)
     FROM short LEFT JOIN steps USING (ino) GROUP BY ino
     HAVING held > size OR min(found IS left_before AND (left_next NOT NULL OR left_now IS stamp))",
    "SELECT format('inode %d has the impossible size %d', ino, size)
     FROM fs_inode WHERE size NOT BETWEEN 0 AND :largest",
    "SELECT format('inode %d has a name, but its link count is %d', ino, nlink)
     FROM fs_inode WHERE mode & 0xf000 = 0x4000 AND nlink < 1 AND ino <> 1",
    "SELECT format('inode %d has an attribute that is out of range or is no whole number', ino)
     FROM fs_inode
     WHERE (mode | nlink | uid | gid) >> 32 <> 0 OR ino < 1
        OR min(atime_nsec, mtime_nsec, ctime_nsec) < 0
        OR max(atime_nsec, mtime_nsec, ctime_nsec) > 999999999
        OR replace(concat(typeof(mode), typeof(nlink), typeof(uid), typeof(gid), typeof(size),
                          typeof(rdev), typeof(atime), typeof(mtime), typeof(ctime),
                          typeof(atime_nsec), typeof(mtime_nsec), typeof(ctime_nsec)),
                   'integer', '') <> ''",
    "SELECT format('chunk %s of inode %d has a value of the wrong type', chunk_index, ino)
     FROM fs_data WHERE typeof(chunk_index) <> 'integer' OR typeof(data) NOT IN ('blob', 'text')",
    "SELECT format('the symbolic link at inode %d has no target, or an impossible one', ino)
     FROM fs_inode LEFT JOIN fs_symlink USING (ino)
     WHERE mode & 0xf000 = 0xa000
       AND (typeof(target) <> 'text' OR octet_length(target) NOT BETWEEN 1 AND 4095
            OR instr(CAST(target AS BLOB), x'00'))",
    "SELECT format('the key %Q or its value is not text, or a time of it is no whole number', key)
     FROM kv_store
     WHERE typeof(key) <> 'text' OR typeof(value) <> 'text'
        OR typeof(created_at) NOT IN ('integer', 'null')
        OR typeof(updated_at) NOT IN ('integer', 'null')",
    "SELECT format('the value of the key %Q is not JSON', key)
     FROM kv_store WHERE NOT json_valid(value)",
    "SELECT format('row %d of tool_calls has parameters or a result that is not JSON', id)
     FROM tool_calls WHERE NOT json_valid(parameters) OR NOT json_valid(result)",
    // The SDKs add a pending row when a call starts, and take times with fractions.
    "SELECT format('row %d of tool_calls has a duration that does not follow from its times', id)
     FROM tool_calls
     WHERE status <> 'pending'
       AND (duration_ms - (completed_at - started_at) * 1000.0 BETWEEN -1 AND 1) IS NOT TRUE",
    "SELECT format('a tool has the impossible name %Q', name)
     FROM tape_tools
     WHERE typeof(name) <> 'text' OR name IN ('', '.', '..') OR instr(name, '/')
        OR instr(CAST(name AS BLOB), x'00')",
    "SELECT format('the wasm of the tool %Q is missing', name)
     FROM tape_tools WHERE program NOT IN (SELECT hash FROM tape_payloads)",
    "SELECT format('the wasm of run %d is missing', id)
     FROM tape_runs WHERE chain NOT NULL AND program NOT IN (SELECT hash FROM tape_payloads)
                      AND program NOT NULL",
    "SELECT format('run %d is marked as %s, but has the seal of a finished run', id, state)
     FROM tape_runs
     WHERE state IN ('running', 'interrupted') AND coalesce(chain, digest, last_call) NOT NULL
       AND (exit_code NOT NULL OR id NOT IN (SELECT run FROM tape_effects))",
    "SELECT format('there is an outside effect of run %d, which is missing or has no seal', run)
     FROM tape_effects WHERE run NOT IN (SELECT id FROM tape_runs WHERE chain NOT NULL)
     GROUP BY run",
    "SELECT format('what run %d sent to %Q is missing', run, path)
     FROM tape_effects JOIN tape_runs ON id = run
     WHERE NOT collected AND data NOT NULL AND data NOT IN (SELECT hash FROM tape_payloads)",
    "SELECT format('the journal of run %d lacks the earlier bytes of a %s', run, kind)
     FROM tape_journal
     WHERE kind IN ('chunk', 'key', 'tool') AND old_state NOT NULL
       AND old_state NOT IN (SELECT hash FROM tape_payloads)
     GROUP BY run, kind",
];

impl Db {
    /// A sentence for each way in which the tables contradict their rules.
    pub fn breaches(&self) -> Result<Vec<String>> {
        let mut breaches = self.structural_faults()?;
        // No query can be trusted, or be sure to end, on a broken b-tree.
        if !breaches.is_empty() {
            return Ok(breaches);
        }
        let chunk_size = super::schema::chunk_size(self)?.to_string();
        for rule in RULES {
            let rule = rule.replace(":chunk", &chunk_size);
            let rule = rule.replace(":largest", &Self::MAX_FILE_SIZE.to_string());
            breaches.extend(self.rows(&format!("{rule} LIMIT {MOST_LISTED}"), [], sentence)?);
        }
        Ok(breaches)
    }

    /// This also verifies that keys, and the names in a directory, are unique.
    fn structural_faults(&self) -> Result<Vec<String>> {
        let whole_file = || vec![MOST_LISTED.to_string()];
        let mut faults = Vec::new();
        for scope in super::inspect::only_tables_to_verify(self)?.unwrap_or_else(whole_file) {
            let sql = format!("PRAGMA main.integrity_check({scope})");
            let lines = self.rows(&sql, [], sentence)?.into_iter();
            faults.extend(
                lines
                    .filter(|line| line != "ok")
                    .map(|line| format!("SQLite: {line}")),
            );
        }
        Ok(faults)
    }
}

fn sentence(row: &rusqlite::Row) -> rusqlite::Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned())
}
