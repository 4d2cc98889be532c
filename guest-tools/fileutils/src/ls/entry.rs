//! A file in a listing. No more is asked of the host than the listing shows.

use std::io::ErrorKind;

use tapebox_sys::{Status, link_status, status};
use tapebox_toolkit::{FileKind, quote_name, status_at};

use super::color::Palette;
use super::config::{Config, Label};
use super::options::{Follow, Layout, Marks, Order};
use crate::common::console::{self, explain};
use crate::common::file::read_link;

pub struct Entry {
    pub name: String,
    pub path: String,
    pub label: Label,
    pub kind: Option<FileKind>,
    /// `None` if it is not needed or could not be read.
    pub status: Option<Status>,
    /// What a link holds, in the long layout.
    pub target: Option<String>,
    /// What a link leads to, if that is needed and exists.
    pub target_status: Option<Status>,
}

impl Entry {
    /// Examines a file that the command line names.
    pub fn operand(config: &Config, path: &str) -> Option<Entry> {
        let found = link_status(path).and_then(|own| match config.follow {
            _ if !own.is_symlink() => Ok(own),
            Follow::Never => Ok(own),
            Follow::Operands | Follow::Always => status(path),
            Follow::OperandsToDirectories => match status(path) {
                Ok(target) if !target.is_dir() => Ok(own),
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(own),
                found => found,
            },
        });
        match found {
            Ok(status) => {
                let mut entry = Entry::new(config, path.to_owned(), path.to_owned(), None);
                entry.complete(config, status);
                Some(entry)
            }
            Err(error) => {
                console::warn(explain(
                    format!("cannot access {}", quote_name(path)),
                    &error,
                ));
                console::raise_status(2);
                None
            }
        }
    }

    /// Examines a directory's entry.
    pub fn member(config: &Config, name: String, path: String, kind: Option<FileKind>) -> Entry {
        let mut entry = Entry::new(config, name, path, kind);
        if needs_status(config, kind) {
            match status_at(&entry.path, config.follow == Follow::Always) {
                Ok(status) => entry.complete(config, status),
                Err(error) => console::fail(explain(
                    format!("cannot access {}", quote_name(&entry.path)),
                    &error,
                )),
            }
        }
        entry
    }

    fn new(config: &Config, name: String, path: String, kind: Option<FileKind>) -> Entry {
        let label = config.label(&name);
        Entry {
            name,
            path,
            label,
            kind,
            status: None,
            target: None,
            target_status: None,
        }
    }

    fn complete(&mut self, config: &Config, own: Status) {
        self.kind = Some(FileKind::of(&own));
        self.status = Some(own);
        if self.kind != Some(FileKind::Link) {
            return;
        }
        let is_long = config.layout == Layout::Long;
        if is_long {
            match read_link(&self.path) {
                Ok(target) => self.target = Some(target),
                Err(error) => console::fail(explain(
                    format!("cannot read symbolic link {}", quote_name(&self.path)),
                    &error,
                )),
            }
        }
        if looks_through_links(config) || (is_long && config.options.marks >= Marks::Kinds) {
            self.target_status = status(&self.path).ok();
        }
    }

    pub fn leads_to_directory(&self) -> bool {
        self.kind == Some(FileKind::Directory)
            || self.target_status.is_some_and(|target| target.is_dir())
    }
}

fn looks_through_links(config: &Config) -> bool {
    let for_color = |palette: &Palette| palette.looks_through_links(config.layout == Layout::Long);
    config.options.directories_first || config.palette.as_ref().is_some_and(for_color)
}

fn needs_status(config: &Config, kind: Option<FileKind>) -> bool {
    let options = &config.options;
    let shows_status = config.layout == Layout::Long
        || matches!(config.order, Order::Time | Order::Size)
        || options.blocks
        || options.inode;
    let has_color = config.palette.is_some();
    let needs_kind =
        has_color || options.recursive || options.directories_first || options.marks != Marks::None;
    shows_status
        || match kind {
            Some(FileKind::File) => has_color || options.marks == Marks::Executables,
            Some(FileKind::Directory) => has_color,
            Some(FileKind::Link) => {
                needs_kind && (config.follow == Follow::Always || looks_through_links(config))
            }
            _ => needs_kind,
        }
}
