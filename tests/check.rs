//! `check` finds each kind of damage, and no damage makes another command crash.

use std::fs;

use crate::support::{Store, guest, noise};

/// SQL that does the damage, and words that `check` must say about it. `@name` is that file's inode.
const DAMAGE: &[(&str, &str)] = &[
    ("DELETE FROM fs_inode WHERE ino = 1", "the root"),
    ("DELETE FROM fs_inode WHERE ino = @file", "which is missing"),
    (
        "DELETE FROM fs_dentry WHERE name = 'file'",
        "cannot be reached",
    ),
    (
        "UPDATE fs_dentry SET parent_ino = @file WHERE name = 'link'",
        "not a directory",
    ),
    (
        "UPDATE fs_dentry SET name = 'a/b' WHERE name = 'file'",
        "impossible name",
    ),
    (
        "UPDATE fs_dentry SET name = x'ff' WHERE name = 'file'",
        "name",
    ),
    (
        "UPDATE fs_dentry SET ino = @dir WHERE name = 'link'",
        "more than one place",
    ),
    (
        "UPDATE fs_inode SET nlink = 2 WHERE ino = @file",
        "link count",
    ),
    ("UPDATE fs_inode SET mode = 420 WHERE ino = @file", "mode"),
    ("UPDATE fs_inode SET size = 5 WHERE ino = @file", "size"),
    ("UPDATE fs_inode SET size = -1 WHERE ino = @file", "size"),
    (
        "UPDATE fs_data SET data = zeroblob(70000) WHERE chunk_index = 0",
        "chunk 0",
    ),
    (
        "UPDATE fs_data SET chunk_index = -1 WHERE chunk_index = 0",
        "chunk -1",
    ),
    (
        "INSERT INTO fs_data VALUES (999, 0, x'00')",
        "inode 999 has data",
    ),
    (
        "UPDATE fs_config SET value = '0' WHERE key = 'chunk_size'",
        "chunk size",
    ),
    ("DELETE FROM fs_symlink", "no target"),
    ("UPDATE fs_symlink SET target = ''", "an impossible one"),
    (
        "UPDATE fs_inode SET nlink = 0 WHERE ino = @dir",
        "link count",
    ),
    (
        "UPDATE fs_inode SET mtime = 'noon' WHERE ino = @file",
        "no whole number",
    ),
    (
        "UPDATE fs_inode SET mtime_nsec = 1e9 WHERE ino = @file",
        "out of range",
    ),
    (
        "UPDATE fs_inode SET uid = -1 WHERE ino = @file",
        "out of range",
    ),
    (
        "UPDATE fs_data SET data = 1 WHERE chunk_index = 1",
        "wrong type",
    ),
    ("UPDATE kv_store SET created_at = 'noon'", "no whole number"),
    (
        "UPDATE tool_calls SET completed_at = NULL WHERE id = 1",
        "duration",
    ),
    (
        "UPDATE tool_calls SET duration_ms = 7 WHERE id = 1",
        "duration",
    ),
    ("UPDATE kv_store SET value = 'word'", "not JSON"),
    (
        "UPDATE tool_calls SET result = '' WHERE name = 'sys.open'",
        "not JSON",
    ),
    (
        "UPDATE tool_calls SET error = 'EIO' WHERE name = 'sys.open'",
        "not those that were recorded",
    ),
    (
        "DELETE FROM tool_calls WHERE name = 'sys.read'",
        "not those that were recorded",
    ),
    ("DELETE FROM tape_runs WHERE id = 1", "hash chain"),
    (
        "DELETE FROM tape_runs WHERE id = (SELECT max(id) FROM tape_runs)",
        "belongs to no run",
    ),
    (
        "UPDATE tape_runs SET state = 'unheard of' WHERE id = 2",
        "state",
    ),
    (
        "UPDATE tape_payloads SET data = x'00' WHERE size = 65536",
        "does not match its hash",
    ),
    ("DELETE FROM tape_payloads WHERE size = 65536", "is missing"),
    (
        "DELETE FROM tape_payloads WHERE hash IN (SELECT program FROM tape_tools)",
        "the tool 'probe'",
    ),
    (
        "DELETE FROM tape_payloads WHERE hash IN (SELECT old_state FROM tape_journal)",
        "journal",
    ),
    ("DELETE FROM tape_config", "format"),
];

fn sound_store() -> Store {
    let store = Store::new();
    store.write("/dir/file", noise(1, 100_000));
    store.tapebox(&["kv", "set", "key", "123456"]).ok();
    store.tapebox(&["kv", "set", "key", "2"]).ok();
    let add = ["tool", "add", "probe", &guest("syscalls")];
    store.tapebox(&add).ok();
    let steps = ["probe", "symlink dir link", "open dir/file r", "read 4 9"];
    store.run(&steps).ok();
    store
}

