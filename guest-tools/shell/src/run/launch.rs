//! Runs a command apart from the shell: in a fork, or more cheaply where nothing could tell.

use std::os::fd::RawFd;
use std::rc::Rc;

use tapebox_process::{Ending, Pid};

use super::Then;
use crate::ast::{
    Arithmetic, Assigned, Command, Kind, Name, Operation, Operator, Parameter, Part, Redirect,
    Simple, Subject, Word,
};
use crate::descriptors::{self, File};
use crate::options::KEYWORD;
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::Bytes;
use crate::variables::{COMPUTED, NAMEREF};

#[derive(Default)]
pub struct Launch {
    pub input: Option<Rc<File>>,
    pub output: Option<Rc<File>>,
    /// The other ends of pipes, which the command must not hold open.
    pub close: Vec<RawFd>,
    /// Whether there must be a process even if the command cannot be started.
    pub needs_process: bool,
}

#[derive(Clone, Copy)]
pub enum Started {
    Process(Pid),
    Finished(Status),
}

/// The status of a process that `flow` ends.
fn final_status(flow: Flow) -> Status {
    match flow {
        Ok(status)
        | Err(
            Interrupt::Exit(status)
            | Interrupt::Return(status)
            | Interrupt::Break(_, status)
            | Interrupt::Fail(status),
        ) => status,
        Err(Interrupt::Continue(_)) => 0,
        Err(Interrupt::Abort) => 1,
    }
}

impl Shell {
    pub fn pipe(&mut self) -> Flow<(Rc<File>, Rc<File>)> {
        descriptors::pipe().map_err(|error| {
            self.abort(format_args!(
                "pipe error: {}",
                tapebox_sys::describe(&error)
            ))
        })
    }

    pub fn own_pid(&self) -> Pid {
        if self.subshell_depth == 0 {
            self.pid
        } else {
            tapebox_process::identify().id
        }
    }

    /// Runs `child` in a subshell.
    pub fn fork(&mut self, close: &[RawFd], child: impl FnOnce(&mut Self) -> Flow) -> Flow<Pid> {
        self.descriptors.flush();
        let mut child = Some(child);
        let forked = tapebox_process::fork(close, || {
            self.subshell_depth += 1;
            self.in_session = false;
            self.builtin = "";
            self.clocks.random.set(None);
            self.descriptors.enter_subshell();
            self.jobs.enter_subshell();
            self.traps.enter_subshell(self.options);
            let flow = child.take().map_or(Ok(0), |child| child(self));
            self.finish(flow)
        });
        forked.map_err(|error| self.abort(format_args!("fork: {}", tapebox_sys::describe(&error))))
    }

    /// Does what is left to do when the shell's commands have ended with `flow`.
    pub fn finish(&mut self, flow: Flow) -> Status {
        let status = self.run_exit_trap(final_status(flow));
        self.descriptors.flush();
        self.save_session();
        let is_refused = self.descriptors.close_named();
        self.wait_for_filters();
        status.max(is_refused.into())
    }

    pub fn launch(&mut self, command: &Command, launch: Launch) -> Flow<Started> {
        let Launch {
            input,
            output,
            close,
            needs_process,
        } = launch;
        let connect = |shell: &mut Self| {
            for (number, file) in [(0, input), (1, output)] {
                if file.is_some() {
                    shell.descriptors.redirect(number, file);
                }
            }
        };
        if !self.starts_without_fork(command) {
            let child = |shell: &mut Self| {
                connect(shell);
                shell.settle_redirections(0);
                shell.execute(command, Then::Exit)
            };
            return self.fork(&close, child).map(Started::Process);
        }
        let mark = self.descriptors.mark();
        connect(self);
        let status = self.run_aside(command, Then::Detach);
        self.descriptors.restore(mark);
        match self.jobs.detached.take() {
            Some(pid) => Ok(Started::Process(pid)),
            None if needs_process => self.fork(&close, |_| Ok(status)).map(Started::Process),
            None => Ok(Started::Finished(status)),
        }
    }

    /// Whether the command is a program that the shell can start itself, and show no trace of it.
    pub(super) fn starts_without_fork(&mut self, command: &Command) -> bool {
        let inert = self.inert_command(command);
        inert.is_some_and(|(_, name)| self.find_builtin(name).is_none())
            && !(command.redirects.iter()).any(|redirect| self.may_wait_to_open(redirect))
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

    pub fn wait_for_started(&mut self, started: Started) -> Flow<Ending> {
        match started {
            Started::Process(pid) => self.wait_for(pid),
            Started::Finished(status) => Ok(Ending {
                id: 0,
                status,
                signal: 0,
            }),
        }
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

    /// The output and status of a builtin that does nothing but write, if `command` is one.
    pub fn capture_in_place(&mut self, command: &Command) -> Option<(Bytes, Status)> {
        if !self.only_writes(command) {
            return None;
        }
        let outer = self.descriptors.captured.replace(Vec::new());
        let status = self.run_aside(command, Then::Continue);
        Some((
            std::mem::replace(&mut self.descriptors.captured, outer)?,
            status,
        ))
    }

    /// Runs an inert command here, and leaves no trace of it.
    fn run_aside(&mut self, command: &Command, then: Then) -> Status {
        let Kind::Simple(simple) = &command.kind else {
            return 0;
        };
        let saved = (
            self.last_argument.clone(),
            self.substitution_status,
            std::mem::take(&mut self.array_arguments),
            self.line,
            self.builtin,
        );
        let mark = self.descriptors.mark();
        (self.line, self.builtin) = (command.line, "");
        self.subshell_depth += 1;
        let flow = self.run_simple(command, simple, then, mark);
        self.subshell_depth -= 1;
        let is_refused = self.descriptors.restore(mark);
        // The program has already closed the file, or the shell's close would not have been the last.
        (self.jobs.refused).extend(self.jobs.detached.filter(|_| is_refused));
        (
            self.last_argument,
            self.substitution_status,
            self.array_arguments,
            self.line,
            self.builtin,
        ) = saved;
        final_status(flow).max(is_refused.into())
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
