//! What a query cannot do, even where the file or the role would let it.

use std::fs;

use super::server::PASSWORD;
use super::{App, PAGES, POSTGRES};
use crate::support::names_in;

const WRITES: [&str; 7] = [
    "DELETE FROM pages",
    "DELETE FROM pages RETURNING path",
    "DROP TABLE pages",
    "CREATE TEMP TABLE more (a text)",
    "COMMIT",
    "SELECT 1; DELETE FROM pages",
    "COMMIT; DELETE FROM pages RETURNING path",
];

const RESET: &str = "set_config('transaction_read_only', NULL, true)";

#[track_caller]
fn assert_refused(app: &App, statements: &[&str]) {
    for statement in WRITES.iter().chain(statements) {
        let outcome = app.query(statement);
        let is_refused = outcome.code == 1 && outcome.stdout.is_empty();
        assert!(is_refused, "{statement}: {outcome}");
    }
    assert_eq!(app.query("SELECT count(*) FROM pages").ok(), "2\n");
}

#[test]
fn sqlite_changes_no_file_and_opens_no_other() {
    let app = App::sqlite(PAGES);
    app.query("SELECT 1").ok();
    let state = || {
        let names = names_in(&app.store.host(""));
        (fs::read(app.store.host("app.db")).unwrap(), names)
    };
    let before = state();
    let statements = [
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA query_only = OFF",
        "PRAGMA user_version = 3",
        "PRAGMA journal_mode = WAL",
        "PRAGMA soft_heap_limit = 1",
        "SELECT file FROM pragma_database_list",
        "SELECT load_extension('./extension')",
    ];
    assert_refused(&app, &statements);
    assert_eq!(state(), before);
    app.query("DELETE FROM pages").says("read-only");
    app.query("SELECT 1; SELECT 2").says("one SQL statement");
}

#[test]
fn sqlite_still_reads_virtual_tables_and_describes_itself() {
    let app = App::sqlite(
        "CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('red fox');
         CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (7, 1, 2)",
    );
    let script = r#"sql -N app "SELECT * FROM words WHERE words MATCH 'fox'"
                    sql -N app 'SELECT id FROM boxes WHERE low < 2'
                    sql -N app 'PRAGMA table_info(words)'; sql --tables app"#;
    assert_eq!(
        app.sh(script).ok(),
        "red fox\n7\n0,body,\"\",0,,0\nboxes(id INT, low REAL, high REAL)\nwords(body)\n"
    );
}

#[test]
fn postgresql_stays_read_only_for_a_role_that_may_write() {
    let app = App::postgres(&format!(
        "{PAGES} CREATE SEQUENCE ids;
         CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM pages RETURNING 1'"
    ));
    let url = app.url("owner");
    app.write_section(&format!("postgres = '{url}'\nallow-privileged-role = true"));
    let copy = POSTGRES.directory.join("copied");
    let statements = [
        "WITH gone AS (DELETE FROM pages RETURNING 1) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT nextval('ids')",
        "SELECT * FROM pages FOR UPDATE",
        "SET TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "DO 'BEGIN COMMIT; DELETE FROM pages; END'",
        &format!("COPY pages TO '{}'", copy.display()),
        &format!("COPY pages TO PROGRAM 'cat > {}'", copy.display()),
    ];
    assert_refused(&app, &statements);
    assert!(!copy.exists());
    app.query("SELECT 1; SELECT 2").says("one SQL statement");

    // Some releases let these through, and then they are rolled back.
    let _ = app.query("EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1");
    let _ = app.query("SELECT lo_create(0)");
    let _ = app.query(&format!("SELECT {RESET}, wipe()"));
    assert_eq!(app.query("SELECT count(*) FROM pages").ok(), "2\n");
    let left = "SELECT to_regclass('made'), (SELECT count(*) FROM pg_largeobject_metadata), is_called FROM ids";
    assert_eq!(app.query(left).ok(), ",0,f\n");
}

#[test]
fn a_sequence_is_safe_from_a_query_that_resets_its_transaction() {
    let app = App::postgres(&format!(
        "CREATE ROLE counter; CREATE ROLE clerk LOGIN NOINHERIT PASSWORD '{PASSWORD}' IN ROLE counter;
         CREATE SEQUENCE ids; GRANT ALL ON ids TO counter"
    ));
    let query = format!("SELECT {RESET}, set_config('role', 'counter', true), nextval('ids')");
    app.write_section(&format!("postgres = '{}'", app.url("clerk")));
    app.query(&query).exits(1);
    app.configure("");
    assert_eq!(app.query("SELECT is_called FROM ids").ok(), "f\n");
}

#[test]
fn a_superuser_is_refused_for_sql_but_not_for_a_tree() {
    let app = App::postgres(PAGES);
    let tree = super::mounting("SELECT path, body AS content FROM pages");
    app.write_section(&format!("postgres = '{}'\n{tree}", app.url("owner")));
    app.query("SELECT 1").exits(1).says("allow-privileged-role");
    assert_eq!(app.sh("cat /docs/index.md").ok(), "Welcome\n");
}

#[test]
fn one_query_leaves_nothing_for_the_next_on_its_connection() {
    let app = App::postgres(PAGES);
    let script = r#"
        sql -N app "SELECT pg_backend_pid(), pg_advisory_lock(1), set_config('search_path', '', false)" > /first
        sql -N app "SELECT count(*) FROM pages, pg_locks WHERE locktype = 'advisory' AND pid = $(cut -d, -f1 /first)""#;
    assert_eq!(app.sh(script).ok(), "0\n");
}
