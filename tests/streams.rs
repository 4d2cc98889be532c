//! Standard input, output and error.

use std::fs::File;

use crate::support::{Live, Store, guest, noise};

#[test]
fn input_and_output_stream() {
    let store = Store::new();
    let mut cat = Live::start(&mut store.command(&["run", "cat"]));
    for line in ["one", "two", "three"] {
        cat.send(&format!("{line}\n"));
        cat.expect(line);
    }
    assert_eq!(cat.finish().ok(), "");
    assert_eq!(store.tapebox(&["replay", "1"]).ok(), "one\ntwo\nthree\n");
}

#[test]
fn output_arrives_while_the_guest_computes() {
    let store = Store::new();
    let arguments = ["run", &guest("syscalls"), "mkdir made", "spin"];
    let mut run = Live::start(&mut store.command(&arguments));
    run.expect("ok");
    run.kill().exits(-9);
}

#[test]
fn every_byte_passes_through() {
    let (store, input) = (Store::new(), noise(1, 5 << 20));
    let outcome = store.tapebox_with_input(&["run", "cat"], &input);
    assert!(outcome.exits(0).stdout == input);
    store.assert_sound();
}

#[test]
fn a_guest_may_end_while_its_input_is_open() {
    let store = Store::new();
    let mut head = Live::start(&mut store.command(&["run", "head", "-n", "1"]));
    head.send("first\n");
    assert_eq!(head.wait().ok(), "first\n");
}

#[test]
fn input_that_the_guest_never_asks_for_stays_unread() {
    let store = Store::new();
    let input = File::open(store.host_file("input", "for the next command")).unwrap();
    let mut command = store.command(&["run", "true"]);
    let output = command.stdin(input.try_clone().unwrap()).output().unwrap();
    assert!(output.status.success());
    let left = std::io::read_to_string(input).unwrap();
    assert_eq!(left, "for the next command");
}

#[test]
fn output_and_errors_keep_their_order_in_one_file() {
    let store = Store::new();
    let both = File::create(store.host("both")).unwrap();
    let steps = ["write 1 a", "write 2 b", "write 1 c", "write 2 d"];
    let mut command = store.command(&["run", &guest("syscalls")]);
    command
        .args(steps)
        .stdout(both.try_clone().unwrap())
        .stderr(both);
    assert!(command.status().unwrap().success());
    let written = std::fs::read_to_string(store.host("both")).unwrap();
    assert!(written.ends_with("a1\nb1\nc1\nd1\n"), "{written}");
}

#[test]
fn a_closed_output_ends_the_run_with_141_and_no_message() {
    let store = Store::new();
    store.run(&["true"]).ok();
    let mut yes = Live::start(&mut store.command(&["run", "yes"]));
    yes.expect("y");
    yes.close_stdout();
    assert_eq!(yes.finish().exits(141).stderr, "");
    store.assert_sound();
}

#[test]
fn a_closed_output_is_no_failure_of_a_listing() {
    let store = Store::new();
    store.run(&["seq", "100000"]).ok();
    let endless =
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    for arguments in [["sql", endless], ["replay", "1"]] {
        let mut listing = Live::start(&mut store.command(&arguments));
        listing.expect("1");
        listing.close_stdout();
        listing.finish().ok();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let store = Store::new();
    let full = File::options().write(true).open("/dev/full").unwrap();
    let mut command = store.command(&["run", "echo", "lost"]);
    let output = command.stdout(full).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
    store.assert_sound();
}

#[test]
fn output_that_the_parent_left_non_blocking_arrives_whole() {
    let store = Store::new();
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    let child = (store.command(&["run", "head", "-c", "20M", "/dev/zero"]))
        .stdout(std::os::fd::OwnedFd::from(theirs))
        .spawn();
    assert_eq!(
        std::io::copy(&mut ours, &mut std::io::sink()).unwrap(),
        20 << 20
    );
    assert!(child.unwrap().wait().unwrap().success());
}

/// What someone types: each line is one read, and an empty one is Ctrl-D.
struct Typed(std::array::IntoIter<&'static str, 4>);

impl std::io::Read for Typed {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.next().unwrap_or_default().as_bytes().read(buffer)
    }
}

#[test]
fn one_end_of_input_on_a_terminal_ends_one_command() {
    let store = Store::new();
    let sandbox = store.sandbox();
    let run = |first: &str, is_terminal| {
        let script = format!("{first} > /dev/null; cat");
        let typed = Typed(["1\n", "", "2\n", ""].into_iter());
        let command = tapebox::Command::script(script).stdin(typed);
        let output = sandbox.run(command.terminals(is_terminal, false, false));
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let readers = "cat; wc; sort; uniq; tr a b; cut -c1; tail; head; tac; tee; md5sum; base64; od; \
                   grep 1; sed p; awk 1; jq .; xargs; mapfile; while read; do :; done";
    let readers = readers.splitn(20, "; ");
    let ending_both = Vec::from_iter(readers.filter(|reader| run(reader, true) != "2\n"));
    assert_eq!(ending_both, [""; 0]);
    assert_eq!(run("cat", false), "");
    store.assert_sound();
}
