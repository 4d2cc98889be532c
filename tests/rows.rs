//! What a run leaves in `tool_calls` and `tape_payloads`.

use serde_json::json;

use crate::support::{Row, Store, module, noise};

/// The name, path and errno of each call on a file.
fn file_calls(rows: &[Row]) -> Vec<String> {
    let on_files = rows.iter().filter_map(|row| {
        let (path, errno) = (row.parameters["path"].as_str()?, row.error.as_deref());
        let line = format!("{} {path} {}", row.name, errno.unwrap_or_default());
        Some(line.trim_end().to_owned())
    });
    on_files.collect()
}

fn named<'a>(rows: &'a [Row], name: &str) -> &'a Row {
    let found = rows.iter().find(|row| row.name == name);
    found.unwrap_or_else(|| panic!("no row is named {name} in {rows:#?}"))
}

#[test]
fn the_table_has_the_columns_of_the_sdks() {
    let store = Store::new();
    store.syscalls(&[], &["open missing r", "clock"]).ok();
    let columns = store.column::<String>("SELECT name FROM pragma_table_info('tool_calls')");
    assert_eq!(
        columns.join(" "),
        "id name parameters result error status started_at completed_at duration_ms"
    );
    let malformed = "SELECT id FROM tool_calls WHERE NOT (
        status = iif(error IS NULL, 'success', 'error')
        AND (result IS NULL OR json_valid(result)) AND (result IS NULL OR error IS NULL)
        AND abs(started_at - unixepoch()) < 86400
        AND completed_at >= started_at AND duration_ms >= 0) IS TRUE";
    assert_eq!(store.column::<u64>(malformed), [0; 0]);
}

#[test]
fn every_call_names_its_run_and_process_and_one_row_ends_the_run() {
    let store = Store::new();
    store.syscalls(&[], &["clock"]).ok();
    store.syscalls(&[], &["random 4", "exit 3"]).exits(3);
    for (run, code) in [(1, 0), (2, 3)] {
        let rows = store.rows(run);
        let (last, calls) = rows.split_last().unwrap();
        for call in calls {
            assert!(call.name.starts_with("sys."), "{call:?}");
            assert_eq!(call.parameters["pid"], 1, "{call:?}");
        }
        let exit = calls.last().unwrap();
        assert_eq!(exit.name, "sys.exit");
        assert_eq!(exit.parameters["cause"], "exit");
        assert_eq!(exit.parameters["code"], code);
        assert_eq!(last.name, "run");
        assert_eq!(last.result["exit_code"], code);
        assert_eq!(store.log()[run as usize - 1]["calls"], calls.len());
    }
    assert_eq!(named(&store.rows(1), "sys.clock").error, None);
    assert_eq!(named(&store.rows(2), "sys.random").parameters["len"], 4);
    let all: usize = store.value("SELECT count(*) FROM tool_calls");
    assert_eq!(all, store.rows(1).len() + store.rows(2).len());
}

#[test]
fn an_open_file_changes_its_path_only_if_it_moves() {
    let store = Store::new();
    store.expect_syscalls(
        &[],
        "open a wc   -> 4
         link a b    -> ok
         rename a b  -> ok
         write 4 x   -> 1
         rename a c  -> ok
         write 4 x   -> 1",
    );
    let mut writes = file_calls(&store.rows(1));
    writes.retain(|call| call.starts_with("sys.write"));
    assert_eq!(writes, ["sys.write /a", "sys.write /c"]);
}

#[test]
fn a_call_through_a_descriptor_has_the_absolute_path() {
    let store = Store::new();
    store.expect_syscalls(
        &[],
        "mkdir dir          -> ok
         symlink dir alias  -> ok
         open alias rd      -> 4
         open 4:./file rwc  -> 5
         write 5 text       -> 4
         seek 5 0 start     -> 0
         read 5 9           -> text
         truncate 5 1       -> ok
         fstat 5            -> file size=1 links=1
         close 5            -> ok
         readdir 4 999      -> . .. file
         unlink 4:file      -> ok
         rmdir dir/../dir   -> ok",
    );
    let expected = [
        "sys.mkdir /dir",
        "sys.symlink /alias",
        "sys.open /dir",
        "sys.open /dir/file",
        "sys.write /dir/file",
        "sys.seek /dir/file",
        "sys.read /dir/file",
        "sys.truncate /dir/file",
        "sys.stat /dir/file",
        "sys.close /dir/file",
        "sys.readdir /dir",
        "sys.unlink /dir/file",
        "sys.rmdir /dir",
    ];
    assert_eq!(file_calls(&store.rows(1)), expected);
}

#[test]
fn the_path_follows_a_file_through_renames() {
    let store = Store::new();
    store.expect_syscalls(
        &[],
        "mkdir a           -> ok
         open a/one wc     -> 4
         open ab wc        -> 5
         rename a/one a/two -> ok
         write 4 x         -> 1
         rename a b        -> ok
         write 4 x         -> 1
         write 5 x         -> 1",
    );
    let written = "SELECT parameters ->> 'path' FROM tool_calls
                   WHERE name = 'sys.write' AND parameters ->> 'fd' > 3 ORDER BY id";
    assert_eq!(store.column::<String>(written), ["/a/two", "/b/two", "/ab"]);
    let rows = store.rows(1);
    let rename = &named(&rows, "sys.rename").parameters;
    assert_eq!(rename["path"], "/a/one");
    assert_eq!(rename["to"], "/a/two");
}

