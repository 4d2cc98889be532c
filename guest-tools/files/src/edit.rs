//! `file:edit`.

use std::fs::File;
use std::io::{self, BufRead, Read};

use memchr::memmem::{self, Finder};

use crate::failure::{Failure, Result};
use crate::{print, read, write};

pub fn edit(path: &str, all: bool) -> Result {
    let (mut length, mut texts) = (String::new(), Vec::new());
    let mut input = io::stdin().lock();
    input.read_line(&mut length)?;
    input.read_to_end(&mut texts)?;
    let (old, new) = (length.trim_end().parse().ok())
        .and_then(|length| texts.split_at_checked(length))
        .ok_or_else(Failure::usage)?;
    if old.is_empty() {
        return Err(Failure::invalid("The text to replace is empty"));
    }

    let mut contents = Vec::new();
    read::open(path)?.read_to_end(&mut contents)?;
    let finder = Finder::new(old);
    let first = (finder.find(&contents)).ok_or_else(|| absent(&contents, old))?;
    // A second occurrence may overlap the first.
    if let Some(gap) = finder.find(&contents[first + 1..]).filter(|_| !all) {
        let line = |offset| 1 + memchr::memchr_iter(b'\n', &contents[..offset]).count();
        return Err(Failure::invalid(format!(
            "The text to replace occurs more than once: in line {} and again in line {}",
            line(first),
            line(first + 1 + gap)
        )));
    }

    let (mut edited, mut copied, mut count) = (Vec::with_capacity(contents.len()), 0, 0);
    for start in finder.find_iter(&contents) {
        edited.extend_from_slice(&contents[copied..start]);
        edited.extend_from_slice(new);
        (copied, count) = (start + old.len(), count + 1);
    }
    edited.extend_from_slice(&contents[copied..]);
    write::fill(File::create(path)?, &[edited])?;
    print(format!("{count}\n").as_bytes())
}

/// Carriage returns are the usual cause that cannot be seen.
fn absent(contents: &[u8], old: &[u8]) -> Failure {
    let lines: Vec<_> = old.split(|&byte| byte == b'\n').collect();
    Failure::invalid(match memmem::find(contents, &lines.join(&b"\r\n"[..])) {
        Some(_) => r"The text to replace does not occur, because its lines end in \r\n in the file",
        None => "The text to replace does not occur",
    })
}
