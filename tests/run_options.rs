//! The options of `run` that shape what a guest sees and what is kept.

use std::os::unix::fs::symlink;

use crate::support::{Outcome, Store, guest, names_in};

#[test]
fn the_main_job_works_on_a_real_directory() {
    let store = Store::new();
    store.host_file("some-repo/README.md", "b\na\n");
    store.tapebox(&["put", "./some-repo", "/repo"]).ok();
    let sort = ["--cwd", "/repo", "sort", "-o", "sorted", "README.md"];
    assert_eq!(store.run(&sort).ok(), "");
    assert_eq!(store.read("/repo/sorted"), b"a\nb\n");
    let written = "SELECT DISTINCT parameters ->> 'path' FROM tool_calls WHERE name = 'sys.write'";
    assert_eq!(store.column::<String>(written), ["/repo/sorted"]);
    store.assert_sound();
}

#[test]
fn the_store_is_the_option_or_the_variable_or_agent_db() {
    let store = Store::new();
    let with_variable = |arguments| {
        let mut command = store.command(arguments);
        Outcome::of(command.env("TAPEBOX_DB", "variable.db"), b"").ok()
    };
    with_variable(&["--db", "option.db", "run", "true"]);
    assert_eq!(names_in(&store.host("")), ["option.db"]);
    with_variable(&["run", "true"]);
    assert_eq!(names_in(&store.host("")), ["option.db", "variable.db"]);
    store.run(&["true"]).ok();
    assert!(store.path().exists());
}

#[test]
fn options_after_the_tool_are_the_tools() {
    let store = Store::new();
    let words = ["--db", "x", "--dry-run", "--help", "", "a b"];
    let output = store.run(&[&["printf", "[%s]"], &words[..]].concat());
    assert_eq!(output.ok(), "[--db][x][--dry-run][--help][][a b]");
}

#[test]
fn cwd_is_the_working_directory_and_pwd() {
    let store = Store::new();
    store.write("/a/b/file", "here\n");
    assert_eq!(store.run(&["pwd"]).ok(), "/\n");
    assert_eq!(store.run(&["--cwd", "/a/b/", "pwd"]).ok(), "/a/b\n");
    let relative = store.run(&["--cwd", "/a/b", "cat", "file", "../b/file"]);
    assert_eq!(relative.ok(), "here\nhere\n");
    let variables = store.syscalls(&["--cwd", "/a/b"], &["environment"]);
    assert!(variables.ok().ends_with(" PWD=/a/b\n"));
}

#[test]
fn cwd_and_root_must_be_directories() {
    let store = Store::new();
    store.write("/file", "");
    for option in ["--cwd", "--root"] {
        for path in ["/missing", "/file"] {
            store.run(&[option, path, "true"]).exits(125).says(path);
        }
    }
    assert_eq!(store.log().len(), 1);
}

#[test]
fn the_environment_is_the_defaults_and_nothing_of_the_hosts() {
    let store = Store::new();
    let mut command = store.command(&["run", &guest("syscalls"), "environment"]);
    assert_eq!(
        Outcome::of(command.env("HOST_SECRET", "1"), b"").ok(),
        "HOME=/root PATH=/usr/local/bin:/usr/bin:/bin PWD=/\n"
    );
}

#[test]
fn env_adds_and_replaces_variables() {
    let options = ["A=1", "A=x=y", "EMPTY=", "PATH=/mine"].map(|pair| ["--env", pair]);
    Store::new().expect_syscalls(
        options.as_flattened(),
        "environment -> A=x=y EMPTY= HOME=/root PATH=/mine PWD=/",
    );
}

#[test]
fn env_needs_a_name_and_a_value() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        store.run(&["--env", "HOME", "true"]).exits(125);
        store.run(&["--env", "=value", "true"]).exits(125);
    });
}

#[test]
fn clear_env_leaves_only_what_is_given() {
    let store = Store::new();
    store.expect_syscalls(&["--clear-env"], "environment ->");
    store.expect_syscalls(&["--env", "A=1", "--clear-env"], "environment -> A=1");
}

