//! The host's side of `wit/sys.wit`, against a guest that wit-bindgen made from it.

use std::fs;

use crate::support::{Row, Store, guest};

#[test]
fn the_guest_imports_every_function_that_is_declared() {
    let wasm = fs::read(guest("interface")).unwrap();
    let wasm = String::from_utf8_lossy(&wasm);
    let (mut interface, mut count) = ("", 0);
    for line in include_str!("../wit/sys.wit").lines() {
        if let Some(name) = line.strip_prefix("interface ") {
            interface = name.trim_end_matches(" {");
        } else if let Some((name, _)) = line
            .trim()
            .split_once(": func")
            .filter(|_| !line.contains("export"))
        {
            // An import is its module's name, then its own name after a length.
            let import = format!(
                "tapebox:sys/{interface}@0.1.0{}{name}",
                name.len() as u8 as char
            );
            assert!(
                wasm.contains(&import),
                "the guest does not call {interface}.{name}"
            );
            count += 1;
        }
    }
    assert!(count > 20);
}

#[test]
fn every_function_answers_as_declared_and_replays() {
    let store = Store::new();
    let wasm = guest("interface");
    store.tapebox(&["put", &wasm, "/work/self.wasm"]).ok();
    assert_eq!(store.run(&[&wasm]).ok(), "replaced\n");
    assert_eq!(store.tapebox(&["kv", "list"]).ok(), "a/1\na/2\n");
    store.assert_sound();
}

#[test]
fn queries_answer_as_declared_and_replay() {
    let store = Store::new();
    let wasm = guest("interface");
    store.tapebox(&["put", &wasm, "/work/self.wasm"]).ok();
    let database = rusqlite::Connection::open(store.host("app.db")).unwrap();
    database.execute_batch("CREATE TABLE t (a)").unwrap();
    let config = "databases = { two.sqlite = 'app.db', one.sqlite = 'app.db' }";
    store.host_file("box.toml", config);
    store.run(&["--config", "box.toml", &wasm]).ok();
    let is_failed_read = |row: &Row| row.name == "sys.sql_read" && row.error == Some("EIO".into());
    assert!(store.rows(2).iter().any(is_failed_read));
    store.assert_sound();
}

#[test]
fn a_session_hands_its_state_on_unless_the_run_was_dry() {
    let store = Store::new();
    let wasm = guest("interface");
    store.tapebox(&["put", &wasm, "/work/self.wasm"]).ok();
    assert_eq!(
        store.run(&["--session", "s", &wasm]).ok(),
        "replaced\n",
        "only a shell has a session"
    );
    store.tapebox(&["kv", "delete", "a/1"]).ok();
    store.tapebox(&["tool", "add", "sh", &wasm]).ok();
    let run = |options: &[&str]| {
        store.run(&["rm", "-f", "/work/file"]).ok();
        store
            .run(&[&["--session", "s"], options, &["sh"]].concat())
            .ok()
    };
    assert_eq!(run(&["--dry-run"]), " []\nreplaced\n");
    assert_eq!(store.tapebox(&["kv", "list"]).ok(), "a/2\n");
    assert_eq!(run(&[]), " []\nreplaced\n");
    assert_eq!(run(&["--env", "X=1"]), "remembered [[88]]\nreplaced\n");
    store.assert_sound();
}
