//! A query's rows as files.

use super::{App, PAGES, mounting};
use crate::support::{Live, noise};

const ALL_PAGES: &str = "SELECT path, body AS content FROM pages";

#[test]
fn rows_are_files_and_replay_without_the_database() {
    for app in App::both(PAGES) {
        app.execute("INSERT INTO pages VALUES ('/a//./null', NULL), ('empty/', '')");
        app.mount(ALL_PAGES);
        let script = "cd /docs; find . -type f -printf '%p %s\n' | sort; ls -d */
                      cat index.md a/null guide/café.md; tail -c 3 guide/*; test -e missing; echo $?";
        let expected = "./a/null 0\n./guide/café.md 20\n./index.md 8\na/\nempty/\nguide/\n\
                        Welcome\nCrème brûlée\r\nendend1\n";
        assert_eq!(app.sh(script).ok(), expected);
        for change in ["echo >> index.md", "touch new", "rm index.md", "mkdir more"] {
            let refused = app.sh(&format!("cd /docs; {change}"));
            refused.exits(1).says("Read-only file system");
        }
        app.remove();
        assert_eq!(app.store.tapebox(&["replay", "1"]).ok(), expected);
        app.store.assert_sound();
    }
}

#[test]
fn binary_content_is_whole_and_other_values_are_their_text() {
    let bytes = noise(1, 40_000);
    let digits = hex::encode(&bytes);
    let sqlite = App::sqlite(&format!(
        "CREATE TABLE t AS SELECT 7 AS path, x'{}' AS content",
        digits.repeat(5)
    ));
    let postgres = App::postgres(&format!(
        "CREATE TABLE t AS SELECT 7 AS path, decode(repeat('{digits}', 5), 'hex') AS content"
    ));
    for app in [sqlite, postgres] {
        app.mount("SELECT * FROM t");
        let read = app.sh("cat /docs/7; tail -c +65530 /docs/7 | head -c 20");
        let whole = bytes.repeat(5);
        assert!(read.exits(0).stdout == [&whole[..], &whole[65_529..65_549]].concat());
        app.mount("SELECT 'n' AS path, 12.5 AS content");
        assert_eq!(app.sh("stat -c %s /docs/n; cat /docs/n").ok(), "4\n12.5");
    }
}

#[test]
fn text_is_utf_8_whatever_the_database_keeps() {
    let sqlite = App::sqlite(&format!("PRAGMA encoding = 'UTF-16'; {PAGES}"));
    for app in [sqlite, App::postgres_in("LATIN1", PAGES)] {
        app.mount(ALL_PAGES);
        let read = app.sh("cd /docs/guide; stat -c %s café.md; cat café.md");
        assert_eq!(read.ok(), "20\nCrème brûlée\r\nend");
    }
}

#[test]
fn a_query_may_end_as_people_end_it() {
    let [sqlite, postgres] = App::both(PAGES);
    let read = |app: &App, content: &str, ending: &str| {
        app.mount(&format!(
            "-- it's a tree\nSELECT 'a' AS path, {content} AS content{ending}"
        ));
        app.sh("cat /docs/a").ok()
    };
    for ending in [";", " -- note;", "; -- don't\r\n", " /* ; */ ;;\n/* end */"] {
        assert_eq!(read(&sqlite, "'x''; --'", ending), "x'; --");
        assert_eq!(
            read(&postgres, r"$q$'; --$q$ || E'\'; --'", ending),
            "'; --'; --"
        );
    }
}

#[test]
fn a_row_that_cannot_be_a_file_fails_the_tree_by_name() {
    let cases = [
        ("NULL", "a row's path is NULL"),
        ("'../secret'", r#""../secret" has .. in it"#),
        ("'/index.md'", r#"two rows have the path "index.md""#),
        ("'guide'", r#""guide" is both a file and a directory"#),
        (
            "'index.md/a/b'",
            r#""index.md" is both a file and a directory"#,
        ),
        ("'guide/'", "has content, but no file name"),
        ("''", "has content, but no file name"),
        (&format!("'{}'", "n".repeat(256)), "too long"),
    ];
    for app in App::both(PAGES) {
        for (path, message) in cases {
            app.mount(&format!("{ALL_PAGES} UNION ALL SELECT {path}, 'text'"));
            let search = app.sh("grep -r Welcome /docs");
            search.exits(2).says("Input/output error").says(message);
        }
        app.mount("SELECT path, body FROM pages");
        app.sh("ls /docs").exits(2).says("content");
    }
}

#[test]
fn a_file_that_changes_or_does_not_fit_is_an_error() {
    let app = App::sqlite(PAGES);
    app.mount("SELECT hex(randomblob(8)) AS path, 'text' AS content");
    app.sh("cat /docs/*").exits(1).says("not as it was listed");
    app.mount(&format!(
        "{ALL_PAGES} UNION ALL SELECT 'huge', zeroblob(2e8)"
    ));
    let script = "stat -c %s /docs/huge; cat /docs/huge /docs/index.md";
    let read = app.sh_with(&["--memory", "64M"], script);
    read.exits(1).says("do not fit in the run's memory");
    assert_eq!(read.text(), "200000000\nWelcome\n");
}

#[test]
fn a_run_sees_one_snapshot_and_the_next_run_a_new_one() {
    let sqlite = App::sqlite(&format!("PRAGMA journal_mode = WAL; {PAGES}"));
    for app in [sqlite, App::postgres(PAGES)] {
        app.mount(ALL_PAGES);
        let script = "echo /docs/*; read; cat /docs/index.md";
        let mut run = Live::start(
            &mut app
                .store
                .command(&["sh", "--config", "box.toml", "-c", script]),
        );
        run.expect("/docs/guide /docs/index.md");
        app.execute("UPDATE pages SET body = 'Goodbye\n'");
        run.send("\n");
        assert_eq!(run.finish().ok(), "Welcome\n");
        assert_eq!(app.sh("cat /docs/index.md").ok(), "Goodbye\n");
    }
}

#[test]
fn a_tree_that_is_all_cached_lets_writers_go_on() {
    let app = App::sqlite(PAGES);
    app.mount(ALL_PAGES);
    let script = "cat /docs/guide/* /docs/index.md | wc -c; read; cat /docs/index.md";
    let arguments = ["sh", "--config", "box.toml", "-c", script];
    let mut run = Live::start(&mut app.store.command(&arguments));
    run.expect("28");
    app.execute("DELETE FROM pages");
    run.send("\n");
    assert_eq!(run.finish().ok(), "Welcome\n");
}

#[test]
fn a_failure_in_a_batch_fails_the_files_that_it_lacks() {
    let app = App::postgres(&format!(
        "{PAGES} INSERT INTO pages VALUES ('last.md', 'End')"
    ));
    app.mount(ALL_PAGES);
    let script = "cd /docs; cat index.md; read; cat last.md guide/* index.md";
    let arguments = ["sh", "--config", "box.toml", "-c", script];
    let mut run = Live::start(&mut app.store.command(&arguments));
    run.expect("Welcome");
    app.end_sessions();
    run.send("\n");
    let outcome = run.finish();
    outcome.exits(1).says("last.md: Input/output error");
    assert_eq!(outcome.says("café.md: Input/output").text(), "Welcome\n");
}

#[test]
fn a_tree_can_be_given_without_the_rest_of_its_database() {
    let app = App::sqlite(PAGES);
    app.configure(&format!("sql = false\n{}", mounting(ALL_PAGES)));
    let outcome = app.sh("cat /docs/index.md; sql app 'SELECT 1'");
    assert_eq!(
        outcome.exits(2).says("no such database").text(),
        "Welcome\n"
    );
}