#[test]
fn the_path_is_the_stores_under_another_root() {
    let store = Store::new();
    store.write("/jail/file", "");
    store.syscalls(&["--root", "/jail"], &["stat file"]).ok();
    assert_eq!(file_calls(&store.rows(2)), ["sys.stat /jail/file"]);
}

#[test]
fn a_failure_is_a_row_with_the_name_of_its_errno() {
    let store = Store::new();
    store.write("/dir/file", "");
    let steps = [
        "open missing/file r",
        "mkdir dir",
        "rmdir dir",
        "unlink dir",
        "stat dir/file/below",
        "close 99",
    ];
    store.syscalls(&[], &steps).ok();
    let rows = store.rows(2);
    let expected = [
        "sys.open /missing/file ENOENT",
        "sys.mkdir /dir EEXIST",
        "sys.rmdir /dir ENOTEMPTY",
        "sys.unlink /dir EISDIR",
        "sys.stat /dir/file/below ENOTDIR",
    ];
    assert_eq!(file_calls(&rows), expected);
    assert_eq!(named(&rows, "sys.close").error.as_deref(), Some("EBADF"));
    store.assert_sound();
}

#[test]
fn the_last_call_of_a_process_names_what_ended_it() {
    let ended_by = |body: &str| {
        module(&format!(
            r#"(module (memory (export "memory") 1) (func $start (export "_start") {body}))"#
        ))
    };
    let store = Store::new();
    let endings = [
        ("", "exit", 0),
        ("unreachable", "trap", 134),
        ("(call $start) (call $start)", "stack_overflow", 134),
        (
            "(drop (memory.grow (i32.const 30000)))",
            "memory_limit",
            137,
        ),
    ];
    for (run, (body, cause, code)) in (1..).zip(endings) {
        store.run(&[&ended_by(body)]).exits(code);
        let rows = store.rows(run);
        assert_eq!(named(&rows, "sys.exit").parameters["cause"], json!(cause));
    }
    let spins = ended_by("(loop (br 0))");
    store.run(&["--timeout", "0.05", &spins]).exits(124);
    let rows = store.rows(5);
    assert_eq!(named(&rows, "sys.exit").parameters["cause"], "timeout");
    store.assert_sound();
}

#[test]
fn no_bytes_of_files_or_streams_are_in_the_rows() {
    let store = Store::new();
    store.write("/file", "secret-in-a-file\n");
    let copy = ["run", "sort", "-o", "/sorted", "/file", "-"];
    store.tapebox_with_input(&copy, b"secret-on-stdin\n").ok();
    let output = store.run(&["cat", "/sorted"]).ok();
    assert_eq!(output, "secret-in-a-file\nsecret-on-stdin\n");
    let leaks = "SELECT name FROM tool_calls WHERE concat(parameters, result) LIKE '%secret%'";
    assert_eq!(store.column::<String>(leaks), [""; 0]);
}

#[test]
fn rows_stay_short_however_much_they_move() {
    let store = Store::new();
    store.write("/large", noise(1, 2 << 20));
    store.run(&["cp", "/large", "/copy"]).ok();
    let longest = "SELECT max(length(concat(parameters, result))) FROM tool_calls";
    assert!(store.value::<u64>(longest) < 1000);
}

const PAYLOAD_BYTES: &str = "SELECT sum(length(data)) FROM tape_payloads";

#[test]
fn a_payload_is_kept_once() {
    const SIZE: usize = 1 << 20;
    let store = Store::new();
    store.write("/one", noise(1, SIZE));
    store.write("/same", noise(1, SIZE));
    store.run(&["md5sum", "/dev/null"]).ok();
    let at_first: usize = store.value(PAYLOAD_BYTES);
    for file in ["/one", "/one", "/same"] {
        store.run(&["md5sum", file]).ok();
    }
    let added = store.value::<usize>(PAYLOAD_BYTES) - at_first;
    assert!((SIZE..SIZE + SIZE / 10).contains(&added), "{added} bytes");
}

#[test]
fn a_payload_is_compressed() {
    let store = Store::new();
    let text: String = (0..50_000).map(|line| format!("line {line}\n")).collect();
    store.run(&["true"]).ok();
    let at_first: usize = store.value(PAYLOAD_BYTES);
    let count = store.tapebox_with_input(&["run", "wc", "-l"], text.as_bytes());
    assert_eq!(count.ok(), "50000\n");
    assert!(store.value::<usize>(PAYLOAD_BYTES) - at_first < text.len() / 2);
}

#[test]
fn later_commands_never_change_a_row() {
    let store = Store::new();
    let first_run = "SELECT concat_ws('|', id, name, parameters, result, error, started_at)
                     FROM tool_calls WHERE parameters ->> 'run' = 1";
    store.run(&["touch", "/file"]).ok();
    let before = store.column::<String>(first_run);
    store.run(&["mv", "/file", "/moved"]).ok();
    store.run(&["--dry-run", "rm", "/moved"]).ok();
    store.tapebox(&["kv", "set", "key", "1"]).ok();
    assert_eq!(store.column::<String>(first_run), before);
}
