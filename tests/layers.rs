//! The library's dependencies point one way: down the list of modules in `lib.rs`.

use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// The Rust files at or below `path`, whose `.rs` may be left out.
fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => (entries.flat_map(|entry| files(&entry.unwrap().path()))).collect(),
        Err(_) if path.extension().is_some_and(|ending| ending != "rs") => Vec::new(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    (text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .filter(|word| !word.is_empty())
}

/// The names that follow `crate::`, outside comments.
fn named_in(source: &str) -> Vec<String> {
    let code = source.lines().filter(|line| !line.trim().starts_with("//"));
    let code: String = code.collect();
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        match path.strip_prefix('{').and_then(|rest| rest.split_once(';')) {
            Some((list, _)) => names.extend(words(list)),
            None => names.extend(words(path).next()),
        }
    }
    names.into_iter().map(String::from).collect()
}

#[test]
fn each_module_uses_only_those_below_it() {
    let root = fs::read_to_string(Path::new(SOURCE).join("lib.rs")).unwrap();
    let declared = root.lines().filter_map(|line| line.strip_prefix("mod "));
    let layers: Vec<_> = declared.flat_map(words).collect();
    assert!(layers.contains(&"store"), "{layers:?}");
    // A module also stands behind each name that `lib.rs` takes from it.
    let exports = root.split("\npub use ").skip(1);
    let exports: Vec<Vec<_>> = exports
        .map(|rest| words(rest.split_once(';').unwrap().0).collect())
        .collect();
    for (depth, layer) in layers.iter().enumerate() {
        for file in files(&Path::new(SOURCE).join(layer)) {
            for name in named_in(&fs::read_to_string(&file).unwrap()) {
                let export = exports.iter().find(|names| names.contains(&&*name));
                let module = export.map_or(&*name, |names| names[0]);
                let is_above = layers[..depth].contains(&module);
                assert!(!is_above, "{} uses {module}", file.display());
            }
        }
    }
}
