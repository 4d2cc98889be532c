//! `mv`: a rename, or between mounts a copy and a removal.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use tapebox_fileutils::common::backups;
use tapebox_sys::{Status, link_status};
use tapebox_toolkit::{Arguments, Failure};

use super::copier::{Copier, Modes, Settings};
use super::placement::{self, Placement, expect_same_kind, is_entry_of, present_at, same_file};
use crate::cli::{self, Context, Opt, Result, Syntax, quoted};

const SYNTAX: Syntax<Placement> = Syntax {
    synopsis: "[OPTION]... SOURCE... TARGET\nRename a file, or move files into a directory.",
    options: &[
        Opt::flag("-f --force", "cancel an earlier -i or -n", |s| {
            (s.interactive, s.no_clobber) = (false, false)
        }),
        Opt::unsupported("-Z --context", "there is no SELinux"),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "",
};

pub fn run(arguments: Arguments) -> Result {
    let mut placement = Placement::default();
    let shared = [&backups::options()[..], &placement::options()];
    let operands = SYNTAX.parse_paths(&shared, arguments, &mut placement)?;
    placement.for_each(&operands, false, |source, destination| {
        move_to(source, destination, &placement)
    })
}

fn move_to(source: &Path, destination: &Path, placement: &Placement) -> Result {
    let original = link_status(source).context(|| format!("cannot stat {}", quoted(source)))?;
    let mut present = present_at(destination)?;
    let mut backup = None;
    if let Some(found) = &present {
        if placement.never_replaces() {
            return Ok(());
        }
        if found.is_same_file(&original)
            || (original.is_symlink() && is_entry_of(destination, found, source))
        {
            return Err(same_file(source, destination));
        }
        if !placement.may_replace(&original, found, destination) {
            return Ok(());
        }
        backup = placement.backups.make(destination, Some(&original))?;
        if backup.is_some() {
            present = None;
        } else {
            expect_same_kind(source, &original, found, destination)?;
        }
    }

    let action = || format!("cannot move {} to {}", quoted(source), quoted(destination));
    let outcome = match fs::rename(source, destination) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            move_between_mounts(source, &original, destination, present.is_some())
        }
        Err(error) if error.kind() == ErrorKind::InvalidInput && original.is_dir() => {
            Err(Failure::new(format!(
                "cannot move {} to a subdirectory of itself, {}",
                quoted(source),
                quoted(destination)
            )))
        }
        outcome => outcome.context(action),
    };
    if let (Err(_), Some(backup)) = (&outcome, &backup) {
        cli::report(
            fs::rename(backup, destination)
                .context(|| format!("cannot restore {}", quoted(destination))),
        );
    }
    outcome?;
    placement.announce("renamed ", source, destination, backup.as_deref())
}

fn move_between_mounts(
    source: &Path,
    original: &Status,
    destination: &Path,
    is_taken: bool,
) -> Result {
    if is_taken {
        let removal = if original.is_dir() {
            fs::remove_dir(destination)
        } else {
            fs::remove_file(destination)
        };
        removal.context(|| format!("cannot remove {}", quoted(destination)))?;
    }
    let settings = Settings {
        recursive: true,
        modes: Modes::Preserved,
        preserves_times: true,
        preserves_links: true,
        ..Settings::default()
    };
    if !Copier::new(&settings, &Placement::default()).copy(source, destination)? {
        return Err(Failure::new(format!(
            "{} was not copied whole, so it stays",
            quoted(source)
        )));
    }
    crate::rm::remove_tree(source, original.is_dir());
    Ok(())
}
