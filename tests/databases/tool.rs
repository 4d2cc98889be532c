//! The `sql` command, and its rows on the tape.

use super::{App, NUMBERS, PAGES};
use crate::support::Store;

#[test]
fn a_slice_goes_into_a_file_and_replays_without_the_database() {
    for app in App::both(PAGES) {
        let script = "sql --json app 'SELECT * FROM pages ORDER BY path' > /slice
                      jq -r .path /slice; sql app 'SELECT * FROM missing' || echo $?";
        let expected = "guide/café.md\nindex.md\n1\n";
        assert_eq!(app.sh(script).says("missing").ok(), expected);
        let rows = app.store.rows(1);
        let asked = rows.iter().find(|row| row.name == "sys.sql_query").unwrap();
        assert_eq!(asked.parameters["database"], "app");
        assert_eq!(
            asked.parameters["query"],
            "SELECT * FROM pages ORDER BY path"
        );
        assert_eq!(asked.parameters["format"], "json");

        app.remove();
        let replayed = app.store.tapebox(&["replay", "1"]);
        assert_eq!(replayed.says("missing").ok(), expected);
        app.store.assert_sound();
    }
}

#[test]
fn a_query_is_taken_as_people_type_it() {
    for app in App::both(PAGES) {
        let script = r#"
            sql app 'SELECT 1 AS a;  -- one'
            sql app $'-- first\nSELECT 2 AS b' -N
            printf '\xef\xbb\xbfSELECT 3\r\n;\r\n' | sql -N app
            echo 'VALUES (4)' | sql --format tsv --no-header app -
            sql app 'SELECT path FROM pages WHERE 1 = 0'"#;
        assert_eq!(app.sh(script).ok(), "a\n1\n2\n3\n4\npath\n");
    }
}

#[test]
fn databases_and_tables_are_listed() {
    let setup = r#"CREATE TABLE "order" (id integer, "Full name" varchar(9));
                   CREATE VIEW ids AS SELECT id FROM "order""#;
    let expected = [
        "app\tSQLite\nids(id INTEGER)\n\"order\"(id INTEGER, \"Full name\" varchar(9))\n",
        "app\tPostgreSQL\n\"order\"(id integer, \"Full name\" character varying(9))\nids(id integer)\n",
    ];
    for (app, expected) in App::both(setup).iter().zip(expected) {
        assert_eq!(app.sh("sql --list; sql --tables app").ok(), expected);
    }
}

#[test]
fn mistakes_are_named() {
    let app = App::sqlite(PAGES);
    let unknown = "ap: no such database; this run has app";
    app.sql(&["ap", "SELECT 1"]).exits(2).says(unknown);
    app.sql(&["--tables", "ap"]).exits(2).says(unknown);
    app.sql(&["ap"]).exits(2).says(unknown);
    app.sql(&["app", "SELECT", "1"]).exits(2).says("one quoted");
    app.sql(&["-fxml", "app", "SELECT 1"]).exits(2).says("xml");
    let listing = app.sql(&["--json", "--tables", "app"]);
    listing.exits(2).says("--tables has no form in CSV or JSON");
    assert_eq!(app.sql(&["-lN", "--tsv"]).ok(), app.sql(&["-l"]).ok());
    app.query("").exits(1).says("empty");
    let misspelt = app.query(r#"SELECT "bodi" FROM pages"#);
    misspelt.exits(1).says("no such column");
    let long = app.sh("head -c 2M /dev/zero | tr '\\0' ' ' | sql app");
    long.exits(2).says("limit of 1 MiB");
    let none = Store::new().run(&["sql", "app", "SELECT 1"]);
    none.exits(2).says("this run has none");
    assert!(app.sql(&["--help"]).ok().contains("--tables"));
}

#[test]
fn a_column_whose_name_is_not_utf_8_is_named_and_the_others_can_be_read() {
    let app = App::sqlite(
        "CREATE TABLE menu (cafX, price); INSERT INTO menu VALUES ('au lait', 3);
         CREATE VIEW drinks AS SELECT 1 AS cafX; PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = replace(sql, 'X', CAST(x'e9' AS TEXT))",
    );
    for table in ["menu", "drinks"] {
        let outcome = app.query(&format!("SELECT * FROM {table}"));
        let reason = format!("the name of the column {table}.caf\u{fffd} is not UTF-8");
        let expected = format!("sql: app: {reason}: select the others\n");
        assert_eq!(outcome.exits(1).stderr, expected);
    }
    assert_eq!(app.query("SELECT price FROM menu").ok(), "3\n");
}

#[test]
fn an_endless_result_ends_with_its_reader() {
    for app in App::both(PAGES) {
        let script = format!(
            "sql -N app '{NUMBERS} SELECT i FROM n' | head -n 2; echo ${{PIPESTATUS[0]}}
             sql -N app 'SELECT 5'"
        );
        assert_eq!(app.sh(&script).ok(), "1\n2\n141\n5\n");
        app.assert_at_rest();
        app.store.assert_sound();
    }
}

#[test]
fn queries_run_side_by_side() {
    for app in App::both(PAGES) {
        let script = format!(
            r#"many='{NUMBERS} SELECT i FROM n LIMIT 50000'
               paste <(sql -N app "$many") <(sql -N app "$many") | awk '$1 == NR && $2 == NR' | wc -l
               sql -N app "SELECT 'SELECT 7'" | sql -N app
               seq 12 | xargs -P 12 -I @ sql -N app 'SELECT @' | awk '{{ sum += $1 }} END {{ print sum }}'"#
        );
        assert_eq!(app.sh(&script).ok(), "50000\n7\n78\n");
        app.store.assert_sound();
    }
}
