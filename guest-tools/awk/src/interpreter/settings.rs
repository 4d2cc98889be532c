//! The built-in variables: their first values, and what assigning to them does.

use std::rc::Rc;

use tapebox_toolkit::{text, tool_name};

use super::places::Target;
use super::{Interpreter, Invocation, Outcome};
use crate::array::Key;
use crate::ast::{Variable, special};
use crate::builtin::Builtin;
use crate::lexer;
use crate::reader::Terminator;
use crate::splitter::Splitter;
use crate::value::Value;

const FIRST_STRINGS: &[(usize, &[u8])] = &[
    (special::CONVFMT, crate::format::DEFAULT_NUMBER_FORMAT),
    (special::OFMT, crate::format::DEFAULT_NUMBER_FORMAT),
    (special::OFS, b" "),
    (special::ORS, b"\n"),
    (special::FPAT, b"[^[:space:]]+"),
    (special::FIELDWIDTHS, b""),
    (special::FS, b" "),
    (special::RS, b"\n"),
    (special::SUBSEP, b"\x1c"),
    (special::FILENAME, b""),
    (special::ERRNO, b""),
];

impl Interpreter<'_> {
    pub(super) fn initialize(&mut self, invocation: Invocation) -> Outcome {
        for slot in [special::ARGV, special::ENVIRON, special::PROCINFO] {
            self.slots[slot].make_array();
        }
        for &(slot, text) in FIRST_STRINGS {
            self.slots[slot] = Value::string(text);
        }
        for slot in [special::CONVFMT, special::OFMT, special::OFS, special::ORS] {
            self.apply_setting(slot)?;
        }
        for slot in [
            special::NR,
            special::FNR,
            special::RSTART,
            special::RLENGTH,
            special::ARGIND,
            special::IGNORECASE,
        ] {
            self.slots[slot] = Value::Number(0.0);
        }
        let arguments = self.special_array(special::ARGV);
        for (index, argument) in std::iter::once(tool_name().into())
            .chain(invocation.operands)
            .enumerate()
        {
            arguments.set(&Key::Index(index), Value::input(&argument));
        }
        self.slots[special::ARGC] = arguments.len().into();
        let environment = self.special_array(special::ENVIRON);
        for (name, value) in std::env::vars_os() {
            environment.set(
                &Key::Text(name.as_encoded_bytes().into()),
                Value::input(value.as_encoded_bytes()),
            );
        }
        self.describe_process();
        invocation
            .assignments
            .iter()
            .try_for_each(|assignment| self.assign_from_command_line(assignment))
    }

    fn describe_process(&self) {
        let facts = self.special_array(special::PROCINFO);
        let strings: [(&str, &[u8]); 4] = [
            ("FS", b"FS"),
            ("platform", b"posix"),
            ("strftime", crate::time::DEFAULT_FORMAT),
            ("version", b"5.2.1"),
        ];
        for (name, text) in strings {
            facts.set(&name.into(), Value::string(text));
        }
        for name in ["uid", "euid", "gid", "egid"] {
            facts.set(&name.into(), Value::Number(0.0));
        }
        if self.program.names_procinfo {
            let identity = tapebox_process::identify();
            facts.set(&"pid".into(), Value::Number(identity.id.into()));
            facts.set(&"ppid".into(), Value::Number(identity.parent.into()));
        }
    }

    /// Carries out `NAME=value`.
    pub(super) fn assign_from_command_line(&mut self, assignment: &[u8]) -> Outcome {
        let mut halves = assignment.splitn(2, |&byte| byte == b'=');
        let (name, raw) = (
            text(halves.next().unwrap_or_default()),
            halves.next().unwrap_or_default(),
        );
        if name.is_empty() || lexer::name_prefix(name.as_bytes()) != name {
            return Err(self.fatal(format_args!("`{name}' is not a legal variable name")));
        }
        if lexer::is_keyword(&name) || Builtin::named(&name).is_some() {
            return Err(self.fatal(format_args!(
                "cannot use gawk builtin `{name}' as variable name"
            )));
        }
        let value = match raw {
            [b'@', b'/', source @ .., b'/'] => Value::Regex(self.compile(source.into())?),
            _ => Value::input(&lexer::unescape(raw, |message| self.warn(message))),
        };
        match self.program.global(&name) {
            _ if name == "NF" => self.store(&Target::FieldCount, value),
            Some(slot) => self.set_variable(Variable::Global(slot), value),
            None => Ok(()),
        }
    }

    #[inline(never)]
    pub(super) fn apply_setting(&mut self, slot: usize) -> Outcome {
        let text = self.slots[slot].clone().into_text(self.number_format());
        match slot {
            special::FS | special::FPAT | special::FIELDWIDTHS => {
                self.choose_splitter(slot, text)?
            }
            special::RS => self.choose_terminator(text)?,
            special::ORS => self.line_ending = text.to_vec(),
            special::OFMT => self.output_format = text.to_vec(),
            special::CONVFMT => self.record.number_format = text.to_vec(),
            special::OFS => {
                // Fields that have already changed are joined with the old separator.
                self.record.whole();
                self.record.separator = text.to_vec();
            }
            _ => {
                self.record.ignore_case = self.slots[slot].is_true();
                if let Terminator::Regex { ignore_case, .. } = &mut self.terminator {
                    *ignore_case = self.record.ignore_case;
                }
            }
        }
        Ok(())
    }

    fn choose_splitter(&mut self, slot: usize, text: Rc<[u8]>) -> Outcome {
        let splitter = match slot {
            special::FPAT => Splitter::Content(self.compile(text)?),
            special::FIELDWIDTHS => {
                Splitter::widths(&text).ok_or_else(|| self.fatal("invalid FIELDWIDTHS value"))?
            }
            _ => match Splitter::plain(&text, matches!(self.terminator, Terminator::BlankLines)) {
                Some(splitter) => splitter,
                None => Splitter::Separator(self.compile(text)?),
            },
        };
        self.record.set_splitter(splitter);
        self.special_array(special::PROCINFO)
            .set(&"FS".into(), Value::string(special::NAMES[slot].as_bytes()));
        Ok(())
    }

    fn choose_terminator(&mut self, text: Rc<[u8]>) -> Outcome {
        self.terminator = match *text {
            [] => Terminator::BlankLines,
            [byte] => Terminator::Byte(byte),
            _ => Terminator::Regex {
                pattern: self.compile(text)?,
                ignore_case: self.record.ignore_case,
            },
        };
        // In paragraphs, newlines separate fields too.
        if *self.special_element(special::PROCINFO, &"FS".into()) == *b"FS" {
            self.apply_setting(special::FS)?;
        }
        Ok(())
    }
}
