//! Runs commands: the dispatch on their kind, and the rules of `set -e`.

mod compound;
mod conditions;
mod external;
mod function;
mod inert;
mod launch;
mod pipeline;
mod redirect;
mod script;
mod select;
mod simple;
mod timing;

pub use external::{CommandPaths, STANDARD_PATH};
pub use launch::{Launch, Started};

use crate::ast::{Command, Kind};
use crate::options::{ERREXIT, NOEXEC};
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::stack_is_low;

/// What is to follow a command.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Continue,
    /// Nothing: a program may take the shell's place, and redirections need no undoing.
    Exit,
    /// The same, for a stage of a pipeline or a background job. The fork that was made for it
    /// serves a subshell too, and a simple command's failure is left to the parent.
    ExitStage,
    /// The caller waits for the program that this simple command starts.
    Detach,
}

impl Shell {
    pub fn run(&mut self, command: &Command) -> Flow {
        self.execute(command, Then::Continue)
    }

    /// Runs a command whose status is being tested.
    fn run_tested(&mut self, command: &Command) -> Flow {
        self.tested_depth += 1;
        let flow = self.run(command);
        self.tested_depth -= 1;
        flow
    }

    pub fn execute(&mut self, command: &Command, then: Then) -> Flow {
        if self.options.has(NOEXEC) {
            return Ok(0);
        }
        if stack_is_low() {
            return Err(self.abort("commands nested too deeply"));
        }
        let is_simple_stage = then == Then::ExitStage && matches!(command.kind, Kind::Simple(_));
        let then = match then {
            Then::Exit | Then::ExitStage if self.traps.any() => Then::Continue,
            Then::ExitStage if !matches!(command.kind, Kind::Subshell(_)) => Then::Exit,
            other => other,
        };
        let mark = self.descriptors.mark();
        let substitutions = self.jobs.substitution_numbers.len();
        let watched = self.traps.watches_errors();
        let mut flow = self.dispatch(command, then, mark);
        if self.descriptors.restore(mark) {
            flow = self.refused(flow);
        }
        self.jobs.substitution_numbers.truncate(substitutions);
        let (status, checked) = flow?;
        self.status = status;
        self.attend_to_signals()?;
        if checked && status != 0 && self.tested_depth == 0 && !is_simple_stage {
            self.failed(command, status, watched)?;
        }
        Ok(status)
    }

    /// Gives the status, and whether `set -e` looks at it.
    fn dispatch(&mut self, command: &Command, then: Then, mark: usize) -> Flow<(Status, bool)> {
        if !matches!(
            command.kind,
            Kind::List(_) | Kind::AndOr(..) | Kind::Background(_)
        ) {
            self.line = command.line;
        }
        if !command.redirects.is_empty() && !matches!(command.kind, Kind::Simple(_)) {
            if !self.redirect_all(&command.redirects)? {
                return Ok((1, true));
            }
            if matches!(then, Then::Exit | Then::ExitStage) {
                self.settle_redirections(mark);
            }
        }
        let status = match &command.kind {
            Kind::Simple(simple) => self.run_simple(command, simple, then, mark)?,
            Kind::Subshell(body) => self.run_subshell(body, then)?,
            Kind::Condition(condition) => self.run_condition(command, condition)?,
            Kind::Arithmetic(expression) => self.run_arithmetic(expression)?,
            Kind::Pipeline(pipeline) => return self.run_pipeline(pipeline),
            _ => return Ok((self.run_compound(command, then)?, false)),
        };
        self.pipe_statuses.clear();
        self.pipe_statuses.push(status);
        Ok((status, true))
    }

    /// Makes a command fail, because what it wrote was not accepted.
    fn refused(&mut self, flow: Flow<(Status, bool)>) -> Flow<(Status, bool)> {
        match flow {
            Ok((0, _)) => {
                self.pipe_statuses = vec![1];
                Ok((1, true))
            }
            Err(Interrupt::Exit(0)) => Err(Interrupt::Exit(1)),
            Err(Interrupt::Return(0)) => Err(Interrupt::Return(1)),
            Err(Interrupt::Break(levels, 0)) => Err(Interrupt::Break(levels, 1)),
            other => other,
        }
    }

    /// Runs the ERR trap, if it was set before the command started, and obeys `set -e`.
    fn failed(&mut self, command: &Command, status: Status, watched: bool) -> Flow<()> {
        if watched {
            self.line = command.line;
            if matches!(command.kind, Kind::Subshell(_)) {
                self.note_command(|| crate::printer::command(command));
            }
            self.run_trap(crate::traps::ERR)?;
        }
        if self.options.has(ERREXIT) {
            Err(Interrupt::Exit(status))
        } else {
            Ok(())
        }
    }
}
