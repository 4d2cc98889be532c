//! `fork`.

use std::fs;

use crate::support::{Live, Store, names_in};

impl Store {
    #[track_caller]
    pub fn fork(&self, options: &[&str]) -> Self {
        let fork = Self::new();
        let path = fork.path();
        (self.tapebox(&[&["fork", path.to_str().unwrap()], options].concat())).ok();
        assert_eq!(names_in(&fork.host("")), ["agent.db"]);
        fork
    }
}

#[test]
fn a_store_in_use_is_copied_without_the_run_that_is_going_on() {
    let store = Store::new();
    store.write("/f", "before");
    let mut run =
        Live::start(&mut store.command(&["sh", "-c", "echo during > f; echo ready; read"]));
    run.expect("ready");
    let fork = store.fork(&[]);
    run.send("\n");
    run.finish().ok();
    assert_eq!((fork.read("/f"), fork.log().len()), (b"before".into(), 1));
    fork.shell("echo fork > f");
    fork.assert_sound();
    assert_eq!(store.read("/f"), b"during\n");
}

#[test]
fn a_fork_at_a_run_has_no_trace_of_later_ones() {
    let store = Store::new();
    (store.tapebox(&[
        "sh",
        "--session",
        "s",
        "-c",
        "x=1; echo early > f; kv set k 1",
    ]))
    .ok();
    let then = store.file_tables();
    (store.tapebox(&[
        "sh",
        "--session",
        "s",
        "-c",
        "x=2; echo afterwards | tee f afterwards",
    ]))
    .ok();
    store.tapebox(&["kv", "set", "k", "\"afterwards\""]).ok();
    store.tapebox(&["archive"]).ok();
    let fork = store.fork(&["--at", "1"]);
    assert_eq!((fork.file_tables(), fork.log().len()), (then, 1));
    let file = fs::read(fork.path()).unwrap();
    assert!(!file.windows(10).any(|bytes| bytes == b"afterwards"));
    let resumed = fork.tapebox(&["sh", "--session", "s", "-c", "echo $x; kv get k"]);
    assert_eq!(resumed.ok(), "1\n1\n");
    fork.assert_sound();
    assert_eq!(store.fork(&["--session", "s"]).log().len(), 2);
    assert_eq!(store.fork(&["--at", "2999-01-01"]).log().len(), 3);
}

#[test]
fn an_outside_writers_changes_count_from_when_they_were_made() {
    let store = Store::new();
    store.write("/read", "one\n");
    store.run(&["cat", "/read"]).ok();
    let before = store.file_tables();
    store.execute(
        "UPDATE fs_data SET data = CAST('two\n' AS BLOB);
         UPDATE fs_dentry SET name = 'renamed' WHERE name = 'read';
         INSERT INTO kv_store (key, value) VALUES ('theirs', '1')",
    );
    for _ in 0..2 {
        let fork = store.fork(&["--at", "2"]);
        assert_eq!(fork.file_tables(), before);
        assert_eq!(fork.tapebox(&["kv", "list"]).ok(), "");
        store.shell("echo three >> renamed");
    }
    let fork = store.fork(&["--at", "3"]);
    assert_eq!(fork.shell("cat renamed; kv list"), "two\nthree\ntheirs\n");
}

#[test]
fn a_state_whose_bytes_an_outside_writer_replaced_is_refused() {
    for (change, name) in [
        ("UPDATE fs_data SET data = x'00'", "/f"),
        (
            "DELETE FROM fs_data; DELETE FROM fs_dentry; DELETE FROM fs_inode WHERE ino > 1",
            "the file f",
        ),
        ("UPDATE kv_store SET value = '2'", "the key k"),
    ] {
        let store = Store::new();
        store.write("/f", "x");
        store.tapebox(&["kv", "set", "k", "1"]).ok();
        store.execute(change);
        for _ in 0..2 {
            store.assert_unchanged_by(|| {
                let refusal = store.tapebox(&["fork", "new.db", "--at", "2"]);
                refusal
                    .exits(125)
                    .says(&format!("what {name} held then"))
                    .says("other than tapebox");
            });
            store.write("/g", "y");
        }
        assert_eq!(
            store.fork(&["--at", "4"]).file_tables(),
            store.file_tables()
        );
    }
}

#[test]
fn a_change_that_is_still_in_the_log_is_noticed() {
    let store = Store::new();
    store.write("/f", "x");
    let application = store.connect();
    let insert = "INSERT INTO kv_store (key, value) VALUES (?, '1')";
    for (key, run, keys) in [("a", "2", "a\n"), ("b", "3", "a\nb\n")] {
        application.execute(insert, [key]).unwrap();
        store.write("/f", key);
        assert_eq!(
            store.fork(&["--at", run]).tapebox(&["kv", "list"]).ok(),
            keys
        );
    }
}

#[test]
fn fork_replaces_nothing() {
    let store = Store::new();
    store.write("/f", "x");
    let taken = store.host_file("taken", "mine");
    store.assert_unchanged_by(|| {
        store.tapebox(&["fork", "taken"]).exits(125).says("exists");
        store
            .tapebox(&["fork", "agent.db"])
            .exits(125)
            .says("exists");
        (store.tapebox(&["fork", "new.db", "--at", "2"]).exits(125)).says("no run 2");
    });
    assert_eq!(fs::read(taken).unwrap(), b"mine");
}
