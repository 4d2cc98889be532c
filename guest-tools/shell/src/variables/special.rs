//! The variables that a shell starts with, and those that it computes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use super::{Attributes, COMPUTED, EXPORTED, INTEGER, Key, READONLY, Value};
use crate::options::Family;
use crate::shell::{Frame, Input, Shell};
use crate::text::{Bytes, as_name, decimal, integer, split_once};

pub const VERSION: &str = "5.2.15(1)-release";
const MACHINE: &str = "x86_64-pc-linux-gnu";

const COMPUTED_SCALARS: [(&str, Attributes); 12] = [
    ("BASHOPTS", READONLY),
    ("BASHPID", INTEGER),
    ("BASH_ARGV0", 0),
    ("BASH_COMMAND", 0),
    ("BASH_SUBSHELL", 0),
    ("EPOCHREALTIME", 0),
    ("EPOCHSECONDS", 0),
    ("LINENO", 0),
    ("RANDOM", INTEGER),
    ("SECONDS", INTEGER),
    ("SHELLOPTS", READONLY),
    ("SRANDOM", INTEGER),
];
const COMPUTED_LISTS: [&str; 6] = [
    "BASH_LINENO",
    "BASH_SOURCE",
    "DIRSTACK",
    "FUNCNAME",
    "GROUPS",
    "PIPESTATUS",
];

/// The state behind `$SECONDS` and `$RANDOM`.
#[derive(Default)]
pub struct Clocks {
    /// The second at which `$SECONDS` was 0.
    pub origin: i64,
    /// The generator's state and its last result. It is seeded on first use.
    pub random: Cell<Option<(u32, u32)>>,
}

pub fn now() -> Duration {
    SystemTime::now()
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
}

fn entropy() -> u32 {
    let mut bytes = [0u8; 4];
    // SAFETY: the pointer and the length are those of `bytes`.
    unsafe { libc::getentropy(bytes.as_mut_ptr().cast(), bytes.len()) };
    u32::from_le_bytes(bytes)
}

impl Clocks {
    /// Park and Miller's generator, folded as bash does, so that a seed gives the same numbers.
    fn next_random(&self) -> u32 {
        let (mut state, last) = self.random.get().unwrap_or_else(|| (entropy(), 0));
        loop {
            state = (u64::from(if state == 0 { 123_459_876 } else { state }) * 16807 % 0x7fff_ffff)
                as u32;
            let number = ((state >> 16) ^ (state & 0xffff)) & 0x7fff;
            if number != last {
                self.random.set(Some((state, number)));
                return number;
            }
        }
    }
}

