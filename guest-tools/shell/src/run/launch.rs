//! Runs a command apart from the shell: in a fork, or more cheaply where nothing could tell.

use std::os::fd::RawFd;
use std::rc::Rc;

use tapebox_process::{Ending, Pid};

use super::Then;
use crate::ast::{Command, Kind};
use crate::descriptors::{self, File};
use crate::options::ERRTRACE;
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::Bytes;

#[derive(Default)]
pub struct Launch {
    pub input: Option<Rc<File>>,
    pub output: Option<Rc<File>>,
    /// The other ends of pipes, which the command must not hold open.
    pub close: Vec<RawFd>,
    /// Whether there must be a process even if the command cannot be started.
    pub needs_process: bool,
    /// Whether the command is the whole of `$(...)` or `<(...)`, and so the script of a subshell.
    pub is_substitution: bool,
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
        // The subshell may list the jobs, and cannot ask after them.
        if self.jobs.any_running() {
            self.reap()?;
        }
        self.paths.forget_unlisted();
        let mut child = Some(child);
        let forked = tapebox_process::fork(close, || {
            self.subshell_depth += 1;
            self.in_session = false;
            self.builtin = "";
            self.clocks.random.set(None);
            self.descriptors.enter_subshell();
            self.jobs.enter_subshell(self.input);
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
            is_substitution,
        } = launch;
        let connect = |shell: &mut Self| {
            for (number, file) in [(0, input), (1, output)] {
                if file.is_some() {
                    shell.descriptors.redirect(number, file);
                }
            }
        };
        if (is_substitution && self.hands_on_error_trap()) || !self.starts_without_fork(command) {
            let then = if is_substitution {
                Then::Exit
            } else {
                Then::ExitStage
            };
            let child = |shell: &mut Self| {
                connect(shell);
                shell.settle_redirections(0);
                shell.execute(command, then)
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

    /// Whether a subshell would run the ERR trap.
    pub fn hands_on_error_trap(&self) -> bool {
        self.traps.watches_errors() && self.options.has(ERRTRACE)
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
}
