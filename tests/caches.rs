//! What a run keeps in memory or does ahead of time never shows in its answers.

use std::fs;
use std::process::Command;

use tapebox::Pool;

use crate::support::{Outcome, Row, Store, noise};

/// Runs the script on the directory `tree` in tapebox and then in bash.
#[track_caller]
fn assert_as_in_bash(store: &Store, script: &str) {
    store.tapebox(&["put", "tree", "/tree"]).ok();
    let ours = store.sh(&["--cwd", "/tree"], script);
    let mut bash = Command::new("bash");
    bash.args(["-c", script]).current_dir(store.host("tree"));
    let theirs = Outcome::of(&mut bash, b"");
    assert!(!theirs.stdout.is_empty());
    assert_eq!(ours.text(), theirs.text(), "{script}");
    store.assert_sound();
}

#[test]
fn files_that_change_just_ahead_of_a_reader_are_read_as_they_are() {
    const FILES: u64 = 150;
    // More than the cache holds, so that changes reach the store and leave the cache.
    const FLUSH: &str = "head -c 17000000 /dev/zero > large; rm large";
    for seed in 0..2 {
        let (store, mut random) = (Store::new(), fastrand::Rng::with_seed(seed));
        let mut script = String::new();
        for file in 0..FILES {
            let size = *random.choice(&[0, 900, 9000, 9000, 150_000]).unwrap();
            store.host_file(&format!("tree/{file:03}"), noise(file, size));
            script += &format!("cksum {file:03}\n");
            let ahead = format!("{:03}", (file + random.u64(1..6)) % FILES);
            script += &match random.u8(0..40) {
                0 => format!("echo new 1<> {ahead}; {FLUSH}\n"),
                1 => format!("echo new 1<> {ahead}\n"),
                2 => format!("echo more >> {ahead}\n"),
                3 => format!("truncate -s 10 {ahead}; truncate -s 9000 {ahead}\n"),
                4 => format!("cp {file:03} copy; mv copy {ahead}\n"),
                _ => String::new(),
            };
        }
        assert_as_in_bash(&store, &script);
    }
}

/// Directories of `sizes` files, with some empty ones and deeper ones among them.
fn make_directories(store: &Store, sizes: impl IntoIterator<Item = u64>) {
    for (dir, files) in sizes.into_iter().enumerate() {
        fs::create_dir_all(store.host(format!("tree/{dir:03}/empty"))).unwrap();
        for file in 0..files {
            let below = if file % 5 == 4 { "sub/" } else { "" };
            let text = format!("{dir} {file}\n").repeat(300);
            store.host_file(&format!("tree/{dir:03}/{below}{file:03}"), text);
        }
    }
}

#[test]
fn directories_that_change_just_ahead_of_a_walk_are_listed_as_they_are() {
    const DIRECTORIES: u64 = 120;
    for seed in 0..3 {
        let (store, mut random) = (Store::new(), fastrand::Rng::with_seed(seed));
        make_directories(&store, (0..DIRECTORIES).map(|_| random.u64(5..12)));
        let mut script = String::new();
        for dir in 0..DIRECTORIES {
            script += &format!("echo {dir:03}/*\n");
            let ahead = format!("{:03}", (dir + random.u64(1..40)) % DIRECTORIES);
            script += &match random.u8(0..8) {
                0 => format!(": > {ahead}/new{dir}\n"),
                1 => format!("rm -f {ahead}/001\n"),
                2 => format!("mv {ahead}/002 {ahead}/empty/{dir}\n"),
                3 => format!("echo more >> {ahead}/003\n"),
                4 => format!("rm -rf {ahead}/sub; ln -s 000 {ahead}/sub\n"),
                _ => String::new(),
            };
        }
        script += "find . -type f -printf '%p %s\\n' -o -printf '%p %y\\n' | LC_ALL=C sort";
        assert_as_in_bash(&store, &script);
    }
}

#[test]
fn directories_of_any_size_are_walked_whole_and_read_again_without_new_payloads() {
    let store = Store::new();
    // With its two subdirectories, that of 317 has the most entries that are loaded ahead.
    let sizes = [
        9, 9, 9, 9, 9, 0, 316, 9, 9, 9, 9, 317, 9, 9, 9, 9, 318, 9, 9, 9, 9, 700, 1,
    ];
    make_directories(&store, sizes);
    let script = "grep -rc 1 . | LC_ALL=C sort | cksum; find . | wc -l";
    assert_as_in_bash(&store, script);
    // The short ones are random seeds.
    let payloads = || store.value::<u64>("SELECT count(*) FROM tape_payloads WHERE size > 16");
    let (before, first) = (payloads(), store.tapebox(&["replay", "2"]).ok());
    assert_eq!(store.sh(&["--cwd", "/tree"], script).ok(), first);
    assert_eq!(payloads(), before);
    store.assert_sound();
}

