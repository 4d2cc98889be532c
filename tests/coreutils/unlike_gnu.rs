//! What no GNU tool can be asked: refusals, random output, and the calls that reach the tape.

use std::os::unix::fs::MetadataExt;

use super::sandbox::Sandbox;
use crate::support::Live;

const LISTS: [&str; 2] = [
    include_str!("../../guest-tools/coreutils/commands.txt"),
    include_str!("../../guest-tools/extrautils/commands.txt"),
];

#[test]
fn every_listed_command_has_help_in_english() {
    let sandbox = Sandbox::new("");
    assert!(LISTS.iter().all(|list| list.lines().is_sorted()));
    assert_eq!(
        sandbox.stdout("[ --help ]") + &sandbox.stdout("test --help"),
        ""
    );
    for name in LISTS
        .into_iter()
        .flat_map(str::lines)
        .filter(|name| !matches!(*name, "[" | "test"))
    {
        let help = sandbox.run(&[name, "--help"], b"").text();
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
        "pr -e words",
        "printf %.70000f 1",
        "readlink -f ",
        "rm -rf /",
        "sort --debug words",
        "tac -r -s . words",
        "touch -d 1960-01-01 words",
        "truncate -o -s 1 words",
    ] {
        let output = sandbox.run_line(line);
        assert!(matches!(output.code, 1 | 2), "{line}: {output}");
        assert!(
            output.stdout.is_empty() && !output.stderr.is_empty(),
            "{line}: {output}"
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
    .map(|line| sandbox.stdout(line).trim_end().to_owned());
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
    let ordered = sandbox.stdout("cat many");
    for line in ["shuf many", "shuf -i 100-199", "sort -R many"] {
        let shuffled = sandbox.stdout(line);
        assert_ne!(shuffled, ordered, "{line}");
        let mut lines: Vec<_> = shuffled.split_inclusive('\n').collect();
        lines.sort_unstable();
        assert_eq!(lines.concat(), ordered, "{line}");
    }
}

#[test]
fn the_system_is_linux_on_wasm() {
    let sandbox = Sandbox::new("");
    let facts = ["uname", "uname -sm", "arch", "nproc"].map(|line| sandbox.stdout(line));
    assert_eq!(facts, ["Linux\n", "Linux wasm32\n", "wasm32\n", "1\n"]);
}

#[test]
fn another_locale_changes_neither_language_nor_order() {
    let sandbox = Sandbox::new("sort words > sorted");
    let common = sandbox.stdout("LC_ALL=en_US.UTF-8 comm --check-order -12 sorted sorted");
    assert_eq!(common, sandbox.stdout("LC_ALL=en_US.UTF-8 sort words"));
    assert_eq!(
        sandbox.stdout("LANG=fr_FR.UTF-8 cut --help"),
        sandbox.stdout("cut --help")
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
        let mut filter = Live::start(&mut sandbox.command(&[&["--timeout", "60"], words].concat()));
        filter.send("first\n");
        filter.expect("first");
        filter.finish().ok();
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
        let blocks = sandbox.stdout(line).len().div_ceil(64 << 10);
        assert!((1..=blocks).contains(&sandbox.calls("sys.write")), "{line}");
        assert!((1..=6).contains(&sandbox.calls("sys.read")), "{line}");
    }
    sandbox.stdout("split -l 10000 many");
    assert_eq!(sandbox.calls("sys.write"), 2);
    assert_eq!(sandbox.stdout("wc -c many"), "108894 many\n");
    assert_eq!(sandbox.calls("sys.read"), 0);
}

#[test]
fn yes_repeats_until_its_reader_leaves() {
    let sandbox = Sandbox::new("");
    let mut yes = Live::start(&mut sandbox.command(&["yes", "a", "b"]));
    (0..50_000).for_each(|_| yes.expect("a b"));
    yes.close_stdout();
    yes.wait().exits(141);
}

#[test]
fn tail_follows_a_file_until_it_is_stopped() {
    let output = Sandbox::new("").run_line("--timeout 2 tail -n1 -f -s0.1 words");
    assert_eq!(output.exits(124).text(), "lime\n");
}

#[test]
fn filters_stream_more_than_the_memory_holds() {
    let sandbox = Sandbox::new("");
    let source = "yes 'a line of text' | head -c 60000000";
    for (filters, expected) in [
        (
            "cat | tr a-z A-Z | cut -c3- | uniq -c",
            "4000000 LINE OF TEXT\n",
        ),
        ("tee /dev/null | base64 | wc -c", "81052632\n"),
        ("sha256sum | wc -w", "2\n"),
        ("head -n -1 | tail -n 1", "a line of text\n"),
        ("sort -S 4M -u", "a line of text\n"),
    ] {
        let script = format!("set -o pipefail; {{ {source}; true; }} | {filters}");
        let output = sandbox
            .store
            .tapebox(&["sh", "--memory", "48M", "-c", &script]);
        assert_eq!(output.ok(), expected, "{filters}");
    }
}
