//! Logging in to a database takes longer than starting a run, so the two overlap where they can.

use crate::mount::Source;
use crate::sandbox::Command;
use crate::vfs::{is_within, normal_path};

impl Command {
    /// Readies the trees whose paths the command names, and the databases that it names with `sql`.
    pub(super) fn anticipate_databases(&self) {
        for (path, mount) in &self.mounts {
            if let Source::Served(server) = &mount.source
                && let top = normal_path(path)
                && self.words().any(|word| is_within(word, &top))
            {
                server.anticipate();
            }
        }
        let says = |wanted: &str| self.words().any(|word| word == wanted);
        for (name, database) in &self.databases {
            if says("sql") && says(name) {
                database.anticipate();
            }
        }
    }

    /// The working directory, the tool's name, and the arguments as a shell might part them.
    fn words(&self) -> impl Iterator<Item = &str> {
        let parts = |byte: &u8| b" \t\n;&|<>()`'\"=".contains(byte);
        let words = (self.arguments.iter()).flat_map(move |text| text.0.split(parts));
        let words = words.filter_map(|word| str::from_utf8(word).ok());
        (self.cwd.as_deref().into_iter().chain([&*self.name])).chain(words)
    }
}
