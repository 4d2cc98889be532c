//! Databases, through `sql` and as trees, on SQLite and on a real PostgreSQL.

mod batches;
mod connections;
mod formats;
mod limits;
mod read_only;
mod server;
mod tool;
mod trees;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use self::server::Postgres;
use crate::support::{Outcome, Store};

static POSTGRES: LazyLock<Postgres> = LazyLock::new(Postgres::start);

const PAGES: &str = "
    CREATE TABLE pages (path text PRIMARY KEY, body text);
    INSERT INTO pages VALUES ('index.md', 'Welcome\n'), ('guide/café.md', 'Crème brûlée\r\nend');";
/// The whole numbers from 1, without end.
const NUMBERS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

/// A store whose config names a database of its own, `app`.
struct App {
    store: Store,
    /// Its name on the PostgreSQL server. Without one, it is the file `app.db`.
    name: Option<String>,
}

impl App {
    fn sqlite(setup: &str) -> Self {
        let (store, name) = (Store::new(), None);
        Self { store, name }.set_up(setup)
    }

    fn postgres(setup: &str) -> Self {
        Self::postgres_in("UTF8", setup)
    }

    fn postgres_in(encoding: &str, setup: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("app{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let create = format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding}");
        POSTGRES.psql("postgres", &create);
        let (store, name) = (Store::new(), Some(name));
        Self { store, name }.set_up(setup)
    }

    fn both(setup: &str) -> [Self; 2] {
        [Self::sqlite(setup), Self::postgres(setup)]
    }

    fn set_up(self, setup: &str) -> Self {
        self.execute(setup);
        self.configure("");
        self
    }

    /// Changes the database as its owner.
    #[track_caller]
    fn execute(&self, sql: &str) {
        match &self.name {
            Some(name) => drop(POSTGRES.psql(name, sql)),
            None => (rusqlite::Connection::open(self.store.host("app.db")))
                .and_then(|db| db.execute_batch(sql))
                .unwrap(),
        }
    }

    fn remove(&self) {
        match &self.name {
            Some(name) => drop(POSTGRES.psql("postgres", &format!("DROP DATABASE {name} (FORCE)"))),
            None => std::fs::remove_file(self.store.host("app.db")).unwrap(),
        }
    }

    /// Has the server drop `reader`'s connections to this database.
    fn end_sessions(&self) {
        self.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
             WHERE usename = 'reader' AND datname = current_database()",
        );
    }

    fn url(&self, role: &str) -> String {
        POSTGRES.url(role, self.name.as_ref().unwrap())
    }

    /// Writes the config, with these further lines in the database's section.
    fn configure(&self, lines: &str) {
        let source = match self.name {
            Some(_) => format!("postgres = '{}'", self.url("reader")),
            None => "sqlite = 'app.db'".into(),
        };
        self.write_section(&format!("{source}\n{lines}"));
    }

    fn write_section(&self, lines: &str) {
        (self.store).host_file("box.toml", format!("[databases.app]\n{lines}\n"));
    }

    /// Has the query be the tree at `/docs`.
    fn mount(&self, query: &str) {
        self.configure(&mounting(query));
    }

    fn sh(&self, script: &str) -> Outcome {
        self.sh_with(&[], script)
    }

    fn sh_with(&self, options: &[&str], script: &str) -> Outcome {
        let arguments = [&["sh", "--config", "box.toml"], options, &["-c", script]];
        self.store.tapebox(&arguments.concat())
    }

    fn sql(&self, arguments: &[&str]) -> Outcome {
        (self.store).run(&[&["--config", "box.toml", "sql"], arguments].concat())
    }

    fn query(&self, query: &str) -> Outcome {
        self.sql(&["--no-header", "app", query])
    }

    /// Waits until the server runs nothing for `reader` in this database.
    #[track_caller]
    fn assert_at_rest(&self) {
        let Some(name) = &self.name else { return };
        let busy = "SELECT query FROM pg_stat_activity
                    WHERE usename = 'reader' AND datname = current_database() AND state <> 'idle'";
        let is_at_rest = |_| POSTGRES.psql(name, busy).is_empty();
        assert!((0..100).any(is_at_rest), "{}", POSTGRES.psql(name, busy));
    }
}

/// The line of a config that mounts a query at `/docs`.
fn mounting(query: &str) -> String {
    format!("mounts.'/docs' = {}", serde_json::json!(query))
}