/// `/jail`, with links that lead towards `/secret` outside it.
fn jail() -> Store {
    let store = Store::new();
    store.host_file("tree/secret", "outside");
    store.host_file("tree/jail/sub/file", "inside");
    for (name, target) in [
        ("up", ".."),
        ("relative", "../secret"),
        ("absolute", "/secret"),
        ("top", "/"),
        ("sub/far", "../../../secret"),
    ] {
        symlink(target, store.host("tree/jail").join(name)).unwrap();
    }
    store.tapebox(&["put", "tree", "/"]).ok();
    store
}

#[test]
fn root_confines_a_wasi_program() {
    let store = jail();
    let before = store.file_tables();
    store.expect_syscalls(
        &["--root", "/jail"],
        "readdir 3 4096          -> . .. absolute relative sub top up
         stat sub/file           -> file size=6 links=1
         stat top/sub/file       -> file size=6 links=1
         stat secret             -> ENOENT
         stat absolute           -> ENOENT
         stat top/secret         -> ENOENT
         stat ../secret          -> EPERM
         stat /secret            -> EPERM
         stat relative           -> EPERM
         stat sub/far            -> EPERM
         stat top/../secret      -> EPERM
         lstat up/               -> EPERM
         open up/ rdl            -> EPERM
         open relative wt        -> EPERM
         open up/new wc          -> EPERM
         mkdir up/new            -> EPERM
         unlink up/secret        -> EPERM
         link up/secret mine     -> EPERM
         rename up/secret mine   -> EPERM
         rename sub/file up/file -> EPERM
         set-times up/ 1 1 5     -> EPERM",
    );
    assert_eq!(store.file_tables(), before);
    store.assert_sound();
}

#[test]
fn root_confines_a_bundled_tool() {
    let store = jail();
    let jailed = |command: &[&str]| store.run(&[&["--root", "/jail"], command].concat());
    assert_eq!(jailed(&["ls", "/.."]).ok(), jailed(&["ls", "up/"]).ok());
    assert_eq!(jailed(&["cat", "/../up/sub/file"]).ok(), "inside");
    assert_eq!(jailed(&["--cwd", "/sub", "pwd"]).ok(), "/sub\n");
    assert_eq!(jailed(&["--cwd", "/up/..", "pwd"]).ok(), "/\n");
    for path in ["/../secret", "relative", "absolute", "sub/far", "up/secret"] {
        jailed(&["cat", path]).exits(1).says("No such file");
    }
    jailed(&["touch", "up/../made"]).ok();
    assert_eq!(store.read("/jail/made"), b"");
    store.assert_sound();
}

#[test]
fn no_fs_gives_no_preopen() {
    let store = Store::new();
    store.write("/file", "text");
    store.expect_syscalls(&[], "preopen 3 -> / \n preopen 4 -> EBADF");
    store.expect_syscalls(
        &["--no-fs"],
        "preopen 3     -> EBADF
         open file r   -> EBADF
         open 0:file r -> ENOTDIR
         mkdir made    -> EBADF",
    );
    assert_eq!(store.run(&["--no-fs", "cat", "/file"]).exits(1).text(), "");
    let filter = store.tapebox_with_input(&["run", "--no-fs", "sort"], b"b\na\n");
    assert_eq!(filter.ok(), "a\nb\n");
    store.assert_sound();
}

#[test]
fn dry_run_keeps_the_tape_and_discards_the_changes() {
    let store = Store::new();
    store.write("/dir/file", "original");
    let before = store.file_tables();
    store.expect_syscalls(
        &["--dry-run"],
        "open dir/file rwt   -> 4
         write 4 changed     -> 7
         rename dir/file new -> ok
         rmdir dir           -> ok
         open new r          -> 5
         read 5 99           -> changed",
    );
    store.run(&["--dry-run", "chmod", "0", "/dir/file"]).ok();
    store.run(&["--dry-run", "touch", "/tmp/file"]).ok();
    let trapping = ["unlink dir/file", "trap"];
    store.syscalls(&["--dry-run"], &trapping).exits(134);
    assert_eq!(store.file_tables(), before);
    assert_eq!(store.log()[1]["dry_run"], true);
    assert!(store.tapebox(&["replay", "2"]).ok().ends_with("changed\n"));
    store.assert_sound();
}
