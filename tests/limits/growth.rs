//! What a run adds to the store, and calls whose work lies in a file's size.

use super::{assert_stopped, program};
use crate::support::{Store, noise};

const MEBIBYTE: u64 = 1 << 20;

/// A store that has the wasm of the tools that the scripts use.
fn warm() -> Store {
    let store = Store::new();
    let tools = "cat /dev/null; head /dev/null; seq 0; mkdir /d; ln -s d /l; rm /l; ls; kv list";
    store.sh(&[], tools).ok();
    store
}

/// Asserts that the script fills most of a mebibyte, and no more.
#[track_caller]
fn assert_bounded(store: &Store, options: &[&str], script: &str) {
    let before = store.size();
    let outcome = store.sh(&[options, &["--max-store", "1M"]].concat(), script);
    assert_stopped(store, &outcome, "--max-store", "store_limit");
    let grown = store.size() - before;
    assert!(
        (MEBIBYTE / 2..=MEBIBYTE).contains(&grown),
        "{script}: {grown}"
    );
}

#[test]
fn files_count() {
    let store = warm();
    assert_bounded(
        &store,
        &[],
        "echo kept > /kept; while :; do printf %9999s; done > /file",
    );
    assert_eq!(store.read("/kept"), b"kept\n");
    assert!(store.read("/file").len() > 500_000);
}

#[test]
fn names_and_their_journal_count() {
    assert_bounded(&warm(), &[], "while :; do : > /d/$((i++)); done");
}

#[test]
fn the_tape_counts_with_what_was_read_and_printed() {
    for script in [
        "while :; do : < /dev/null; done",
        "while :; do head -c 9999 /dev/urandom > /dev/null; done",
        "head -c 400K /dev/urandom | tr '\\0-\\377' '\\1-\\377\\0'; while :; do : < /d; done",
    ] {
        let store = warm();
        store.run(&["tr", "a", "b"]).ok();
        assert_bounded(&store, &[], script);
    }
}

#[test]
fn keys_and_their_earlier_values_count() {
    let value = r#"\"$(head -c 20K /dev/urandom | base64 -w0)\""#;
    let store = warm();
    store.run(&["base64"]).ok();
    assert_bounded(
        &store,
        &[],
        &format!("while :; do kv set key {value}; done"),
    );
}

#[test]
fn a_sessions_state_counts() {
    let store = warm();
    let options = ["--session", "s", "--max-store", "1M"];
    store.sh(&options, "small=1").ok();
    let outcome = store.sh(&options, "printf -v large %2000000s");
    assert_stopped(&store, &outcome, "--max-store", "store_limit");
    assert_eq!(store.sh(&options, "echo $small ${#large}").ok(), "1 0\n");
}

#[test]
fn replaced_bytes_count_though_the_file_does_not_grow() {
    let overwrite = "exec 3<> /old; while :; do printf %65536s >&3; done";
    for options in [&[][..], &["--dry-run"]] {
        let store = warm();
        store.write("/old", noise(1, 2 << 20));
        let before = store.size();
        let outcome = store.sh(&[options, &["--max-store", "1M"]].concat(), overwrite);
        assert_stopped(&store, &outcome, "--max-store", "store_limit");
        assert!(store.size() - before <= MEBIBYTE);
    }
}

#[test]
fn what_a_dry_run_must_put_back_counts() {
    let store = warm();
    for name in ["a", "b", "c", "d", "e", "f"] {
        store.write(
            &format!("/d/{name}"),
            noise(name.as_bytes()[0].into(), 300_000),
        );
    }
    let before = store.size();
    store
        .sh(&["--dry-run", "--max-store", "1M"], "rm /d/*")
        .exits(137);
    assert!(store.size() - before <= MEBIBYTE + 300_000);
    store.sh(&["--max-store", "1M"], "rm /d/*").ok();
}

#[test]
fn neither_the_tools_wasm_nor_bytes_that_are_gone_again_count() {
    let store = Store::new();
    let script = "for i in {1..20}; do head -c 300K /dev/zero > /temporary; rm /temporary; done
                  echo 1 | sort | awk 1 | sed p";
    assert_eq!(store.sh(&["--max-store", "1M"], script).ok(), "1\n1\n");
    assert!(store.size() > MEBIBYTE);
}

