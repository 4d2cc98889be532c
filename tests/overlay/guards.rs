//! What `apply` must not do to the host.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::{MOUNT, Mounted};
use crate::support::Outcome;

/// Applies as a user whom modes hold back, even if the tests run as root.
fn apply_unprivileged(store: &Mounted) -> Outcome {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let mut command = store.command(&["apply", MOUNT]);
    // SAFETY: it is one system call, which fails for a user who lacks the capability anyway.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
            Ok(())
        });
    }
    Outcome::of(&mut command, b"")
}

#[test]
fn a_closed_directory_is_refused_before_anything_is_written() {
    let store = Mounted::new();
    store.on_host("chmod 555 src");
    store.sh("rm b.txt; echo x | tee a.txt src/lib.rs").ok();
    store.snapshot("before");
    let refused = apply_unprivileged(&store);
    refused.exits(125).says("repo/src: Permission denied");
    store.assert_host_is("before");
    store.on_host("chmod 755 src");
    apply_unprivileged(&store).ok();
    assert_eq!(store.on_host("cat src/lib.rs; ! ls b.txt"), "x\n");
}

#[test]
fn closed_directories_are_removed_even_if_one_was_opened_already() {
    let store = Mounted::new();
    store.on_host("chmod 555 src/deep src/deep/er docs");
    store.sh("rm -rf src/deep docs; echo file > docs").ok();
    store.on_host("chmod 755 src/deep");
    apply_unprivileged(&store).ok();
    assert_eq!(store.on_host("cat docs; ! ls src/deep"), "file\n");
    store.assert_cleared();
}

#[test]
fn a_file_that_is_saved_meanwhile_is_not_overwritten() {
    let store = Mounted::new();
    let work = "for n in $(seq 1000 1300); do echo $n > a$n; done; echo ours >> run.sh";
    store.sh(work).ok();
    let mut command = store.command(&["apply", MOUNT]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !store.repo().join("a1000").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    let path = store.repo().join("run.sh");
    let mut file = OpenOptions::new().append(true).open(&path).unwrap();
    file.write_all(b"theirs\n").unwrap();
    let was_whole = child.wait().unwrap().success();
    let text = fs::read_to_string(path).unwrap();
    assert!(text.ends_with("theirs\n"), "{text}");
    assert_eq!(text.contains("ours"), was_whole);
}

#[test]
fn a_set_user_id_bit_can_be_taken_away() {
    let store = Mounted::new();
    store.on_host("chmod 4755 run.sh");
    store.sh("chmod u-s run.sh").ok();
    store.apply(&[]).ok();
    assert_eq!(store.on_host("stat -c %a run.sh"), "755\n");
}

#[test]
fn no_new_name_leads_into_git() {
    let store = Mounted::new();
    store.on_host("mkdir -p .git/hooks; echo hook > .git/hooks/pre-commit");
    store.sh("ln .git/hooks/pre-commit build.log").ok();
    store.apply(&[]).ok();
    let script = "cat build.log; echo other > build.log; cat .git/hooks/pre-commit";
    assert_eq!(store.on_host(script), "hook\nhook\n");
}
