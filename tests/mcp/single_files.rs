//! Reading, writing, editing, listing and removing single files through the library.

use std::ops::Bound;

use tapebox::{Command, Error, Limits, Sandbox};

use crate::support::{Store, noise};

fn open() -> (Store, Sandbox) {
    let store = Store::new();
    let sandbox = store.sandbox();
    (store, sandbox)
}

#[track_caller]
fn output(sandbox: &Sandbox, command: Command) -> Vec<u8> {
    let output = sandbox.run(command).unwrap();
    assert_eq!(output.exit_code, 0, "{:?}", str::from_utf8(&output.stderr));
    output.stdout
}

/// The errno's name and the reason.
#[track_caller]
fn failure(sandbox: &Sandbox, command: Command) -> String {
    match sandbox.run(command).unwrap().check_file("the path") {
        Err(Error::Path { errno, reason, .. }) => format!("{errno}: {reason}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_write_makes_parents_keeps_mode_and_links_and_is_history() {
    let ((store, sandbox), large) = (open(), noise(1, 3 << 20));
    assert_eq!(sandbox.write_file("/a/é/-b", large.clone()).unwrap(), 1);
    assert!(sandbox.read_file("a/é/-b").unwrap() == large);
    let script = "chmod 750 /a/é/-b; ln /a/é/-b /hard; ln -s a/é/-b /soft";
    output(&sandbox, Command::script(script));
    sandbox.write_file("/soft", "short").unwrap();
    let script = "stat -c '%a %h' /a/é/-b; readlink /soft; cat /hard";
    let seen = output(&sandbox, Command::script(script));
    assert_eq!(seen, "750 2\na/é/-b\nshort".as_bytes());
    sandbox.write_file("/empty", "").unwrap();
    assert_eq!(sandbox.read_file("/empty").unwrap(), b"");

    assert_eq!(store.log()[0]["argv"][0], "file:write");
    let changes = store.tapebox(&["diff", "1", "--name-status"]).ok();
    assert_eq!(changes, "A\t/a/é/-b\n");
    store.tapebox(&["undo", "4"]).ok();
    assert!(store.read("/hard") == large);
    store.assert_sound();
}

#[test]
fn a_read_takes_a_range_of_bytes_from_any_line() {
    let (_store, sandbox) = open();
    let text: String = (1..=100_000).map(|line| format!("{line}\n")).collect();
    sandbox.write_file("/f", text + "end").unwrap();
    let backwards = (Bound::Excluded(5), Bound::Excluded(2));
    for (command, expected) in [
        (Command::read_file("/f", 2..=4), "2\n3"),
        (Command::read_file("/f", ..0), ""),
        (Command::read_file("/f", backwards), ""),
        (Command::read_file("/f", 588_895..), "end"),
        (Command::read_file("/f", u64::MAX..), ""),
        (Command::read_file_from_line("/f", 2, ..2), "2\n"),
        (Command::read_file_from_line("/f", 70_000, 1..7), "0000\n7"),
        (Command::read_file_from_line("/f", 100_001, ..), "end"),
        (Command::read_file_from_line("/f", 100_002, ..), ""),
    ] {
        assert_eq!(output(&sandbox, command), expected.as_bytes());
    }
}

#[test]
fn an_edit_replaces_exact_text_and_no_other_byte() {
    let (store, sandbox) = open();
    let before = b"\xef\xbb\xbfcaf\xe9\r\naaa x\r\nx\0";
    sandbox.write_file("/f", before).unwrap();
    let refusal = |old: &str| failure(&sandbox, Command::edit_file("/f", old, "", false));
    assert!(refusal("").ends_with("is empty"));
    assert!(refusal("y").ends_with("does not occur"));
    assert!(refusal("x\nx").contains(r"end in \r\n"));
    assert!(refusal("x").ends_with("in line 2 and again in line 3"));
    assert!(refusal("aa").starts_with("EINVAL: The text to replace occurs more than once"));
    assert_eq!(store.read("/f"), before);

    let edit = |old, new, all| output(&sandbox, Command::edit_file("/f", old, new, all));
    assert_eq!(edit("aaa ", "", false), b"1\n");
    assert_eq!(edit("x", "$&\\1x\n", true), b"2\n");
    let after = b"\xef\xbb\xbfcaf\xe9\r\n$&\\1x\n\r\n$&\\1x\n\0";
    assert_eq!(store.read("/f"), after);
    store.assert_sound();
}

#[test]
fn listing_and_removing_do_not_follow_links() {
    let (store, sandbox) = open();
    let script = "mkdir -p /d/sub; cd /d; printf abc > $'a b\\nc'; ln -s sub link; mkfifo pipe";
    output(&sandbox, Command::script(script));
    let list = || {
        let listed = sandbox.run(Command::list_directory("/d")).unwrap();
        listed.entries("/d").unwrap()
    };
    let entries = list();
    let kinds: Vec<_> = (entries.iter())
        .map(|e| (e.name.as_str(), e.is_file(), e.is_link(), e.is_directory()))
        .collect();
    let expected = [
        ("a b\nc", true, false, false),
        ("link", false, true, false),
        ("pipe", false, false, false),
        ("sub", false, false, true),
    ];
    assert_eq!(kinds, expected);
    assert_eq!((entries[0].size, entries[0].mode), (3, 0o100_644));

    for (command, errno) in [
        (Command::remove_file("/d"), "ENOTEMPTY"),
        (Command::remove_file("/d/none"), "ENOENT"),
        (Command::list_directory("/d/a b\nc"), "ENOTDIR"),
        (Command::read_file("/d/link", ..), "EISDIR"),
        (Command::read_file("/d/pipe", ..), "EINVAL"),
        (Command::read_file("/dev/zero", ..), "EINVAL"),
        (Command::read_file("", ..), "ENOENT"),
        (Command::read_file("/d/a b\nc", ..).no_fs(), "EACCES"),
        (Command::write_file("/new", "x").no_fs(), "EACCES"),
        (Command::write_file("/d/sub", "x"), "EISDIR"),
        (Command::write_file("/d/a b\nc/x", "x"), "ENOTDIR"),
        (Command::edit_file("/d/none", "a", "b", true), "ENOENT"),
    ] {
        assert_eq!(failure(&sandbox, command).split(':').next(), Some(errno));
    }
    for entry in entries {
        output(&sandbox, Command::remove_file(&entry.name).cwd("/d"));
    }
    assert_eq!(list(), []);
    store.assert_sound();
}

#[test]
fn one_that_fails_or_is_stopped_changes_nothing() {
    let ((store, sandbox), kept) = (open(), noise(1, 200_000));
    sandbox.write_file("/kept", kept.clone()).unwrap();
    // The input fits on the tape, but not in the file as well.
    let limits = Limits::default().max_store(3 << 20);
    for path in ["/kept", "/new/file"] {
        let seed = path.len() as u64;
        let write = Command::write_file(path, noise(seed, 2 << 20)).limits(limits.clone());
        assert!(failure(&sandbox, write).starts_with("ENOSPC"));
    }
    failure(&sandbox, Command::write_file("/other/directory/", "x"));
    assert!(store.read("/kept") == kept);
    assert_eq!(store.tapebox(&["diff", "2..", "--name-status"]).ok(), "");
    assert_eq!(store.run(&["find", "/new", "/other"]).exits(1).text(), "");
    let writes = "SELECT count(DISTINCT parameters ->> 'run') FROM tool_calls
                  WHERE name = 'sys.write' AND parameters ->> 'path' NOT NULL";
    assert_eq!(store.value::<u64>(writes), 3);

    let read = Command::read_file("/kept", ..).limits(Limits::default().max_output(1000));
    assert!(failure(&sandbox, read).starts_with("EFBIG"));
    store.tapebox(&["undo", "1.."]).ok();
    store.assert_sound();
}

#[test]
fn they_see_what_the_shell_of_their_session_sees() {
    let (store, sandbox) = open();
    sandbox.write_file("/jail/own", "own").unwrap();
    let confined = |command: Command| output(&sandbox, command.root("/jail").session("s"));
    confined(Command::script("cd /tmp; kept=yes"));
    confined(Command::write_file("note", "text"));
    assert_eq!(confined(Command::read_file("../../../own", ..)), b"own");
    let script = "echo $kept; stat -c %a .; cat /tmp/note; ls /bin | grep : || true";
    assert_eq!(confined(Command::script(script)), b"yes\n1777\ntext");
    assert_eq!(store.read("/jail/tmp/note"), b"text");
}
