//! A provider of `wit/provider.wit`. It keeps notes in its state, and misbehaves when one of the
//! files in `TRICKS` is read.

use std::collections::HashSet;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::SystemTime;

use exports::tapebox::sys::provided_files::{Attributes, Guest, NewEntry, Refusal};
use tapebox::sys::provider_state as state;

wit_bindgen::generate!({ path: "../../../wit/provider.wit", world: "provider" });

const TRICKS: [&str; 8] = [
    "/count", "/fail", "/hog", "/huge", "/look", "/panic", "/sneak", "/spin",
];
/// The first byte of a value in the state.
const FILE: u8 = b'f';
const DIRECTORY: u8 = b'd';

struct Notes;
export!(Notes);

impl Guest for Notes {
    fn list(path: String) -> Result<Vec<(String, Attributes)>, Refusal> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let inside = state::find(&prefix).into_iter();
        (inside.filter(|key| !key[prefix.len()..].contains('/')))
            .map(|key| Ok((key[prefix.len()..].to_owned(), Self::stat(key)?)))
            .collect()
    }

    fn stat(path: String) -> Result<Attributes, Refusal> {
        let is_directory = !TRICKS.contains(&&*path)
            && state::get(&path).ok_or(Refusal::NotFound)?[0] == DIRECTORY;
        Ok(Attributes {
            is_directory,
            modified: Some(86_400),
        })
    }

    fn read(path: String) -> Result<Vec<u8>, Refusal> {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        match &*path {
            "/count" => Ok(format!("{}\n", COUNT.fetch_add(1, Ordering::Relaxed)).into()),
            "/fail" => Err(Refusal::Failed("out of ink".into())),
            "/hog" => Ok(black_box(vec![1; 1 << 30])),
            "/huge" => Ok(vec![1; 8 << 20]),
            "/look" => Ok(surroundings().into()),
            "/panic" => panic!("a note has smudged"),
            "/sneak" => Self::write(path, Vec::new(), String::new()).map(|()| Vec::new()),
            "/spin" => loop {
                black_box(());
            },
            _ => Ok(state::get(&path).ok_or(Refusal::NotFound)?.split_off(1)),
        }
    }

    /// It stores first, so that a refusal has something to take back.
    fn write(path: String, contents: Vec<u8>, _: String) -> Result<(), Refusal> {
        state::set(&path, &[&[FILE], &contents[..]].concat());
        match str::from_utf8(&contents) {
            Ok(text) if text.contains("secret") => Err(Refusal::Denied("no secrets".into())),
            Ok(_) => Ok(()),
            Err(_) => Err(Refusal::Invalid("only text".into())),
        }
    }

    fn create(path: String, entry: NewEntry, key: String) -> Result<(), Refusal> {
        match entry {
            NewEntry::File(contents) => return Self::write(path, contents, key),
            NewEntry::Directory => state::set(&path, &[DIRECTORY]),
        }
        Ok(())
    }

    fn remove(path: String, _: String) -> Result<(), Refusal> {
        state::delete(&path);
        Ok(())
    }
}

/// What the standard library finds through WASI.
fn surroundings() -> String {
    println!("this goes nowhere");
    format!(
        "variables {}, files {}, clock {}, hashing {}\n",
        std::env::vars().count(),
        std::fs::read_dir("/").is_ok(),
        SystemTime::UNIX_EPOCH
            .elapsed()
            .is_ok_and(|time| time.as_secs() > 1 << 30),
        HashSet::from([1, 1]).len(),
    )
}
