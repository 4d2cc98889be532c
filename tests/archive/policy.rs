//! Archiving by age and by size.

use super::archived_runs;
use crate::support::Store;

fn run(store: &Store, calls: usize) {
    store.syscalls(&[], &vec!["close 9"; calls]).ok();
}

#[test]
fn runs_are_archived_as_they_grow_old() {
    let store = Store::new();
    store
        .tapebox(&["archive", "--auto-age", "10d"])
        .exits(0)
        .says("240h");
    let age = |run: u64, days: f64| {
        let change = format!("started_ms = (unixepoch() - {days} * 86400) * 1000");
        store.execute(&format!("UPDATE tape_runs SET {change} WHERE id = {run}"));
    };
    (0..3).for_each(|_| run(&store, 1));
    age(1, 10.6);
    age(2, 10.5);
    age(3, 9.5);
    run(&store, 1);
    assert!(archived_runs(&store).is_empty());
    age(1, 11.1);
    run(&store, 1);
    assert_eq!(archived_runs(&store), [1, 2]);
    age(3, 12.0);
    store.write("/file", "a put is a run too");
    assert_eq!(archived_runs(&store), [1, 2, 3]);
}

#[test]
fn runs_are_archived_whenever_their_rows_pass_the_size() {
    let store = Store::new();
    run(&store, 20);
    let size =
        "SELECT 2.5 * sum(length(name || parameters || coalesce(result, error))) FROM tool_calls";
    let size = store.value::<f64>(size).round().to_string();
    store.tapebox(&["archive", "--auto-size", &size]).ok();
    let mut archived = Vec::new();
    for _ in 0..5 {
        run(&store, 20);
        archived.push(archived_runs(&store).len());
    }
    assert_eq!(archived, [0, 3, 3, 3, 6]);
    store.assert_sound();
}

#[test]
fn a_policy_applies_at_once_and_stays_until_it_is_dropped() {
    let store = Store::new();
    run(&store, 1);
    store.tapebox(&["archive", "--auto-size", "0"]).ok();
    assert_eq!(archived_runs(&store), [1]);
    let both = store.tapebox(&["archive", "--auto-age", "90m"]);
    both.exits(0).says("1h 30m").says("over 0 B");
    store
        .tapebox(&["archive", "--no-auto"])
        .exits(0)
        .says("on demand");
    run(&store, 1);
    assert_eq!(archived_runs(&store), [1]);
}
