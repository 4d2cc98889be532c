//! Kinds of text. A label needs a declaration, content that parses, or a line that only one
//! language would have.

use super::encoding::Text;
use super::{Label, json};

const PLAIN: &str = "text/plain";
const PYTHON: &str = "text/x-script.python";
const SHELL: &str = "text/x-shellscript";

/// How many lines must agree for a table.
const CSV_LINES: usize = 3;
/// How many lines are searched for the marks of a language.
const SOURCE_LINES: usize = 200;

pub fn identify(text: &Text) -> Label {
    let content = text.content.as_str();
    let described = |kind: &str, executable: &str| {
        format!(
            "{kind}{} text{executable}{}",
            text.description,
            text.remarks()
        )
    };
    let (description, media_type) =
        if let Some((kind, media_type)) = interpreter(content.lines().next().unwrap_or("")) {
            let description = match &*kind {
                "Perl script" => format!("{kind} text executable"),
                "Node.js script" => described(&format!("{kind} executable, "), ""),
                _ => described(&format!("{kind}, "), " executable"),
            };
            (description, media_type)
        } else if let Some((kind, media_type)) = data_format(text) {
            (kind.into(), media_type)
        } else if let Some((kind, media_type)) = document(content) {
            (described(&format!("{kind}, "), ""), media_type)
        } else if is_csv(content) {
            ("CSV text".into(), "text/csv")
        } else if let Some((kind, media_type)) = c_family(content) {
            (described(&format!("{kind} source, "), ""), media_type)
        } else if opening_lines(content).any(is_python) {
            (described("Python script, ", " executable"), PYTHON)
        } else {
            (described("", ""), PLAIN)
        };
    Label {
        description,
        media_type,
        encoding: text.encoding,
    }
}

/// A script that carries a payload.
pub fn script_with_data(content: &[u8]) -> Option<Label> {
    let (kind, media_type) =
        interpreter(str::from_utf8(&content[..memchr::memchr(b'\n', content)?]).ok()?)?;
    Some(Label::new(
        format!("{kind} executable (binary data)"),
        media_type,
    ))
}

fn interpreter(first_line: &str) -> Option<(String, &'static str)> {
    let line = first_line.strip_prefix("#!")?.trim();
    if !line.starts_with('/') {
        return None;
    }
    let command = line
        .strip_prefix("/usr/bin/env ")
        .unwrap_or(line)
        .trim_start();
    let program = command.split_whitespace().next()?;
    let name = program
        .rsplit('/')
        .next()?
        .trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let (kind, media_type) = match name {
        "sh" if program != name => ("POSIX shell", SHELL),
        "bash" => ("Bourne-Again shell", SHELL),
        "zsh" => ("Paul Falstad's zsh", SHELL),
        "python" => ("Python", PYTHON),
        "perl" => ("Perl", "text/x-perl"),
        "ruby" => ("Ruby", "text/x-ruby"),
        "lua" => ("Lua", "text/x-lua"),
        "node" | "nodejs" => ("Node.js", "application/javascript"),
        "awk" => ("awk", "text/x-awk"),
        "gawk" => ("GNU awk", "text/x-gawk"),
        _ => return Some((format!("a {command} script"), PLAIN)),
    };
    Some((format!("{kind} script"), media_type))
}

/// The formats that are named without their encoding.
fn data_format(text: &Text) -> Option<(&'static str, &'static str)> {
    let content = text.content.as_str();
    // A byte-order mark is worth knowing of, and JSON may not have one.
    if text.description.contains("BOM")
        || text.encoding.starts_with("utf-16")
        || text.encoding.starts_with("utf-32")
    {
        return None;
    }
    if content.starts_with("-----BEGIN CERTIFICATE-----") {
        return Some(("PEM certificate", PLAIN));
    }
    if root_element(content) == Some("svg") {
        return Some(("SVG Scalable Vector Graphics image", "image/svg+xml"));
    }
    let mut rest = content.as_bytes().trim_ascii();
    let mut values = 0;
    while matches!(rest.first(), Some(b'{' | b'[')) {
        rest = json::skip_value(rest)?.trim_ascii_start();
        values += 1;
    }
    match (values, rest) {
        (1, []) => Some(("JSON text data", "application/json")),
        (2.., []) => Some(("New Line Delimited JSON text data", "application/x-ndjson")),
        _ => None,
    }
}

/// The name of the first tag, after any declarations and comments.
fn root_element(content: &str) -> Option<&str> {
    let mut rest = content.trim_start().strip_prefix('<')?;
    while rest.starts_with(['?', '!']) {
        let (_, after) = rest.split_once(if rest.starts_with("!--") { "-->" } else { ">" })?;
        rest = after.trim_start().strip_prefix('<')?;
    }
    rest.split(|character: char| character.is_whitespace() || "/>".contains(character))
        .next()
}

fn document(content: &str) -> Option<(&'static str, &'static str)> {
    let opening: String = content
        .trim_start()
        .chars()
        .take(20)
        .collect::<String>()
        .to_ascii_lowercase();
    let root = root_element(content)
        .unwrap_or_default()
        .to_ascii_lowercase();
    let first_lines: Vec<&str> = content.lines().take(3).collect();
    Some(match first_lines[..] {
        _ if opening.starts_with("<?php") => ("PHP script", "text/x-php"),
        _ if opening
            .replace('\'', "\"")
            .starts_with("<?xml version=\"1.0\"") =>
        {
            ("XML 1.0 document", "text/xml")
        }
        _ if opening.starts_with("<?xml ") => ("XML document", "text/xml"),
        _ if opening.starts_with("<!doctype html") || matches!(&*root, "html" | "head") => {
            ("HTML document", "text/html")
        }
        [old, new, hunk]
            if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@ ") =>
        {
            ("unified diff output", "text/x-diff")
        }
        [first, ..] if first.starts_with("diff ") && content.contains("\n@@ -") => {
            ("unified diff output", "text/x-diff")
        }
        _ => return None,
    })
}

fn opening_lines(content: &str) -> impl Iterator<Item = &str> {
    content.lines().take(SOURCE_LINES).map(str::trim_end)
}

fn c_family(content: &str) -> Option<(&'static str, &'static str)> {
    let has = |starts: &[&str]| {
        opening_lines(content).any(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    has(&["#include <", "#include \""]).then(|| {
        if has(&["class ", "namespace ", "using namespace "]) {
            ("C++", "text/x-c++")
        } else {
            ("C", "text/x-c")
        }
    })
}

fn is_python(line: &str) -> bool {
    let is_name = |name: &str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    let is_module = |(module, _)| is_name(module);
    match line.split_once(' ') {
        Some(("from", rest)) => rest.split_once(" import ").is_some_and(is_module),
        Some(("def" | "class", rest)) => rest
            .strip_suffix(':')
            .is_some_and(|head| is_name(head.split_once('(').map_or(head, |(name, _)| name))),
        _ => false,
    }
}

/// Whether all the records have as many fields, and more than one.
fn is_csv(content: &str) -> bool {
    let (mut records, mut commas, mut expected, mut quoted) = (0, 0, None, false);
    for byte in content.bytes() {
        match byte {
            b'"' => quoted = !quoted,
            b',' if !quoted => commas += 1,
            b'\n' if !quoted => {
                if commas == 0 || *expected.get_or_insert(commas) != commas {
                    return false;
                }
                (records, commas) = (records + 1, 0);
            }
            _ => {}
        }
    }
    records >= CSV_LINES
}
