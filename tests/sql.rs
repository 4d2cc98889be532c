//! `sql` reads the store, and can do nothing else.

use serde_json::json;

use crate::support::Store;

fn store_with_a_run() -> Store {
    let store = Store::new();
    store.syscalls(&[], &["mkdir a", "mkdir b"]).ok();
    store
}

#[test]
fn reads_the_tape() {
    let query =
        "SELECT name, count(*) AS calls FROM tool_calls WHERE name LIKE '%mkdir' GROUP BY 1";
    let output = store_with_a_run().tapebox(&["sql", "--header", query]);
    assert_eq!(output.ok(), "name|calls\nsys.mkdir|2\n");
}

#[test]
fn shows_every_type_as_text_and_as_json() {
    let store = store_with_a_run();
    let query = "SELECT 1 AS i, 1.5 AS r, 'é' AS t, x'00ff' AS b, NULL AS n";
    assert_eq!(store.tapebox(&["sql", query]).ok(), "1|1.5|é|00ff|\n");
    assert_eq!(
        store.tapebox(&["sql", "--json", query]).json_lines(),
        [json!({ "i": 1, "r": 1.5, "t": "é", "b": "00ff", "n": null })]
    );
}

#[test]
fn changes_nothing_and_makes_no_file() {
    let store = store_with_a_run();
    for statement in [
        "DELETE FROM tool_calls",
        "DELETE FROM tool_calls RETURNING id",
        "WITH one AS (SELECT 1) UPDATE fs_inode SET mode = 0",
        "DROP TABLE tape_runs",
        "CREATE TEMP TABLE scratch (x)",
        "SELECT 1; DELETE FROM tool_calls",
        "ATTACH 'other.db' AS other",
        "ATTACH 'agent.db' AS again",
        "VACUUM",
        "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 7",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = DELETE",
        "SELECT load_extension('./missing')",
        "COMMIT",
    ] {
        println!("{statement}");
        store.assert_unchanged_by(|| {
            assert_eq!(store.tapebox(&["sql", statement]).exits(125).text(), "");
        });
    }
}

#[test]
fn a_mistake_gets_sqlites_message() {
    let store = store_with_a_run();
    let sql = |query| store.tapebox(&["sql", query]);
    sql("SELECT * FROM nowhere").exits(125).says("nowhere");
    sql("SELEKT 1").exits(125).says("syntax error");
    sql("").exits(125);
}
