//! WASI preview 2 components.

use crate::support::{Store, component, module};

fn scenario(store: &Store, options: &[&str], name: &str) -> crate::support::Outcome {
    store.run(&[options, &[&component("component"), name]].concat())
}

#[test]
fn reads_and_writes_the_store_under_the_same_row_names() {
    let store = Store::new();
    store.write("/given", "from the host");
    scenario(&store, &[], "files").ok();
    assert_eq!(store.read("/made"), [&[0; 70_000][..], b"en"].concat());
    let written = "SELECT parameters ->> 'path' || ' ' || coalesce(error, 'ok') FROM tool_calls
                   WHERE name = 'sys.write' ORDER BY id";
    assert_eq!(
        store.column::<String>(written),
        ["/given EBADF", "/made ok"]
    );
    store.write("/given", "changed since");
    store.assert_sound();
}

#[test]
fn streams_keep_their_own_places_and_outlive_their_file() {
    let store = Store::new();
    scenario(&store, &[], "streams").ok();
    assert_eq!(store.read("/log"), b"abc\0\0xyz");
    assert_eq!(store.read("/copy"), b"xyz");
    let count = |name| store.rows(1).iter().filter(|row| row.name == name).count();
    assert_eq!((count("sys.open"), count("sys.close")), (2, 2));
    store.assert_sound();
}

#[test]
fn a_listing_is_whole_while_its_entries_are_removed() {
    let store = Store::new();
    scenario(&store, &[], "directories").ok();
    store.assert_sound();
}

#[test]
fn no_path_leaves_the_root() {
    let store = Store::new();
    store.write("/secret", "hidden");
    store.write("/jail/file", "");
    scenario(&store, &["--root", "/jail"], "escapes").ok();
    assert!(store.value::<i64>("SELECT max(length(parameters)) FROM tool_calls") < 10_000);
    store.assert_sound();
}

#[test]
fn sees_its_directory_and_variables() {
    let store = Store::new();
    store.write("/work/file", "");
    let options = ["--cwd", "/work", "--clear-env", "--env", "A=b=c"];
    let seen = scenario(&store, &options, "surroundings").ok();
    assert_eq!(seen, "Some(\"/work\")\n[(\"A\", \"b=c\")]\n1\nfalse\n");
    let seen = scenario(&store, &["--no-fs", "--clear-env"], "surroundings").ok();
    assert_eq!(seen, "Some(\"/\")\n[]\n0\nfalse\n");
    store.assert_sound();
}

#[test]
fn streams_its_input_by_polling() {
    let store = Store::new();
    let input: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    let echoed = store.tapebox_with_input(&["run", &component("component"), "echo"], &input);
    assert!(echoed.exits(0).stdout == input);
    assert!(store.tapebox(&["replay", "1"]).exits(0).stdout == input);
}

#[test]
fn replays_with_the_recorded_time_and_randomness() {
    let store = Store::new();
    let first = scenario(&store, &[], "time").ok();
    assert_ne!(scenario(&store, &[], "time").ok(), first);
    assert_eq!(store.tapebox(&["replay", "1"]).ok(), first);
}

#[test]
fn sockets_link_and_are_refused_on_the_tape() {
    let store = Store::new();
    scenario(&store, &[], "sockets").ok();
    let refused =
        store.column::<String>("SELECT name FROM tool_calls WHERE error = 'EACCES' ORDER BY id");
    assert_eq!(refused, ["sys.socket", "sys.socket", "sys.resolve"]);
    store.assert_sound();
}

#[test]
fn ends_with_its_status_or_a_trap() {
    let store = Store::new();
    scenario(&store, &[], "exit").exits(42);
    scenario(&store, &[], "greed")
        .exits(134)
        .says("random bytes");
    scenario(&store, &[], "unknown")
        .exits(134)
        .says("no scenario unknown");
    store.assert_sound();
}

#[test]
fn is_refused_if_it_is_no_command_or_needs_more() {
    let store = Store::new();
    store
        .run(&[&module("(component)")])
        .exits(126)
        .says("wasi:cli/run");
    let needy = r#"(component (import "wasi:http/outgoing-handler@0.2.0" (instance (export "handle" (func)))))"#;
    store
        .run(&[&module(needy)])
        .exits(126)
        .says("wasi:http/outgoing-handler");
    assert!(!store.path().exists());
}

#[test]
fn a_file_stream_works_on_a_pipe_that_was_opened_by_path() {
    let store = Store::new();
    let arguments = ["run", &component("component"), "echo-by-path"];
    assert_eq!(store.tapebox_with_input(&arguments, b"piped").ok(), "piped");
    store.assert_sound();
}
