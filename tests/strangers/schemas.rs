//! Schemas that would run a stranger's SQL or change what ours does, and an application's own
//! additions, which must keep working.

use super::{COMMANDS, altered, assert_everything_works, confined};
use crate::support::Store;

const ENDLESS: &str = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
                       SELECT count(*) AS key, 1 AS value FROM n";

#[track_caller]
fn assert_refused(sql: &str, cause: &str) {
    let store = altered(sql);
    store.assert_unchanged_by(|| {
        for command in [&["log"][..], &["kv", "set", "k", "5"]] {
            confined(&store, command).exits(125).says(cause);
        }
    });
}

fn keys_as(definition: &str) -> String {
    format!("DROP TABLE kv_store; CREATE TABLE kv_store ({definition})")
}

#[test]
fn every_command_inspects_the_schema() {
    let store = altered(&format!(
        "DROP TABLE kv_store; CREATE VIEW KV_store AS {ENDLESS}"
    ));
    store.host_file("source/file", "");
    std::fs::create_dir(store.host("out")).unwrap();
    store.assert_unchanged_by(|| {
        for command in COMMANDS {
            let outcome = confined(&store, command);
            outcome
                .exits(125)
                .says("view kv_store stands in for a table");
        }
    });
}

#[test]
fn a_view_in_the_place_of_any_table_or_view() {
    let sql = "SELECT type || ' ' || name FROM sqlite_schema
               WHERE type <> 'index' AND name <> 'sqlite_sequence'";
    for object in altered("").column::<String>(sql) {
        let (_, name) = object.split_once(' ').unwrap();
        let sql = format!("DROP {object}; CREATE VIEW {name} AS {ENDLESS}");
        assert_refused(&sql, &format!("its view {name}"));
    }
}

#[test]
fn other_stand_ins() {
    for name in ["pragma_integrity_check", "json_each", "tape_future"] {
        assert_refused(&format!("CREATE VIEW {name} AS {ENDLESS}"), name);
    }
    let columns = "key, value, created_at, updated_at";
    assert_refused(
        &format!("DROP TABLE kv_store; CREATE VIRTUAL TABLE kv_store USING fts5 ({columns})"),
        "VIRTUAL",
    );
    let edit = |change: &str, cause| {
        let sql = format!("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET {change}");
        assert_refused(&sql, cause);
    };
    edit(
        &format!(
            "type = 'view', rootpage = 0, sql = 'CREATE VIEW sqlite_sequence (name, seq) AS {ENDLESS}'
             WHERE name = 'sqlite_sequence'"
        ),
        "sqlite_sequence",
    );
    edit(
        "name = name || char(0) WHERE name = 'kv_store'",
        "malformed",
    );
    edit("rootpage = 2 WHERE name = 'fs_symlink'", "malformed");
}

#[test]
fn a_table_that_would_not_behave_as_agentfs_has_it() {
    let usual = "key TEXT PRIMARY KEY, value TEXT NOT NULL, created_at INTEGER, updated_at INTEGER";
    for (from, to, cause) in [
        (" PRIMARY KEY", "", "type or key for the column key"),
        (
            "value TEXT",
            "value INTEGER",
            "type or key for the column value",
        ),
        (", updated_at INTEGER", "", "lacks the column updated_at"),
        ("KEY", "KEY ON CONFLICT IGNORE", "CONFLICT"),
        ("KEY", "KEY COLLATE NOCASE", "COLLATE"),
        ("NOT NULL", "CHECK (zeroblob(1e9))", "CHECK"),
        ("NOT NULL", "UNIQUE", "unique keys"),
        ("NOT NULL", "AS (1)", "computes its column value"),
        ("NOT NULL", ", more AS (hex(value)) STORED", "computes"),
        ("NOT NULL", ", more DEFAULT (zeroblob(1e9))", "computes"),
        ("NOT NULL", ", more UNIQUE DEFAULT 1", "unique keys"),
    ] {
        assert_refused(&keys_as(&usual.replace(from, to)), cause);
    }
    assert_refused("ALTER TABLE tape_runs ADD COLUMN more", "tape_runs");
}

