//! Which files are searched, and in what order. The `ignore` crate supplies the rules, but not the
//! walk: its own cannot follow links on WASI.

use std::fmt::Display;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use ignore::overrides::OverrideBuilder;
use ignore::types::{Types, TypesBuilder};
use ignore::{IncrementalIgnore, WalkBuilder};
use tapebox_sys::{Status, Time};
use tapebox_toolkit::{Failure, FileKind, describe, list_directory, path, text, warn};

use crate::flags::{Flags, invalid};

/// Is told a file's path and whether the command line names it.
type Visit<'a> = &'a mut dyn FnMut(&Path, bool) -> io::Result<ControlFlow<()>>;

#[derive(Clone, Copy)]
enum Order {
    Listed,
    Name,
    Time(fn(&Status) -> Time),
}

pub struct Walk<'a> {
    flags: &'a Flags,
    /// Each path, which is empty for the working directory, and its status. Standard input has none.
    roots: Vec<(PathBuf, Option<io::Result<Status>>)>,
    order: Order,
    reversed: bool,
    follow_links: bool,
    one_file_system: bool,
    /// Standard output, if it is a file that the search must not read.
    output: Option<Status>,
    /// The directories that the walk is in, if a flag needs them.
    ancestors: Vec<Status>,
    /// Files that wait to be sorted by time.
    waiting: Vec<(Option<Time>, PathBuf, bool)>,
    failed: bool,
}

fn or_dot(path: &Path) -> &Path {
    if path == "" { Path::new("./") } else { path }
}

impl<'a> Walk<'a> {
    pub fn new(flags: &'a Flags) -> Result<Self, Failure> {
        let sort = flags.each(&["--sort", "--sortr", "--sort-files"]).last();
        let order = match sort {
            None | Some((_, b"none")) => Order::Listed,
            Some(("--sort-files", _) | (_, b"path")) => Order::Name,
            Some((_, b"modified")) => Order::Time(|status| status.modified),
            Some((_, b"accessed")) => Order::Time(|status| status.accessed),
            Some((_, b"created")) => {
                return Err(Failure::unsupported("sorting by time of creation"));
            }
            Some((name, value)) => return Err(invalid(name, value)),
        };
        let names = if flags.operands.is_empty() {
            &[Vec::new()][..]
        } else {
            &flags.operands
        };
        let root = |name: &Vec<u8>| {
            (
                path(name).into(),
                (name != b"-").then(|| tapebox_sys::status(or_dot(path(name)))),
            )
        };
        Ok(Self {
            flags,
            roots: names.iter().map(root).collect(),
            order,
            reversed: matches!(sort, Some(("--sortr", _))),
            follow_links: flags.is_on("-L", "--no-follow"),
            one_file_system: flags.has("--one-file-system"),
            output: tapebox_sys::status_of(1).ok().filter(Status::is_file),
            ancestors: Vec::new(),
            waiting: Vec::new(),
            failed: false,
        })
    }

    pub fn is_one_file(&self) -> bool {
        matches!(&self.roots[..], [(_, status)] if !matches!(status, Some(Ok(status)) if status.is_dir()))
    }

    /// Returns whether anything went wrong.
    pub fn run(mut self, visit: Visit) -> Result<bool, Failure> {
        let matchers = rules(self.flags, self.roots.iter().map(|(root, _)| or_dot(root)))?;
        let _ = std::mem::take(&mut self.roots)
            .into_iter()
            .zip(matchers)
            .try_for_each(|((root, status), mut rules)| match status {
                Some(Err(error)) => self.complain(&root, explain(&error)),
                Some(Ok(status)) if status.is_dir() => {
                    self.directory(&root, Path::new(""), &mut rules, visit)
                }
                _ => self.file(root, true, visit),
            });
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_by(|a, b| {
            if self.reversed {
                b.0.cmp(&a.0)
            } else {
                a.0.cmp(&b.0)
            }
        });
        self.order = Order::Listed;
        let _ = waiting
            .into_iter()
            .try_for_each(|(_, file, is_named)| self.file(file, is_named, visit));
        Ok(self.failed)
    }

    fn complain(&mut self, path: &Path, message: impl Display) -> ControlFlow<()> {
        self.failed = true;
        if !self.flags.has("--no-messages") {
            warn(format_args!("{}: {message}", or_dot(path).display()));
        }
        ControlFlow::Continue(())
    }

    fn file(&mut self, file: PathBuf, is_named: bool, visit: Visit) -> ControlFlow<()> {
        if let Order::Time(time) = self.order {
            self.waiting.push((
                tapebox_sys::status(&file).as_ref().ok().map(time),
                file,
                is_named,
            ));
            return ControlFlow::Continue(());
        }
        visit(&file, is_named).unwrap_or_else(|error| self.complain(&file, explain(&error)))
    }

