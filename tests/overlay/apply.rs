//! `apply`.

use std::process::Stdio;
use std::time::Duration;

use super::{MOUNT, Mounted, STATE};
use crate::support::{assert_applies, noise};

const WORK: &str = "echo more >> a.txt; rm b.txt; mv src/deep moved; chmod 700 run.sh docs
    mkdir -p new/empty; echo n > new/file; ln new/file new/twin; ln -s file new/link
    rmdir empty; echo file > empty; rm numbers; mkdir numbers; echo 1 > numbers/1; chmod 500 numbers";

/// A store with `WORK` pending, and beside it `expected`, in which real bash has done it.
fn worked() -> Mounted {
    let store = Mounted::new();
    store.snapshot("expected");
    store.bash("expected", WORK).ok();
    store.sh(WORK).ok();
    store
}

#[test]
fn gives_the_tree_that_bash_gave_and_clears_it() {
    let store = worked();
    let diff = store.tapebox(&["diff", "1"]).ok();
    store.apply(&[]).exits(0).says("as run 2");
    store.assert_host_is("expected");
    store.assert_cleared();
    store.apply(&[]).exits(0).says("nothing was applied");
    assert_eq!(store.tapebox(&["diff", "1"]).ok(), diff);
    assert_eq!(store.tapebox(&["diff", "2"]).ok(), "");
    store.on_host("echo later > a.txt; echo back > b.txt");
    assert_eq!(store.sh("cat a.txt b.txt").ok(), "later\nback\n");
    store.assert_sound();
}

#[test]
fn a_dry_run_is_one_patch_of_all_runs_and_writes_nothing() {
    let store = worked();
    let second = "sed -i s/one/uno/ a.txt; printf '\\0\\1' >> docs/zeros";
    store.sh(second).ok();
    store.bash("expected", second).ok();
    let patched = store.snapshot("patched");
    store.snapshot("before");
    store.assert_unchanged_by(|| {
        let patch = store.apply(&["--dry-run"]);
        assert!(patch.ok().contains("rename to moved/er/file"), "{patch}");
        assert_applies(&patch, &patched, &store.host("expected"));
    });
    store.assert_host_is("before");
}

#[test]
fn a_dry_run_shows_the_unusual_mode_of_a_new_directory() {
    let store = Mounted::new();
    store.sh("mkdir -m 777 open; echo > open/file").ok();
    let patch = store.apply(&["--dry-run"]).ok();
    let start = "# gave the mode 0777 to /work/open\ndiff --git a/open/file";
    assert!(patch.starts_with(start), "{patch}");
    assert_eq!(store.pending(), "A\topen/file\n");
}

#[test]
fn takes_only_the_chosen_paths() {
    let store = worked();
    store
        .apply(&["a.txt", "/work/new/file", "src/deep/er/file"])
        .ok();
    let seen = store.on_host("cat a.txt b.txt; ls new src/deep/er");
    assert_eq!(seen, "one\nmore\ntwo\nnew:\nfile\n\nsrc/deep/er:\n");
    assert!(!store.pending().contains("a.txt") && store.pending().contains("D\tb.txt"));
    store
        .apply(&["a.txt"])
        .exits(125)
        .says("nothing is pending at /work/a.txt");
    store.apply(&["../x"]).exits(125).says("is not in /work");
    store.apply(&[]).ok();
    assert_eq!(store.on_host("diff -r . ../expected"), "");
    store.assert_cleared();
    store.assert_sound();
}

#[test]
fn discards_by_path_and_that_can_be_undone() {
    let store = worked();
    let all = store.pending();
    store
        .apply(&["--discard", "a.txt", "b.txt", "src/deep/er/file", "new"])
        .exits(0)
        .says("as run 2");
    assert_eq!(
        store.sh("cat a.txt b.txt src/deep/er/file; ! ls new").ok(),
        "one\ntwo\nbottom\n"
    );
    let changed = store
        .tapebox(&["diff", "2", "--name-status", "/work/a.txt", "/work/b.txt"])
        .ok();
    assert_eq!(changed, "M\t/work/a.txt\nA\t/work/b.txt\n");
    store.tapebox(&["undo", "2"]).ok();
    assert_eq!(store.pending(), all);
    store.apply(&["--discard"]).ok();
    assert_eq!(store.pending(), "");
    assert_eq!(store.sh(STATE).ok(), store.on_host(STATE));
    store.assert_sound();
}