#[test]
fn a_program_that_a_script_brings_counts() {
    let store = warm();
    let large = program(
        &format!(
            r#"(memory 32) (data (i32.const 0) "{}")"#,
            "x".repeat(2 << 20)
        ),
        "",
    );
    store.tapebox(&["put", &large, "/large.wasm"]).ok();
    let outcome = store.sh(&["--max-store", "1M"], "/large.wasm");
    assert_stopped(&store, &outcome, "--max-store", "store_limit");
}

#[test]
fn a_huge_hole_is_refused_before_any_of_it_is_written() {
    let store = Store::new();
    store.syscalls(&[], &["open file wc", "write 4 kept"]).ok();
    let before = store.size();
    for step in [
        "truncate 4 1099511627776",
        "allocate 4 0 1099511627776",
        "pwrite 4 1099511627776 x",
    ] {
        let outcome = store.syscalls(&[], &["open file w", step]);
        assert_stopped(&store, &outcome, "--max-store", "store_limit");
    }
    assert_eq!(store.read("/file"), b"kept");
    assert!(store.size() - before < 100_000);
}

/// A store whose chunks are so small that a few megabytes take many seconds.
fn slow_store() -> Store {
    let store = Store::new();
    store.syscalls(&[], &["open big wc", "open other wc"]).ok();
    store.execute("UPDATE fs_config SET value = '16' WHERE key = 'chunk_size'");
    store
}

/// Asserts that the time limit cuts the last step short, and returns the size of `/big`.
#[track_caller]
fn size_after_timeout(store: &Store, steps: &[&str]) -> u64 {
    let outcome = store.syscalls(&["--timeout", "0.5"], steps);
    outcome.exits(124).says("--timeout");
    let rows = store.rows(2);
    assert_eq!(rows[rows.len() - 3].error.as_deref(), Some("EINTR"));
    store.assert_sound();
    let size =
        store.value("SELECT size FROM fs_inode JOIN fs_dentry USING (ino) WHERE name = 'big'");
    assert_eq!(
        store.value::<u64>("SELECT sum(length(data)) FROM fs_data"),
        size
    );
    size
}

#[test]
fn the_time_limit_holds_while_a_file_grows() {
    let steps = ["open big w", "truncate 4 1000000000"];
    assert!((1..1_000_000_000).contains(&size_after_timeout(&slow_store(), &steps)));
}

#[track_caller]
fn assert_removal_is_cut_short(step: &str) {
    const SIZE: u64 = 3_200_000;
    let store = slow_store();
    store.execute(&format!(
        "UPDATE fs_inode SET size = {SIZE} WHERE ino = 2;
         WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {SIZE} / 16)
         INSERT INTO fs_data SELECT 2, i, CAST(format('%016d', i) AS BLOB) FROM n"
    ));
    let left = size_after_timeout(&store, &[step]);
    let kept = "SELECT count(*) * 16 FROM tape_journal WHERE kind = 'chunk' AND old_state NOT NULL";
    assert_eq!(left + store.value::<u64>(kept), SIZE);
}

#[test]
fn the_time_limit_holds_while_a_file_is_unlinked() {
    assert_removal_is_cut_short("unlink big");
}

#[test]
fn the_time_limit_holds_while_a_file_is_replaced() {
    assert_removal_is_cut_short("rename other big");
}

#[test]
fn a_large_file_is_emptied_only_if_it_really_goes() {
    let store = slow_store();
    store.expect_syscalls(
        &[],
        "open big w          -> 4
         truncate 4 200000   -> ok
         close 4             -> ok
         mkdir dir           -> ok
         unlink big/         -> ENOTDIR
         rename dir big      -> ENOTDIR
         rename missing big  -> ENOENT
         rename other/ big   -> ENOTDIR
         rename big big      -> ok
         link big twin       -> ok
         rename twin big     -> ok
         unlink twin         -> ok
         open big r          -> 4
         unlink big          -> ok
         fstat 4             -> file size=200000 links=0",
    );
    store.assert_sound();
}

#[test]
fn a_small_limit_holds_where_several_tables_begin_a_page_at_once() {
    let original = Store::new();
    original.shell("mkdir z; head -c1 /dev/urandom >y");
    let script = "n=$(printf %0200d 1); while :; do mkdir -p $n/$n/$n/$n; cd $n; done";
    for limit in (128 << 10..=256 << 10).step_by(16 << 10) {
        let store = original.copy();
        (store.sh(&["--max-store", &limit.to_string()], script)).exits(137);
        let grown = store.size() - original.size();
        assert!(grown <= limit, "{grown} of {limit}");
    }
    assert_eq!(original.sh(&["--max-store", "40K"], "echo a").ok(), "a\n");
}
