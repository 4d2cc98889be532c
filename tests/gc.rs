//! `gc` frees what the selected runs alone need, and leaves no trace of it in the file.

use std::fs;

use crate::support::{Store, guest, noise};

/// Noise is stored as it is, so any of its pages would show.
fn holds_part_of(store: &Store, bytes: &[u8]) -> bool {
    let files =
        ["agent.db", "agent.db-wal"].map(|name| fs::read(store.host(name)).unwrap_or_default());
    let file = files.concat();
    (bytes.chunks_exact(1000)).any(|part| memchr::memmem::find(&file, &part[..24]).is_some())
}

#[test]
fn bytes_go_with_the_last_run_that_needs_them() {
    let (store, secret) = (Store::new(), noise(1, 150_000));
    store.write("/secret", &secret);
    store.run(&["md5sum", "/secret"]).ok();
    store.run(&["cat", "/secret"]).ok();
    store.run(&["true"]).ok();
    store.run(&["rm", "/secret"]).ok();
    store.tapebox(&["archive", "3"]).ok();
    let calls = || store.tapebox(&["sql", "SELECT * FROM tool_calls"]).ok();
    let before = (calls(), store.head(), store.size());

    for run in ["1", "5", "2"] {
        store.tapebox(&["gc", run]).exits(0).says("collected 1 run");
        assert!(store.tapebox(&["replay", "3"]).exits(0).stdout == secret);
        store.assert_sound();
    }
    // An idle reader keeps the log from being removed.
    let reader = store.connect();
    reader.execute_batch("SELECT * FROM tape_config").unwrap();
    assert!(holds_part_of(&store, &secret));
    store.tapebox(&["gc", "3"]).ok();
    assert!(!holds_part_of(&store, &secret));
    drop(reader);
    assert!(store.size() < before.2 - 140_000);
    assert!((calls(), store.head()) == (before.0, before.1));
    assert_eq!(store.value::<u64>("SELECT count(*) FROM tape_journal"), 0);
    store.assert_sound();
}

#[test]
fn replay_says_why_it_cannot_and_skips_such_runs_among_others() {
    let store = Store::new();
    (0..3).for_each(|_| drop(store.run(&["echo", "same"]).ok()));
    store.tapebox(&["gc", "..2"]).ok();
    store.tapebox(&["replay", "1"]).exits(125).says("collected");
    let all = store.tapebox(&["replay", "--all"]);
    all.exits(0).says("replayed 1 run").says("skipped 2");
    assert!(store.tapebox(&["trace", "1"]).ok().contains("write"));
}

#[test]
fn a_copy_of_what_is_still_in_a_file_is_freed_and_comes_back_when_needed() {
    let (store, contents) = (Store::new(), noise(1, 400_000));
    store.write("/file", &contents);
    store.run(&["md5sum", "/file"]).ok();
    store.run(&["true"]).ok();
    let before = store.size();
    store.tapebox(&["gc", "2"]).ok();
    assert!(store.size() < before - 390_000);
    store.run(&["--dry-run", "rm", "/file"]).ok();
    store.run(&["md5sum", "/file"]).ok();
    assert!(store.read("/file") == contents);
    store.assert_sound();
}

#[test]
fn tools_files_keys_and_sessions_outlive_every_run() {
    let store = Store::new();
    store
        .tapebox(&["tool", "add", "probe", &guest("syscalls")])
        .ok();
    store.tapebox(&["kv", "set", "key", "1"]).ok();
    store.shell_in("a", "word=earlier");
    store.shell_in("a", "word=later; mkdir /d; cd /d; echo text > file");
    store.shell_in("b", "word=other");
    store
        .tapebox(&["sh", "--session", "a", "--dry-run", "-c", "word=dry"])
        .ok();
    store.tapebox(&["gc", "--all"]).ok();
    let kept = "SELECT count(*) FROM tape_payloads WHERE data NOT NULL";
    assert_eq!(store.value::<u64>(kept), 3);
    assert_eq!(
        store.shell_in("a", "echo $word; cat file; kv get key"),
        "later\ntext\n1\n"
    );
    assert_eq!(store.shell_in("b", "echo $word"), "other\n");
    store.run(&["probe", "mkdir made"]).ok();
    store.assert_sound();
}

