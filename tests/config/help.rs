//! `--help` and `completions`.

use std::process::Command;

use crate::support::{Outcome, Store};

#[test]
fn bash_completes_commands_and_options() {
    let store = Store::new();
    let script = store.tapebox(&["completions", "bash"]).ok();
    assert!(!store.path().exists());
    let asking = r#"
        ask() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _tapebox "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        ask tapebox rep; ask tapebox sh --read
    "#;
    let answers = Outcome::of(&mut Command::new("bash"), (script + asking).as_bytes());
    assert_eq!(answers.ok(), "replay report\n--read-only\n");
}

#[test]
fn every_example_in_the_help_is_a_valid_command_line() {
    let store = Store::new();
    for name in [
        "run", "sh", "put", "get", "log", "trace", "replay", "diff", "undo", "fork", "sql",
    ] {
        let help = store.tapebox(&[name, "--help"]).ok();
        let (_, examples) = help.split_once("\nExamples:\n").unwrap();
        // No store can be made there, so each fails, but only after its options are accepted.
        let script = format!(
            "git() {{ :; }}; tapebox() {{ '{}' --db none/none.db \"$@\" </dev/null; }}\n{examples}",
            env!("CARGO_BIN_EXE_tapebox")
        );
        let mut bash = Command::new("bash");
        bash.current_dir(store.host(""))
            .env("TAPEBOX_CACHE", crate::support::code_cache());
        let said = Outcome::of(&mut bash, script.as_bytes()).stderr;
        assert!(
            said.lines().all(|line| line.starts_with("tapebox: ")),
            "{said}"
        );
        assert!(said.lines().count() >= examples.lines().count(), "{said}");
    }
}
