//! The examples of the library.

use std::process::Command;

use crate::support::{Outcome, Store, code_cache, example, names_in};

fn run(name: &str, store: &Store) -> String {
    let mut command = Command::new(example(name));
    command.current_dir(store.host(""));
    Outcome::of(command.env("TAPEBOX_CACHE", code_cache()), b"").ok()
}

#[test]
fn quickstart_keeps_its_files_in_a_store() {
    let store = Store::new();
    assert_eq!(run("quickstart", &store), "visits: 1\n");
    assert_eq!(run("quickstart", &store), "visits: 2\n");
    store.assert_sound();
}

#[test]
fn in_memory_leaves_no_file() {
    let store = Store::new();
    assert_eq!(
        run("in_memory", &store),
        "apple\n{\"plan\": \"free\"}\nthe application called web_search\nrun 1 replays\n"
    );
    assert_eq!(names_in(&store.host("")), [""; 0]);
}

#[test]
fn with_tokio_streams_and_cancels() {
    assert_eq!(
        run("with_tokio", &Store::new()),
        "13\n42\nstarted\nrun 1: exited\nrun 2: stopped\n"
    );
}
