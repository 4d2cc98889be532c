//! The consistency rules of SQLite, AgentFS and the tape's tables, each as a query for its breaches.

use super::Db;
use crate::error::Result;

/// How many breaches of one rule are listed.
const MOST_LISTED: usize = 20;

/// Each query returns one sentence for each breach. `:chunk` is the file's chunk size.
const RULES: &[&str] = &[
    "SELECT 'SQLite: ' || integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'",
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
    "SELECT format('directory %d has the name %Q twice', parent_ino, name)
     FROM fs_dentry GROUP BY parent_ino, name HAVING count(*) > 1",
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
    "SELECT format('inode %d has the size %d, but its chunks hold %d bytes', ino, size, held)
     FROM (SELECT ino, size, (SELECT total(octet_length(data)) FROM fs_data
                              WHERE fs_data.ino = fs_inode.ino) AS held
           FROM fs_inode WHERE mode & 0xf000 = 0x8000)
     WHERE held <> size",
    "SELECT format('the symbolic link at inode %d has no target', ino)
     FROM fs_inode WHERE mode & 0xf000 = 0xa000 AND ino NOT IN (SELECT ino FROM fs_symlink)",
    "SELECT format('the value of the key %Q is not JSON', key)
     FROM kv_store WHERE NOT json_valid(value)",
    "SELECT format('row %d of tool_calls has parameters or a result that is not JSON', id)
     FROM tool_calls WHERE NOT json_valid(parameters) OR NOT json_valid(result)",
    "SELECT format('the wasm of the tool %Q is missing', name)
     FROM tape_tools WHERE program NOT IN (SELECT hash FROM tape_payloads)",
    "SELECT format('the wasm of run %d is missing', id)
     FROM tape_runs WHERE chain NOT NULL AND program NOT IN (SELECT hash FROM tape_payloads)
                      AND program NOT NULL",
    "SELECT format('run %d is marked as %s, but has the seal of a finished run', id, state)
     FROM tape_runs
     WHERE state IN ('running', 'interrupted') AND coalesce(chain, digest, last_call) NOT NULL",
    "SELECT format('the journal of run %d lacks the earlier bytes of a %s', run, kind)
     FROM tape_journal
     WHERE kind IN ('chunk', 'key', 'tool') AND old_state NOT NULL
       AND old_state NOT IN (SELECT hash FROM tape_payloads)
     GROUP BY run, kind",
];

impl Db {
    /// A sentence for each way in which the tables contradict their rules.
    pub fn breaches(&self) -> Result<Vec<String>> {
        let chunk_size = super::schema::chunk_size(self)?.to_string();
        let mut breaches = Vec::new();
        for rule in RULES {
            let sql = format!(
                "{} LIMIT {MOST_LISTED}",
                rule.replace(":chunk", &chunk_size)
            );
            breaches.extend(self.rows(&sql, [], |row| {
                Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned())
            })?);
        }
        Ok(breaches)
    }
}
