//! `--help` and `completions`.

use std::process::Command;

use crate::support::{Outcome, Store, code_cache};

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
fn every_command_has_valid_command_lines_in_its_help() {
    let store = Store::new();
    let help = store.tapebox(&["--help"]).ok();
    let (_, commands) = help.split_once("Commands:\n").unwrap();
    let lines = commands.lines().take_while(|line| !line.is_empty());
    let names = lines.filter_map(|line| line[2..].split(' ').next());
    let names: Vec<_> = names
        .filter(|name| !["", "completions", "help"].contains(name))
        .collect();
    assert!(names.len() > 20, "{names:?}");
    for name in names {
        let help = store.tapebox(&[name, "--help"]).ok();
        let (_, examples) = help.split_once("\nExamples:\n").expect(name);
        // They lack their store, files and token, so they fail, but only after their options are accepted.
        let script =
            format!("git() {{ :; }}; tapebox() {{ \"$TAPEBOX\" \"$@\" </dev/null; }}\n{examples}");
        let mut bash = Command::new("bash");
        bash.current_dir(store.host(""))
            .env_remove("TAPEBOX_TOKEN")
            .env("HOME", store.host("none"))
            .env("TAPEBOX", env!("CARGO_BIN_EXE_tapebox"))
            .env("TAPEBOX_DB", "none/none.db")
            .env("TAPEBOX_CACHE", code_cache());
        let said = Outcome::of(&mut bash, script.as_bytes()).stderr;
        let is_ours = said.lines().all(|line| line.starts_with("tapebox: "));
        assert!(is_ours && !said.is_empty(), "{name}: {said}");
    }
}
