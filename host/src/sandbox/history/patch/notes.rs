//! What a patch must say in comments, because git has no form for it.

use super::{Quoted, mode};
use crate::sandbox::ChangeKind;
use crate::store::history::{Body, Changes, PathChange, Version};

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
        let path = Quoted(path);
        if steps.len() > 1 {
            notes.push(format!("other work also changed {path} between these runs"));
        }
        let remarks = steps.iter().flat_map(remarks);
        notes.extend(remarks.map(|remark| format!("{remark} {path}")));
    }
    notes
}

fn remarks(PathChange { old, new }: &PathChange) -> Vec<String> {
    let [old_kind, new_kind] = [old, new].map(|version| version.as_ref().and_then(untracked_kind));
    let mut remarks = Vec::new();
    if old_kind != new_kind {
        remarks.extend(old_kind.map(|kind| format!("deleted {kind}")));
        remarks.extend(new_kind.map(|kind| format!("added {kind}")));
    }
    if let (Some(old), Some(new)) = (old, new)
        && old_kind == new_kind
        && old.permissions != new.permissions
        && !(is_told_by_git(old) && is_told_by_git(new))
    {
        let (from, to) = (old.permissions, new.permissions);
        remarks.push(format!("changed the mode from {from:04o} to {to:04o} of"));
    } else if let (None, Some(new), None) = (old, new, new_kind)
        && !is_told_by_git(new)
    {
        remarks.push(format!("gave the mode {:04o} to", new.permissions));
    }
    remarks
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
