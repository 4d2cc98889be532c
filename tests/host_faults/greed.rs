//! Allocations that the guest sizes, handles without end, and work that no limit counts.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{COMPONENT, scenario};
use crate::support::{Outcome, Store, guest, module};

/// Less than the 120 MiB that the guests pass.
const MOST_KIBIBYTES: u64 = 100 << 10;

/// Runs a guest that prints `lines` and then waits for input, and asserts the host's peak memory.
#[track_caller]
fn assert_host_stays_small(arguments: &[&str], lines: &[&str]) {
    let store = Store::new();
    // This run may have to compile, which takes memory.
    store.run(arguments).ok();
    let mut command = store.command(&[&["run"], arguments].concat());
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut host = command.spawn().unwrap();
    let printed = BufReader::new(host.stdout.as_mut().unwrap()).lines();
    let printed: Vec<_> = printed.take(lines.len()).map(Result::unwrap).collect();
    let status = fs::read_to_string(format!("/proc/{}/status", host.id())).unwrap();
    Outcome::wait_for(host).ok();
    assert_eq!(printed, lines);
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak: u64 = peak.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    assert!(peak < MOST_KIBIBYTES, "the host took {peak} KiB");
    store.assert_sound();
}

#[test]
fn no_length_in_preview_1_sizes_an_allocation() {
    let (steps, results): (Vec<_>, Vec<_>) = [
        ("open dev/null w", "4"),
        ("open file rwct", "5"),
        ("pwrite 5 0 abc", "3"),
        ("open dev/fd rd", "6"),
        ("huge write 4", "125829120"),
        ("huge read 5", "3"),
        ("huge readdir 6", "126"),
        ("huge vectors 4", "EINVAL"),
        ("huge poll 0", "EINVAL"),
        ("huge mkdir 3", "ENAMETOOLONG"),
        ("huge symlink 3", "ENAMETOOLONG"),
    ]
    .into_iter()
    .unzip();
    let program = guest("syscalls");
    assert_host_stays_small(&[&[&*program], &*steps, &["read 0 1"]].concat(), &results);
}

#[test]
fn no_length_in_preview_2_sizes_an_allocation() {
    assert_host_stays_small(&[&COMPONENT, "huge-arguments"], &["waiting"]);
}

#[test]
fn a_components_large_write_is_whole() {
    let store = Store::new();
    scenario(&store, &[], "large-writes").ok();
    let bytes: Vec<u8> = (0..251).cycle().take(2_500_000).collect();
    assert!(store.read("/file") == bytes.repeat(2));
    store.assert_sound();
}

#[test]
fn a_huge_listing_is_whole_and_takes_several_rows() {
    let store = Store::new();
    let names: Vec<_> = (0..4000).map(|number| format!("{number:0255}")).collect();
    let first = store.host_file(&format!("many/{}", names[0]), "");
    for name in &names[1..] {
        fs::hard_link(&first, first.with_file_name(name)).unwrap();
    }
    store.tapebox(&["put", "many", "/many"]).ok();
    let listed = store.syscalls(&[], &["open many rd", "readdir 4 5000000"]);
    assert!(listed.ok() == format!("4\n. .. {}\n", names.join(" ")));
    let rows = store.rows(2);
    let listings = rows.iter().filter(|row| row.name == "sys.readdir");
    assert_eq!(listings.count(), 2);
    store.assert_sound();
}

#[test]
fn what_the_host_keeps_for_a_component_counts_as_its_memory() {
    let store = Store::new();
    for name in ["random-bytes", "listings"] {
        let outcome = scenario(&store, &["--memory", "16M"], name);
        outcome.exits(137).says("--memory");
    }
    assert!(store.rows(1).iter().all(|row| row.name != "sys.random"));
    store.assert_sound();
}

#[test]
fn descriptors_run_out() {
    let store = Store::new();
    let opens: String = (4..1024).map(|fd| format!("open . rd -> {fd}\n")).collect();
    let script = opens
        + "open new wc -> EMFILE
           close 9     -> ok
           open new r  -> ENOENT
           open . rd   -> 9";
    store.expect_syscalls(&[], &script);
    scenario(&store, &[], "descriptors").ok();
    store.assert_sound();
}

#[test]
fn a_components_other_resources_run_out_too() {
    let store = Store::new();
    for name in ["pollables", "streams", "file-streams"] {
        let outcome = scenario(&store, &[], name);
        outcome.exits(134).says("at most 16384");
        assert_eq!(outcome.text().lines().last(), Some("16"));
    }
    store.assert_sound();
}

#[test]
fn a_dropped_resource_gives_its_room_back() {
    let store = Store::new();
    scenario(&store, &["--memory", "16M"], "churn").ok();
    store.assert_sound();
}

#[test]
fn a_poll_has_a_largest_size() {
    let store = Store::new();
    store.expect_syscalls(
        &[],
        "polls 4096 -> 4096
         polls 4097 -> EINVAL
         polls 0    -> EINVAL",
    );
    let outcome = scenario(&store, &[], "polls");
    assert_eq!(outcome.exits(134).says("at most 4096").text(), "4096\n");
    let outcome = scenario(&store, &[], "huge-poll");
    outcome.exits(134).says("at most 4096");
    store.assert_sound();
}

#[test]
fn the_time_limit_counts_the_hosts_work() {
    let polls = module(
        r#"(module
            (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 6)
            (func (export "_start") (loop (br_if 0 (i32.eqz
                (call $poll (i32.const 0) (i32.const 0x30000) (i32.const 4096) (i32.const 0x50000)))))))"#,
    );
    let store = Store::new();
    store.run(&["--timeout", "0.2", &polls]).exits(124);
    for name in ["endless-polls", "endless-flushes"] {
        scenario(&store, &["--timeout", "0.2"], name).exits(124);
    }
    store.assert_sound();
}

#[test]
fn renumbering_leaks_neither_descriptors_nor_files() {
    let store = Store::new();
    let again = "open file wc -> 5\n renumber 5 4 -> ok\n unlink file -> ok\n";
    let script = format!("open . rd -> 4\n{}close 5 -> EBADF", again.repeat(1100));
    store.expect_syscalls(&[], &script);
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_inode"), 1);
    store.assert_sound();
}

#[test]
fn any_descriptor_can_be_renumbered_onto_any_other() {
    let store = Store::new();
    store.expect_syscalls(
        &[],
        "open file rwc          -> 4
         renumber 3 3           -> ok
         renumber 9 9           -> EBADF
         renumber 4 4294967295  -> EBADF
         renumber 4294967295 4  -> EBADF
         renumber 4 2           -> ok
         renumber 2 4           -> EBADF
         write 2 text           -> 4
         renumber 3 0           -> ok
         preopen 0              -> /
         preopen 3              -> EBADF
         renumber 2 0           -> ok
         preopen 0              -> EBADF
         pread 0 0 9            -> text",
    );
    store.assert_sound();
}
