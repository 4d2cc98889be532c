//! `export` writes a store that replays some runs, and tells nothing of the others.

use std::fs;

use crate::support::{Store, noise};

/// The export as a store in another directory.
#[track_caller]
fn export(store: &Store, selection: &[&str]) -> Store {
    let other = Store::new();
    let file = other.path();
    store
        .tapebox(&[&["export"], selection, &[file.to_str().unwrap()]].concat())
        .ok();
    other
}

fn ids(store: &Store) -> Vec<u64> {
    store.column("SELECT id FROM tape_runs")
}

/// Runs 4, 6 and 7 are of the session `ours`.
fn shared_store() -> Store {
    let store = Store::new();
    store.write("/d/read", noise(1, 100_000));
    store.write("/PRIVATE/file", "PRIVATE text");
    store.tapebox(&["kv", "set", "PRIVATE", "\"PRIVATE\""]).ok();
    store.shell_in("ours", "cd /d; word=kept; md5sum read; echo one > made");
    store.shell_in(
        "PRIVATE",
        "cat /PRIVATE/file; echo PRIVATE > /d/later; word=PRIVATE",
    );
    store.execute("INSERT INTO tool_calls (name, started_at) VALUES ('PRIVATE', 0)");
    store.shell_in("ours", "echo two >> made; date +%N");
    store.shell_in("ours", "echo $word; cat made");
    store.shell_in("PRIVATE", "echo PRIVATE > /d/made");
    store
}

#[test]
fn a_session_is_reproduced_elsewhere_in_two_commands() {
    let store = shared_store();
    store.tapebox(&["archive", "..6"]).ok();
    let other = export(&store, &["--session", "ours"]);
    assert_eq!(ids(&other), [4, 6, 7]);
    for command in [
        &["replay", "--session", "ours"][..],
        &["trace", "6", "--json"],
        &["sql", "SELECT * FROM tape_calls WHERE run IN (4, 6, 7)"],
        &[
            "sql",
            "SELECT * FROM tape_files WHERE run IN (4, 6, 7) ORDER BY 1, 2, 3, 4",
        ],
        &["log", "--session", "ours"],
        &["diff", "6"],
        &["diff", "--session", "ours"],
    ] {
        assert_eq!(other.tapebox(command).ok(), store.tapebox(command).ok());
    }
    other.assert_sound();
}

#[test]
fn it_holds_nothing_of_other_runs_files_or_keys() {
    let other = export(&shared_store(), &["--session", "ours"]);
    assert_eq!(crate::support::names_in(&other.host("")), ["agent.db"]);
    let mut everything = fs::read(other.path()).unwrap();
    let packed = "SELECT data FROM tape_payloads WHERE length(data) < size";
    for frame in other.column::<Vec<u8>>(packed) {
        everything.extend(zstd::decode_all(&frame[..]).unwrap());
    }
    for words in [
        "PRIVATE text",
        "/PRIVATE",
        "=PRIVATE",
        "PRIVATE\n",
        "\"PRIVATE\"",
    ] {
        assert!(
            memchr::memmem::find(&everything, words.as_bytes()).is_none(),
            "{words}"
        );
    }
    let others = "SELECT (SELECT count(*) FROM kv_store) + (SELECT count(*) FROM fs_dentry)
                       + (SELECT count(*) FROM tool_calls WHERE name = 'PRIVATE')";
    assert_eq!(other.value::<u64>(others), 0);
}

#[test]
fn work_goes_on_in_an_export_and_can_be_exported_again() {
    let other = export(&shared_store(), &["--session", "ours"]);
    assert_eq!(
        other.shell_in("ours", "echo $word > /new; cat /new"),
        "kept\n"
    );
    assert_eq!(ids(&other), [4, 6, 7, 8]);
    other.assert_sound();
    let again = export(&other, &["7.."]);
    assert_eq!(
        again.tapebox(&["replay", "7.."]).ok(),
        "kept\none\ntwo\nkept\n"
    );
    again.assert_sound();
    other.tapebox(&["archive"]).ok();
    other.tapebox(&["gc", "6"]).ok();
    other.assert_sound();
}

#[test]
fn the_chain_still_shows_a_run_that_was_removed() {
    let store = shared_store();
    let remove = |store: &Store, run: u64| {
        store.execute(&format!(
            "DELETE FROM tape_runs WHERE id = {run}; DELETE FROM tape_journal WHERE run = {run};
             DELETE FROM tool_calls WHERE parameters ->> 'run' = {run}"
        ));
    };
    for run in [4, 6] {
        let other = export(&store, &["--session", "ours"]);
        remove(&other, run);
        assert!(
            other
                .tapebox(&["check"])
                .exits(1)
                .text()
                .contains("hash chain")
        );
    }

    // Passing a store off as an export changes the head that its owner has kept.
    let kept = store.head();
    assert_eq!(export(&store, &["--all"]).head(), kept);
    store.execute(
        "UPDATE tape_runs SET follows = 4, previous_chain = (SELECT chain FROM tape_runs WHERE id = 5)
         WHERE id = 6",
    );
    remove(&store, 5);
    assert_ne!(store.head(), kept);
}

#[test]
fn a_refusal_or_a_failure_leaves_nothing_behind() {
    let store = shared_store();
    store.tapebox(&["gc", "5"]).ok();
    store.execute(
        "UPDATE tape_payloads SET data = x'00' WHERE size = 65536;
         UPDATE tool_calls SET error = 'EIO' WHERE parameters ->> 'run' = 8",
    );
    store.host_file("taken.db", "mine");
    store.host_file("stale.db-wal", "");
    store.assert_unchanged_by(|| {
        for (arguments, words) in [
            (&["7", "taken.db"][..], "exists"),
            (&["7", "agent.db"], "exists"),
            (&["7", "stale.db"], "stale.db-wal"),
            (&["7", "missing/new.db"], "missing"),
            (&["new.db"], "--session"),
            (&["99", "new.db"], "no run 99"),
            (&["--session", "none", "new.db"], "no finished run"),
            (&["5..7", "new.db"], "run 5"),
            (&["4", "new.db"], "damaged"),
            (&["8", "new.db"], "damaged"),
        ] {
            store
                .tapebox(&[&["export"], arguments].concat())
                .exits(125)
                .says(words);
        }
    });
    assert_eq!(fs::read(store.host("taken.db")).unwrap(), b"mine");
}
