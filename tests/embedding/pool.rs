//! Files that stay open between writes.

use std::fs;
use std::time::Instant;

use tapebox::{Error, Pool, Sandbox, Selection, ToolCall};

use super::{RUNTIME, sh};
use crate::support::{PATIENCE, Store, eventually, names_in};

/// On a disk that takes long to sync, no writer would ever be busy enough.
fn quick_store() -> (Store, tempfile::TempDir) {
    let (store, memory) = (Store::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    let file = memory.path().join("agent.db");
    Sandbox::new(&RUNTIME, &file).kv_set("first", "1").unwrap();
    std::os::unix::fs::symlink(file, store.path()).unwrap();
    (store, memory)
}

fn is_open(directory: &tempfile::TempDir) -> bool {
    names_in(directory.path()) != ["agent.db"]
}

fn write_until_open(sandbox: &Sandbox, directory: &tempfile::TempDir) {
    let started = Instant::now();
    loop {
        sandbox.record_tool_call(&ToolCall::new("ping")).unwrap();
        if is_open(directory) {
            return;
        }
        assert!(started.elapsed() < PATIENCE);
    }
}

#[test]
fn a_store_is_held_only_while_it_is_busy_and_is_always_complete() {
    let (store, directory) = quick_store();
    let sandbox = Sandbox::new(&RUNTIME, store.path()).pool(&Pool::default());
    sh(&sandbox, "echo first > note");
    assert!(!is_open(&directory));

    write_until_open(&sandbox, &directory);
    sh(&sandbox, "echo second >> note");
    // Closing a descriptor of the file in this process would release SQLite's locks.
    let copy = Store::new();
    let mut cp = std::process::Command::new("cp");
    assert!(
        cp.args([store.path(), copy.path()])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(copy.read("/note"), b"first\nsecond\n");
    copy.assert_sound();

    eventually(|| !is_open(&directory));
}

#[test]
fn other_writers_are_noticed() {
    let (store, directory) = quick_store();
    let sandbox = Sandbox::new(&RUNTIME, store.path()).pool(&Pool::default());
    let outside = |sql: &str| {
        write_until_open(&sandbox, &directory);
        let connection = rusqlite::Connection::open(store.path()).unwrap();
        connection.execute_batch(sql).unwrap();
    };
    write_until_open(&sandbox, &directory);
    store.write("/note", "tapebox");
    assert_eq!(sh(&sandbox, "cat note"), "tapebox");

    outside("UPDATE fs_data SET data = CAST('outside' AS BLOB)");
    sh(&sandbox, "echo again > note");
    sandbox.undo(&Selection::default().last(1)).unwrap();
    assert_eq!(sh(&sandbox, "cat note"), "outside");
    store.assert_sound();

    outside("DROP TABLE kv_store; CREATE VIEW kv_store AS SELECT 1 AS key");
    let outcome = sandbox.kv_set("second", "2");
    assert!(matches!(outcome, Err(Error::NotAStore { .. })));
}

#[test]
fn a_store_that_is_replaced_or_deleted_is_not_written_to_again() {
    let (_, directory) = quick_store();
    let (file, other) = (directory.path().join("agent.db"), Store::new());
    let sandbox = Sandbox::new(&RUNTIME, &file).pool(&Pool::default());
    other.write("/note", "restored");
    write_until_open(&sandbox, &directory);
    fs::remove_file(&file).unwrap();
    fs::copy(other.path(), &file).unwrap();
    assert_eq!(sh(&sandbox, "cat note"), "restored");
    assert_eq!(sandbox.check().unwrap().problems, [""; 0]);

    write_until_open(&sandbox, &directory);
    fs::remove_file(&file).unwrap();
    assert_eq!(sandbox.kv_set("first", "1").unwrap(), 1);
    write_until_open(&sandbox, &directory);
    drop(sandbox);
    Sandbox::new(&RUNTIME, &file).kv_set("second", "2").unwrap();
    assert!(!is_open(&directory));
}
