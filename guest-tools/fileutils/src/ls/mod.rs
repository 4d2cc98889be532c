//! `ls`, `dir` and `vdir`: list files.
//!
//! This module decides which files form each listing. `layout` arranges a listing, and `printer`
//! writes its names.

mod color;
mod config;
mod entry;
mod layout;
mod options;
mod printer;
mod sort;

use tapebox_sys::{Status, status};
use tapebox_toolkit::{Arguments, FileKind, quote_label, quote_name};

use crate::common::console::{self, Result, explain};
use crate::common::file::{allocated_size, join};
use crate::common::walk::read_directory;
use config::Config;
use entry::Entry;
use layout::Listing;
use options::{Dotfiles, Follow, Layout, Options, SYNTAX};
use printer::Printer;

pub fn ls(arguments: Arguments) -> Result {
    run(arguments, None)
}

pub fn dir(arguments: Arguments) -> Result {
    run(arguments, Some(Layout::Down))
}

pub fn vdir(arguments: Arguments) -> Result {
    run(arguments, Some(Layout::Long))
}

fn run(arguments: Arguments, fixed_layout: Option<Layout>) -> Result {
    let mut options = Options::default();
    let operands = SYNTAX.parse(arguments, &mut options)?;
    let config = &Config::new(options, fixed_layout)?;
    let mut ls = Ls {
        printer: Printer::new(config),
        config,
        has_headings: config.options.recursive || operands.len() > 1,
        after_heading: false,
        pending: Vec::new(),
        ancestors: Vec::new(),
    };
    match &operands[..] {
        [] if config.options.directories_as_files => ls.list_operands(&[".".to_owned()]),
        [] => ls.pending.push(Directory {
            path: ".".to_owned(),
            depth: 0,
        }),
        _ => ls.list_operands(&operands),
    }
    while let Some(directory) = ls.pending.pop() {
        if let Err(message) = ls.list_directory(&directory) {
            console::fail(message);
            if directory.depth == 0 {
                console::raise_status(2);
            }
        }
    }
    ls.printer.finish();
    Ok(())
}

struct Directory {
    path: String,
    /// Zero for an operand.
    depth: usize,
}

struct Ls<'a> {
    printer: Printer<'a>,
    config: &'a Config,
    has_headings: bool,
    after_heading: bool,
    /// The directories still to be listed, the next one last.
    pending: Vec<Directory>,
    /// The directories that lead to the present one, where a link could lead back to them.
    ancestors: Vec<Status>,
}

impl Ls<'_> {
    fn list_operands(&mut self, operands: &[String]) {
        let examine = |path: &String| Entry::operand(self.config, path);
        let mut listing = Listing::new(self.config, operands.iter().filter_map(examine).collect());
        if !self.config.options.directories_as_files {
            let directories = listing
                .entries
                .extract_if(.., |entry| entry.kind == Some(FileKind::Directory));
            self.pending.extend(directories.map(|entry| Directory {
                path: entry.path,
                depth: 0,
            }));
            self.pending.reverse();
        }
        listing.print(&mut self.printer);
        if !listing.entries.is_empty() && !self.pending.is_empty() {
            self.printer.text("\n");
        }
    }

    fn list_directory(&mut self, directory: &Directory) -> std::result::Result<(), String> {
        let Directory { path, depth } = directory;
        let (config, options) = (self.config, &self.config.options);
        let cannot_open = |error| {
            explain(
                format!("cannot open directory {}", quote_name(path)),
                &error,
            )
        };
        if options.recursive && config.follow == Follow::Always {
            let own = status(path).map_err(cannot_open)?;
            self.ancestors.truncate(*depth);
            if self
                .ancestors
                .iter()
                .any(|ancestor| ancestor.is_same_file(&own))
            {
                console::raise_status(2);
                return Err(format!(
                    "{}: not listing already-listed directory",
                    quote_label(path)
                ));
            }
            self.ancestors.push(own);
        }
        let names = read_directory(path).map_err(cannot_open)?;
        if self.has_headings {
            if std::mem::replace(&mut self.after_heading, true) {
                self.printer.text("\n");
            }
            self.printer.heading(path);
        }

        let listing = Listing::new(config, self.examine(path, names));
        if config.layout == Layout::Long || options.blocks {
            let sizes = listing
                .entries
                .iter()
                .filter_map(|entry| entry.status.as_ref())
                .map(allocated_size);
            let total = config
                .block_scale
                .format(sizes.fold(0, u64::saturating_add));
            self.printer.start_line();
            self.printer
                .text(&format!("total {total}{}", config.line_end()));
        }
        listing.print(&mut self.printer);
        if options.recursive {
            for entry in listing.entries.iter().rev() {
                if entry.kind == Some(FileKind::Directory) && !matches!(&*entry.name, "." | "..") {
                    self.pending.push(Directory {
                        path: join(path, &entry.name),
                        depth: depth + 1,
                    });
                }
            }
        }
        Ok(())
    }

    fn examine(&mut self, directory: &str, names: Vec<(String, Option<FileKind>)>) -> Vec<Entry> {
        let config = self.config;
        let dots = [".", ".."]
            .into_iter()
            .filter(|_| config.options.dotfiles == Dotfiles::All);
        (dots
            .map(|name| (name.to_owned(), Some(FileKind::Directory)))
            .chain(names))
        .filter(|(name, _)| config.lists(name))
        .map(|(name, kind)| {
            let path = if directory == "." {
                name.clone()
            } else {
                join(directory, &name)
            };
            Entry::member(config, name, path, kind)
        })
        .collect()
    }
}
