//! `--include`, `--exclude` and `--exclude-dir`.

use tapebox_toolkit::{Glob, GlobOptions};

/// The last rule that matches decides. If none does, a name passes unless the first includes.
#[derive(Default)]
pub struct Filter {
    rules: Vec<(Glob, bool)>,
}

impl Filter {
    pub fn add(&mut self, glob: &[u8], includes: bool) {
        self.rules
            .push((Glob::new(glob, GlobOptions::default()), includes));
    }

    /// A rule may match all of `name`, or what follows any slash in it.
    pub fn passes(&self, name: &[u8]) -> bool {
        let Some(&(_, first_includes)) = self.rules.first() else {
            return true;
        };
        let matches = |glob: &Glob| {
            glob.matches(name)
                || memchr::memchr_iter(b'/', name).any(|at| glob.matches(&name[at + 1..]))
        };
        self.rules
            .iter()
            .rfind(|(glob, _)| matches(glob))
            .map_or(!first_includes, |&(_, includes)| includes)
    }
}