#[test]
fn files_that_are_on_the_tape_are_read_as_they_are_after_a_change_ahead() {
    let store = Store::new();
    make_directories(&store, [200]);
    store.tapebox(&["put", "tree", "/first"]).ok();
    store.shell("grep -rc 1 /first");
    let script = "cd 000; all=([0-9]*)
        for i in ${!all[@]}; do
            read -r line < ${all[i]}; echo $line
            ((i % 23 != 22)) || echo changed $i > ${all[(i + 9) % 160]}
        done";
    assert_as_in_bash(&store, script);
}

#[test]
fn a_name_ahead_of_a_walk_may_be_longer_than_linux_allows() {
    let store = Store::new();
    make_directories(&store, [4; 30]);
    store.tapebox(&["put", "tree", "/tree"]).ok();
    store.execute(
        "UPDATE fs_dentry SET name = printf('%.300c', 'n') WHERE name = '001' AND parent_ino =
         (SELECT ino FROM fs_dentry WHERE name = '020')",
    );
    let names = store.shell("for dir in /tree/*; do cd $dir; echo *; done");
    let mut expected = vec!["000 001 002 003 empty".to_owned(); 30];
    expected[20] = format!("000 002 003 empty {}", "n".repeat(300));
    assert_eq!(Vec::from_iter(names.lines()), expected);
}

#[test]
fn a_bad_row_ahead_of_a_walk_fails_only_whoever_gets_that_far() {
    let store = Store::new();
    make_directories(&store, [9; 30]);
    store.tapebox(&["put", "tree", "/tree"]).ok();
    store.execute(
        "UPDATE fs_dentry SET name = x'ff' WHERE name = '003' AND parent_ino =
         (SELECT ino FROM fs_dentry WHERE name = '020')",
    );
    let count = |dirs: &str| store.sh(&[], &format!("grep -rl '' /tree/{dirs} | wc -l"));
    assert_eq!(count("0[01]?").ok(), "180\n");
    count("0??").exits(125).says("damaged");
}

#[test]
fn a_path_that_was_just_walked_follows_its_directories() {
    let store = Store::new();
    store.host_file("tree/a/b/c/file", "first\n");
    store.host_file("tree/a/other/c/file", "second\n");
    let changes = [
        "mv a/b a/moved",
        "ln -s other a/b",
        "rm a/b; mv a/moved a/b",
        "mv a/b/c/file a/b/c/renamed; ln -s ../../other/c/file a/b/c/file",
        "rm -r a/b/c",
        "echo third > a/b/c",
        "rm a/b/c; mkdir a/b/c",
        "mv -T a/other/c a/b/c",
    ];
    let look = "cat a/b/c/file a/b/c//file a/b/c/../c/./file; echo $? a/b/c/* a/*/ a/b/c/../*";
    let script = changes.map(|change| format!("{look}; cat a/b/c/file; {change}; {look}\n"));
    assert_as_in_bash(&store, &script.concat());
}

#[test]
fn a_long_run_has_its_rows_in_order_and_its_replay_names_the_one_that_differs() {
    let store = Store::new();
    store.shell("for i in {1..3000}; do [ -e /n$i ] || ((i % 1300)) || : > /$i; done");
    let rows = store.rows(1);
    let number = |row: &Row| {
        row.parameters["path"]
            .as_str()?
            .strip_prefix("/n")?
            .parse()
            .ok()
    };
    let numbers: Vec<u32> = rows.iter().filter_map(number).collect();
    assert_eq!(numbers, Vec::from_iter(1..=3000));
    store.assert_sound();

    let call = 1 + rows
        .iter()
        .position(|row| number(row) == Some(2500))
        .unwrap();
    store.execute(&format!(
        "UPDATE tool_calls SET error = 'x' WHERE id = {call}"
    ));
    let replay = store.tapebox(&["replay", "1"]);
    replay.exits(1).says(&format!("differs at call {call}\n"));
}

#[test]
fn a_process_that_can_start_no_thread_does_the_work_itself() {
    let store = Store::new();
    store.shell("seq 200000 > large");
    let without_threads = |arguments: &[&str]| {
        let mut command = store.command(arguments);
        // No stack of this size can be mapped.
        command.env("RUST_MIN_STACK", (1u64 << 60).to_string());
        Outcome::of(&mut command, b"")
    };
    let script = "grep -c 7 large > count; for ((i = 0; i < 2000; i++)); do : < /dev/null; done";
    without_threads(&["sh", "-c", script]).ok();
    assert_eq!(store.read("/count"), b"81902\n");
    without_threads(&["replay", "2"]).says("identical").ok();
}

#[test]
fn a_store_that_is_made_for_short_runs_has_small_pages() {
    let (plain, pooled) = (Store::new(), Store::new());
    let sandboxes = [plain.sandbox(), pooled.sandbox().pool(&Pool::default())];
    for sandbox in sandboxes {
        sandbox.run(tapebox::Command::new("true")).unwrap();
    }
    plain.tapebox(&["export", "1", "export.db"]).ok();
    let exported = plain.tapebox(&["--db", "export.db", "sql", "PRAGMA page_size"]);
    assert_eq!(exported.ok(), "4096\n");
    let sizes = [plain, pooled].map(|store| store.value::<u32>("PRAGMA page_size"));
    assert_eq!(sizes, [16_384, 4096]);
}
