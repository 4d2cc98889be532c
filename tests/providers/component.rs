//! A provider that is a component, built from `wit/provider.wit` by wit-bindgen.

use crate::support::{Outcome, Store, component, guest, module};

fn store_with(settings: &str) -> Store {
    let (store, wasm) = (Store::new(), component("notes"));
    let config = format!("cwd = '/notes'\n[providers.'/notes']\ncomponent = '{wasm}'\n{settings}");
    store.host_file("conf/box.toml", config);
    store
}

fn sh(store: &Store, script: &str) -> Outcome {
    store.tapebox(&["sh", "--config", "conf/box.toml", "-c", script])
}

#[test]
fn it_keeps_its_state_in_its_own_file_and_applies_its_rules() {
    let store = store_with("state = 'notes.state'");
    assert_eq!(sh(&store, "ls").ok(), "");
    assert!(!store.host("conf/notes.state").exists());
    sh(
        &store,
        "mkdir é && echo one > é/a && echo two >> é/a && echo x > b && rm b",
    )
    .ok();
    sh(&store, "echo secret > é/a")
        .exits(1)
        .says("/notes/é/a: no secrets");
    sh(&store, "printf '\\xff' > c").exits(1).says("only text");
    let listed = sh(&store, "find . -mindepth 1 -printf '%p %y %TF\\n'; cat é/a").ok();
    assert_eq!(listed, "./é d 1970-01-02\n./é/a f 1970-01-02\none\ntwo\n");
    store
        .tapebox(&["undo", "2"])
        .exits(0)
        .says("create /notes/é/a");
    std::fs::remove_file(store.host("conf/notes.state")).unwrap();
    store.assert_sound();
}

#[test]
fn each_run_has_an_instance_that_sees_nothing_of_the_host() {
    let store = store_with("");
    let seen = "1\n2\nvariables 0, files false, clock true, hashing 1\n";
    for _ in 0..2 {
        assert_eq!(
            sh(&store, "echo $(< count); echo $(< count); cat look").ok(),
            seen
        );
    }
    sh(&store, "echo lost > a")
        .exits(1)
        .says("no file for its state");
}

#[test]
fn its_limits_and_traps_fail_one_request() {
    let store = store_with("state = 's'\nfuel = 100_000_000\nmemory = '32M'\nmax-size = '1M'");
    let cases = [
        ("spin", "fuel limit of 100000000"),
        ("hog", "memory limit of 32 MiB"),
        ("huge", "/notes/huge: the provider"),
        ("panic", "a note has smudged"),
        ("fail", "out of ink"),
        ("sneak", "only write, create and remove may change"),
    ];
    for (name, words) in cases {
        let outcome = sh(&store, &format!("cat {name}; echo $? $(< count)"));
        assert_eq!(outcome.says(words).ok(), "1 1\n");
    }
    let store = store_with("timeout = 0.3\nfuel = 1_000_000_000_000_000");
    sh(&store, "cat spin")
        .exits(1)
        .says("did not answer within 300ms");
}

#[test]
fn what_is_no_provider_is_refused_before_the_run() {
    let store = Store::new();
    let cases = [
        (
            format!("component = '{}'", guest("notes")),
            "not a component",
        ),
        (
            format!("component = '{}'", module("(component)")),
            "does not export",
        ),
        ("component = 'box.toml'".into(), "not a wasm binary"),
        ("component = 'missing.wasm'".into(), "missing.wasm"),
        (
            "component = 'box.toml'\ntoken = 'x'".into(),
            "only for a url",
        ),
        ("timeout = 1".into(), "exactly one of url and component"),
    ];
    for (settings, words) in cases {
        store.host_file("conf/box.toml", format!("[providers.'/notes']\n{settings}"));
        let outcome = sh(&store, "echo ran");
        assert!(outcome.says(words).code >= 125 && outcome.stdout.is_empty());
    }
}