#[test]
fn a_fork_between_collected_runs_has_the_sessions_of_its_time() {
    let store = Store::new();
    store.shell_in("a", "word=first");
    store.shell_in("a", "word=second");
    store.write("/f", "x");
    store.shell_in("a", "word=third");
    store.tapebox(&["gc", "2..", "--session", "a"]).ok();
    let fork = store.fork(&["--at", "3"]);
    assert_eq!(fork.shell_in("a", "echo $word"), "second\n");
}

#[test]
fn a_fork_has_a_removed_tool_or_says_that_it_is_gone() {
    let store = Store::new();
    (store.tapebox(&["tool", "add", "probe", &guest("syscalls")])).ok();
    store.write("/f", "x");
    store.tapebox(&["tool", "remove", "probe"]).ok();
    store.tapebox(&["gc", "3"]).ok();
    (store.fork(&["--at", "2"]).run(&["probe", "mkdir made"])).ok();
    store.tapebox(&["gc", "1"]).ok();
    (store.tapebox(&["fork", "new.db", "--at", "2"]).exits(125)).says("the tool probe");
}

#[test]
fn data_that_a_remaining_run_lacks_is_still_damage() {
    let original = Store::new();
    original.write("/file", noise(1, 1000));
    original.write("/other", noise(2, 2000));
    original.run(&["md5sum", "/file"]).ok();
    original.run(&["md5sum", "/other"]).ok();
    original.write("/file", "new");
    original.tapebox(&["gc", "3"]).ok();
    for lost in ["size = 1000", "size = 2000", "size > 100000"] {
        let store = original.copy();
        store.execute(&format!(
            "UPDATE tape_payloads SET data = NULL WHERE {lost}"
        ));
        assert!(
            store
                .tapebox(&["check"])
                .exits(1)
                .text()
                .contains("is missing")
        );
    }
}

#[test]
fn nothing_is_collected_without_a_selection() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        store.tapebox(&["gc", "--all"]).exits(125).says("no store");
    });
    store.run(&["true"]).ok();
    store.assert_unchanged_by(|| {
        store.tapebox(&["gc"]).exits(125).says("--all");
        store.tapebox(&["gc", "9"]).exits(125).says("no run 9");
        store.tapebox(&["gc", "--all", "1"]).exits(125);
    });
    store
        .tapebox(&["gc", "--until", "1d"])
        .exits(0)
        .says("collected 0 runs");
    store.tapebox(&["replay", "1"]).ok();
}

#[test]
fn the_remaining_runs_keep_their_diffs_whichever_are_collected_or_exported() {
    let original = Store::new();
    let scripts = [
        "seq 30000 > /long; echo a > /a; echo b > /b",
        "cat /long /a /b > /dev/null",
        "echo end >> /long; echo c >> /a",
        "mv /a /b; ln -s b /link",
        "echo start | dd of=/long conv=notrunc",
        "rm /long; echo d > /b",
    ];
    scripts
        .iter()
        .for_each(|script| drop(original.shell_in("a", script)));
    let diff = |store: &Store, run: usize| store.tapebox(&["diff", &run.to_string()]).ok();
    let diffs: Vec<_> = (1..=scripts.len())
        .map(|run| diff(&original, run))
        .collect();

    let (export, mut random) = (Store::new(), fastrand::Rng::with_seed(1));
    let file = export.path();
    original
        .tapebox(&["export", "3..", file.to_str().unwrap()])
        .ok();
    for (store, first) in [(original.copy(), 1), (original, 1), (export, 3)] {
        let mut remaining: Vec<_> = (first..=scripts.len()).collect();
        random.shuffle(&mut remaining);
        while let Some(collected) = remaining.pop() {
            store.tapebox(&["gc", &collected.to_string()]).ok();
            for &run in &remaining {
                assert!(
                    diff(&store, run) == diffs[run - 1],
                    "{run} of {remaining:?}"
                );
            }
        }
        store.assert_sound();
    }
}
