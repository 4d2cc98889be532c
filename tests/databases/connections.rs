//! Naming a database, reaching it, and keeping its credentials.

use std::fs;

use tapebox::{Command, Database, Mount};

use super::server::PASSWORD;
use super::{App, PAGES, POSTGRES, mounting};
use crate::support::{Outcome, eventually};

#[test]
fn credentials_reach_no_guest_no_tape_and_no_message() {
    let app = App::postgres(PAGES);
    let tree = mounting("SELECT path, body AS content FROM pages");
    app.write_section(&format!("postgres-env = 'APP_URL'\n{tree}"));
    let run = |url: &str| {
        let script = "env; sql --list; sql --tables app; cat /docs/index.md && sql app 'SELECT 1'";
        let mut command = (app.store).command(&["sh", "--config", "box.toml", "-c", script]);
        let outcome = Outcome::of(command.env("APP_URL", url), b"");
        let shown = outcome.to_string();
        assert!(
            !shown.contains(PASSWORD) && !shown.contains("reader"),
            "{shown}"
        );
        outcome
    };
    let url = app.url("reader");
    run(&url).ok();
    let wrong = run(&url.replace('@', "2@"));
    wrong.exits(1).says("refused the role or password");
    run(&format!("{url}x")).exits(1).says("does not exist");
    run(&url.replace(":s3", ":a@s3")).exits(125).says("%40");
    run(&format!("{url}?colour=red")).exits(125).says("colour");
    run(&url.replace("postgres", "mysql"))
        .exits(125)
        .says("expected a URL");
    for run in ["1", "2", "3"] {
        assert!(!app.store.tapebox(&["trace", run]).ok().contains(PASSWORD));
    }
    let store = fs::read(app.store.path()).unwrap();
    assert!(!String::from_utf8_lossy(&store).contains(PASSWORD));
    let debug = format!("{:?}", Database::postgres(&url).unwrap());
    assert_eq!(debug, r#"Database { dialect: "PostgreSQL", .. }"#);
}

#[test]
fn a_faulty_section_is_explained() {
    let app = App::sqlite(PAGES);
    let url = format!("postgres://reader:{PASSWORD}@127.0.0.1/app");
    let cases = [
        ("", "exactly one of"),
        (
            &format!("sqlite = 'a'\npostgres = '{url}'"),
            "exactly one of",
        ),
        ("postgres_env = 'NO_SUCH_URL'", "NO_SUCH_URL is not set"),
        (&format!("postgres-env = '{url}'"), "name of an environment"),
        (&format!("postgres = {url}"), "box.toml"),
        (&format!("url = '{url}'"), "url"),
        ("sqlite = 'a'\ntimeout = 'soon'", "expected seconds"),
        ("sqlite = 'a'\nmax_size = -1", "expected a size"),
    ];
    for (lines, message) in cases {
        app.write_section(lines);
        let refused = app.sh("true");
        assert!(!refused.exits(125).says(message).stderr.contains(PASSWORD));
    }
}

#[test]
fn a_missing_file_matters_only_when_it_is_used_and_is_not_made() {
    let app = App::sqlite(PAGES);
    app.mount("SELECT path, body AS content FROM pages");
    app.remove();
    assert_eq!(app.sh("ls -l / > /dev/null").exits(0).stderr, "");
    app.query("SELECT 1").exits(1).says("No such file");
    app.sh("ls /docs").exits(2).says("cannot open its file");
    assert!(!app.store.host("app.db").exists());
    app.store.host_file("app.db", "text ".repeat(100));
    app.query("SELECT * FROM pages")
        .exits(1)
        .says("not a database");
}

#[test]
fn sslmode_is_honoured() {
    let app = App::postgres(PAGES);
    let is_encrypted = |host: &str, parameters: &str| {
        let url = app.url("reader").replace("127.0.0.1", host);
        let parameters = parameters.replace("DIR", POSTGRES.directory.to_str().unwrap());
        app.write_section(&format!("postgres = '{url}?{parameters}'"));
        app.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
    };
    let number = "127.0.0.1";
    assert_eq!(is_encrypted(number, "sslmode=disable").ok(), "f\n");
    let socket = POSTGRES.directory.to_str().unwrap().replace('/', "%2F");
    assert_eq!(is_encrypted(&socket, "").ok(), "f\n");
    let trusted = [
        (number, ""),
        (number, "sslmode=require&channel_binding=require"),
        (number, "sslmode=verify-ca&sslrootcert=DIR%2Fauthority.crt"),
        (
            "localhost",
            "sslmode=verify-full&sslrootcert=DIR/authority.crt&hostaddr=127.0.0.1",
        ),
    ];
    for (host, parameters) in trusted {
        assert_eq!(is_encrypted(host, parameters).ok(), "t\n");
    }
    let doubted = [
        "sslmode=verify-full&sslrootcert=DIR/authority.crt",
        "sslmode=verify-ca&sslrootcert=DIR/stranger.crt",
        "sslmode=require&sslrootcert=DIR/stranger.crt",
        "sslmode=verify-full",
    ];
    for parameters in doubted {
        is_encrypted(number, parameters)
            .exits(1)
            .says("certificate");
    }
    is_encrypted(number, "sslmode=on")
        .exits(125)
        .says("sslmode");
}

#[test]
fn a_command_that_names_a_database_logs_in_ahead_and_once() {
    let app = App::postgres(PAGES);
    let sessions = "SELECT count(*) FROM pg_stat_activity
                    WHERE usename = 'reader' AND datname = current_database()";
    assert_eq!(app.query(sessions).ok(), "1\n");
    app.end_sessions();

    let sandbox = app.store.sandbox();
    let database = Database::postgres(&app.url("reader")).unwrap();
    let run = |script: &str| {
        let tree = Mount::query(&database, "SELECT path, body AS content FROM pages");
        let command = Command::script(script).mount("/docs", tree);
        (sandbox
            .run(command.database("app", database.clone()))
            .unwrap())
        .stdout
    };
    let count = || super::POSTGRES.psql(app.name.as_ref().unwrap(), sessions);
    run("ls /; echo /docs2 /my/docs app");
    assert_eq!(count(), "0\n");
    run("echo '/docs/index.md'");
    eventually(|| count() == "1\n");
    app.end_sessions();
    assert_eq!(run("cat /docs/index.md"), b"Welcome\n");
}

#[tokio::test]
async fn the_library_works_inside_tokio_and_outlives_a_lost_connection() {
    let app = App::postgres(PAGES);
    let sandbox = app.store.sandbox();
    let database = Database::postgres(&app.url("reader")).unwrap();
    let tables = database.tables().unwrap();
    assert_eq!(tables[0].to_string(), "pages(path text, body text)");
    let tree = Mount::query(&database, "SELECT path, body AS content FROM pages");
    for _ in 0..2 {
        let script = "cat /docs/index.md; sql -N app 'SELECT count(*) FROM pages'";
        let command = Command::new("sh").args(["-c", script]);
        let command = (command.mount("/docs", tree.clone())).database("app", database.clone());
        assert_eq!(sandbox.run(command).unwrap().stdout, b"Welcome\n2\n");
        app.end_sessions();
    }
    assert_eq!(database.tables().unwrap(), tables);
}
