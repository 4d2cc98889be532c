//! The colors of names, from `LS_COLORS`.

use std::collections::BTreeMap;
use std::env;

use tapebox_sys::Status;
use tapebox_toolkit::{FileKind, Glob, GlobOptions, take_escaped_byte, unescape_letter};

use super::entry::Entry;
use crate::common::console;
use crate::common::mode::{EXECUTE, SET_GROUP, SET_USER, STICKY};

const DEFAULTS: &str = "lc=\\e[:rc=m:rs=0:cl=\\e[K:di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:\
    cd=01;33:ex=01;32:do=01;35:su=37;41:sg=30;43:st=37;44:ow=34;42:tw=30;42";

const KEYS: &str = "lc rc ec rs no fi di ln pi so bd cd mi or ex do su sg st ow tw ca mh cl";

/// The values of `TERM` that get colors without `LS_COLORS`.
const COLOR_TERMINALS: &str = "*color* *direct* Eterm ansi con[0-9]*x[0-9]* cons25 console cygwin \
    dtterm gnome hurd jfbterm konsole kterm linux linux-c mlterm putty rxvt* screen* st \
    terminator tmux* vt100 xterm*";

#[derive(Default)]
pub struct Palette {
    codes: BTreeMap<&'static str, Vec<u8>>,
    /// Endings of names, in lower case, with their codes.
    endings: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Palette {
    /// `None` if the environment allows no colors.
    pub fn from_environment() -> Option<Palette> {
        let variable = |name| env::var(name).unwrap_or_default();
        let (custom, terminal) = (variable("LS_COLORS"), variable("TERM"));
        let is_known = COLOR_TERMINALS.split(' ').any(|known| {
            Glob::new(known.as_bytes(), GlobOptions::default()).matches(terminal.as_bytes())
        });
        if custom.is_empty() && variable("COLORTERM").is_empty() && !is_known {
            return None;
        }
        let mut palette = Palette::default();
        if palette
            .define(DEFAULTS)
            .and_then(|()| palette.define(&custom))
            .is_none()
        {
            console::warn("unparsable value for LS_COLORS environment variable");
            return None;
        }
        Some(palette)
    }

    fn define(&mut self, definitions: &str) -> Option<()> {
        let mut rest = definitions.as_bytes();
        while !rest.is_empty() {
            let name = take_word(&mut rest, b":=")?;
            if rest.split_off_first() != Some(&b'=') {
                name.is_empty().then_some(())?;
                continue;
            }
            let code = take_word(&mut rest, b":")?;
            if let Some(ending) = name.strip_prefix(b"*") {
                self.endings.push((ending.to_ascii_lowercase(), code));
            } else {
                self.codes
                    .insert(KEYS.split(' ').find(|key| key.as_bytes() == name)?, code);
            }
        }
        Some(())
    }

    pub fn code(&self, key: &str) -> &[u8] {
        self.codes.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn is_colored(&self, key: &str) -> bool {
        !matches!(self.code(key), b"" | b"0" | b"00")
    }

    /// The escape sequence that turns `code` on.
    pub fn sequence(&self, code: &[u8]) -> Vec<u8> {
        [self.code("lc"), code, self.code("rc")].concat()
    }

    /// The escape sequence that turns colors off.
    pub fn reset(&self) -> Vec<u8> {
        self.codes
            .get("ec")
            .cloned()
            .unwrap_or_else(|| self.sequence(self.code("rs")))
    }

    fn links_take_target_color(&self) -> bool {
        self.code("ln") == b"target"
    }

    /// Whether colors depend on what links lead to.
    pub fn looks_through_links(&self, shows_targets: bool) -> bool {
        self.is_colored("or")
            || (self.links_take_target_color() && self.is_colored("ex"))
            || (shows_targets && self.is_colored("mi"))
    }

    pub fn of_entry(&self, entry: &Entry) -> Option<&[u8]> {
        let as_target = self.links_take_target_color();
        let key = match (entry.kind, &entry.target_status) {
            (Some(FileKind::Link), Some(target)) if as_target => {
                self.key(Some(FileKind::of(target)), Some(target))
            }
            (Some(FileKind::Link), None) if as_target || self.is_colored("or") => "or",
            (kind, _) => self.key(kind, entry.status.as_ref()),
        };
        self.look_up(key, &entry.name)
    }

    /// The color of what follows a link's arrow.
    pub fn of_target(&self, name: &str, status: Option<&Status>) -> Option<&[u8]> {
        let key = match status {
            Some(target) => self.key(Some(FileKind::of(target)), status),
            None if self.is_colored("mi") => "mi",
            None => "or",
        };
        self.look_up(key, name)
    }

    fn key(&self, kind: Option<FileKind>, status: Option<&Status>) -> &'static str {
        let has = |bits| status.is_some_and(|status| status.mode & bits != 0);
        let first_of = |special: &[(bool, &'static str)], plain| {
            let mut keys = special
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, key)| *key);
            keys.find(|key| self.is_colored(key)).unwrap_or(plain)
        };
        let is_shared = status.is_some_and(|status| status.links > 1);
        let (sticky, open) = (has(STICKY), has(0o002));
        match kind {
            Some(FileKind::File) => first_of(
                &[
                    (has(SET_USER), "su"),
                    (has(SET_GROUP), "sg"),
                    (has(EXECUTE), "ex"),
                    (is_shared, "mh"),
                ],
                "fi",
            ),
            Some(FileKind::Directory) => first_of(
                &[(sticky && open, "tw"), (open, "ow"), (sticky, "st")],
                "di",
            ),
            Some(FileKind::Link) => "ln",
            Some(FileKind::Fifo) => "pi",
            Some(FileKind::Socket) => "so",
            Some(FileKind::Block) => "bd",
            Some(FileKind::Character) => "cd",
            None => "or",
        }
    }

    fn look_up(&self, key: &str, name: &str) -> Option<&[u8]> {
        let name = name.as_bytes().to_ascii_lowercase();
        let by_ending = self
            .endings
            .iter()
            .rfind(|(ending, _)| key == "fi" && name.ends_with(ending));
        by_ending
            .map(|(_, code)| code)
            .or(self.codes.get(key))
            .map(Vec::as_slice)
    }
}

/// Takes text up to one of `stops`, and decodes its escapes: `\e`, `\033`, `^[` and the like.
fn take_word(rest: &mut &[u8], stops: &[u8]) -> Option<Vec<u8>> {
    let mut word = Vec::new();
    while rest.first().is_some_and(|byte| !stops.contains(byte)) {
        word.push(match *rest.split_off_first()? {
            b'\\' => take_escape(rest)?,
            b'^' => match *rest.split_off_first()? {
                b'?' => 0x7f,
                letter @ b'@'..=b'~' => letter & 0x1f,
                _ => return None,
            },
            byte => byte,
        });
    }
    Some(word)
}

fn take_escape(rest: &mut &[u8]) -> Option<u8> {
    if let Some(byte) = take_escaped_byte(rest, 8, usize::MAX) {
        return Some(byte);
    }
    Some(match *rest.split_off_first()? {
        b'x' | b'X' => take_escaped_byte(rest, 16, usize::MAX).unwrap_or(0),
        b'?' => 0x7f,
        b'_' => b' ',
        b'e' => 0x1b,
        letter => unescape_letter(letter).unwrap_or(letter),
    })
}