#[test]
fn refuses_what_the_host_has_changed_and_writes_nothing() {
    for (change, path) in [
        (
            "cp -p a.txt ../t; echo ONE > a.txt; touch -r ../t a.txt",
            "a.txt",
        ),
        ("rm a.txt", "a.txt"),
        ("chmod 600 a.txt", "a.txt"),
        ("echo edited > b.txt", "b.txt"),
        ("mkdir new; echo theirs > new/file", "new/file"),
        ("echo theirs > new", "new"),
        ("echo theirs > src/deep/added", "src/deep/added"),
    ] {
        let store = worked();
        store.on_host(change);
        store.snapshot("before");
        store.apply(&["--dry-run"]).exits(1).says(path);
        let listed = store.apply(&["--dry-run", "--name-status"]);
        assert!(listed.exits(1).says(path).text().contains("\tb.txt\n"));
        store.apply(&[]).exits(1).says(&format!("  {path}\n"));
        store.assert_host_is("before");
        assert_eq!(store.log().len(), 1);
    }
}

#[test]
fn is_not_put_off_by_times_or_other_files() {
    let store = worked();
    let elsewhere = "touch a.txt b.txt; echo edited > src/main.rs; echo x > docs/theirs";
    store.on_host(elsewhere);
    store
        .bash(
            "expected",
            "echo edited > src/main.rs; echo x > docs/theirs",
        )
        .ok();
    store.apply(&[]).ok();
    store.assert_host_is("expected");
}

#[test]
fn does_not_bring_back_a_directory_to_remove_a_file_from_it() {
    for on_host in ["rm -r src", "rm -r src; echo > src"] {
        let store = Mounted::new();
        store.sh("rm src/deep/er/file").ok();
        store.on_host(on_host);
        store.snapshot("before");
        assert_eq!(store.pending(), "");
        store.apply(&[]).ok();
        store.assert_host_is("before");
        store.assert_cleared();
    }
}

#[test]
fn leaves_out_git_unless_asked() {
    let store = Mounted::new();
    store.on_host("mkdir -p .git/hooks docs/.git; echo c > docs/.git/config");
    store
        .sh("ln -s .git/hooks h; echo x | tee h/pre-commit a.txt src/.GIT; rm -r h docs")
        .ok();
    assert!(
        !store
            .apply(&["--dry-run"])
            .says(".git")
            .ok()
            .contains("pre-commit")
    );
    store.apply(&[]).exits(0).says("--git");
    assert_eq!(
        store.on_host("cat a.txt; ls -A .git/hooks docs; ! ls src/.GIT"),
        "x\n.git/hooks:\n\ndocs:\n.git\n"
    );
    store.apply(&["--git"]).ok();
    assert_eq!(
        store.on_host("cat .git/hooks/pre-commit src/.GIT; ! ls docs"),
        "x\nx\n"
    );
    store.assert_cleared();
}

#[test]
fn makes_nothing_set_user_id() {
    let store = Mounted::new();
    store.sh("cp run.sh tool; chmod 6755 tool").ok();
    store.apply(&[]).ok();
    assert_eq!(store.on_host("stat -c %a tool"), "755\n");
    store.assert_cleared();
}

#[test]
fn refuses_a_path_that_was_never_a_mount() {
    let store = Mounted::new();
    store.shell("mkdir /work; echo x > /work/x");
    store
        .apply(&[])
        .exits(125)
        .says("no directory has been mounted at /work");
}

#[test]
fn finishes_after_being_killed_at_any_point() {
    let store = worked();
    store.host_file("noise", noise(3, 200_000));
    let many = "for n in $(seq 60); do mkdir d$n; cp ../noise d$n/f; done";
    store.tapebox(&["put", "noise", "/noise"]).ok();
    store.sh(many).ok();
    store.bash("expected", many).ok();
    for step in [1, 20, 40] {
        let mut child = store
            .command(&["apply", MOUNT])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let made = || std::fs::read_dir(store.repo()).unwrap().count();
        while made() < 8 + step && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    store.apply(&[]).ok();
    store.assert_host_is("expected");
    store.assert_cleared();
    store.assert_sound();
}

#[test]
fn finishes_when_only_the_clearing_was_lost() {
    let store = worked();
    std::fs::copy(store.path(), store.host("earlier.db")).unwrap();
    store.apply(&[]).ok();
    std::fs::rename(store.host("earlier.db"), store.path()).unwrap();
    store.apply(&[]).ok();
    store.assert_host_is("expected");
    store.assert_cleared();
}
