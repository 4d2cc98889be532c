//! Rules over a database's tree and over a provider.

use std::sync::{Arc, Mutex};

use tapebox::{Attributes, Command, Mount, NewEntry, Provider, Refusal};

use super::Place;
use crate::support::Store;

#[test]
fn part_of_a_databases_tree_is_hidden() {
    let place = Place::stored();
    let pages = "CREATE TABLE pages (path, content);
        INSERT INTO pages VALUES ('open/a', 'x'), ('open/b', 'secret'), ('staff/c', 'secret')";
    let database = rusqlite::Connection::open(place.store.host("wiki.db")).unwrap();
    database.execute_batch(pages).unwrap();
    let config = "
        hide = ['/wiki/staff', '/wiki/open/b']
        [databases.wiki]
        sqlite = 'wiki.db'
        mounts = { '/wiki' = 'SELECT path, content FROM pages' }";
    place.store.host_file("agent.toml", config);
    place.expect(
        &["--config", "agent.toml"],
        "
        grep -r '' /wiki                    -> /wiki/open/a:x
        ln -s /wiki/staff link; cat link/c  -> ENOENT
        cat /wiki/open/b                    -> ENOENT
        ls /wiki                            -> open
        ",
    );
    place.store.assert_sound();
}

/// Three files that accept any change. It notes each request but those for a listing.
#[derive(Default)]
struct Lenient(Mutex<Vec<String>>);

impl Lenient {
    fn note(&self, request: &str, path: &str) -> Result<(), Refusal> {
        self.0.lock().unwrap().push(format!("{request} {path}"));
        Ok(())
    }
}

impl Provider for Lenient {
    fn list(&self, _: &str) -> Result<Vec<(String, Attributes)>, Refusal> {
        let file = |name: &str| (name.to_owned(), Attributes::FILE);
        Ok(["free", "fixed", "secret"].map(file).into())
    }

    fn stat(&self, path: &str) -> Result<Attributes, Refusal> {
        self.note("look", path).map(|()| Attributes::FILE)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        self.note("look", path).map(|()| "text\n".into())
    }

    fn write(&self, path: &str, _: &[u8], _: &str) -> Result<(), Refusal> {
        self.note("change", path)
    }

    fn create(&self, path: &str, _: NewEntry, _: &str) -> Result<(), Refusal> {
        self.note("change", path)
    }

    fn remove(&self, path: &str, _: &str) -> Result<(), Refusal> {
        self.note("change", path)
    }
}

#[test]
fn a_provider_hears_nothing_of_what_a_rule_refuses() {
    let (store, app) = (Store::new(), Arc::new(Lenient::default()));
    let sandbox = store.sandbox();
    let script = "cd /app; grep '' *; : > /new
        for file in fixed secret; do
            echo x > $file || rm $file || mv $file /out || mv /new $file || echo kept
        done
        echo x > free";
    let command = Command::script(script).mount("/app", Mount::provider(app.clone()));
    let output = sandbox.run(command.read_only("/app/fixed").hide("/app/secret"));
    assert_eq!(
        output.unwrap().stdout,
        b"fixed:text\nfree:text\nkept\nkept\n"
    );
    let mut requests = app.0.lock().unwrap().clone();
    requests.retain(|request| !["look /free", "look /fixed"].contains(&&**request));
    assert_eq!(requests, ["change /free"]);
    store.assert_sound();
}
