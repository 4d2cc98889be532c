//! `archive` makes the tape small, and changes nothing that can be asked of it.

mod blocks;
mod library;
mod policy;

use std::fs;

use crate::support::{Store, noise};

const WHOLE_TABLE: &str = "SELECT * FROM tool_calls";

fn sql(store: &Store, query: &str) -> String {
    store.tapebox(&["sql", "--json", query]).ok()
}

fn archived_runs(store: &Store) -> Vec<u64> {
    store.column("SELECT id FROM tape_runs WHERE archived")
}

/// As an AgentFS SDK adds one. Returns its id.
fn add_application_row(store: &Store) -> u64 {
    store.value(
        "INSERT INTO tool_calls (name, parameters, started_at) VALUES ('search', '{}', 1.5)
         RETURNING id",
    )
}

/// Five runs in two sessions, with the application's rows among them.
fn busy_store() -> Store {
    let store = Store::new();
    store.write("/é \"x\"", noise(1, 100_000));
    for (session, script) in [
        ("a", "cat /é* | wc -c; echo $RANDOM > /number; cat /missing"),
        ("b", "ls -lR / > /dev/null; mv /number /$'\\x01 007'; date"),
        ("a", "printf '\\xff' | od -c; echo $'\\xfe'"),
        ("b", "x=1"),
    ] {
        add_application_row(&store);
        let _ = store.tapebox(&["sh", "--session", session, "-c", script]);
    }
    store
}

#[test]
fn every_command_answers_as_it_did_before() {
    let store = busy_store();
    let answers = || {
        let commands = [
            &["sql", "--json", WHOLE_TABLE][..],
            &["sql", "SELECT * FROM tape_calls"],
            &["sql", "SELECT * FROM tape_files ORDER BY 1, 2, 3, 4"],
            &["trace", "2"],
            &["trace", "3", "--json"],
            &["trace", "5"],
            &["replay", "2..5"],
            &["diff", "2..5"],
            &["files", "2..5"],
            &["check"],
        ];
        commands.map(|command| store.tapebox(command).exits(0).stdout.clone())
    };
    let before = answers();
    store.tapebox(&["archive", "--session", "b"]).ok();
    assert_eq!(archived_runs(&store), [3, 5]);
    assert!(answers() == before);
    store.tapebox(&["archive"]).exits(0).says("archived 3 runs");
    assert!(answers() == before);

    let left: Vec<String> = store.column("SELECT name FROM tool_calls ORDER BY id");
    assert_eq!(left, ["search", "search", "search", "search", "run"]);
    assert_eq!(store.value::<u64>("SELECT count(*) FROM tape_archive"), 1);
}

#[test]
fn sql_finds_archived_rows_by_any_condition_on_their_ids() {
    let plain = busy_store();
    plain.execute("INSERT INTO tape_runs (argv, dry_run, started_ms, state) VALUES ('[]', 0, 0, 'interrupted')");
    let archived = plain.copy();
    archived.tapebox(&["archive", "2..3"]).ok();
    for rest in [
        "WHERE id = 7",
        "WHERE id = '7' OR id = 9.0",
        "WHERE rowid IN (1, 2, 3, 40, 100000)",
        "WHERE id > 5 AND id >= 2 AND id < 30",
        "WHERE id > 4.5 AND id < 'text'",
        "WHERE id < -1 OR id > 9223372036854775807 OR id = NULL",
        "WHERE id < 0",
        "WHERE started_at = 1.5",
        "WHERE result IS NULL ORDER BY name, id",
        "ORDER BY id DESC LIMIT 70",
        "ORDER BY id LIMIT 3 OFFSET 65",
        "a JOIN tool_calls b ON b.id = a.id + 1 ORDER BY a.id",
        "JOIN (SELECT first_call, last_call FROM tape_runs) ON id BETWEEN first_call AND last_call ORDER BY id",
    ] {
        let query = format!("{WHOLE_TABLE} {rest}");
        assert!(sql(&archived, &query) == sql(&plain, &query), "{query}");
    }
    archived.assert_unchanged_by(|| {
        archived
            .tapebox(&["sql", "DELETE FROM tool_calls"])
            .exits(125);
    });
}

#[test]
fn runs_of_many_blocks_can_be_archived_in_any_order() {
    let store = Store::new();
    for calls in [3, 17_000, 5, 9000, 2] {
        store.syscalls(&[], &vec!["close 9"; calls]).ok();
    }
    let summary = "SELECT count(*), sum(id * length(parameters || name)), max(id) FROM tool_calls";
    let before = sql(&store, summary);
    for run in ["5", "2", "1", "4", "3"] {
        store.tapebox(&["archive", run]).ok();
        assert_eq!(sql(&store, summary), before);
    }
    store.tapebox(&["check"]).ok();
    assert_eq!(store.value::<u64>("SELECT count(*) FROM tool_calls"), 1);
}

