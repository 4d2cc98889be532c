//! Pathname expansion.

use std::fs::{self, FileType};

use crate::descriptors::path;
use crate::options::{DOTGLOB, EXTGLOB, FAILGLOB, GLOBSKIPDOTS, GLOBSTAR, NOCASEGLOB, NULLGLOB};
use crate::pattern::Pattern;
use crate::shell::{Flow, Shell};
use crate::text::{Bytes, show};

/// The entries of `directory`, which is empty or ends in a slash.
fn entries(directory: &[u8]) -> Vec<(Bytes, FileType)> {
    let listing = path(if directory.is_empty() {
        b"."
    } else {
        directory
    })
    .and_then(fs::read_dir);
    let named = |entry: fs::DirEntry| {
        Some((
            entry.file_name().into_encoded_bytes(),
            entry.file_type().ok()?,
        ))
    };
    listing
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(named)
        .collect()
}

fn is_directory(name: &[u8], kind: FileType) -> bool {
    kind.is_dir()
        || kind.is_symlink()
            && path(name)
                .and_then(tapebox_sys::status)
                .is_ok_and(|status| status.is_dir())
}

/// What `**` matches below `directory`. It follows no links, but may end at one.
fn descend(
    directory: &Bytes,
    hidden: bool,
    wanted: impl Fn(&[u8], FileType) -> bool,
) -> Vec<Bytes> {
    let mut found = Vec::new();
    let mut pending = vec![directory.clone()];
    while let Some(directory) = pending.pop() {
        for (name, kind) in entries(&directory)
            .into_iter()
            .filter(|entry| hidden || entry.0[0] != b'.')
        {
            let full = [&directory[..], &name].concat();
            if kind.is_dir() {
                pending.push([&full[..], b"/"].concat());
            }
            if wanted(&full, kind) {
                found.push(full);
            }
        }
    }
    found
}

impl Shell {
    /// The paths that take the place of the field `text`, or nothing if it stays.
    pub(super) fn expand_glob(&mut self, pattern: &[u8], text: &[u8]) -> Flow<Option<Vec<Bytes>>> {
        match self.glob(pattern)? {
            Some(paths) if paths.is_empty() && self.options.has(FAILGLOB) => {
                Err(self.abort(format_args!("no match: {}", show(text))))
            }
            Some(paths) if paths.is_empty() && !self.options.has(NULLGLOB) => Ok(None),
            paths => Ok(paths),
        }
    }

    /// The matching paths in order, or nothing if the pattern has no wildcards.
    pub fn glob(&mut self, pattern: &[u8]) -> Flow<Option<Vec<Bytes>>> {
        let mut components = self.components(pattern)?;
        if components
            .iter()
            .all(|component| component.1.literal().is_some())
        {
            return Ok(None);
        }
        let is_globstar = |text: &[u8]| text == b"**" && self.options.has(GLOBSTAR);
        components.dedup_by(|next, previous| is_globstar(next.0) && is_globstar(previous.0));
        let ignored = self.get("GLOBIGNORE").unwrap_or_default();
        let hidden = self.options.has(DOTGLOB) || !ignored.is_empty();
        let mut paths = vec![Vec::new()];
        let mut unchecked = false;
        for (index, (text, component)) in components.iter().enumerate() {
            let rest = &components[index + 1..];
            let slash: &[u8] = if rest.is_empty() { b"" } else { b"/" };
            let mut next = Vec::new();
            for directory in &paths {
                let mut found = if let Some(literal) = component.literal() {
                    vec![[directory, literal].concat()]
                } else if is_globstar(text) {
                    if !rest.is_empty() || path(directory).and_then(tapebox_sys::status).is_ok() {
                        next.push(directory.clone());
                    }
                    descend(directory, hidden, |name, kind| match rest {
                        [] => true,
                        [(b"", _)] => is_directory(name, kind),
                        _ => kind.is_dir(),
                    })
                } else {
                    self.matching(directory, component, hidden, !rest.is_empty())
                };
                found
                    .iter_mut()
                    .for_each(|name| name.extend_from_slice(slash));
                next.append(&mut found);
            }
            unchecked = component
                .literal()
                .is_some_and(|literal| unchecked || !literal.is_empty());
            paths = next;
        }
        paths.retain(|name| {
            !name.is_empty()
                && (!unchecked || path(name).and_then(tapebox_sys::link_status).is_ok())
        });
        for pattern in ignore_patterns(&ignored) {
            let parts = self.components(pattern)?;
            paths.retain(|name| {
                let names: Vec<_> = name.split(|&byte| byte == b'/').collect();
                names.len() != parts.len()
                    || !parts
                        .iter()
                        .zip(names)
                        .all(|((_, part), name)| part.matches(name))
            });
        }
        paths.sort_unstable();
        Ok(Some(paths))
    }

    /// What stands between the slashes, as text and as a pattern.
    fn components<'a>(&mut self, pattern: &'a [u8]) -> Flow<Vec<(&'a [u8], Pattern)>> {
        let (extended, ignore_case) = (self.options.has(EXTGLOB), self.options.has(NOCASEGLOB));
        pattern
            .split(|&byte| byte == b'/')
            .map(|text| Ok((text, self.pattern(text, extended, ignore_case)?)))
            .collect()
    }

    fn matching(
        &self,
        directory: &[u8],
        pattern: &Pattern,
        hidden: bool,
        only_directories: bool,
    ) -> Vec<Bytes> {
        let dotted = pattern.starts_with_dot();
        let mut found = Vec::new();
        for (name, kind) in entries(directory) {
            if (hidden || dotted || name[0] != b'.') && pattern.matches(&name) {
                let full = [directory, &name].concat();
                if !only_directories || is_directory(&full, kind) {
                    found.push(full);
                }
            }
        }
        if dotted
            && !self.options.has(GLOBSKIPDOTS)
            && self.get("GLOBIGNORE").is_none_or(|list| list.is_empty())
        {
            let dots = [&b"."[..], b".."]
                .into_iter()
                .filter(|name| pattern.matches(name));
            found.extend(dots.map(|name| [directory, name].concat()));
        }
        found
    }
}

/// Splits `$GLOBIGNORE` at the colons that are not between brackets.
fn ignore_patterns(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut depth = 0;
    let is_divider = move |&byte: &u8| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        byte == b':' && depth <= 0
    };
    list.split(is_divider).filter(|pattern| !pattern.is_empty())
}
