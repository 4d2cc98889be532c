//! The limits that only make a call fail.

use crate::support::{Outcome, Store};

#[track_caller]
fn assert_warns_once(outcome: &Outcome, flag: &str) {
    assert_eq!(outcome.stderr.matches(flag).count(), 1, "{outcome}");
}

#[test]
fn descriptors_run_out_at_their_limit() {
    let store = Store::new();
    let steps = [
        "open . rd",
        "open . rd",
        "open new wc",
        "open new wc",
        "stat new",
    ];
    let outcome = store.syscalls(&["--max-descriptors", "6"], &steps);
    assert_eq!(outcome.ok(), "4\n5\nEMFILE\nEMFILE\nENOENT\n");
    assert_warns_once(&outcome, "--max-descriptors");
    let piped = store.sh(&["--max-descriptors", "5"], "echo a | cat");
    assert_warns_once(piped.says("Too many open files"), "--max-descriptors");
    store.assert_sound();
}

#[test]
fn a_higher_limit_on_descriptors_leaves_an_inherited_third_alone() {
    let store = Store::new();
    let script = "echo third > /file; bash -c 'for i in {1..1100}; do exec {fd}< /dev/null; done
                  cat /dev/fd/3 - <&3' 3< /file";
    let outcome = store.sh(&["--max-descriptors", "2000"], script);
    assert_eq!(outcome.ok(), "third\nthird\n");
    store.assert_sound();
}

#[test]
fn a_path_is_limited_as_given_and_as_resolved() {
    let store = Store::new();
    let steps = [
        "mkdir 12345678",
        "mkdir 123456789",
        "stat ./././././.",
        "symlink 12345678 l",
        "mkdir l/a",
        "symlink 1234567890 m",
    ];
    let outcome = store.syscalls(&["--max-path", "10"], &steps);
    let results = outcome.ok().replace("ENAMETOOLONG", "long");
    assert_eq!(results, "ok\nlong\nlong\nok\nlong\nlong\n");
    assert_warns_once(&outcome, "--max-path");
    store.assert_sound();
}

#[test]
fn only_a_long_path_is_blamed_on_the_limit_and_not_a_long_name() {
    let store = Store::new();
    let stat = |path: String| store.syscalls(&[], &[&format!("stat {path}")]);
    for path in ["a/".repeat(2048), "a/".repeat(3000)] {
        assert_warns_once(&stat(path), "--max-path");
    }
    let name = stat("a".repeat(256));
    assert_eq!((&name.ok()[..], &name.stderr[..]), ("ENAMETOOLONG\n", ""));
}

#[test]
fn arguments_are_limited_for_each_program() {
    let store = Store::new();
    let script =
        "printf -v x %1000s; /bin/true \"$x\"; echo $?; X=$x /bin/true; echo $?; /bin/true";
    let outcome = store.sh(&["--max-arguments", "1000"], script);
    assert_eq!(outcome.says("Argument list too long").ok(), "126\n126\n");
    assert_warns_once(&outcome, "--max-arguments");
    store.assert_sound();
    store.assert_unchanged_by(|| {
        let first = store.run(&["--max-arguments", "100", "echo", &"x".repeat(100)]);
        first.exits(125).says("--max-arguments");
    });
}

#[test]
fn the_limit_on_arguments_can_be_raised() {
    let store = Store::new();
    let script = "printf -v x %3000000s; X=$x /bin/true";
    store.sh(&[], script).exits(126).says("2 MiB");
    store.sh(&["--max-arguments", "4M"], script).ok();
}

#[test]
fn a_setting_that_cannot_be_honoured_is_refused() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        for limit in [
            "--max-descriptors=65537",
            "--max-descriptors=3",
            "--max-path=4097",
            "--max-arguments=17M",
            "--max-processes=0",
            "--max-wasm=1G",
            "--max-calls=many",
            "--max-calls=5B",
            "--fuel=-1",
        ] {
            let (option, _) = limit.split_once('=').unwrap();
            store.run(&[limit, "true"]).exits(125).says(option);
        }
    });
}
