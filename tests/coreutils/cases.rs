//! The files in `tests/cases/coreutils`.
//!
//! ```text
//! # A comment.
//! ### the name of a case
//! $ set-up, run by bash in the tree that fixture.sh makes
//! sort -k2 'a file'
//! TZ=JST-9 date -f - < dates
//! ```
//!
//! A command is words in shell quoting, without expansion of patterns. It may start with variables,
//! and end in `< FILE`, which pipes in that file as the set-up left it.

use std::fs;
use std::path::Path;
use std::process;

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases/coreutils");

pub struct Case {
    pub name: String,
    pub setup: String,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub line: String,
    pub words: Vec<String>,
    pub input: Option<String>,
}

pub fn load() -> Vec<Case> {
    let mut paths: Vec<_> = fs::read_dir(DIRECTORY)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    paths.sort();
    paths.iter().flat_map(|path| parse_file(path)).collect()
}

fn parse_file(path: &Path) -> Vec<Case> {
    let text = format!("\n{}", fs::read_to_string(path).unwrap());
    let file = path.file_stem().unwrap().display();
    let parse_case = |text: &str| {
        let mut lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let name = format!("{file}: {}", lines.next().unwrap());
        let (setup, commands): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("$ "));
        assert!(!commands.is_empty(), "{name} has no command");
        let setup = setup
            .iter()
            .map(|line| format!("{}\n", &line[2..]))
            .collect();
        Case {
            name,
            setup,
            commands: parse_commands(&commands),
        }
    };
    text.split("\n### ").skip(1).map(parse_case).collect()
}

fn parse_commands(lines: &[&str]) -> Vec<Command> {
    let mut script = String::from("set -f; words() { printf '%s\\0' $# \"$@\"; }\n");
    let mut inputs = Vec::new();
    for line in lines {
        let redirection = line
            .rsplit_once(" < ")
            .filter(|(_, file)| !file.contains([' ', '\'', '"']));
        script += &format!("words {}\n", redirection.map_or(*line, |(words, _)| words));
        inputs.push(redirection.map(|(_, file)| file.to_owned()));
    }
    let output = process::Command::new("bash")
        .args(["-ec", &script])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", output.stderr.escape_ascii());

    let output = String::from_utf8(output.stdout).unwrap();
    let mut fields = output.split('\0').map(String::from);
    let commands = lines.iter().zip(inputs).map(|(line, input)| {
        let count = fields.next().unwrap().parse().unwrap();
        Command {
            line: line.to_string(),
            words: fields.by_ref().take(count).collect(),
            input,
        }
    });
    commands.collect()
}
