//! What a patch must say in comments, because git has no form for it.

use super::{Quoted, mode};
use crate::sandbox::ChangeKind;
use crate::sandbox::history::diff::is_implied;
use crate::store::history::{Body, Changes, PathChange, Version};
use crate::vfs::is_builtin_directory;

pub(super) fn of(changes: &Changes) -> Vec<String> {
    let mut notes = Vec::new();
    for ((kind, name), &(was_there, is_there)) in &changes.others {
        let verb = match ChangeKind::new(was_there, is_there) {
            ChangeKind::Added => "added",
            ChangeKind::Modified => "changed",
            ChangeKind::Deleted => "deleted",
        };
        notes.push(format!("{verb} {kind} {}", Quoted(name)));
    }
    for (path, steps) in &changes.paths {
        let (is_implied, name) = (is_implied(changes, path), Quoted(path));
        if is_implied && is_builtin_directory(path) {
            continue;
        }
        if steps.len() > 1 && !is_implied {
            notes.push(format!("other work also changed {name} between these runs"));
        }
        for step in steps {
            let of_kind = remarks_on_kind(step).filter(|_| !is_implied);
            let remarks = of_kind.chain(remark_on_mode(step));
            notes.extend(remarks.map(|remark| format!("{remark} {name}")));
        }
    }
    notes
}

fn remarks_on_kind(PathChange { old, new }: &PathChange) -> impl Iterator<Item = String> {
    let [old, new] = [old, new].map(|version| version.as_ref().and_then(untracked_kind));
    let remarks = [("deleted", old), ("added", new)]
        .into_iter()
        .filter(move |_| old != new);
    remarks.filter_map(|(verb, kind)| Some(format!("{verb} {}", kind?)))
}

fn remark_on_mode(PathChange { old, new }: &PathChange) -> Option<String> {
    let new = new.as_ref()?;
    let to = new.permissions;
    match old
        .as_ref()
        .filter(|old| untracked_kind(old) == untracked_kind(new))
    {
        Some(old) if old.permissions == to || (is_told_by_git(old) && is_told_by_git(new)) => None,
        Some(Version {
            permissions: from, ..
        }) => Some(format!("changed the mode from {from:04o} to {to:04o} of")),
        None if is_usual(new) => None,
        None => Some(format!("gave the mode {to:04o} to")),
    }
}

/// Whether something new has the mode that a reader of the patch takes it to have.
fn is_usual(version: &Version) -> bool {
    match version.body {
        Body::Directory => version.permissions == 0o755,
        Body::Special(_) => version.permissions == 0o644,
        _ => is_told_by_git(version),
    }
}

fn untracked_kind(version: &Version) -> Option<&'static str> {
    match version.body {
        Body::File { .. } | Body::Link(_) => None,
        Body::Directory => Some("directory"),
        Body::Special(_) => Some("special file"),
    }
}

fn is_told_by_git(version: &Version) -> bool {
    match version.body {
        Body::File { .. } => version.permissions == mode(version) & 0o7777,
        Body::Link(_) => true,
        Body::Directory | Body::Special(_) => false,
    }
}
