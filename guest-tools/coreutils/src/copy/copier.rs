//! Copies files and trees.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use tapebox_sys::{Status, link_status, status, umask};
use tapebox_toolkit::{Failure, status_at};

use super::ln::{hard_link, symlink};
use super::placement::{Placement, expect_same_kind, is_entry_of, present_at, same_file};
use crate::cli::{self, Context, Result, quoted};
use crate::input::is_fifo;
use crate::paths;
use crate::touch::set_times;

const READ_SIZE: usize = 1 << 20;

/// Which symbolic links among the sources are followed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Follow {
    #[default]
    None,
    Operands,
    All,
}

/// What is made of each file that is not a directory.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Product {
    #[default]
    Copy,
    AttributesOnly,
    HardLink,
    SymbolicLink,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Modes {
    /// A new file gets its source's mode less the umask. One that exists keeps its own.
    #[default]
    Masked,
    Preserved,
    Ignored,
}

#[derive(Default)]
pub struct Settings {
    pub recursive: bool,
    pub follow: Follow,
    pub product: Product,
    pub modes: Modes,
    pub preserves_times: bool,
    pub preserves_links: bool,
    /// Unlink a destination that cannot be opened or is in the way of a link.
    pub force: bool,
    pub removes_destination: bool,
    pub one_file_system: bool,
}

pub struct Copier<'a> {
    settings: &'a Settings,
    placement: &'a Placement,
    /// The first copy of each file, by device and inode, for later names to link to.
    copies: HashMap<(u64, u64), PathBuf>,
    /// The source directories that are being copied, outermost first.
    ancestors: Vec<Status>,
    /// The destination of the outermost one.
    top_destination: Option<Status>,
    /// Nothing can be in the way in a directory that was just made.
    fills_new_directory: bool,
    block: Vec<u8>,
}

impl<'a> Copier<'a> {
    pub fn new(settings: &'a Settings, placement: &'a Placement) -> Self {
        Copier {
            settings,
            placement,
            copies: HashMap::new(),
            ancestors: Vec::new(),
            top_destination: None,
            fills_new_directory: false,
            block: Vec::new(),
        }
    }

    /// Returns whether all was copied. A failure below `source` is reported, and the rest goes on.
    pub fn copy(&mut self, source: &Path, destination: &Path) -> Result<bool> {
        let follows = match self.settings.follow {
            Follow::None => false,
            Follow::Operands => self.ancestors.is_empty(),
            Follow::All => true,
        };
        let original =
            status_at(source, follows).context(|| format!("cannot stat {}", quoted(source)))?;
        if original.is_dir() {
            self.copy_directory(source, &original, destination)
        } else {
            self.copy_leaf(source, &original, destination)
                .map(|()| true)
        }
    }

    fn present_at(&self, destination: &Path) -> Result<Option<Status>> {
        if self.fills_new_directory {
            return Ok(None);
        }
        present_at(destination)
    }

    fn copy_directory(
        &mut self,
        source: &Path,
        original: &Status,
        destination: &Path,
    ) -> Result<bool> {
        if !self.settings.recursive {
            return Err(Failure::new(format!(
                "-r not specified; omitting directory {}",
                quoted(source)
            )));
        }
        if self
            .ancestors
            .iter()
            .any(|ancestor| ancestor.is_same_file(original))
        {
            return Err(Failure::new(format!(
                "cannot copy cyclic symbolic link {}",
                quoted(source)
            )));
        }
        if !self.ancestors.is_empty()
            && self
                .top_destination
                .is_some_and(|top| top.is_same_file(original))
        {
            return Err(Failure::new(format!(
                "cannot copy a directory into itself, {}",
                quoted(source)
            )));
        }
        let present = self.present_at(destination)?;
        if let Some(present) = &present {
            expect_same_kind(source, original, present, destination)?;
            if present.is_same_file(original) {
                return Err(same_file(source, destination));
            }
        } else {
            fs::create_dir(destination)
                .context(|| format!("cannot create directory {}", quoted(destination)))?;
            self.placement.announce("", source, destination, None)?;
        }
        if self.ancestors.is_empty() {
            self.top_destination = present.or_else(|| status(destination).ok());
        }

        let is_other_mount = self
            .ancestors
            .first()
            .is_some_and(|top| top.device != original.device);
        let mut is_complete = true;
        if !(is_other_mount && self.settings.one_file_system) {
            let entries =
                paths::entries(source).context(|| format!("cannot access {}", quoted(source)))?;
            self.ancestors.push(*original);
            let outer = std::mem::replace(&mut self.fills_new_directory, present.is_none());
            for (name, _) in entries {
                let outcome = self.copy(&source.join(&name), &destination.join(&name));
                is_complete &= cli::report(outcome) == Some(true);
            }
            self.fills_new_directory = outer;
            self.ancestors.pop();
        }
        self.settings
            .copy_attributes(original, destination, present.is_none())?;
        Ok(is_complete)
    }