    /// `inner` is the part of `directory` below the root.
    fn directory(
        &mut self,
        directory: &Path,
        inner: &Path,
        rules: &mut IncrementalIgnore,
        visit: Visit,
    ) -> ControlFlow<()> {
        let depth = self.ancestors.len();
        if (self.follow_links || self.one_file_system)
            && let Ok(status) = tapebox_sys::status(or_dot(directory))
        {
            if self
                .ancestors
                .iter()
                .any(|ancestor| ancestor.is_same_file(&status))
            {
                return self.complain(directory, "File system loop found");
            }
            if self.one_file_system
                && self
                    .ancestors
                    .first()
                    .is_some_and(|root| root.device != status.device)
            {
                return ControlFlow::Continue(());
            }
            self.ancestors.push(status);
        }
        let flow = match list_directory(or_dot(directory).as_os_str().as_encoded_bytes()) {
            Err(error) => self.complain(directory, explain(&error)),
            Ok(mut entries) => {
                if let Order::Name = self.order {
                    entries.sort_unstable_by(|a, b| {
                        if self.reversed {
                            b.name.cmp(&a.name)
                        } else {
                            a.name.cmp(&b.name)
                        }
                    });
                }
                entries.into_iter().try_for_each(|entry| {
                    let name = path(&entry.name);
                    self.entry(
                        directory.join(name),
                        &inner.join(name),
                        entry.kind,
                        rules,
                        visit,
                    )
                })
            }
        };
        self.ancestors.truncate(depth);
        flow
    }

    fn entry(
        &mut self,
        entry: PathBuf,
        inner: &Path,
        kind: Option<FileKind>,
        rules: &mut IncrementalIgnore,
        visit: Visit,
    ) -> ControlFlow<()> {
        let kind = match kind {
            Some(kind) if kind != FileKind::Link || !self.follow_links => kind,
            _ => match tapebox_sys::status(&entry) {
                Ok(status) => FileKind::of(&status),
                Err(error) => return self.complain(&entry, explain(&error)),
            },
        };
        let (verdict, error) = rules.matched_with_errors(inner, kind == FileKind::Directory);
        if let Some(error) = error
            && self
                .flags
                .last_of(&["--no-messages", "--no-ignore-messages"])
                .is_none()
        {
            warn(error);
        }
        let is_output = |output: Status| {
            tapebox_sys::status(&entry).is_ok_and(|status| status.is_same_file(&output))
        };
        match kind {
            FileKind::Directory if verdict.should_descend() => {
                self.directory(&entry, inner, rules, visit)
            }
            FileKind::File if !verdict.is_ignore() && !self.output.is_some_and(is_output) => {
                self.file(entry, false, visit)
            }
            _ => ControlFlow::Continue(()),
        }
    }
}

/// An error as Rust shows it on Linux, where the usual ones have other numbers than on WASI.
fn explain(error: &io::Error) -> String {
    let number = match error.kind() {
        io::ErrorKind::NotFound => 2,
        io::ErrorKind::PermissionDenied => 13,
        io::ErrorKind::NotADirectory => 20,
        _ => return describe(error),
    };
    format!("{} (os error {number})", describe(error))
}

fn rules<'a>(
    flags: &Flags,
    roots: impl Iterator<Item = &'a Path>,
) -> Result<Vec<IncrementalIgnore>, Failure> {
    let mut globs = OverrideBuilder::new(std::env::current_dir()?);
    for (name, glob) in flags.each(&["-g"]).chain(flags.each(&["--iglob"])) {
        let ignore_case = name == "--iglob" || flags.has("--glob-case-insensitive");
        globs
            .case_insensitive(ignore_case)
            .and_then(|globs| globs.add(&text(glob)))
            .map_err(Failure::new)?;
    }
    let ignores = flags.unrestricted() == 0 && !flags.is_on("--no-ignore", "--ignore");
    let unless = |name| ignores && !flags.has(name);
    let (dot, git) = (unless("--no-ignore-dot"), unless("--no-ignore-vcs"));
    let mut builder = WalkBuilder::from_iter(roots);
    builder
        .overrides(globs.build().map_err(Failure::new)?)
        .hidden(
            !flags
                .either("--hidden", "--no-hidden")
                .unwrap_or(flags.unrestricted() > 1),
        )
        .parents(unless("--no-ignore-parent"))
        .ignore(dot)
        .git_ignore(git)
        .git_global(git && unless("--no-ignore-global"))
        .git_exclude(git && unless("--no-ignore-exclude"))
        .require_git(!flags.has("--no-require-git"))
        .ignore_case_insensitive(flags.has("--ignore-file-case-insensitive"))
        .follow_links(flags.is_on("-L", "--no-follow"))
        .max_depth(flags.number("-d")?)
        .max_filesize(flags.size("--max-filesize")?);
    if flags.last_of(&["-t", "-T"]).is_some() {
        builder.types(types(flags)?);
    }
    if dot {
        builder.add_custom_ignore_filename(".rgignore");
    }
    for (_, file) in flags
        .each(&["--ignore-file"])
        .filter(|_| !flags.has("--no-ignore-files"))
    {
        builder.add_ignore(path(file)).into_iter().for_each(warn);
    }
    Ok(builder.build_matchers())
}

pub fn types(flags: &Flags) -> Result<Types, Failure> {
    let mut builder = TypesBuilder::new();
    builder.add_defaults();
    for (name, value) in
        flags
            .each(&["--type-clear"])
            .chain(flags.each(&["--type-add", "-t", "-T"]))
    {
        let value = text(value);
        match name {
            "--type-add" => builder.add_def(&value).map_err(Failure::new)?,
            "--type-clear" => _ = builder.clear(&value),
            "-t" => _ = builder.select(&value),
            _ => _ = builder.negate(&value),
        }
    }
    builder.build().map_err(Failure::new)
}
