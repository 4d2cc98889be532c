//! Stores that live in memory, and their way to and from bytes.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;
use std::{fs, io, thread};

use tapebox::{
    Command, Diff, Error, Replay, Sandbox, Selection, SqlValue, State, ToolCall, Transfer, Verdict,
};

use super::{RUNTIME, in_memory, sh};
use crate::support::{Store, module};

fn sql(sandbox: &Sandbox, query: &str) -> Result<Vec<SqlValue>, Error> {
    let mut values = Vec::new();
    sandbox.sql(query, |_, row| {
        values.extend_from_slice(row);
        ControlFlow::Continue(())
    })?;
    Ok(values)
}

#[track_caller]
fn assert_sound(sandbox: &Sandbox) {
    assert_eq!(sandbox.check().unwrap().problems, [""; 0]);
    let runs = sandbox.runs(&Selection::default()).unwrap();
    for run in runs.iter().filter(|run| run.replayable) {
        let verdict = sandbox.replay(Replay::new(run.id)).unwrap();
        assert!(matches!(verdict, Verdict::Identical { .. }), "{verdict:?}");
    }
}

/// Asserts that the command line accepts the store, and that it has the wasm of all its tools.
#[track_caller]
fn assert_whole(store: &Store) {
    store.assert_sound();
    let hollow = "SELECT count(*) FROM tape_payloads WHERE size > 0 AND length(data) = 0";
    assert_eq!(store.column::<i64>(hollow), [0]);
    assert_eq!(store.column::<String>("PRAGMA journal_mode"), ["wal"]);
}

fn only(run: u64) -> Selection {
    Selection::default().ids(run..=run)
}

