//! `diff`, `undo`, `fork`, `gc`, `export` and dry runs over an overlay.

use super::{Mounted, STATE};

const WORK: &str =
    "sed -i s/one/uno/ a.txt; echo x >> numbers; rm b.txt; mv src/deep moved; echo n > docs/new";
const CHANGES: &str = "M\t/work/a.txt\nD\t/work/b.txt\nA\t/work/docs/new\nA\t/work/moved/er/file\n\
                       M\t/work/numbers\nD\t/work/src/deep/er/file\n";

#[test]
fn diff_is_against_the_hosts_files() {
    let store = Mounted::new();
    let (patched, expected) = (store.snapshot("patched"), store.snapshot("expected"));
    store.bash("expected", WORK).ok();
    store.sh(WORK).ok();
    std::fs::remove_dir_all(store.repo()).unwrap();
    assert_eq!(store.tapebox(&["diff", "1", "--name-status"]).ok(), CHANGES);
    let patch = store.assert_patch(&["1", "--relative", "/work"], &patched, &expected);
    assert!(
        patch.contains("-one\n+uno\n") && patch.contains("-two\n"),
        "{patch}"
    );
    store.tapebox(&["export", "1", "export.db"]).ok();
    assert_eq!(
        store
            .tapebox(&["--db", "export.db", "diff", "1", "--relative", "/work"])
            .ok(),
        patch
    );
}

#[test]
fn undo_brings_the_host_back_and_can_be_undone() {
    let store = Mounted::new();
    store.sh(WORK).ok();
    store.tapebox(&["undo", "1"]).ok();
    assert_eq!(store.pending(), "");
    assert_eq!(store.sh(STATE).ok(), store.on_host(STATE));
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_whiteout"), 0);
    store.tapebox(&["undo", "2"]).ok();
    assert_eq!(store.pending(), CHANGES.replace("/work/", ""));
    store.tapebox(&["undo", "4"]).ok();
    store.on_host("echo newer > a.txt");
    assert_eq!(store.sh("cat a.txt").ok(), "newer\n");
    store.assert_sound();
}

#[test]
fn what_was_applied_is_not_undone_in_silence() {
    let store = Mounted::new();
    store.sh(WORK).ok();
    store.apply(&[]).ok();
    store.tapebox(&["undo", "1"]).exits(1).says("/work/a.txt");
    store.tapebox(&["undo", "2"]).says("/work/a.txt");
}

#[test]
fn a_dry_run_leaves_no_copy_and_has_a_diff() {
    let store = Mounted::new();
    store.shell("true");
    let before = store.file_tables();
    store.sh_with(&["--dry-run"], WORK).ok();
    assert_eq!(store.file_tables(), before);
    assert_eq!(store.tapebox(&["diff", "2", "--name-status"]).ok(), CHANGES);
    assert!(store.tapebox(&["diff", "2"]).ok().contains(" 40000\n+x\n"));
    store.sh(WORK).ok();
    assert_eq!(
        store.tapebox(&["diff", "3"]).ok(),
        store.tapebox(&["diff", "2"]).ok()
    );
    store.assert_sound();
}

#[test]
fn a_dry_run_ties_no_path_to_its_host() {
    let store = Mounted::new();
    store.shell("mkdir /work; echo mine > /work/mine");
    store.sh_with(&["--dry-run"], WORK).ok();
    store.snapshot("other");
    let seen = store.run(&["--mount", "other:/work", "cat", "/work/mine", "/work/b.txt"]);
    assert_eq!(seen.ok(), "mine\ntwo\n");
    store.assert_sound();
}

#[test]
fn undo_brings_no_change_back_over_another_host() {
    let store = Mounted::new();
    store.sh("echo n > new").ok();
    store.apply(&["--discard"]).ok();
    store.snapshot("other");
    store.run(&["--mount", "other:/work", "true"]).ok();
    store.tapebox(&["undo", "2"]).exits(1).says("/work/new");
    store.sh("true").ok();
    store.tapebox(&["undo", "2"]).ok();
    assert_eq!(store.pending(), "A\tnew\n");
}

#[test]
fn a_fork_has_what_was_pending_then() {
    let store = Mounted::new();
    store.sh("echo x >> run.sh").ok();
    store.sh(WORK).ok();
    store.apply(&["--discard"]).ok();
    for (run, count) in [("1", 1), ("2", 7), ("3", 0)] {
        let fork = format!("fork{run}.db");
        store.tapebox(&["fork", &fork, "--at", run]).ok();
        let pending = store
            .apply(&["--db", &fork, "--dry-run", "--name-status"])
            .ok();
        assert_eq!(pending.lines().count(), count, "{pending}");
        store.tapebox(&["--db", &fork, "check"]).ok();
    }
}

#[test]
fn pending_changes_outlive_gc() {
    let store = Mounted::new();
    store.sh(WORK).ok();
    let patch = store.apply(&["--dry-run"]).ok();
    store.sh("echo x >> src/lib.rs").ok();
    store.tapebox(&["gc", "1"]).ok();
    store.tapebox(&["undo", "2"]).ok();
    assert_eq!(store.apply(&["--dry-run"]).ok(), patch);
    store.apply(&[]).ok();
    store.assert_sound();
}
