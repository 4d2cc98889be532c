//! No text of a store, a program or an argument can drive the terminal.

use std::process::Command;

use crate::support::{Outcome, Store, code_cache, module};

/// Sets the title, clears the screen in two ways, returns the carriage and reverses the text.
const WILD: &str = "a\x1b]0;t\x07\x1b[2J\u{9b}2J\r\x08\x7f\u{202e}wild";

/// What the command shows on a terminal, which `script` provides.
fn screen(store: &Store, arguments: &[&str]) -> String {
    let words = arguments.iter().map(|word| format!(" '{word}'"));
    let line = env!("CARGO_BIN_EXE_tapebox").to_owned() + &words.collect::<String>();
    let mut script = Command::new("script");
    script.args(["-qec", &line, "/dev/null"]);
    script.current_dir(store.host("")).env_remove("TAPEBOX_DB");
    script
        .env("TAPEBOX_CACHE", code_cache())
        .env("SHELL", "/bin/sh");
    let shown = String::from_utf8(Outcome::of(&mut script, b"").stdout);
    shown.expect("only UTF-8 is shown").replace("\r\n", "\n")
}

#[track_caller]
fn assert_tame(store: &Store, commands: &[&[&str]]) {
    for arguments in commands {
        let shown = screen(store, arguments);
        let is_wild = |c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{202e}';
        let is_tame = shown.contains("wild") && !shown.contains(is_wild);
        assert!(is_tame, "{arguments:?} shows {shown:?}");
    }
}

fn wild_store() -> Store {
    let store = Store::new();
    let script = r#"echo "$0"; echo "$0" >"/$0"; mkfifo "/$0.pipe"; printf '\x9b\xc2' >&2"#;
    (store.tapebox(&["sh", "--session", WILD, "-c", script, WILD])).ok();
    store.tapebox(&["kv", "set", WILD, "\"\u{9b}wild\""]).ok();
    let program = module(r#"(module (func (export "_start") unreachable))"#);
    store.tapebox(&["tool", "add", "tool", &program]).ok();
    let rename = "UPDATE tape_tools SET name = ?";
    store.connect().execute(rename, [WILD]).unwrap();
    store
}

#[test]
fn through_a_listing() {
    assert_tame(
        &wild_store(),
        &[
            &["log"],
            &["log", "--json"],
            &["trace", "1"],
            &["trace", "1", "--json"],
            &["log", "/"],
            &["files"],
            &["files", "--json"],
            &["diff", "1..2"],
            &["diff", "1", "--name-status"],
            &["kv", "list"],
            &["kv", "list", "--json"],
            &["kv", "get", WILD],
            &["tool", "list"],
            &["tool", "list", "--json"],
            &["sql", "SELECT name FROM fs_dentry"],
            &["sql", "--json", "SELECT name FROM fs_dentry"],
        ],
    );
}

#[test]
fn through_replayed_output() {
    let store = wild_store();
    assert_tame(&store, &[&["replay", "1"]]);
    assert_eq!(store.tapebox(&["replay", "1"]).ok(), format!("{WILD}\n"));
}

#[test]
fn through_a_message() {
    let escaped: String = WILD.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let importer = module(&format!(
        r#"(module (import "{escaped}" "{escaped}" (func)) (func (export "_start")))"#
    ));
    let (store, missing) = (wild_store(), format!("{WILD}.missing"));
    assert_tame(
        &store,
        &[
            &["run", &importer],
            &["run", &missing],
            &["run", "--cwd", &missing, "true"],
            &["get", "/", "copy"],
            &["get", &missing, "copy"],
            &["put", &missing, "/file"],
            &["kv", "get", &missing],
            &["--db", &missing, "log"],
            &["sql", WILD.trim_start_matches(|c| c != '\u{9b}')],
            &["log", "--since", WILD],
            &[WILD],
        ],
    );
}

#[test]
fn through_a_report_of_damage() {
    let store = wild_store();
    for sql in [
        "UPDATE tool_calls SET name = ?1, error = ?1, result = json_object('message', ?1)
         WHERE id = 1",
        "UPDATE kv_store SET value = ?",
        "UPDATE fs_dentry SET name = name || '/' WHERE name = ?",
    ] {
        assert_eq!(store.connect().execute(sql, [WILD]).unwrap(), 1);
    }
    let reports: [&[&str]; 5] = [
        &["check"],
        &["trace", "1"],
        &["replay", "1"],
        &["kv", "list", "--json"],
        &["run", "ls", "/"],
    ];
    assert_tame(&store, &reports);
    store.execute(&format!(r#"CREATE VIEW "tape_{WILD}" AS SELECT 1"#));
    assert_tame(&store, &[&["log"]]);
}