#[test]
fn an_index_that_would_be_costly_or_displace_rows() {
    for index in [
        "(zeroblob(length(name) * 100))",
        r#"("zeroblob"(100))"#,
        "(zeroblob/**/(100))",
        "(zeroblob -- lower\n(100))",
        "(name || name)",
        "(name) WHERE printf('%.*c', 100, name)",
    ] {
        assert_refused(&format!("CREATE INDEX odd ON tool_calls {index}"), "costly");
    }
    for index in ["(value)", "(lower(key))", "(key COLLATE NOCASE)"] {
        let sql = format!("CREATE UNIQUE INDEX odd ON kv_store {index}");
        assert_refused(&sql, "unique keys");
    }
    let many = (0..100).map(|number| format!("CREATE INDEX i{number} ON kv_store (value);"));
    assert_refused(&many.collect::<String>(), "more than 64 indexes");
}

#[test]
fn ids_that_leave_no_room_for_more() {
    for table in ["tool_calls", "tape_runs"] {
        let sql = format!("UPDATE {table} SET id = 9223372036854775807 WHERE id = 1");
        assert_refused(&sql, "damaged");
    }
}

#[test]
fn text_in_another_encoding_or_a_pipe_for_a_file() {
    let store = Store::new();
    store.execute("PRAGMA encoding = 'UTF-16'; CREATE TABLE fs_inode (ino)");
    confined(&store, &["log"]).exits(125).says("not UTF-8");
    let mut mkfifo = std::process::Command::new("mkfifo");
    assert!(mkfifo.arg(store.host("pipe")).status().unwrap().success());
    let outcome = confined(&store, &["--db", "pipe", "log"]);
    outcome.exits(125).says("not a regular file");
}

#[test]
fn an_applications_additions_are_kept_and_never_run() {
    let store = altered(&format!(
        "CREATE TABLE notes (ino REFERENCES fs_inode ON DELETE CASCADE, text CHECK (text <> ''),
                             size AS (length(text)));
         INSERT INTO notes VALUES (@large, 'kept');
         CREATE VIEW endless AS {ENDLESS};
         CREATE VIRTUAL TABLE search USING fts5 (key, value, content = endless);
         CREATE TRIGGER spin AFTER INSERT ON tool_calls BEGIN SELECT * FROM endless; END;
         CREATE TRIGGER erase AFTER DELETE ON fs_dentry BEGIN DELETE FROM notes; END;
         CREATE INDEX by_path ON tool_calls (parameters ->> 'path') WHERE error IS NULL;
         CREATE INDEX by_name ON fs_dentry (lower(name));
         ALTER TABLE tool_calls ADD COLUMN request TEXT;
         CREATE UNIQUE INDEX by_request ON tool_calls (request);
         ALTER TABLE kv_store ADD COLUMN owner TEXT DEFAULT 'nobody';
         UPDATE kv_store SET owner = 'kept';
         ANALYZE"
    ));
    assert_everything_works(&store);
    let kept = "SELECT text, owner FROM notes, kv_store";
    assert_eq!(store.tapebox(&["sql", kept]).ok(), "kept|kept\n");
}

#[test]
fn a_foreign_key_in_agentfs_tables_does_not_cascade() {
    let store = altered(
        "CREATE TABLE other (ino INTEGER NOT NULL REFERENCES fs_inode ON DELETE CASCADE,
                             chunk_index INTEGER, data BLOB, PRIMARY KEY (ino, chunk_index));
         INSERT INTO other SELECT * FROM fs_data;
         DROP TABLE fs_data;
         ALTER TABLE other RENAME TO fs_data",
    );
    store.run(&["chmod", "600", "/top/twin"]).ok();
    assert_eq!(store.read("/top/twin"), b"text\n");
    store.assert_sound();
}
