//! Expressions, and what they do with a file.

use std::cmp::Ordering;
use std::{fs, io};

use tapebox_posix_regex::Regex;
use tapebox_sys::{Status, is_read_only};
use tapebox_toolkit::{Failure, FileKind, Glob, describe, list_directory, path, quote};

use super::entry::{Entry, is_dangling};
use super::printf::Format;
use super::{Context, listing};

pub enum Expression {
    Constant(bool),
    Not(Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    /// The comma operator.
    Sequence(Vec<Expression>),
    Test(Test),
    Action(Action),
}

pub enum Test {
    Name(Glob),
    Path(Glob),
    LinkName(Glob),
    Regex(Box<Regex>),
    Kind(Vec<FileKind>),
    /// The kind at the other end of a link from where `Kind` looks.
    OtherKind(Vec<FileKind>),
    Empty,
    /// Root may read and write whatever exists.
    Reachable,
    Writable,
    Executable,
    Status(Box<dyn Fn(&Status) -> bool>),
}

/// Numbers stand for the context's outputs and commands.
pub enum Action {
    Print { output: usize, terminator: u8 },
    Format(usize, Format),
    List(usize),
    Exec(usize),
    Delete,
    Prune,
    Quit,
}

/// Splits the sign off `+N`, `-N` or `N`: how a file's value must compare with N.
pub fn comparison(word: &str) -> (Ordering, &str) {
    match word.split_at_checked(1) {
        Some(("+", rest)) => (Ordering::Greater, rest),
        Some(("-", rest)) => (Ordering::Less, rest),
        _ => (Ordering::Equal, word),
    }
}

impl Expression {
    pub fn evaluate(&self, entry: &mut Entry, context: &mut Context) -> Result<bool, Failure> {
        let (parts, decisive) = match self {
            Self::Constant(value) => return Ok(*value),
            Self::Not(inner) => return Ok(!inner.evaluate(entry, context)?),
            Self::Test(test) => return Ok(test.holds(entry, context)),
            Self::Action(action) => return action.perform(entry, context),
            Self::And(parts) => (parts, Some(false)),
            Self::Or(parts) => (parts, Some(true)),
            Self::Sequence(parts) => (parts, None),
        };
        let mut value = true;
        for part in parts {
            value = part.evaluate(entry, context)?;
            if context.quit || Some(value) == decisive {
                break;
            }
        }
        Ok(value)
    }
}

impl Test {
    fn holds(&self, entry: &mut Entry, context: &mut Context) -> bool {
        match self {
            Self::Name(glob) => glob.matches(entry.name()),
            Self::Path(glob) => glob.matches(&entry.path),
            Self::LinkName(glob) => entry
                .link_target(context)
                .is_some_and(|target| glob.matches(&target)),
            Self::Regex(regex) => regex.is_match(&entry.path),
            Self::Kind(kinds) => kinds.contains(&entry.kind),
            Self::OtherKind(kinds) => other_kind(entry)
                .inspect_err(|error| context.report(&entry.path, error))
                .is_ok_and(|kind| kinds.contains(&kind)),
            Self::Empty => match entry.kind {
                FileKind::File => entry.status(context).is_some_and(|status| status.size == 0),
                FileKind::Directory => list_directory(&entry.path)
                    .inspect_err(|error| context.report(&entry.path, error))
                    .is_ok_and(|children| children.is_empty()),
                _ => false,
            },
            Self::Reachable => entry.kind != FileKind::Link || entry.target_status().is_ok(),
            Self::Writable => entry.target_status().is_ok() && !is_read_only(path(&entry.path)),
            Self::Executable => {
                entry.kind == FileKind::Directory
                    || entry
                        .target_status()
                        .is_ok_and(|status| status.is_dir() || status.mode & 0o111 != 0)
            }
            Self::Status(test) => entry.status(context).is_some_and(|status| test(&status)),
        }
    }
}

fn other_kind(entry: &Entry) -> io::Result<FileKind> {
    match entry.kind {
        _ if entry.followed => Ok(FileKind::Link),
        FileKind::Link => match entry.target_status() {
            Err(error) if is_dangling(&error) => Ok(FileKind::Link),
            status => Ok(FileKind::of(&status?)),
        },
        kind => Ok(kind),
    }
}

impl Action {
    fn perform(&self, entry: &mut Entry, context: &mut Context) -> Result<bool, Failure> {
        match self {
            &Self::Print { output, terminator } => {
                context.outputs.write(output, &entry.path)?;
                context.outputs.write(output, &[terminator])?;
            }
            Self::Format(output, format) => {
                let text = format.render(entry, context);
                context.outputs.write(*output, &text)?;
            }
            &Self::List(output) => {
                let line = listing::line(entry, context);
                context.outputs.write(output, &line)?;
            }
            &Self::Exec(index) => return context.execs[index].apply(entry, &mut context.outputs),
            Self::Delete => return Ok(delete(entry, context)),
            Self::Prune => context.pruned = true,
            Self::Quit => context.quit = true,
        }
        Ok(true)
    }
}

fn delete(entry: &Entry, context: &mut Context) -> bool {
    let outcome = match entry.kind {
        _ if entry.path == b"." => Ok(()),
        FileKind::Directory if !entry.followed => fs::remove_dir(path(&entry.path)),
        _ => fs::remove_file(path(&entry.path)),
    };
    match outcome {
        Err(error)
            if !(context.settings.ignore_vanished && error.kind() == io::ErrorKind::NotFound) =>
        {
            context.complain(format_args!(
                "cannot delete {}: {}",
                quote(&entry.path),
                describe(&error)
            ));
            false
        }
        _ => true,
    }
}
