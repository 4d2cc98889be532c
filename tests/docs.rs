//! The docs' examples, links and list of commands. `views` has the worked queries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Outcome, Store, code_blocks, code_cache, in_tests, module, names_in};

const PRELUDE: &str = r#"
    set -eo pipefail
    tapebox() { "$TAPEBOX" "$@"; }
    sqlite3() { tapebox --db "$1" sql "$2"; }
    mkdir some-repo project
    echo 'TODO: the old colour' | tee README.md NOTES.md > some-repo/README.md
"#;

/// Each page, and a script that makes what its examples take for granted.
const EXAMPLES: [(&str, &str); 7] = [
    ("README.md", ""),
    ("docs/config.md", "student='ls /' grader='ls /'"),
    (
        "docs/history.md",
        "git init -q some-repo; tapebox put some-repo /repo
         tapebox sh --session agent-7 -c 'echo more >> /repo/README.md'",
    ),
    (
        "docs/mcp.md",
        "tapebox sh --mount project:/repo -c ': > /repo/new'",
    ),
    ("docs/mounts.md", ""),
    ("docs/report.md", "tapebox sh --session fix -c :"),
    ("docs/upkeep.md", "tapebox sh --session nightly -c :"),
];

fn in_project(name: &str) -> PathBuf {
    in_tests("..").join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(in_project(name)).unwrap()
}

#[test]
fn the_command_lines_work_as_printed() {
    let nothing = module(r#"(module (memory (export "memory") 1) (func (export "_start")))"#);
    for (page, setup) in EXAMPLES {
        let (store, text) = (Store::new(), read(page));
        let blocks = code_blocks(&text, "sh").filter(|block| block.starts_with("tapebox "));
        let examples: String = blocks.collect();
        assert_ne!(examples, "", "{page}");
        fs::copy(&nothing, store.host("third-party.wasm")).unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("{PRELUDE}{setup}\nset -x\n{examples}")])
            .current_dir(store.host(""))
            .env_remove("TAPEBOX_DB")
            .env("HOME", store.host(""))
            .env("TAPEBOX", env!("CARGO_BIN_EXE_tapebox"))
            .env("TAPEBOX_CACHE", code_cache());
        Outcome::of(&mut bash, b"").exits(0);
        store.assert_sound();
    }
}

#[test]
fn the_config_file_takes_effect() {
    let (store, page) = (Store::new(), read("docs/config.md"));
    store.host_file("repo/box.toml", code_blocks(&page, "toml").next().unwrap());
    for name in ["repo/.env", "repo/tests/a", "manuals/b"] {
        store.host_file(name, "");
    }
    let script = "ls -A; ls /manuals; test -w tests/a || echo $LC_ALL";
    let outcome = store.sh(&["--config", "repo/box.toml"], script);
    assert_eq!(outcome.ok(), "tests\nb\nC\n");
}

#[test]
fn the_table_of_commands_is_what_is_bundled() {
    let page = read("docs/tools.md");
    let (_, table) = page.split_once("| module | follows | commands |").unwrap();
    let rows = table.lines().skip(2).take_while(|row| !row.is_empty());
    let cells = rows.map(|row| row.split('|').nth(3).unwrap());
    let names = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let mut listed: Vec<_> = names.collect();
    listed.sort();

    let tools = Store::new().tapebox(&["tool", "list", "--all", "--json"]);
    let tools = tools.json_lines();
    let bundled = tools.iter().map(|tool| tool["name"].as_str().unwrap());
    assert_eq!(listed, bundled.collect::<Vec<_>>());
    assert!(page.contains(&format!("bundles {} commands", listed.len())));
}

/// As GitHub makes them of headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let lines = text.split("```").step_by(2).flat_map(str::lines);
    let headings = lines.filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
        words.replace(' ', "-").replace(is_dropped, "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let docs = names_in(&in_project("docs")).into_iter();
    let docs = docs.filter(|name| name.ends_with(".md"));
    let mut broken = Vec::new();
    for name in (docs.map(|name| format!("docs/{name}"))).chain(["README.md".into()]) {
        let (page, text) = (in_project(&name), read(&name));
        let links = text.split("](").skip(1);
        let links = links.map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.parent().unwrap().join(file),
            };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(&anchor.into()))
            {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
