//! `--read-only`, `--hide` and `--root`.

mod calls;
mod links;
mod random;
mod roots;
mod served;
mod shell;

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Outcome, Store};

const RULES: [&str; 6] = [
    "--read-only",
    "/w/docs",
    "--hide",
    "/w/vault",
    "--hide",
    "/w/app/.env",
];

/// A store that has the same tree at `/w`, of its own or from the host, and the options for that.
struct Place {
    store: Store,
    options: Vec<&'static str>,
}

impl Place {
    fn stored() -> Self {
        let place = Self::with(vec![]);
        place.store.tapebox(&["put", "tree", "/w"]).ok();
        place
    }

    fn mounted() -> Self {
        Self::with(vec!["--mount", "tree:/w"])
    }

    fn both() -> [Self; 2] {
        [Self::stored(), Self::mounted()]
    }

    fn with(options: Vec<&'static str>) -> Self {
        let store = Store::new();
        let files = [
            ("docs/guide", "guide\n"),
            ("docs/old/notes", "notes\n"),
            ("vault/deep/key", "secret\n"),
            ("app/.env", "secret\n"),
            ("open/file", "open\n"),
        ];
        for (name, contents) in files {
            store.host_file(&format!("tree/{name}"), contents);
        }
        let host = |name| store.host(format!("tree/{name}"));
        symlink("../docs/guide", host("open/to-guide")).unwrap();
        symlink("../vault", host("open/to-vault")).unwrap();
        fs::create_dir(host("spare")).unwrap();
        fs::hard_link(host("vault/deep/key"), host("spare/key")).unwrap();
        Self { store, options }
    }

    fn options<'a>(&self, more: &[&'a str]) -> Vec<&'a str> {
        [&self.options[..], more].concat()
    }

    /// Runs a script in `/w`.
    fn sh(&self, rules: &[&str], script: &str) -> Outcome {
        let words = [
            &["sh", "--cwd", "/w"],
            &self.options(rules)[..],
            &["-c", script],
        ];
        self.store.tapebox(&words.concat())
    }

    /// All that a run without rules can tell about the tree.
    fn state(&self) -> String {
        let script = "find . -printf '%p %y %m %n %T@ %l\n' | sort; grep -r '' . | sort";
        self.sh(&[], script).ok()
    }

    /// Runs lines that read `COMMAND -> OUTPUT`, and asserts each output, or its errno.
    #[track_caller]
    fn expect(&self, rules: &[&str], lines: &str) {
        let pairs = lines
            .trim()
            .lines()
            .map(|line| line.rsplit_once(" ->").unwrap());
        let (commands, endings): (Vec<_>, Vec<_>) = pairs.unzip();
        let wrap = |command| format!("(set -f; echo $(set +f; {{ {command}; }} 2>&1))\n");
        let script: String = commands.iter().map(wrap).collect();
        let output = self.sh(rules, &script).ok();
        assert_eq!(output.lines().count(), commands.len(), "{output}");
        let mut wrong = String::new();
        for ((command, ending), line) in commands.iter().zip(endings).zip(output.lines()) {
            let is_right = match ending.trim() {
                "ENOENT" => line.ends_with("No such file or directory"),
                "EACCES" => line.ends_with("Permission denied"),
                "EROFS" => line.ends_with("Read-only file system"),
                whole => line == whole,
            };
            if !is_right {
                wrong += &format!("\n{command} -> {line}, not{ending}");
            }
        }
        assert!(wrong.is_empty(), "with {:?}:{wrong}", self.options);
    }
}
