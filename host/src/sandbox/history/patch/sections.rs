//! Turns changes of paths into git's changes of files, and finds the renames among them.

use foldhash::HashMap;

use crate::store::history::{Body, Changes, Version};

#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub path: &'a str,
    pub version: &'a Version,
}

/// A file or link that was added, deleted, changed or renamed.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub old: Option<Side<'a>>,
    pub new: Option<Side<'a>>,
}

pub(super) fn of(changes: &Changes) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    // The sections that are all that happened to their path, and so may be half of a rename.
    let (mut deleted, mut added) = (Vec::new(), Vec::new());
    for (path, steps) in &changes.paths {
        for step in steps {
            let [old, new] = [&step.old, &step.new].map(|version| {
                let is_tracked = |v: &&Version| matches!(v.body, Body::File { .. } | Body::Link(_));
                (version.as_ref().filter(is_tracked)).map(|version| Side { path, version })
            });
            // git does not see that a rename takes a link out of the way of a directory's files.
            let is_whole = steps.len() == 1
                && !(old.or(new).is_some_and(is_link) && step.old.is_some() && step.new.is_some());
            match (old, new) {
                (Some(a), Some(b)) if is_link(a) != is_link(b) => {
                    sections.extend([Section { old, new: None }, Section { old: None, new }]);
                    continue;
                }
                (Some(old), None) if is_whole => deleted.push((sections.len(), old)),
                (None, Some(new)) if is_whole => added.push((sections.len(), new)),
                _ => {}
            }
            sections.push(Section { old, new });
        }
    }
    let same_inode = |side: Side| Some((side.version.ino, is_link(side)));
    pair(&mut sections, &deleted, &added, same_inode);
    pair(&mut sections, &deleted, &added, |side| {
        Some(&side.version.body).filter(|_| side.version.size() > 0)
    });
    sections
}

/// Moves the old side of each deletion to an addition with the same key.
fn pair<'a, K: Eq + std::hash::Hash>(
    sections: &mut [Section<'a>],
    deleted: &[(usize, Side<'a>)],
    added: &[(usize, Side<'a>)],
    key: impl Fn(Side<'a>) -> Option<K>,
) {
    let mut sources: HashMap<K, Vec<usize>> = HashMap::default();
    for &(index, side) in deleted.iter().rev() {
        if let Some(key) = key(side).filter(|_| sections[index].old.is_some()) {
            sources.entry(key).or_default().push(index);
        }
    }
    for &(index, side) in added {
        if sections[index].old.is_none()
            && let Some(source) = key(side).and_then(|key| sources.get_mut(&key)?.pop())
        {
            sections[index].old = sections[source].old.take();
        }
    }
}

fn is_link(side: Side) -> bool {
    matches!(side.version.body, Body::Link(_))
}
