//! What no GNU tool can be asked: refusals, random output, and the calls that reach the tape.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use super::sandbox::Sandbox;

const COMMANDS: &str = include_str!("../../guest-tools/coreutils/commands.txt");

/// The standard output of a command, given as words between spaces, that must succeed.
fn stdout(sandbox: &Sandbox, line: &str) -> String {
    let output = sandbox.run(&line.split(' ').collect::<Vec<_>>(), b"");
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// How many calls of the last run have a name that is `LIKE` the pattern.
fn calls(sandbox: &Sandbox, pattern: &str) -> u32 {
    let query = "SELECT count(*) FROM tool_calls WHERE name LIKE ?1 AND parameters ->> 'run' =
                 (SELECT max(parameters ->> 'run') FROM tool_calls)";
    let store = rusqlite::Connection::open(sandbox.store()).unwrap();
    store.query_row(query, [pattern], |row| row.get(0)).unwrap()
}

#[test]
fn every_listed_command_has_help_in_english() {
    let sandbox = Sandbox::new("");
    assert!(COMMANDS.lines().is_sorted());
    assert_eq!(
        stdout(&sandbox, "[ --help ]") + &stdout(&sandbox, "test --help"),
        ""
    );
    for name in COMMANDS
        .lines()
        .filter(|name| !matches!(*name, "[" | "test"))
    {
        let help = String::from_utf8(sandbox.run(&[name, "--help"], b"").stdout).unwrap();
        assert!(help.to_lowercase().contains("usage:"), "{name}: {help}");
        // Where uutils lacks a message, it shows the message's key.
        let has_key = ["about", "usage", "help"]
            .iter()
            .any(|key| help.contains(&format!("{name}-{key}")));
        assert!(!has_key, "{name}: {help}");
    }
}

#[test]
fn what_is_unsupported_fails_aloud_and_changes_nothing() {
    let sandbox = Sandbox::new("");
    for line in [
        "cp --reflink=always words new",
        r"csplit words /\(p\)\1/",
        "csplit words 2 {5000000000}",
        "date --resolution",
        "date -s 2020-01-01",
        "env A=1 true",
        "pr -3 -s, words",
        "printf %.70000f 1",
        "readlink -f ",
        "rm -rf /",
        "sort --debug words",
        "split -2 --filter=cat words",
        "tac -r -s . words",
        "tail -f --pid=1 empty",
        "touch -d 1960-01-01 words",
        "truncate -o -s 1 words",
    ] {
        let output = sandbox.run(&line.split(' ').collect::<Vec<_>>(), b"");
        assert!(
            matches!(output.status.code(), Some(1 | 2 | 125)),
            "{line}: {output:?}"
        );
        assert!(
            output.stdout.is_empty() && !output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
    assert_eq!(super::tree::differences(&sandbox), [""; 0]);
}

#[test]
fn mktemp_makes_private_files_with_new_names() {
    let sandbox = Sandbox::new("");
    let [file, other, directory, unmade] = [
        "mktemp aXXXXXX.txt",
        "mktemp --suffix=.txt aXXXXXX",
        "TMPDIR=dir mktemp -d",
        "mktemp -u -p dir",
    ]
    .map(|line| stdout(&sandbox, line).trim_end().to_owned());
    assert!(
        file.starts_with('a') && file.ends_with(".txt") && file.len() == 11,
        "{file}"
    );
    assert!(other.ends_with(".txt") && other != file, "{other}");
    assert!(directory.starts_with("dir/tmp.") && unmade.starts_with("dir/tmp."));

    let copy = sandbox.get();
    let mode = |name| copy.join(name).metadata().ok().map(|status| status.mode());
    assert_eq!(
        [file, directory, unmade].map(mode),
        [Some(0o100_600), Some(0o040_700), None]
    );
}

#[test]
fn shuffles_keep_every_line() {
    let sandbox = Sandbox::new("seq 100 199 > many");
    let ordered = stdout(&sandbox, "cat many");
    for line in ["shuf many", "shuf -i 100-199", "sort -R many"] {
        let shuffled = stdout(&sandbox, line);
        assert_ne!(shuffled, ordered, "{line}");
        let mut lines: Vec<_> = shuffled.split_inclusive('\n').collect();
        lines.sort_unstable();
        assert_eq!(lines.concat(), ordered, "{line}");
    }
}

#[test]
fn the_system_is_described_as_it_is() {
    let sandbox = Sandbox::new("");
    let facts = ["uname", "uname -sm", "arch", "nproc"].map(|line| stdout(&sandbox, line));
    assert_eq!(facts, ["WASI\n", "WASI wasm32\n", "wasm32\n", "1\n"]);
}

#[test]
fn another_locale_changes_neither_language_nor_order() {
    let sandbox = Sandbox::new("sort words > sorted");
    let common = stdout(
        &sandbox,
        "LC_ALL=en_US.UTF-8 comm --check-order -12 sorted sorted",
    );
    assert_eq!(common, stdout(&sandbox, "LC_ALL=en_US.UTF-8 sort words"));
    assert_eq!(
        stdout(&sandbox, "LANG=fr_FR.UTF-8 cut --help"),
        stdout(&sandbox, "cut --help")
    );
}

#[test]
fn filters_answer_before_their_input_ends() {
    let sandbox = Sandbox::new("");
    for words in [
        &["cat"][..],
        &["cat", "-s"],
        &["cat", "/dev/stdin"],
        &["head"],
        &["tee"],
        &["tr", "x", "y"],
    ] {
        // Were the line held back, the time limit would end the run.
        let mut command = sandbox.tapebox();
        command.args(["run", "--timeout", "60"]).args(words);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.as_ref().unwrap().write_all(b"first\n").unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert_eq!(line, "first\n", "{words:?}");
        assert!(child.wait().unwrap().success(), "{words:?}");
    }
}

#[test]
fn reads_and_writes_come_in_blocks() {
    let sandbox = Sandbox::new("seq 20000 > many");
    for line in [
        "paste many",
        "od -An -v -N20000 many",
        "nl many",
        "md5sum words left right",
    ] {
        let blocks = stdout(&sandbox, line).len().div_ceil(64 << 10) as u32;
        assert!(
            (1..=blocks).contains(&calls(&sandbox, "sys.write")),
            "{line}"
        );
        assert!((1..=6).contains(&calls(&sandbox, "sys.read")), "{line}");
    }
    stdout(&sandbox, "split -l 10000 many");
    assert_eq!(calls(&sandbox, "sys.write"), 2);
    assert_eq!(stdout(&sandbox, "wc -c many"), "108894 many\n");
    assert_eq!(calls(&sandbox, "sys.read"), 0);
}

#[test]
fn yes_repeats_until_its_reader_leaves() {
    let sandbox = Sandbox::new("");
    let mut command = sandbox.command(&["yes", "a", "b"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let matching = lines
        .take(50_000)
        .filter(|line| line.as_ref().unwrap() == "a b");
    assert_eq!(matching.count(), 50_000);
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[test]
fn tail_follows_a_file_until_it_is_stopped() {
    let sandbox = Sandbox::new("");
    sandbox.run(&["true"], b"");
    let mut command = sandbox.tapebox();
    command.args(["run", "--timeout", "2", "tail", "-n1", "-f", "-s0.1"]);
    let output = command.arg(sandbox.work().join("words")).output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(124), &b"lime\n"[..])
    );
}