impl Shell {
    pub fn import_environment(&mut self) {
        self.clocks.origin = now().as_secs().cast_signed();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.into_encoded_bytes(), value.into_encoded_bytes());
            match as_name(&name) {
                Some("_") => {}
                Some(name) => self.variables.define(name, Value::Scalar(value), EXPORTED),
                None if self.import_function(&name, &value) => {}
                None => self.variables.foreign.push([name, value].join(&b'=')),
            }
        }
        for (name, family) in [("SHELLOPTS", Family::Set), ("BASHOPTS", Family::Shopt)] {
            for option in self
                .get(name)
                .unwrap_or_default()
                .split(|&byte| byte == b':')
            {
                family
                    .find(option)
                    .inspect(|&setting| self.options.set(setting, true));
            }
        }
        self.variables.changed("LANG");
        self.adopt_directory();
        self.define_defaults();
    }

    /// Takes `$PWD` for the name of the working directory, if that is what it leads to.
    pub fn adopt_directory(&mut self) {
        if let Some(given) = self
            .get("PWD")
            .filter(|given| given.starts_with(b"/") && *given != self.directory)
            && let (Ok(named), Ok(actual)) = (
                self.descriptors.status(&given),
                self.descriptors.status(b"."),
            )
            && named.is_same_file(&actual)
        {
            self.directory = given;
        }
        self.variables
            .define("PWD", Value::Scalar(self.directory.clone()), EXPORTED);
    }

    fn define_defaults(&mut self) {
        let scalar = |text: &str| Value::Scalar(text.into());
        let level = self
            .get("SHLVL")
            .and_then(|level| integer(&level))
            .unwrap_or(0)
            .clamp(-1, 998)
            + 1;
        let variables = &mut self.variables;
        for (name, value) in [
            ("HOSTNAME", "tapebox"),
            ("HOSTTYPE", "x86_64"),
            ("MACHTYPE", MACHINE),
            ("OSTYPE", "linux-gnu"),
            ("PATH", "/usr/bin:/bin"),
            ("SHELL", "/bin/bash"),
            ("TERM", "dumb"),
        ] {
            if variables.get(name).is_none() {
                variables.define(name, scalar(value), 0);
            }
        }
        for (name, value, attributes) in [
            ("BASH", "/usr/bin/bash", 0),
            ("BASH_VERSION", VERSION, 0),
            ("IFS", " \t\n", 0),
            ("OPTERR", "1", 0),
            ("OPTIND", "1", INTEGER),
            ("PS4", "+ ", 0),
            ("EUID", "0", INTEGER | READONLY),
            ("UID", "0", INTEGER | READONLY),
        ] {
            variables.define(name, scalar(value), attributes);
        }
        variables.define("SHLVL", Value::Scalar(decimal(level)), EXPORTED);
        variables.define(
            "PPID",
            Value::Scalar(decimal(self.parent_pid)),
            INTEGER | READONLY,
        );
        variables.define(
            "BASH_VERSINFO",
            Value::list(["5", "2", "15", "1", "release", MACHINE].map(Bytes::from)),
            READONLY,
        );
        variables.entry("OLDPWD").attributes |= EXPORTED;
        variables.define("_", Value::Unset, COMPUTED);
        for (name, attributes) in COMPUTED_SCALARS {
            variables.define(name, Value::Unset, COMPUTED | attributes);
        }
        for name in COMPUTED_LISTS {
            variables.define(name, Value::Indexed(BTreeMap::new()), COMPUTED);
        }
        for name in ["BASH_ALIASES", "BASH_CMDS"] {
            variables.define(name, Value::Associative(Box::default()), COMPUTED);
        }
    }

    /// What `$FUNCNAME` calls the frame at `index`.
    pub fn frame_name(&self, index: usize) -> Bytes {
        match &self.frames[index].function {
            Some(function) => function.name.clone(),
            None if index == 0 && self.input == Input::File => b"main".to_vec(),
            None => b"source".to_vec(),
        }
    }

    pub(super) fn computed(&self, name: &str) -> Value {
        let each_frame =
            |field: fn(&Frame) -> Bytes| Value::list(self.frames.iter().rev().map(field));
        Value::Scalar(match name {
            "_" => self.last_argument.clone(),
            "BASHOPTS" => self.options.names(Family::Shopt),
            "SHELLOPTS" => self.options.names(Family::Set),
            "BASHPID" => decimal(self.own_pid()),
            "BASH_ARGV0" => self.name.clone(),
            "BASH_COMMAND" => self.command_text.clone().unwrap_or_default(),
            "BASH_SUBSHELL" => decimal(self.subshell_depth),
            "EPOCHREALTIME" => {
                let now = now();
                format!("{}.{:06}", now.as_secs(), now.subsec_micros()).into_bytes()
            }
            "EPOCHSECONDS" => decimal(now().as_secs()),
            "LINENO" => decimal(self.line),
            "RANDOM" => decimal(self.clocks.next_random()),
            "SECONDS" => decimal(
                now()
                    .as_secs()
                    .cast_signed()
                    .wrapping_sub(self.clocks.origin),
            ),
            "SRANDOM" => decimal(entropy()),
            "BASH_LINENO" => return each_frame(|frame| decimal(frame.call_line)),
            "BASH_SOURCE" => return each_frame(|frame| frame.source.to_vec()),
            "FUNCNAME" if self.frames.iter().any(|frame| frame.function.is_some()) => {
                return Value::list(
                    (0..self.frames.len())
                        .rev()
                        .map(|index| self.frame_name(index)),
                );
            }
            "DIRSTACK" => return Value::list(self.directories()),
            "GROUPS" => return Value::list([b"0".to_vec()]),
            "PIPESTATUS" => return Value::list(self.pipe_statuses.iter().copied().map(decimal)),
            "BASH_ALIASES" => {
                return Value::Associative(Box::new((*self.aliases).clone().into_iter().collect()));
            }
            "BASH_CMDS" => {
                let entries = self
                    .paths
                    .entries
                    .iter()
                    .map(|(name, entry)| (name.clone(), entry.0.clone()));
                return Value::Associative(Box::new(entries.collect()));
            }
            _ => return Value::Unset,
        })
    }

    /// As in bash, most computed variables ignore what they are given.
    pub(super) fn set_computed(&mut self, name: &str, key: Option<Key>, text: Bytes) {
        let number = integer(&text).unwrap_or(0);
        match (name, key) {
            ("RANDOM", _) => self.clocks.random.set(Some((number as u32, 0))),
            ("SECONDS", _) => {
                self.clocks.origin = now().as_secs().cast_signed().wrapping_sub(number)
            }
            ("_", _) => self.last_argument = text,
            ("BASH_ARGV0", _) => self.name = text,
            ("BASH_ALIASES", Some(key)) => {
                drop(Rc::make_mut(&mut self.aliases).insert(key.text(), text))
            }
            ("BASH_CMDS", Some(key)) => drop(self.command_paths().insert(key.text(), (text, 0))),
            _ => {}
        }
    }

    /// Each `NAME=value` for the program at `path`.
    pub fn environment(&self, path: &[u8]) -> Vec<Bytes> {
        let mut entries = self.variables.environment();
        for name in ["SHELLOPTS", "BASHOPTS"] {
            if self
                .variables
                .get(name)
                .is_some_and(|variable| variable.has(EXPORTED))
            {
                entries.push([name.into(), self.get(name).unwrap_or_default()].join(&b'='));
            }
        }
        for (name, definition) in self.functions.iter().filter(|entry| entry.1.exported) {
            entries.push(
                [
                    b"BASH_FUNC_",
                    &name[..],
                    b"%%=",
                    &crate::printer::exported_function(&definition.function),
                ]
                .concat(),
            );
        }
        entries.sort_unstable();
        entries.retain(|entry| split_once(entry, b'=').is_some_and(|(name, _)| name != b"_"));
        entries.push([b"_=", path].concat());
        entries
    }
}
