//! How names are shown, and how they change on their way into and out of an archive.

use std::collections::BTreeSet;

use tapebox_toolkit::{escape_byte, take_escaped_byte, text, unescape_letter, warn};

use super::member::{Kind, Member};
use super::settings::Settings;
use super::transform::Scope;
use crate::system::without_last_slashes;

/// `name` with C's escapes for what cannot be printed.
pub fn escaped(name: &[u8]) -> String {
    let utf8 = tapebox_posix_regex::locale_is_utf8();
    let mut result = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character == '\\' || character.is_control() || !utf8 && !character.is_ascii() {
                result.extend(character.to_string().bytes().map(escape_byte));
            } else {
                result.push(character);
            }
        }
        result.extend(chunk.invalid().iter().copied().map(escape_byte));
    }
    result
}

/// For the place before a message's colon.
pub fn in_message(name: &[u8]) -> String {
    escaped(name).replace(':', "\\:")
}

/// Undoes [`escaped`], so that a listing can be given back to tar.
pub fn unescaped(mut rest: &[u8]) -> Vec<u8> {
    let mut name = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        name.push(match byte {
            b'\\' => take_escaped_byte(&mut rest, 8, 3)
                .or_else(|| unescape_letter(*rest.first()?).inspect(|_| rest = &rest[1..]))
                .unwrap_or(byte),
            _ => byte,
        });
    }
    name
}

pub fn goes_up(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/').any(|part| part == b"..")
}

/// A member's name and link after the changes. The name is empty if nothing is left of it.
pub struct Renamed {
    pub name: Vec<u8>,
    pub link: Vec<u8>,
}

pub struct Renamer<'a> {
    settings: &'a Settings,
    /// The removed beginnings that have been mentioned, and for what kind of name.
    mentioned: BTreeSet<(Vec<u8>, &'static str)>,
}

impl<'a> Renamer<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            mentioned: BTreeSet::new(),
        }
    }

    /// `name` without a leading slash or anything up to its last `..`.
    fn confined<'n>(&mut self, name: &'n [u8], scope: Scope) -> &'n [u8] {
        if self.settings.absolute_names || scope == Scope::Symlink {
            return name;
        }
        let (mut start, mut end) = (0, 0);
        for part in name.split_inclusive(|&byte| byte == b'/') {
            let at_start = start == end;
            end += part.len();
            if matches!(part, b".." | b"../") || part == b"/" && at_start {
                start = end;
            }
        }
        let (removed, kept) = name.split_at(start);
        let kind = if scope == Scope::Name {
            "member names"
        } else {
            "hard link targets"
        };
        if !removed.is_empty() && self.mentioned.insert((removed.to_vec(), kind)) {
            warn(format_args!(
                "Removing leading `{}' from {kind}",
                text(removed)
            ));
        }
        if kept.is_empty() { b"." } else { kept }
    }

    fn transformed(&self, name: &[u8], scope: Scope) -> Vec<u8> {
        self.settings
            .transforms
            .iter()
            .fold(name.to_vec(), |name, transform| {
                transform.apply(name, scope)
            })
    }

    pub fn on_writing(&mut self, name: &[u8], scope: Scope) -> Vec<u8> {
        let name = self.confined(name, scope);
        self.transformed(name, scope)
    }

    pub fn on_reading(&mut self, member: &Member) -> Renamed {
        let link = match member.kind {
            Kind::HardLink => self.for_disk(&member.link, Scope::HardLink),
            Kind::Symlink => self.transformed(&member.link, Scope::Symlink),
            _ => Vec::new(),
        };
        Renamed {
            name: self.for_disk(without_last_slashes(&member.name), Scope::Name),
            link,
        }
    }

    fn for_disk(&mut self, name: &[u8], scope: Scope) -> Vec<u8> {
        let transformed = self.transformed(name, scope);
        let mut name = self.confined(&transformed, scope);
        for _ in 0..self.settings.strip {
            let after_slashes = |name: &[u8], from: usize| {
                from + name[from..]
                    .iter()
                    .take_while(|&&byte| byte == b'/')
                    .count()
            };
            name = &name[after_slashes(name, 0)..];
            let Some(slash) = name.iter().position(|&byte| byte == b'/') else {
                return Vec::new();
            };
            name = &name[after_slashes(name, slash)..];
        }
        let Some(top) = self
            .settings
            .top_directory
            .as_deref()
            .filter(|_| !name.is_empty())
        else {
            return name.to_vec();
        };
        let inner = name.strip_prefix(b"./").unwrap_or(name);
        match inner.strip_prefix(top) {
            Some([] | [b'/', ..]) => name.to_vec(),
            _ if inner == b"." => top.to_vec(),
            _ => [top, b"/", inner].concat(),
        }
    }
}
