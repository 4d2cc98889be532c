//! `undo`.

use crate::support::Store;

/// Each script is a run.
fn store_after(scripts: &[&str]) -> Store {
    let store = Store::new();
    for script in scripts {
        store.shell(script);
    }
    store
}

#[test]
fn undo_is_a_run_that_keeps_later_work() {
    let store = store_after(&[
        "mkdir d; echo 1 > d/edited; echo 2 > d/gone; ln -s gone d/link; kv set k 1; kv set gone 2",
        "echo x >> d/edited; rm d/gone d/link; echo 3 > d/new; chmod 700 d; kv set k 9; kv delete gone; kv set new 3",
        "cat d/edited d/new; echo later > d/later; kv set later 4",
    ]);
    store
        .tapebox(&["undo", "2"])
        .exits(0)
        .says("undid run 2, as run 4");
    assert_eq!(store.log()[3]["argv"], serde_json::json!(["undo", "2"]));
    let state = "stat -c %a d; ls d; cat d/*; kv list; kv get k";
    assert_eq!(
        store.shell(state),
        "755\nedited\ngone\nlater\nlink\n1\n2\nlater\n2\ngone\nk\nlater\n1\n"
    );
    store.tapebox(&["undo", "4"]).ok();
    assert_eq!(
        store.shell("ls d; cat d/edited; kv get k"),
        "edited\nlater\nnew\n1\nx\n9\n"
    );
    store.assert_sound();
}

#[test]
fn later_work_on_the_same_things_is_named_and_nothing_changes() {
    let setup = "mkdir -p d/sub; seq 30000 > d/f; echo g > d/g";
    let cases: [(&str, &str, &[&str]); 14] = [
        ("echo a >> d/f; echo b > b", "echo c >> d/f", &["/d/f"]),
        (
            "echo a >> d/f",
            "cp -p d/f t; printf 9 1<> d/f; touch -r t d/f",
            &["/d/f"],
        ),
        ("echo a >> d/f", "rm d/f", &["/d/f"]),
        ("echo a >> d/f", "mv d/f d/h", &["/d/f"]),
        ("echo a >> d/f", "sed -i 1d d/f", &["/d/f"]),
        ("echo a > new", "chmod +x new", &["/new"]),
        ("rm d/g", "echo again > d/g", &["/d/g"]),
        ("rm d/g", "rm -r d", &["/d"]),
        ("mkdir new", "touch new/a new/b", &["/new/a", "/new/b"]),
        ("chmod 700 d", "chmod 750 d", &["/d"]),
        ("mv d/sub sub", "mv d sub/d", &["/d", "/sub/d"]),
        ("mv d e", "echo a >> e/f; rm e/g", &["/e/f", "/e/g"]),
        ("mv d e", "touch e/sub/new", &["/e/sub/new"]),
        ("kv set k 1; echo > x", "kv set k 2", &["the key k"]),
    ];
    for (run, later, names) in cases {
        let store = store_after(&[setup, run, later]);
        let (files, log) = (store.file_tables(), store.log());
        let refusal = store.tapebox(&["undo", "2"]);
        let named: Vec<_> = refusal
            .exits(1)
            .stderr
            .lines()
            .skip(1)
            .map(str::trim)
            .collect();
        assert_eq!(named, names, "{run}; then {later}");
        refusal.says("(see run 3)");
        assert_eq!((store.file_tables(), store.log()), (files, log));
        store.tapebox(&["undo", "2..3"]).ok();
        assert_eq!(store.tapebox(&["diff", "2.."]).ok(), "");
    }
}

#[test]
fn what_an_undo_brought_back_is_not_brought_back_twice() {
    for (removal, later, name) in [
        ("rm d/f", "mv d/f d/g; echo later > d/g", "/d/g"),
        ("rm -r d", "mv d e", "/e/f"),
    ] {
        let store = store_after(&["mkdir d; echo 1 > d/f", removal]);
        store.tapebox(&["undo", "2"]).ok();
        store.shell(later);
        let files = store.file_tables();
        store.tapebox(&["undo", "2"]).exits(1).says(name);
        assert_eq!(store.file_tables(), files);
    }
}

#[test]
fn a_built_in_directory_that_replaced_another_keeps_its_later_files() {
    let store = store_after(&["touch /tmp/a"]);
    (store.tapebox(&["run", "--root", "/", "rm", "-r", "/tmp"])).ok();
    store.shell("touch /tmp/b");
    store.tapebox(&["undo", "2..3"]).ok();
    store.shell("touch /tmp/later");
    store.tapebox(&["undo", "4"]).exits(1).says("/tmp/later");
    store.assert_sound();
}

#[test]
fn an_outside_writers_change_is_later_work() {
    let store = store_after(&["echo ours > f", "echo other > g"]);
    store.execute(
        "UPDATE fs_data SET data = CAST('SDKs\n' AS BLOB) WHERE CAST(data AS TEXT) = 'ours\n'",
    );
    store.tapebox(&["undo", "1"]).exits(1).says("/f");
    store.tapebox(&["undo", "2"]).ok();
    store.tapebox(&["undo", "1"]).exits(1).says("/f");
    assert_eq!(store.read("/f"), b"SDKs\n");
}

#[test]
fn the_first_user_of_a_built_in_directory_can_be_undone() {
    let store = store_after(&[
        "touch /tmp/a /usr/local/bin/a",
        "touch /tmp/b /usr/local/bin/b",
    ]);
    store.tapebox(&["undo", "1"]).ok();
    assert_eq!(
        store.shell("echo /tmp/* /usr/local/bin/*"),
        "/tmp/b /usr/local/bin/b\n"
    );
    store.assert_sound();
}

#[test]
fn a_session_a_put_and_a_dry_run_can_be_undone() {
    let store = Store::new();
    store.write("/put", "1");
    for (options, script) in [
        (["--session", "s"], "echo 1 > f"),
        (["--session", "other"], "echo 2 > g"),
        (["--session", "s"], "echo 3 >> f"),
        (["--dry-run", "--session=s"], "rm g"),
    ] {
        (store.tapebox(&[&["sh"], &options[..], &["-c", script]].concat())).ok();
    }
    store.tapebox(&["undo"]).exits(125).says("say which runs");
    store
        .tapebox(&["undo", "--session", "s"])
        .exits(0)
        .says("undid 3 runs");
    assert_eq!(
        store.log()[5]["argv"],
        serde_json::json!(["undo", "2", "4..5"])
    );
    store.tapebox(&["undo", "1"]).ok();
    assert_eq!(store.shell("ls -p | grep -v /"), "g\n");
}

#[test]
fn a_conflict_names_only_the_runs_that_stand_in_the_way() {
    let store = store_after(&[
        "mkdir d",
        "echo 1 > d/f; kv set k 1",
        "echo 2 > d/f",
        "echo > d/other; chmod 700 d; kv set other 1",
        "kv set k 2",
        "mv d e",
    ]);
    store.sh(&["--dry-run"], "kv set k 3").ok();
    let undo = |runs| store.tapebox(&["undo", runs]);
    undo("2").exits(1).says("(see runs 3,4,5,6)");
    undo("2..3")
        .exits(1)
        .says("since run 3")
        .says("(see run 6)");
}