#[test]
fn every_operation_works_in_memory() {
    let (sandbox, host) = (in_memory(), Store::new());
    assert_eq!(sandbox.runs(&Selection::default()).unwrap().len(), 0);
    let fruit = host.host_file("fruit", "pear\nfig\n");
    sandbox.put(&Transfer::new(&fruit, "/fruit")).unwrap();
    sh(&sandbox, "sort -o fruit fruit");
    sandbox.get(&Transfer::new(&fruit, "/fruit")).unwrap();
    assert_eq!(fs::read(&fruit).unwrap(), b"fig\npear\n");

    let mut patch = Vec::new();
    sandbox.diff(&Diff::new(only(2)), &mut patch).unwrap();
    assert!(String::from_utf8(patch).unwrap().contains("+fig\n"));
    sandbox.undo(&only(2)).unwrap();
    assert_eq!(sh(&sandbox, "cat fruit"), "pear\nfig\n");
    let dry = Command::script("rm fruit").dry_run();
    assert_eq!(sandbox.run(dry).unwrap().exit_code, 0);
    assert_eq!(sh(&sandbox, "ls fruit"), "fruit\n");

    sandbox.kv_set("count", "7").unwrap();
    assert_eq!(sh(&sandbox, "kv get count"), "7\n");
    let wasm = fs::read(module(r#"(module (func (export "_start")))"#)).unwrap();
    sandbox.add_tool("nothing", &wasm).unwrap();
    assert_eq!(sandbox.run(Command::new("nothing")).unwrap().exit_code, 0);
    sandbox.record_tool_call(&ToolCall::new("search")).unwrap();
    let reported = sandbox.report(&Selection::default(), io::sink());
    assert_eq!(reported.unwrap().runs, 10);

    let count = || sql(&sandbox, "SELECT count(*) FROM tape_calls").unwrap();
    let calls = count();
    assert_eq!(sandbox.archive(&Selection::default()).unwrap().runs, 10);
    assert_eq!([count(), count()], [calls.clone(), calls]);
    assert_sound(&sandbox);
    assert_eq!(sandbox.gc(&Selection::default()).unwrap().runs, 10);
    assert_eq!(sh(&sandbox, "sort fruit"), "fig\npear\n");
    assert_eq!(sandbox.tool_calls().unwrap()[0].name, "search");
    assert_sound(&sandbox);
}

#[test]
fn the_bundled_tools_are_embedded_only_in_bytes_and_files() {
    let sandbox = in_memory();
    sh(&sandbox, "seq 3 > numbers");
    sh(&sandbox, "grep 2 numbers > two");
    assert!(sandbox.size().unwrap() < 512 << 10);

    let [bytes, fork, earlier, export] = [(); 4].map(|()| Store::new());
    fs::write(bytes.path(), sandbox.to_bytes().unwrap()).unwrap();
    let forked = sandbox.fork(fork.path()).unwrap();
    sandbox.fork_at(earlier.path(), 1).unwrap();
    sandbox.export(&only(2), export.path()).unwrap();
    for store in [&bytes, &fork, &earlier, &export] {
        assert_whole(store);
    }
    assert_eq!(bytes.read("/two"), b"2\n");
    sh(&forked, "rm two");
    assert_eq!((fork.log().len(), earlier.log().len()), (3, 1));
    assert_eq!(sh(&sandbox, "cat two"), "2\n");
}

#[test]
fn a_file_goes_to_memory_and_back_with_its_history() {
    let store = Store::new();
    store.write("/note", "first\n");
    let script = ["sh", "--session", "s", "-c", "kept=yes"];
    store.tapebox(&script).ok();
    let on_file = Sandbox::new(&RUNTIME, store.path());
    for bytes in [fs::read(store.path()).unwrap(), on_file.to_bytes().unwrap()] {
        let sandbox = Sandbox::from_bytes(&RUNTIME, &bytes).unwrap();
        let append = Command::script("echo $kept | tee -a note").session("s");
        assert_eq!(sandbox.run(append).unwrap().run, 3);
        let copy = Store::new();
        fs::write(copy.path(), sandbox.to_bytes().unwrap()).unwrap();
        assert_whole(&copy);
        assert_eq!(copy.read("/note"), b"first\nyes\n");
    }
    assert_eq!(store.log().len(), 2);
}

#[test]
fn bytes_may_have_any_page_size_and_an_outside_writers_changes() {
    let store = Store::new();
    store.write("/note", "first\n");
    let outside = "PRAGMA journal_mode = DELETE; PRAGMA page_size = 16384; VACUUM;
                   UPDATE fs_data SET data = CAST('other' || x'0a' AS BLOB)";
    let connection = rusqlite::Connection::open(store.path()).unwrap();
    connection.execute_batch(outside).unwrap();
    let sandbox = Sandbox::from_bytes(&RUNTIME, &fs::read(store.path()).unwrap()).unwrap();
    sh(&sandbox, "echo third > note");
    sandbox.undo(&only(2)).unwrap();
    assert_eq!(sh(&sandbox, "cat note"), "other\n");
    assert_sound(&Sandbox::from_bytes(&RUNTIME, &sandbox.to_bytes().unwrap()).unwrap());
}

#[test]
fn bytes_are_inspected_as_a_file_is() {
    let refusal = |bytes: &[u8]| Sandbox::from_bytes(&RUNTIME, bytes).unwrap_err();
    let altered = |change: &str| {
        let store = Store::new();
        store.write("/note", "first\n");
        let connection = rusqlite::Connection::open(store.path()).unwrap();
        connection.execute_batch(change).unwrap();
        drop(connection);
        fs::read(store.path()).unwrap()
    };
    let view = altered("DROP TABLE kv_store; CREATE VIEW kv_store AS SELECT 1 AS key");
    let bad_header = [&b"SQLite format 3\0"[..], &[7; 4080]].concat();
    for bytes in [&b""[..], b"x", &[b'x'; 4096], &bad_header, &view] {
        assert!(matches!(refusal(bytes), Error::NotAStore { .. }));
    }
    let newer = altered("UPDATE tape_config SET value = 99 WHERE key = 'format'");
    assert!(matches!(refusal(&newer), Error::NewerFormat { .. }));
    let whole = altered("");
    let half = &whole[..whole.len() / 2];
    assert!(matches!(refusal(half), Error::Damaged { .. }));
}

#[test]
fn clones_share_the_store_and_threads_take_turns() {
    let (sandbox, other) = (in_memory(), in_memory());
    sh(&sandbox, "echo 0 > count");
    thread::scope(|scope| {
        for clone in vec![sandbox.clone(); 4] {
            scope.spawn(move || {
                for _ in 0..10 {
                    sh(&clone, "read n < count; echo $((n + 1)) > count");
                    clone.runs(&Selection::default()).unwrap();
                }
            });
        }
    });
    assert_eq!(sh(&sandbox, "cat count"), "40\n");
    assert_eq!(sh(&other, "test -e count || echo absent"), "absent\n");
}

#[test]
fn an_operation_within_another_is_an_error_and_no_deadlock() {
    let sandbox = in_memory().lock_wait(Duration::from_millis(30));
    let nest = |_: &[String], _: &[SqlValue]| {
        assert!(matches!(sandbox.kv_get("a"), Err(Error::Invalid { .. })));
        let elsewhere = thread::scope(|scope| scope.spawn(|| sandbox.kv_get("a")).join());
        assert!(matches!(elsewhere, Ok(Err(Error::Busy { .. }))));
        ControlFlow::Break(())
    };
    sandbox.sql("SELECT 1", nest).unwrap();
    assert_eq!(sandbox.kv_get("a").unwrap(), None);
}

#[test]
fn a_panic_or_an_error_leaves_the_store_usable() {
    let sandbox = in_memory();
    let panics = |work: &dyn Fn()| panic::catch_unwind(AssertUnwindSafe(work)).unwrap_err();
    panics(&|| drop(sandbox.sql("SELECT 1", |_, _| panic!("in a callback"))));
    // Ending a process in the background is a warning, given in the run's transaction.
    let touchy = sandbox.clone().on_event(|event| {
        assert!(!matches!(event, tapebox::Event::Warning(_)));
    });
    let script = "echo lost > file; sleep 100 > /dev/null 2>&1 &";
    panics(&|| drop(touchy.run(Command::script(script))));
    let lost = sandbox.run(Command::new("true").cwd("/nowhere"));
    assert!(matches!(lost, Err(Error::Path { .. })));

    assert_eq!(sh(&sandbox, "test -e file || echo absent"), "absent\n");
    let runs = sandbox.runs(&Selection::default()).unwrap();
    let states: Vec<_> = runs.iter().map(|run| run.state).collect();
    assert_eq!(states, [State::Interrupted, State::Exited]);
    assert_sound(&sandbox);
}

#[test]
fn sql_changes_no_setting_of_the_connection() {
    let sandbox = in_memory();
    for query in [
        "PRAGMA max_page_count = 1",
        "PRAGMA journal_mode = OFF",
        "/* */ explain pragma TEMP_STORE(1)",
        "DELETE FROM fs_inode RETURNING ino",
    ] {
        let outcome = sql(&sandbox, query);
        assert!(matches!(outcome, Err(Error::Invalid { .. })), "{query}");
    }
    let in_memory = SqlValue::Integer(2);
    assert_eq!(sql(&sandbox, "PRAGMA temp_store").unwrap(), [in_memory]);
    let columns = "SELECT count(*) FROM pragma_table_info('fs_symlink')";
    assert_eq!(sql(&sandbox, columns).unwrap(), [SqlValue::Integer(2)]);
    assert_eq!(sh(&sandbox, "seq 50000 > many; wc -l < many"), "50000\n");
}