fn damaged(original: &Store, sql: &str) -> Store {
    println!("{sql}");
    let with_inode = |sql: String, name| {
        let inode = format!("(SELECT ino FROM fs_dentry WHERE name = '{name}')");
        sql.replace(&format!("@{name}"), &inode)
    };
    let sql = ["file", "dir"].into_iter().fold(sql.into(), with_inode);
    let store = original.copy();
    assert!(store.connect().execute(&sql, []).unwrap() > 0);
    store
}

#[test]
fn a_sound_store_gets_its_counts_and_the_head_of_its_chain() {
    let store = sound_store();
    let report = store.tapebox(&["check"]).ok();
    assert!(report.starts_with("ok: 5 runs"), "{report}");
    let head = "SELECT lower(hex(chain)) FROM tape_runs ORDER BY id DESC";
    assert!(report.contains(&store.value::<String>(head)), "{report}");
}

#[test]
fn each_kind_of_damage_is_named() {
    let original = sound_store();
    let mut unnamed = Vec::new();
    for (sql, words) in DAMAGE {
        let outcome = damaged(&original, sql).tapebox(&["check"]);
        if outcome.code != 1 || !outcome.text().contains(words) {
            unnamed.push(format!("after {sql}, expected {words:?}, but {outcome}"));
        }
    }
    assert!(unnamed.is_empty(), "{}", unnamed.join("\n"));
}

#[test]
fn damage_gives_status_1_though_nobody_reads_the_list() {
    let store = damaged(&sound_store(), "DELETE FROM fs_inode WHERE ino = 1");
    let (_, closed) = std::io::pipe().unwrap();
    let check = store.command(&["check"]).stdout(closed).output().unwrap();
    assert_eq!(check.status.code(), Some(1));
}

#[test]
fn no_damage_crashes_a_command() {
    let original = sound_store();
    let steps = [
        "readdir 3 999",
        "stat link/file",
        "open dir/file rw",
        "read 4 99",
        "pwrite 4 65535 text",
        "truncate 4 3",
        "rename dir/file moved",
        "unlink moved",
        "rmdir dir",
    ];
    let run = [&["run", "probe"], &steps[..]].concat();
    for (sql, _) in DAMAGE {
        let store = damaged(&original, sql);
        for command in [
            &["get", "/", "copy"][..],
            &["log"],
            &["trace", "5"],
            &["replay", "5"],
            &run,
        ] {
            let outcome = store.tapebox(command);
            assert!(matches!(outcome.code, 0 | 1 | 125), "{command:?} {outcome}");
        }
    }
}

#[test]
fn a_trigger_in_a_store_never_fires() {
    let store = sound_store();
    store.execute("CREATE TRIGGER erase AFTER INSERT ON tool_calls BEGIN DELETE FROM fs_data; END");
    store.run(&["probe", "mkdir made"]).ok();
    assert!(store.read("/dir/file") == noise(1, 100_000));
}

#[test]
fn damage_to_sqlites_own_pages_is_found() {
    let original = sound_store();
    let page_size: usize = original.value("PRAGMA page_size");
    let page: usize = original.value("SELECT rootpage FROM sqlite_schema WHERE name = 'fs_data'");
    let file = fs::read(original.path()).unwrap();
    let mut overwritten = file.clone();
    overwritten[(page - 1) * page_size..][..page_size].fill(0xff);
    for bytes in [&overwritten, &file[..file.len() / 2]] {
        let store = Store::new();
        fs::write(store.path(), bytes).unwrap();
        store.tapebox(&["check"]).exits(1);
    }
}

#[test]
fn a_finished_run_cannot_be_passed_off_as_interrupted() {
    let store = Store::new();
    (0..3).for_each(|_| drop(store.syscalls(&[], &[]).ok()));
    store.execute(
        "UPDATE tape_runs SET state = 'interrupted' WHERE id = 2;
        DELETE FROM tool_calls WHERE parameters ->> 'run' = 2",
    );
    let report = store.tapebox(&["check"]).exits(1).text();
    assert!(
        report.contains("run 2 is marked") && report.contains("run 3: the hash chain"),
        "{report}"
    );
}

#[test]
fn a_payload_that_lost_its_data_gets_it_back_from_the_next_read() {
    let store = Store::new();
    store.write("/file", "contents");
    store.run(&["cat", "/file"]).ok();
    store.execute("UPDATE tape_payloads SET data = NULL");
    store.run(&["cat", "/file"]).ok();
    store.assert_sound();
}

#[test]
fn json_that_sqlite_could_not_read_is_refused() {
    let store = Store::new();
    let nested = |depth| format!(r#"{}"\"[["{}"#, "[".repeat(depth), "]".repeat(depth));
    store.tapebox(&["kv", "set", "deep", &nested(1000)]).ok();
    store
        .tapebox(&["kv", "set", "deeper", &nested(1001)])
        .exits(125)
        .says("nested");
    store.assert_sound();
}
