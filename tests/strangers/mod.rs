//! A store from a stranger gives an error, and never a hang, a panic, unbounded memory or a write
//! outside the target.

mod mutations;
mod schemas;
mod terminal;
mod trees;

use std::fs;
use std::sync::LazyLock;

use rustix::process::Resource;

use crate::crashes::limit;
use crate::support::{Outcome, Store, module, names_in, noise};

const WALK: &str =
    "find /top; ls -lR /top /bin/probe; du /top; head -c 99999 /top/*/{large,small} | wc";
const CHANGE: &str = "echo more >>/top/dir/large; mv /top/dir /top/longer; rm -r /top; kv set k 3";

/// Those that change the store come last. `out` is the only target on the host.
const COMMANDS: &[&[&str]] = &[
    &["check"],
    &["log"],
    &["trace", "5"],
    &["replay", "--all", "--timeout", "5"],
    &["get", "/", "out/tree"],
    &["kv", "list", "--json"],
    &["tool", "list"],
    &["sql", "SELECT * FROM tape_log, fs_config"],
    &["log", "/top/dir/large"],
    &["files"],
    &["diff", "1.."],
    &["fork", "out/past.db", "--at", "4"],
    &["export", "4..5", "out/export.db"],
    &["report", "-o", "out/report.html"],
    &["undo", "5"],
    &["sh", "--session", "work", "-c", WALK],
    &["sh", "--dry-run", "-c", CHANGE],
    &["run", "probe"],
    &["kv", "set", "k", "4"],
    &["put", "--delete", "source", "/top/dir"],
    &["sh", "-c", CHANGE],
    &["diff", "6.."],
    &["export", "6..", "out/later.db"],
    &["report", "6..", "-o", "out/later.html"],
    &["undo", "6.."],
    &["archive"],
    &["gc", "..5"],
];

/// A store with a row or more in every table, that is then changed by `sql`. In that, `@name` is
/// the inode of the file with that name.
fn altered(sql: &str) -> Store {
    static GOOD: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let store = Store::with_small_pages();
        store.write("/top/dir/large", noise(1, 100_000));
        let probe = module(r#"(module (func (export "_start")))"#);
        store.tapebox(&["tool", "add", "probe", &probe]).ok();
        store.tapebox(&["kv", "set", "k", "1"]).ok();
        let make =
            "cd /top; mkdir dir/inner; echo text >dir/small; ln dir/small twin; ln -s dir link";
        store.tapebox(&["sh", "--session", "work", "-c", make]).ok();
        let change = "cat /top/dir/small | wc -c >>/top/dir/large; kv set k 2";
        store.tapebox(&["sh", "-c", change]).ok();
        store.tapebox(&["archive", "4"]).ok();
        fs::read(store.path()).unwrap()
    });
    let store = Store::new();
    fs::write(store.path(), &*GOOD).unwrap();
    let names = ["top", "dir", "inner", "large", "small", "link"];
    let sql = names.iter().fold(sql.to_owned(), |sql, name| {
        let find = format!("SELECT ino FROM fs_dentry WHERE name = '{name}'");
        sql.replace(&format!("@{name}"), &store.value::<i64>(&find).to_string())
    });
    println!("{sql}");
    store.execute(&format!("PRAGMA foreign_keys = OFF; {sql}"));
    store
}

/// The kernel ends a command that spins or swells, however busy the machine is.
#[track_caller]
fn confined(store: &Store, arguments: &[&str]) -> Outcome {
    let mut command = store.command(arguments);
    limit(&mut command, Resource::Cpu, 20);
    limit(&mut command, Resource::Data, 1 << 30);
    limit(&mut command, Resource::Nofile, 64);
    let outcome = Outcome::of(&mut command, b"");
    let is_orderly = matches!(outcome.code, 0..=2 | 125..=127);
    assert!(
        is_orderly && !outcome.stderr.contains("panicked"),
        "{arguments:?} {outcome}"
    );
    outcome
}

/// Returns the outcome of each of `COMMANDS`.
#[track_caller]
fn try_everything(store: &Store) -> Vec<Outcome> {
    store.host_file("source/file", "text");
    fs::create_dir(store.host("out")).unwrap();
    let outcomes = COMMANDS.iter().map(|command| confined(store, command));
    let outcomes = outcomes.collect();
    assert_eq!(names_in(&store.host("")), ["agent.db", "out", "source"]);
    assert_eq!(names_in(&store.host("source")), ["file"]);
    outcomes
}

#[track_caller]
fn assert_everything_works(store: &Store) {
    for (command, outcome) in COMMANDS.iter().zip(try_everything(store)) {
        assert_eq!(outcome.code, 0, "{command:?} {outcome}");
    }
    store.assert_sound();
}

#[test]
fn every_command_works_on_the_store_as_it_was_made() {
    assert_everything_works(&altered(""));
}
