//! Queries that take too long or give too much.

use rustix::process::Signal;

use super::{App, NUMBERS, PAGES, mounting};
use crate::support::Live;

fn endless() -> String {
    format!("{NUMBERS} SELECT max(i) AS path, 1 AS content FROM n")
}

#[test]
fn a_result_is_cut_off_between_rows_and_loudly() {
    for app in App::both(PAGES) {
        app.configure("max-size = 10");
        let rows = |count| app.query(&format!("{NUMBERS} SELECT i * 11 FROM n LIMIT {count}"));
        assert_eq!(rows(3).ok(), "11\n22\n33\n");
        let cut = rows(4);
        cut.exits(1).says("cut off").says("10 bytes (max-size)");
        assert_eq!(cut.text(), "11\n22\n33\n");
        app.store.assert_sound();
    }
}

#[test]
fn a_failure_after_some_rows_is_a_failure() {
    for app in App::both(PAGES) {
        let overflow = format!("{NUMBERS} SELECT abs(-9223372036854775805 - i) FROM n LIMIT 5");
        let failed = app.query(&overflow);
        assert_eq!(failed.exits(1).says("sql: app: ").text().lines().count(), 2);
    }
}

#[test]
fn a_huge_row_is_refused() {
    let [sqlite, postgres] = App::both(PAGES);
    let outcomes = [
        sqlite.query("SELECT zeroblob(1e9)"),
        postgres.query("SELECT repeat(repeat('x', 1000), 40000)"),
        postgres.query("SELECT a, a, a, a FROM repeat(repeat('x', 1000), 40000) a"),
    ];
    for outcome in outcomes {
        outcome.exits(1).says("larger than the limit of 32 MiB");
    }
    let many = sqlite.query(&format!("SELECT max({}0)", "randomblob(3e7), ".repeat(100)));
    many.exits(1).says("a value is larger than the limit");
}

#[test]
fn the_database_s_time_limit_fails_the_command_and_not_the_run() {
    for app in App::both(PAGES) {
        app.configure(&format!("timeout = '500ms'\n{}", mounting(&endless())));
        let script = format!("sql app '{}'; echo $?; ls /docs; echo $?", endless());
        let outcome = app.sh(&script);
        outcome.says("sql: app: the query was stopped at the database's time limit of 500ms");
        assert_eq!(outcome.says("/docs: the query was stopped").ok(), "1\n2\n");
        app.assert_at_rest();
        app.store.assert_sound();
    }
}

#[test]
fn the_run_s_time_limit_stops_a_query() {
    for app in App::both(PAGES) {
        app.configure(&format!("timeout = '1h'\n{}", mounting(&endless())));
        let query = format!("sql app '{}'", endless());
        for script in [&query, "cat /docs/1"] {
            app.sh_with(&["--timeout", "0.5"], script).exits(124);
            app.assert_at_rest();
        }
        let killed = app.sh(&format!("timeout 0.2 {query}; echo $?"));
        assert_eq!(killed.ok(), "124\n");
        app.assert_at_rest();
        app.store.assert_sound();
    }
}

#[test]
fn cancelling_the_run_stops_a_query() {
    for app in App::both(PAGES) {
        app.configure("timeout = 0");
        let script = format!("sql app '{}' & sleep 0.2; echo asked; wait", endless());
        let arguments = ["sh", "--config", "box.toml", "-c", &script];
        let mut run = Live::start(&mut app.store.command(&arguments));
        run.expect("asked");
        run.signal(Signal::INT);
        assert_ne!(run.wait().code, 0);
        assert_eq!(app.store.log()[0]["exit_code"], 130);
        app.assert_at_rest();
    }
}