#[test]
fn no_id_is_used_again() {
    let store = Store::new();
    let highest = || {
        store
            .tapebox(&["sql", "SELECT max(id), count(*) FROM tool_calls"])
            .ok()
    };
    for _ in 0..3 {
        store.syscalls(&[], &["mkdir a"]).ok();
        store.tapebox(&["archive"]).ok();
        let id = add_application_row(&store);
        assert_eq!(highest(), format!("{id}|{id}\n"));
        store.tapebox(&["archive"]).ok();
        store.execute("DELETE FROM tool_calls WHERE name = 'search'");
    }
    store.assert_sound();
    assert_eq!(store.value::<u64>("SELECT count(*) FROM tool_calls"), 1);
}

#[test]
fn a_fork_cuts_the_archive_at_its_run() {
    let plain = busy_store();
    let archived = plain.copy();
    archived.tapebox(&["archive"]).ok();
    for run in ["1", "3", "5"] {
        let [expected, fork] = [&plain, &archived].map(|store| {
            let fork = Store::new();
            let file = fork.path();
            store
                .tapebox(&["fork", file.to_str().unwrap(), "--at", run])
                .ok();
            add_application_row(&fork);
            fork
        });
        assert!(sql(&fork, WHOLE_TABLE) == sql(&expected, WHOLE_TABLE));
        fork.tapebox(&["archive"]).ok();
        fork.assert_sound();
    }
}

#[test]
fn a_call_takes_under_sixteen_bytes_and_the_file_shrinks() {
    let (store, mut random) = (Store::new(), fastrand::Rng::with_seed(1));
    for file in 0..400 {
        let name: String = (0..8).map(|_| random.lowercase()).collect();
        let contents = noise(file, random.usize(1..300));
        store.host_file(&format!("tree/{}/{name}.rs", file / 20), contents);
    }
    store.tapebox(&["put", "tree", "/tree"]).ok();
    store.run(&["grep", "-r", "absent", "/tree"]).exits(1);
    store.run(&["ls", "-lR", "/tree"]).ok();
    let size = || fs::metadata(store.path()).unwrap().len();
    let (before, calls) = (
        size(),
        store.value::<u64>("SELECT count(*) FROM tool_calls"),
    );
    store.tapebox(&["archive"]).ok();
    let packed: u64 = store.value("SELECT sum(length(data)) FROM tape_archive");
    assert!(packed <= 16 * calls, "{packed} bytes for {calls} calls");
    assert!(before - size() > 100 * calls);
}

#[test]
fn a_row_too_large_for_a_block_stays_in_the_table() {
    let store = Store::new();
    store.syscalls(&[], &["mkdir a", "mkdir b"]).ok();
    store.execute(
        "UPDATE tool_calls SET result = hex(zeroblob(2500000)) WHERE parameters ->> 'path' = '/a'",
    );
    let query = "SELECT id, name, length(result) FROM tool_calls";
    let before = sql(&store, query);
    store.tapebox(&["archive"]).ok();
    assert_eq!(sql(&store, query), before);
    assert_eq!(store.value::<u64>("SELECT count(*) FROM tool_calls"), 2);
}

#[test]
fn damage_to_the_archive_is_found() {
    let original = Store::new();
    (0..2).for_each(|_| drop(original.syscalls(&[], &["mkdir a"]).ok()));
    original.tapebox(&["archive"]).ok();
    let (unreadable, changed) = ("cannot be read", "not those that were recorded");
    for (damage, words) in [
        (
            "UPDATE tape_archive SET data = substr(data, 1, 90)",
            unreadable,
        ),
        ("UPDATE tape_archive SET data = zeroblob(100)", unreadable),
        ("UPDATE tape_archive SET calls = 0", unreadable),
        ("UPDATE tape_archive SET last_call = 1000", unreadable),
        ("UPDATE tape_archive SET first_call = 2", unreadable),
        ("DELETE FROM tape_archive", changed),
        (
            "INSERT INTO tool_calls (id, name, started_at) VALUES (2, 'sys.yield', 0)",
            changed,
        ),
    ] {
        let store = original.copy();
        store.execute(damage);
        let report = store.tapebox(&["check"]).exits(1).text();
        assert!(report.contains(words), "{damage}: {report}");
        store.tapebox(&["replay", "1"]).exits(1);
        if words == unreadable {
            store.tapebox(&["sql", WHOLE_TABLE]).exits(125).says(words);
            store.tapebox(&["trace", "1"]).exits(125).says(words);
        }
    }
    original.execute("DELETE FROM tape_runs WHERE id = 2; DELETE FROM tool_calls");
    assert!(
        original
            .tapebox(&["check"])
            .exits(1)
            .text()
            .contains("belongs to no run")
    );
}

#[test]
fn a_mistake_changes_nothing() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        store.tapebox(&["archive"]).exits(125).says("no store");
    });
    store.write("/file", "text");
    store.assert_unchanged_by(|| {
        store.tapebox(&["archive", "7"]).exits(125).says("no run 7");
        store
            .tapebox(&["archive", "1", "--auto-age", "1d"])
            .exits(125);
        store
            .tapebox(&["archive", "--auto-age", "soon"])
            .exits(125)
            .says("an age");
    });
}
