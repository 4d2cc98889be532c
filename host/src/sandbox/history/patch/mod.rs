//! Changes in git's patch format.

mod binary;
mod notes;
mod sections;
mod text;

use std::fmt::{self, Display};
use std::io::{self, Write};

use self::sections::{Section, Side};
use super::Diff;
use crate::error::{OnHost, Result};
use crate::store::Db;
use crate::store::history::{Body, Changes, Contents, Source, Version, below};

/// Lines are compared in memory, so a larger file is written as binary.
const MAX_TEXT: u64 = 32 << 20;
/// `git apply` takes no patch of this size.
const MAX_BINARY: u64 = 1 << 30;
const NO_FILE: &str = "/dev/null";

pub(in crate::sandbox) fn write(
    source: Source,
    changes: &Changes,
    diff: &Diff,
    out: &mut dyn Write,
) -> Result<()> {
    let mut patch = Patch { source, diff, out };
    for note in notes::of(changes) {
        patch.line(format_args!("# {note}"))?;
    }
    (sections::of(changes).into_iter()).try_for_each(|section| patch.section(section))
}

/// Fails if `write` would stop at bytes that are lost. git would apply the part before them.
pub(super) fn require_bytes(db: &Db, changes: &Changes, diff: &Diff) -> Result<()> {
    for section in sections::of(changes) {
        if form(section, diff).is_some_and(|form| form != Form::Unshown) {
            (contents(db.into(), section)?.iter().flatten())
                .try_for_each(Contents::require_bytes)?;
        }
    }
    Ok(())
}

/// What the sizes of a section's files allow.
#[derive(PartialEq)]
enum Form {
    Compared,
    Binary,
    Unshown,
}

/// None if the hashes tell that the bytes are the same.
fn form(Section { old, new }: Section, diff: &Diff) -> Option<Form> {
    let [old, new] = [old, new].map(|side| side.map(|side| side.version));
    let size = old.into_iter().chain(new).map(Version::size).max()?;
    (old.map(|old| &old.body) != new.map(|new| &new.body)).then_some(match size {
        ..=MAX_TEXT => Form::Compared,
        _ if diff.binary && size < MAX_BINARY => Form::Binary,
        _ => Form::Unshown,
    })
}

fn contents<'a>(source: Source<'a>, section: Section<'a>) -> Result<[Option<Contents<'a>>; 2]> {
    let [old, new] = [section.old, section.new]
        .map(|side| side.map(|side| Contents::new(source, side.path, side.version)));
    Ok([old.transpose()?, new.transpose()?])
}

struct Patch<'a> {
    source: Source<'a>,
    diff: &'a Diff,
    out: &'a mut dyn Write,
}

impl<'a> Patch<'a> {
    fn section(&mut self, section: Section<'a>) -> Result<()> {
        let Section { old, new } = section;
        let (Some(first), Some(last)) = (old.or(new), new.or(old)) else {
            return Ok(());
        };
        let contents = contents(self.source, section)?;
        let difference = self.difference(section, &contents)?;
        let header = self.header(section);
        if header.is_empty() && matches!(difference, Difference::None) {
            return Ok(());
        }
        let (a, b) = (self.name("a/", first), self.name("b/", last));
        self.line(format_args!("diff --git {a} {b}"))?;
        header.iter().try_for_each(|line| self.line(line))?;
        let (a, b) = (old.map_or(NO_FILE, |_| &a), new.map_or(NO_FILE, |_| &b));
        match difference {
            Difference::None => Ok(()),
            Difference::Text([old, new]) => {
                // As git does, so that `patch` can tell where such a name ends.
                let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
                self.line(format_args!("--- {a}{}\n+++ {b}{}", end(a), end(b)))?;
                written(text::write_hunks(&old, &new, self.out))
            }
            Difference::Binary => binary::write(&contents, self.out),
            Difference::Unshown => self.line(format_args!("Binary files {a} and {b} differ")),
        }
    }

    fn header(&self, Section { old, new }: Section) -> Vec<String> {
        let mut lines = Vec::new();
        match (old, new) {
            (None, Some(new)) => lines.push(format!("new file mode {:o}", mode(new.version))),
            (Some(old), None) => lines.push(format!("deleted file mode {:o}", mode(old.version))),
            (Some(old), Some(new)) => {
                if mode(old.version) != mode(new.version) {
                    lines.push(format!("old mode {:o}", mode(old.version)));
                    lines.push(format!("new mode {:o}", mode(new.version)));
                }
                if old.path != new.path {
                    lines.push(format!("rename from {}", self.name("", old)));
                    lines.push(format!("rename to {}", self.name("", new)));
                }
            }
            (None, None) => {}
        }
        lines
    }

    fn difference(&self, section: Section, contents: &[Option<Contents>; 2]) -> Result<Difference> {
        let Some(form) = form(section, self.diff) else {
            return Ok(Difference::None);
        };
        if form == Form::Compared {
            let mut texts = [Vec::new(), Vec::new()];
            for (text, contents) in texts.iter_mut().zip(contents) {
                for piece in contents.iter().flat_map(Contents::pieces) {
                    text.extend(piece?);
                }
            }
            if texts[0] == texts[1] {
                return Ok(Difference::None);
            } else if !texts.iter().any(|text| text.contains(&0)) {
                return Ok(Difference::Text(texts));
            }
        }
        Ok(match self.diff.binary && form != Form::Unshown {
            true => Difference::Binary,
            false => Difference::Unshown,
        })
    }

    fn name(&self, prefix: &str, side: Side) -> String {
        let relative = &side.path[below(&self.diff.base, "").len()..];
        Quoted(&format!("{prefix}{relative}")).to_string()
    }

    fn line(&mut self, line: impl Display) -> Result<()> {
        written(writeln!(self.out, "{line}"))
    }
}

enum Difference {
    None,
    Text([Vec<u8>; 2]),
    Binary,
    Unshown,
}

/// One of the three modes that git has for a file.
fn mode(version: &Version) -> u32 {
    match version.body {
        Body::Link(_) => 0o120_000,
        _ if version.permissions & 0o100 != 0 => 0o100_755,
        _ => 0o100_644,
    }
}

fn written<T>(outcome: io::Result<T>) -> Result<T> {
    outcome.on_host("the patch")
}

/// A name as git writes it: as a C string, if it has anything but plain ASCII.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        if self.0.bytes().all(is_plain) {
            return f.write_str(self.0);
        }
        f.write_str("\"")?;
        for byte in self.0.bytes() {
            match byte {
                b'"' | b'\\' | b'\t' | b'\n' | b'\r' => write!(f, "{}", byte.escape_ascii())?,
                _ if is_plain(byte) => write!(f, "{}", char::from(byte))?,
                _ => write!(f, "\\{byte:03o}")?,
            }
        }
        f.write_str("\"")
    }
}