    fn copy_leaf(&mut self, source: &Path, original: &Status, destination: &Path) -> Result {
        let identity = (original.device, original.inode);
        let earlier_copy = self.copies.get(&identity).cloned();
        let makes_fifo = self.settings.recursive && is_fifo(original);
        let makes_link = earlier_copy.is_some()
            || original.is_symlink()
            || makes_fifo
            || matches!(
                self.settings.product,
                Product::HardLink | Product::SymbolicLink
            );

        let mut is_new = true;
        let mut backup = None;
        if let Some(present) = self.present_at(destination)? {
            if !self.may_replace(source, original, destination, &present, makes_link)? {
                return Ok(());
            }
            backup = self.placement.backups.make(destination, Some(original))?;
            let has_other_names = || status(destination).is_ok_and(|found| found.links > 1);
            let unlinks = match self.settings.product {
                _ if self.settings.removes_destination => true,
                Product::HardLink | Product::SymbolicLink => self.settings.force,
                _ => makes_link || (self.settings.preserves_links && has_other_names()),
            };
            if unlinks && backup.is_none() {
                fs::remove_file(destination)
                    .context(|| format!("cannot remove {}", quoted(destination)))?;
                if self.placement.verbose {
                    cli::say(format_args!("removed {}", quoted(destination)))?;
                }
            }
            is_new = unlinks || backup.is_some();
        }
        self.placement
            .announce("", source, destination, backup.as_deref())?;

        let linking = |kind| move || format!("cannot create {kind} link {}", quoted(destination));
        match (self.settings.product, earlier_copy) {
            (_, Some(earlier)) => {
                return fs::hard_link(earlier, destination).context(linking("hard"));
            }
            (Product::HardLink, _) => {
                return hard_link(source, destination, !original.is_symlink())
                    .context(linking("hard"));
            }
            (Product::SymbolicLink, _) => {
                expect_reachable(source, destination)?;
                return symlink(source, destination).context(linking("symbolic"));
            }
            _ if original.is_symlink() => {
                let target =
                    fs::read_link(source).context(|| format!("cannot read {}", quoted(source)))?;
                symlink(&target, destination).context(linking("symbolic"))?;
            }
            _ if makes_fifo => tapebox_sys::make_fifo(destination)
                .context(|| format!("cannot create fifo {}", quoted(destination)))?,
            _ => is_new = self.copy_bytes(source, original, destination, is_new)?,
        }
        let may_recur = original.links > 1 || self.settings.follow != Follow::None;
        if self.settings.preserves_links && may_recur {
            self.copies.insert(identity, destination.into());
        }
        self.settings.copy_attributes(original, destination, is_new)
    }

