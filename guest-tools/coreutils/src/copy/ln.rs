//! `ln`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};
use tapebox_fileutils::common::backups::{self, Backups};
use tapebox_sys::{Status, link_status, status};
use tapebox_toolkit::{Arguments, Failure, status_at};
use uucore::fs::{MissingHandling, ResolveMode, canonicalize, make_path_relative_to};

use super::placement::same_file;
use crate::cli::{self, Context, Opt, Result, Syntax, quoted};
use crate::paths;

#[derive(Default)]
struct Options {
    backups: Backups,
    force: bool,
    interactive: bool,
    logical: bool,
    no_dereference: bool,
    relative: bool,
    symbolic: bool,
    target_directory: Option<PathBuf>,
    no_target_directory: bool,
    verbose: bool,
}

impl AsMut<Backups> for Options {
    fn as_mut(&mut self) -> &mut Backups {
        &mut self.backups
    }
}

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... TARGET... [NAME]\nGive a file another name, or give files names in a directory, by default this one.",
    options: &[
        Opt::unsupported("-d -F --directory", "a directory has one name"),
        Opt::flag("-f --force", "replace a file that has the name", |s| {
            (s.force, s.interactive) = (true, false)
        }),
        Opt::flag("-i --interactive", "ask before replacing a file", |s| {
            (s.force, s.interactive) = (false, true)
        }),
        Opt::flag(
            "-L --logical",
            "link to what a symbolic link leads to",
            |s| s.logical = true,
        ),
        Opt::flag(
            "-P --physical",
            "link to a symbolic link itself, the default",
            |s| s.logical = false,
        ),
        Opt::flag(
            "-n --no-dereference",
            "do not follow a NAME that is a link",
            |s| s.no_dereference = true,
        ),
        Opt::flag(
            "-r --relative",
            "write TARGET relative to the link's directory",
            |s| s.relative = true,
        ),
        Opt::flag("-s --symbolic", "make symbolic links", |s| {
            s.symbolic = true
        }),
        Opt::value(
            "-t --target-directory=DIR",
            "put a link to every operand into DIR",
            |s, directory| {
                s.target_directory = Some(directory.into());
                Ok(())
            },
        ),
        Opt::flag(
            "-T --no-target-directory",
            "never put the link into NAME",
            |s| s.no_target_directory = true,
        ),
        Opt::flag("-v --verbose", "name each link that is made", |s| {
            s.verbose = true
        }),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::default();
    let operands = SYNTAX.parse_paths(&[&backups::options()], arguments, &mut options)?;
    if operands.is_empty() {
        return Err(Failure::usage("missing file operand"));
    }
    if options.relative && !options.symbolic {
        return Err(Failure::new("cannot do --relative without --symbolic"));
    }
    options.backups.method()?;
    let is_directory = |path: &Path| {
        let found = status_at(path, !options.no_dereference);
        found.is_ok_and(|found| found.is_dir())
    };
    let (targets, directory) = match (&options.target_directory, &operands[..]) {
        (None, [target, link]) if options.no_target_directory || !is_directory(link) => {
            return options.link(target, link);
        }
        _ if options.no_target_directory => {
            return Err(Failure::new("-T takes one target and one name"));
        }
        (Some(directory), targets) => (targets, directory.as_path()),
        (None, [targets @ .., directory]) if !targets.is_empty() => (targets, directory.as_path()),
        (None, targets) => (targets, Path::new(".")),
    };
    if !is_directory(directory) {
        return Err(Failure::new(format!(
            "target {} is not a directory",
            quoted(directory)
        )));
    }
    for target in targets {
        cli::report(options.link(target, &directory.join(paths::last_name(target))));
    }
    Ok(())
}

impl Options {
    fn link(&self, target: &Path, link: &Path) -> Result {
        let original = status_at(target, self.symbolic || self.logical);
        let original = if self.symbolic {
            original.ok()
        } else {
            Some(original.context(|| format!("failed to access {}", quoted(target)))?)
        };
        if !self.symbolic && original.is_some_and(|original| original.is_dir()) {
            return Err(Failure::new(format!(
                "{}: hard link not allowed for directory",
                target.display()
            )));
        }

        let (kind, arrow) = if self.symbolic {
            ("symbolic", "->")
        } else {
            ("hard", "=>")
        };
        let action = || format!("failed to create {kind} link {}", quoted(link));
        let text = if self.relative {
            relative_to(target, link).context(action)?
        } else {
            target.into()
        };
        let create = |name: &Path| {
            if self.symbolic {
                symlink(&text, name)
            } else {
                hard_link(target, name, self.logical)
            }
        };
        let mut backup = None;
        match create(link) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists
                    && (self.force || self.interactive || self.backups.are_on()) =>
            {
                if !self.may_replace(target, original.as_ref(), link)? {
                    return Ok(());
                }
                // Made beside the old file first, which thus survives any failure.
                let draft = link.with_file_name(format!(".ln-{:x}", rand::random::<u64>()));
                create(&draft).context(action)?;
                let outcome = self.backups.make(link, None).and_then(|backup| {
                    fs::rename(&draft, link).context(action)?;
                    Ok(backup)
                });
                // A rename between two names of one file leaves both.
                if outcome.is_err() || !self.symbolic {
                    let _ = fs::remove_file(&draft);
                }
                backup = outcome?;
            }
            outcome => outcome.context(action)?,
        }
        if self.verbose {
            let note = backup
                .map(|path| format!("{} ~ ", quoted(&path)))
                .unwrap_or_default();
            cli::say(format_args!(
                "{note}{} {arrow} {}",
                quoted(link),
                quoted(&text)
            ))?;
        }
        Ok(())
    }

    fn may_replace(&self, target: &Path, original: Option<&Status>, link: &Path) -> Result<bool> {
        let present = link_status(link).context(|| format!("failed to access {}", quoted(link)))?;
        if present.is_dir() {
            return Err(Failure::new(format!(
                "{}: cannot overwrite directory",
                link.display()
            )));
        }
        let is_target = original.is_some_and(|original| original.is_same_file(&present))
            && (present.links == 1 || is_same_name(target, link));
        if is_target && !(self.symbolic && self.backups.are_on()) {
            return Err(same_file(target, link));
        }
        Ok(!self.interactive || cli::confirm(format_args!("replace {}", quoted(link))))
    }
}

fn directory_of(path: &Path) -> &Path {
    paths::parent(path).unwrap_or(Path::new("."))
}

fn is_same_name(a: &Path, b: &Path) -> bool {
    paths::last_name(a) == paths::last_name(b)
        && matches!((status(directory_of(a)), status(directory_of(b))), (Ok(a), Ok(b)) if a.is_same_file(&b))
}

/// The way to `target` from the directory of `link`.
fn relative_to(target: &Path, link: &Path) -> io::Result<PathBuf> {
    let resolve = |path| canonicalize(path, MissingHandling::Missing, ResolveMode::Physical);
    Ok(make_path_relative_to(
        resolve(target)?,
        resolve(directory_of(link))?,
    ))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    Ok(rustix::fs::symlinkat(target, CWD, link)?)
}

pub fn hard_link(source: &Path, link: &Path, follows: bool) -> io::Result<()> {
    let flags = if follows {
        AtFlags::SYMLINK_FOLLOW
    } else {
        AtFlags::empty()
    };
    Ok(rustix::fs::linkat(CWD, source, CWD, link, flags)?)
}
