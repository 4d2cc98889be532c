//! The views, through the worked queries of `docs/sql.md`.

use rusqlite::types::Value;

use crate::support::{Store, code_blocks};

const PAGE: &str = include_str!("../docs/sql.md");

/// Each query, and the lines that the page gives as its result.
fn worked_queries() -> Vec<(&'static str, String)> {
    let split = |block: &'static str| {
        let (query, result) = block.split_once(";\n").unwrap();
        (query, result.replace("-- ", ""))
    };
    let queries: Vec<_> = code_blocks(PAGE, "sql").map(split).collect();
    assert!(queries.len() > 5);
    queries
}

fn store_of_the_page() -> Store {
    let store = Store::new();
    for line in code_blocks(PAGE, "sh").flat_map(str::lines) {
        let (command, script) = line.split_once(" '").unwrap();
        let mut arguments: Vec<_> = command.split(' ').skip(1).collect();
        arguments.push(script.trim_end_matches('\''));
        assert!(store.tapebox(&arguments).code < 2);
    }
    store
}

#[test]
fn the_worked_queries_give_their_results_before_and_after_archiving() {
    let store = store_of_the_page();
    for _ in 0..2 {
        for (query, result) in worked_queries() {
            assert_eq!(store.tapebox(&["sql", query]).ok(), result, "{query}");
        }
        store.tapebox(&["archive"]).ok();
    }
}

#[test]
fn stock_sqlite_has_the_views_too() {
    let store = store_of_the_page();
    let connection = store.connect();
    for (query, result) in worked_queries() {
        let mut statement = connection.prepare(query).unwrap();
        let columns = 0..statement.column_count();
        let lines = statement.query_map([], |row| {
            let values = columns.clone().map(|column| match row.get_unwrap(column) {
                Value::Integer(number) => number.to_string(),
                Value::Text(text) => text,
                other => format!("{other:?}"),
            });
            Ok(values.collect::<Vec<_>>().join("|") + "\n")
        });
        let lines: String = lines.unwrap().map(Result::unwrap).collect();
        assert_eq!(lines, result, "{query}");
    }
}

#[test]
fn the_views_count_as_the_log_does_and_leave_out_the_applications_rows() {
    let store = store_of_the_page();
    store.execute(
        "INSERT INTO tool_calls (name, parameters, started_at) VALUES ('own', 'not JSON', 0)",
    );
    store.run(&["true"]).ok();
    let query = "SELECT calls, count(pid) AS counted FROM tape_log JOIN tape_calls USING (run) GROUP BY run";
    let counts = store.tapebox(&["sql", "--json", query]).json_lines();
    assert_eq!(counts.len(), 4);
    for (counts, run) in counts.iter().zip(store.log()) {
        assert_eq!([&counts["calls"], &counts["counted"]], [&run["calls"]; 2]);
    }
}