    /// Decides about `present`, which is at `destination`. False is a skip and no failure.
    fn may_replace(
        &self,
        source: &Path,
        original: &Status,
        destination: &Path,
        present: &Status,
        makes_link: bool,
    ) -> Result<bool> {
        if self.placement.never_replaces() {
            return Ok(false);
        }
        let keeps_entry =
            !(makes_link || self.settings.removes_destination || self.placement.backups.are_on());
        let overwritten = match present.is_symlink() && keeps_entry {
            true => status(destination).map_err(|_| {
                Failure::new(format!(
                    "not writing through dangling symlink {}",
                    quoted(destination)
                ))
            })?,
            false => *present,
        };
        let is_same = overwritten.is_same_file(original);
        if is_same && self.settings.product == Product::HardLink {
            return Ok(false);
        }
        let is_lost = match original.is_symlink() {
            true => is_same || is_entry_of(destination, present, source),
            false => is_same && (keeps_entry || is_entry_of(destination, present, source)),
        };
        let is_source_link = || link_status(source).is_ok_and(|link| link.is_same_file(present));
        if is_lost || (present.is_symlink() && is_source_link()) {
            return Err(same_file(source, destination));
        }
        expect_same_kind(source, original, &overwritten, destination)?;
        Ok(self
            .placement
            .may_replace(original, &overwritten, destination))
    }

    /// Returns whether the destination is a new file, which `-f` can make it.
    fn copy_bytes(
        &mut self,
        source: &Path,
        original: &Status,
        destination: &Path,
        mut is_new: bool,
    ) -> Result<bool> {
        let has_bytes = self.settings.product == Product::Copy;
        let input =
            File::open(source).context(|| format!("cannot open {} for reading", quoted(source)))?;
        let open = || {
            File::options()
                .write(true)
                .create(true)
                .truncate(has_bytes)
                .open(destination)
        };
        let mut output = open();
        if output.is_err() && !is_new && self.settings.force && fs::remove_file(destination).is_ok()
        {
            (output, is_new) = (open(), true);
        }
        let mut output =
            output.context(|| format!("cannot create regular file {}", quoted(destination)))?;
        let read = |block: &mut Vec<u8>| {
            block.clear();
            tapebox_toolkit::append_from(input.as_raw_fd(), block, READ_SIZE)
                .context(|| format!("error reading {}", quoted(source)))
        };
        let mut copied = 0;
        while has_bytes && let length @ 1.. = read(&mut self.block)? {
            output
                .write_all(&self.block)
                .context(|| format!("error writing {}", quoted(destination)))?;
            copied += length as u64;
            // A short read that reaches the known size spares the call that would confirm the end.
            if original.is_file() && length < READ_SIZE && copied == original.size {
                break;
            }
        }
        Ok(is_new)
    }
}

impl Settings {
    /// Gives `path` the mode and times of `original`, as far as these settings ask.
    pub fn copy_attributes(&self, original: &Status, path: &Path, is_new: bool) -> Result {
        let (inherited, initial) = if original.is_dir() {
            (0o1777, 0o777)
        } else {
            (0o777, 0o666)
        };
        let mode = match self.modes {
            _ if original.is_symlink() => None,
            Modes::Preserved => Some(original.permissions()),
            Modes::Masked if is_new => Some(original.mode & inherited & !umask()),
            Modes::Masked | Modes::Ignored => None,
        };
        if let Some(mode) = mode.filter(|&mode| !is_new || mode != initial & !umask()) {
            tapebox_sys::set_mode(path, mode)
                .context(|| format!("cannot set the mode of {}", quoted(path)))?;
        }
        if self.preserves_times {
            let times = [Some(original.accessed), Some(original.modified)];
            set_times(path, times, !original.is_symlink())
                .context(|| format!("cannot set the times of {}", quoted(path)))?;
        }
        Ok(())
    }
}

/// A link that holds a relative `source` leads there only from the working directory.
fn expect_reachable(source: &Path, link: &Path) -> Result {
    let is_here = |directory| matches!((status(directory), status(".")), (Ok(a), Ok(b)) if a.is_same_file(&b));
    if source.is_absolute() || paths::parent(link).is_none_or(is_here) {
        return Ok(());
    }
    Err(Failure::new(format!(
        "{}: can make relative symbolic links only in current directory",
        link.display()
    )))
}
