//! Which commands can do without a subshell, because nothing could tell that they did.

use crate::ast::{
    Arithmetic, Assigned, Command, Kind, Name, Operation, Operator, Parameter, Part, Redirect,
    Simple, Subject, Word,
};
use crate::options::KEYWORD;
use crate::shell::Shell;
use crate::text::Bytes;
use crate::variables::{COMPUTED, NAMEREF};

/// Bundled tools that pipelines often have, and that run no other program in their own place.
const COMMON_TOOLS: &[&[u8]] = &[
    b"grep",
    b"sed",
    b"awk",
    b"cut",
    b"tr",
    b"wc",
    b"head",
    b"tail",
    b"sort",
    b"uniq",
    b"cat",
    b"jq",
    b"find",
    b"xargs",
    b"ls",
    b"seq",
    b"paste",
    b"tee",
    b"rev",
    b"tac",
    b"basename",
    b"dirname",
    b"date",
    b"md5sum",
    b"sha256sum",
    b"base64",
    b"bc",
    b"rg",
    b"diff",
    b"comm",
    b"nl",
    b"od",
    b"du",
    b"stat",
];

impl Shell {
    /// Whether the command is a program that the shell can start itself, and show no trace of it.
    pub(super) fn starts_without_fork(&mut self, command: &Command) -> bool {
        let inert = self.inert_command(command);
        inert.is_some_and(|(_, name)| self.find_builtin(name).is_none())
            && !(command.redirects.iter()).any(|redirect| self.may_wait_to_open(redirect))
    }

    /// Whether an inert command is a builtin or a common bundled tool. Anything else may be a script,
    /// even in `/bin`, and could read `$PPID` or signal it.
    pub(super) fn ignores_its_parent(&mut self, command: &Command) -> bool {
        let Some((simple, name)) = self.inert_command(command) else {
            return false;
        };
        if self.find_builtin(name).is_some() {
            return true;
        }
        let sets_path = (simple.assignments.iter()).any(|assignment| &*assignment.name == "PATH");
        !sets_path
            && self.find_program_aside(name).is_some_and(|file| {
                let file = file.strip_prefix(b"/usr").unwrap_or(&file);
                file.strip_prefix(b"/bin/")
                    .is_some_and(|tool| COMMON_TOOLS.contains(&tool))
            })
    }

    /// Whether the target could be a named pipe, whose opening waits for the other end.
    fn may_wait_to_open(&mut self, redirect: &Redirect) -> bool {
        if redirect.document.is_some() || redirect.operator == Operator::String {
            return false;
        }
        let copies = matches!(
            redirect.operator,
            Operator::CopyInput | Operator::CopyOutput
        );
        match self.foresee(&redirect.target.parts, false).as_deref() {
            Some(b"/dev/null") => false,
            Some([b'0'..=b'9' | b'-']) if copies => false,
            Some(name) if !name.iter().any(|byte| b"*?[({".contains(byte)) => self
                .descriptors
                .status(name)
                .is_ok_and(|status| !status.is_file()),
            _ => true,
        }
    }

    /// What the parts will expand to, if they are only text and quoted variables that are set.
    fn foresee(&self, parts: &[Part], quoted: bool) -> Option<Bytes> {
        parts.iter().try_fold(Vec::new(), |mut whole, part| {
            match part {
                Part::Literal(text) | Part::Quoted(text) => whole.extend(text),
                Part::DoubleQuoted(parts) => whole.extend(self.foresee(parts, true)?),
                Part::Parameter(parameter) if quoted => match &**parameter {
                    Parameter {
                        name: Name::Variable(name),
                        subscript: None,
                        indirect: false,
                        operation: Operation::None,
                        ..
                    } => whole.extend(self.variables.get(name)?.scalar()?),
                    _ => return None,
                },
                _ => return None,
            }
            Some(whole)
        })
    }

    /// Whether the command is a builtin that does nothing but write.
    pub(super) fn only_writes(&self, command: &Command) -> bool {
        let Some((simple, name)) = self.inert_command(command) else {
            return false;
        };
        let only_writes = match name {
            b"echo" | b"pwd" | b"true" | b"false" | b":" => true,
            // A format that is spelled out can be neither `-v` nor hold `%n`.
            b"printf" => matches!(simple.words.get(1).map(|word| word.parts.as_slice()),
                Some([Part::Literal(format) | Part::Quoted(format)]) if !format.starts_with(b"-") && !format.windows(2).any(|pair| pair == b"%n")),
            _ => false,
        };
        only_writes && command.redirects.is_empty() && self.find_builtin(name).is_some()
    }

    /// A simple command that calls no function and whose expansions change nothing, and its name.
    fn inert_command<'a>(&self, command: &'a Command) -> Option<(&'a Simple, &'a [u8])> {
        let Kind::Simple(simple) = &command.kind else {
            return None;
        };
        let first = simple.words.first().filter(|word| word.braces.is_empty())?;
        let name = first
            .literal()
            .filter(|name| !name.iter().any(|byte| b"*?[(".contains(byte)))?;
        let is_inert = |word: &Word| word.assignment.is_none() && self.are_inert(&word.parts);
        let inert = !self.functions.contains_key(name)
            && !self.functions.contains_key(&b"command_not_found_handle"[..])
            && !self.traps.is_active(crate::traps::DEBUG)
            && !self.options.has(KEYWORD)
            && simple.words.iter().all(is_inert)
            && simple.assignments.iter().all(|assignment| matches!(&assignment.value, Assigned::Scalar(parts) if self.are_inert(parts)))
            && command.redirects.iter().all(|redirect| {
                let body = redirect.document.as_ref().and_then(|document| document.body.get());
                !matches!(redirect.subject, Subject::Variable(_)) && is_inert(body.unwrap_or(&redirect.target))
            });
        inert.then_some((simple, name))
    }

    fn are_inert(&self, parts: &[Part]) -> bool {
        parts.iter().all(|part| match part {
            Part::Literal(_) | Part::Quoted(_) | Part::Tilde(_) => true,
            Part::DoubleQuoted(parts) => self.are_inert(parts),
            Part::Parameter(parameter) => self.is_inert_parameter(parameter),
            _ => false,
        })
    }

    fn is_inert_parameter(&self, parameter: &Parameter) -> bool {
        let is_constant = |expression: &Arithmetic| {
            expression
                .source
                .iter()
                .all(|byte| byte.is_ascii_digit() || b"@* -".contains(byte))
        };
        let is_plain = match &parameter.name {
            Name::Variable(name) => !self
                .variables
                .get(name)
                .is_some_and(|variable| variable.has(COMPUTED | NAMEREF)),
            Name::Special(sign) => *sign != b'-',
            Name::Positional(_) => true,
        };
        is_plain
            && !parameter.indirect
            && parameter.subscript.as_ref().is_none_or(is_constant)
            && match &parameter.operation {
                Operation::Default { sign, word, .. } => *sign != b'=' && self.are_inert(word),
                Operation::Remove { pattern, .. } | Operation::Case { pattern, .. } => {
                    self.are_inert(pattern)
                }
                Operation::Replace {
                    pattern,
                    replacement,
                    ..
                } => self.are_inert(pattern) && self.are_inert(replacement),
                Operation::Slice(offset, length) => {
                    is_constant(offset) && length.as_ref().is_none_or(is_constant)
                }
                Operation::Transform(letter) => *letter != b'P',
                _ => true,
            }
    }
}
