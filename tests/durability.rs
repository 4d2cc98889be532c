//! A run is one transaction in one file, and writers take turns.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Live, Store, names_in, noise};

/// A run that has made `/file`, and waits for more to write to it.
fn writer(store: &Store) -> Live {
    let mut tee = Live::start(&mut store.command(&["run", "tee", "/file"]));
    tee.send("started\n");
    tee.expect("started");
    tee
}

fn states(store: &Store) -> Vec<String> {
    let state = |run: &serde_json::Value| run["state"].as_str().unwrap().to_owned();
    store.log().iter().map(state).collect()
}

#[test]
fn after_any_command_the_one_file_is_a_snapshot() {
    let store = Store::new();
    let assert_snapshot = || {
        assert_eq!(names_in(&store.host("")), ["agent.db"]);
        let copy = store.copy();
        assert_eq!(copy.log(), store.log());
        assert_eq!(copy.file_tables(), store.file_tables());
        copy.assert_sound();
    };
    store.write("/large", noise(1, 1 << 20));
    assert_snapshot();
    store.tapebox(&["kv", "set", "key", "1"]).ok();
    assert_snapshot();
    store.run(&["cp", "/large", "/copy"]).ok();
    assert_snapshot();
    store.syscalls(&[], &["mkdir made", "trap"]).exits(134);
    assert_snapshot();
}

#[test]
fn a_read_only_snapshot_can_be_read() {
    let store = Store::new();
    store.write("/file", "text");
    store.run(&["cat", "/file"]).ok();
    let set_mode = |path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    set_mode(store.path(), 0o444);
    for directory_mode in [0o500, 0o700] {
        set_mode(store.host(""), directory_mode);
        store.assert_unchanged_by(|| store.assert_sound());
    }
}

#[test]
fn an_idle_connection_does_not_keep_a_run_out_of_the_file() {
    let store = Store::new();
    store.write("/file", "old");
    let idle = store.connect();
    idle.query_row("SELECT 1 FROM fs_inode", [], |_| Ok(()))
        .unwrap();
    store.write("/file", "new");
    assert_eq!(store.copy().read("/file"), b"new");
}

#[test]
fn a_reader_that_keeps_a_run_out_of_the_file_gets_a_warning() {
    let store = Store::new();
    store.write("/file", "old");
    let reader = store.connect();
    reader.execute_batch("BEGIN").unwrap();
    reader
        .query_row("SELECT 1 FROM fs_inode", [], |_| Ok(()))
        .unwrap();
    let outcome = store.tapebox(&["kv", "set", "key", "1"]);
    outcome.exits(0).says("agent.db-wal");
    assert_eq!(store.tapebox(&["kv", "get", "key"]).ok(), "1\n");
}

#[test]
fn readers_see_the_store_as_it_was_before_a_run_that_is_going_on() {
    let store = Store::new();
    store.write("/file", "before\n");
    let run = writer(&store);
    assert_eq!(store.read("/file"), b"before\n");
    assert_eq!(states(&store), ["exited", "running"]);
    store.assert_sound();
    run.finish().ok();
    assert_eq!(store.read("/file"), b"started\n");
    assert_eq!(states(&store), ["exited", "exited"]);
}

#[test]
fn a_writer_waits_for_the_one_before() {
    let store = Store::new();
    let mut first = writer(&store);
    let second = Live::start(&mut store.command(&["run", "cat", "/file"]));
    first.send("finished\n");
    first.finish().ok();
    assert_eq!(second.finish().ok(), "started\nfinished\n");
}

#[test]
fn every_name_of_a_store_has_the_same_lock() {
    let store = Store::new();
    let run = writer(&store);
    symlink("agent.db", store.host("alias.db")).unwrap();
    let outcome = store.tapebox(&["--db", "alias.db", "--wait", "0", "run", "true"]);
    outcome.exits(125).says("another tapebox");
    run.finish().ok();
}

#[test]
fn concurrent_writers_on_a_new_store_lose_nothing() {
    const WRITERS: usize = 12;
    let store = Store::new();
    std::thread::scope(|scope| {
        for number in 0..WRITERS {
            let (store, line) = (&store, format!("{number}\n"));
            let append = ["--wait", "600", "run", "tee", "-a", "/lines"];
            scope.spawn(move || store.tapebox_with_input(&append, line.as_bytes()).ok());
        }
    });
    let in_the_order_of_the_runs = store.tapebox(&["replay", "1.."]).ok();
    assert_eq!(in_the_order_of_the_runs.lines().count(), WRITERS);
    assert_eq!(store.read("/lines"), in_the_order_of_the_runs.as_bytes());
    store.assert_sound();
}

#[test]
fn a_killed_run_leaves_nothing_but_its_mark() {
    let store = Store::new();
    store.write("/file", "before\n");
    let before = store.file_tables();
    let mut run = writer(&store);
    // More than SQLite's cache holds, so that part of the transaction is on the disk.
    let line = "x".repeat(30_000);
    for _ in 0..1000 {
        run.send(&format!("{line}\n"));
        run.expect(&line);
    }
    run.kill().exits(-9);

    assert_eq!(states(&store), ["exited", "interrupted"]);
    assert_eq!(store.file_tables(), before);
    assert!(store.rows(2).is_empty());
    let replay = store.tapebox(&["replay", "2"]);
    replay.exits(125).says("did not finish");

    let next = store.tapebox(&["--wait", "0", "run", "cat", "/file"]);
    assert_eq!(next.ok(), "before\n");
    assert_eq!(states(&store), ["exited", "interrupted", "exited"]);
    assert_eq!(names_in(&store.host("")), ["agent.db"]);
    store.assert_sound();
}

#[test]
fn a_killed_run_is_not_taken_for_the_one_that_runs_now() {
    let store = Store::new();
    writer(&store).kill().exits(-9);
    let run = writer(&store);
    assert_eq!(states(&store), ["interrupted", "running"]);
    run.finish().ok();
    store.assert_sound();
}
