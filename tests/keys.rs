//! The key-value table, through `kv`.

use serde_json::json;

use crate::support::{Outcome, Store};

fn kv(store: &Store, arguments: &[&str]) -> Outcome {
    store.tapebox(&[&["kv"], arguments].concat())
}

#[test]
fn a_value_comes_back_as_it_was_written() {
    let store = Store::new();
    for value in [
        "null",
        "-1.50",
        "123456789012345678901234567890",
        r#""é \u0000 \n""#,
        r#"{"z": [1, {}], "a": true}"#,
    ] {
        kv(&store, &["set", "key", value]).ok();
        assert_eq!(kv(&store, &["get", "key"]).ok(), format!("{value}\n"));
        assert_eq!(
            store.column::<String>("SELECT value FROM kv_store"),
            [value]
        );
    }
    store.assert_sound();
}

#[test]
fn a_large_value_comes_from_standard_input() {
    let store = Store::new();
    let value = format!("{}\n", json!(vec!["word"; 200_000]));
    let set = store.tapebox_with_input(&["kv", "set", "key", "-"], value.as_bytes());
    set.ok();
    assert!(kv(&store, &["get", "key"]).ok() == value);
}

#[test]
fn a_missing_key_is_status_1() {
    let store = Store::new();
    kv(&store, &["set", "key", "1"]).ok();
    kv(&store, &["delete", "key"]).ok();
    store.assert_unchanged_by(|| {
        for action in ["get", "delete"] {
            assert_eq!(kv(&store, &[action, "key"]).exits(1).says("key").text(), "");
        }
    });
    store.assert_sound();
}

#[test]
fn a_prefix_is_taken_literally() {
    let store = Store::new();
    for key in ["ab", "a_", "a%", "A_", "b", "a\u{10ffff}z"] {
        kv(&store, &["set", key, "[1,\n2]"]).ok();
    }
    let list = |prefix| kv(&store, &["list", prefix]).ok();
    assert_eq!(list("a"), "a%\na_\nab\na\u{10ffff}z\n");
    assert_eq!(list("a_"), "a_\n");
    assert_eq!(list("%"), "");
    assert_eq!(kv(&store, &["list"]).ok().lines().count(), 6);
    let listed = kv(&store, &["list", "--json", "b"]).json_lines();
    assert_eq!(listed, [json!({ "key": "b", "value": [1, 2] })]);
}

#[test]
fn a_value_that_is_not_json_is_refused() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        for value in ["", "word", "{", "1 2", "NaN", "{a: 1}"] {
            kv(&store, &["set", "key", value]).exits(125).says("JSON");
        }
    });
}
