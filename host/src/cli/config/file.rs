//! Reading a TOML file. Any value may be a password, so no message quotes one, or its line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::de::DeserializeOwned;

const LARGEST_FILE: u64 = 16 << 20;

/// An error names the file, the line and the key.
pub fn read<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let name = path.display();
    let text = text_of(path).with_context(|| name.to_string())?;
    let line_of = |error: &toml::de::Error| {
        line_at(text.as_bytes(), error.span().map_or(0, |span| span.start))
    };
    let document = toml::Deserializer::parse(&text).map_err(|error| {
        let line = line_of(&error);
        let hint = lookalike_in(text.lines().nth(line - 1).unwrap_or_default());
        anyhow!("{name}:{line}: {}{hint}", error.message())
    })?;
    T::deserialize(document)
        .map_err(|error| anyhow!("{name}:{}: {}", line_of(&error), describe(error)))
}

/// What the host paths in a file are relative to.
pub fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn text_of(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    (File::open(path)?.take(LARGEST_FILE + 1)).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_FILE,
        "a config file may have at most 16 MiB"
    );
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        anyhow!("line {line} is not UTF-8, which TOML requires; save the file as UTF-8")
    })
}

fn line_at(text: &[u8], offset: usize) -> usize {
    let before = text.iter().take(offset);
    1 + before.filter(|&&byte| byte == b'\n').count()
}

/// Text that was pasted from a page can look right and not be.
fn lookalike_in(line: &str) -> &'static str {
    if line.contains(['\u{a0}', '\u{202f}']) {
        "; the line has a no-break space"
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        "; the line has curly quotes"
    } else {
        ""
    }
}

fn describe(mut error: toml::de::Error) -> String {
    // Without the input, an error shows its keys in place of its line.
    error.set_input(None);
    let (shown, message) = (error.to_string(), error.message());
    let keys = (shown.strip_prefix(message))
        .and_then(|rest| rest.trim().strip_prefix("in `")?.strip_suffix('`'));
    let problem = without_value(message);
    match keys {
        Some(keys) => format!("{keys}: {problem}"),
        None => problem,
    }
}

/// These are the messages in which serde quotes what it found.
fn without_value(message: &str) -> String {
    let quotes = ["invalid type: ", "invalid value: ", "unknown variant "];
    if !quotes.iter().any(|start| message.starts_with(start)) {
        return message.to_owned();
    }
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => "this value is not valid".to_owned(),
    }
}
