//! Simple commands: assignments, redirections, and the choice of function, builtin or program.

use super::Then;
use crate::ast::{Assigned, Assignment, Command, Simple};
use crate::builtins;
use crate::options::{KEYWORD, POSIX, XTRACE};
use crate::shell::{Flow, Interrupt, Shell};
use crate::text::{Bytes, as_name, split_once};
use crate::variables::{EXPORTED, Value};

impl Shell {
    /// `mark` is where this command's redirections start.
    pub(super) fn run_simple(
        &mut self,
        command: &Command,
        simple: &Simple,
        then: Then,
        mark: usize,
    ) -> Flow {
        if !self.announce(|| crate::printer::command(command))? {
            return Ok(0);
        }
        self.substitution_status = None;
        self.array_arguments.clear();
        let mut words = self.expand_words(&simple.words)?;
        if words.is_empty() {
            for assignment in &simple.assignments {
                self.assign(assignment)?;
            }
            self.last_argument.clear();
            return Ok(if self.redirect_all(&command.redirects)? {
                self.substitution_status.unwrap_or(0)
            } else {
                1
            });
        }
        let scoped = !simple.assignments.is_empty() || self.options.has(KEYWORD);
        let scope = if scoped {
            self.variables.push_scope(false)
        } else {
            0
        };
        let flow = self
            .assign_temporarily(simple, &mut words, scope)
            .and_then(|()| self.invoke(command, &words, then, mark));
        if scoped {
            if self.options.has(POSIX)
                && words.first().is_some_and(|name| builtins::is_special(name))
            {
                simple
                    .assignments
                    .iter()
                    .for_each(|assignment| self.variables.persist(&assignment.name));
            }
            self.variables.pop_scope();
        }
        self.last_argument = words.pop().unwrap_or_default();
        flow
    }

    fn assign_temporarily(
        &mut self,
        simple: &Simple,
        words: &mut Vec<Bytes>,
        scope: usize,
    ) -> Flow<()> {
        for assignment in &simple.assignments {
            let value = self.temporary_value(assignment)?;
            match self.check_writable(&assignment.name) {
                Ok(()) => self.bind_temporary(&self.final_name(&assignment.name), value, scope),
                Err(Interrupt::Abort) => {}
                Err(other) => return Err(other),
            }
        }
        if self.options.has(KEYWORD) {
            for word in words.split_off(1) {
                match split_once(&word, b'=')
                    .and_then(|(name, value)| Some((as_name(name)?, value)))
                {
                    Some((name, value)) => self.bind_temporary(name, value.to_vec(), scope),
                    None => words.push(word),
                }
            }
        }
        Ok(())
    }

    fn temporary_value(&mut self, assignment: &Assignment) -> Flow<Bytes> {
        let value = match &assignment.value {
            Assigned::Scalar(parts) => self.expand_text(parts)?,
            Assigned::Array(_) => split_once(&assignment.source, b'=')
                .unwrap_or_default()
                .1
                .to_vec(),
        };
        self.trace_assignment(assignment, &value);
        let old = if assignment.append {
            self.get(&assignment.name)
        } else {
            None
        };
        Ok([old.unwrap_or_default(), value].concat())
    }

    fn bind_temporary(&mut self, name: &str, value: Bytes, scope: usize) {
        let variable = self.variables.entry_in(name, scope);
        (variable.value, variable.attributes) = (Value::Scalar(value), EXPORTED);
        self.variables.changed(name);
    }

    fn invoke(&mut self, command: &Command, words: &[Bytes], then: Then, mark: usize) -> Flow {
        if self.options.has(XTRACE) {
            self.trace_words(words);
        }
        let name = words[0].as_slice();
        if !self.redirect_all(&command.redirects)? {
            return if self.options.has(POSIX) && builtins::is_special(name) {
                Err(Interrupt::Exit(1))
            } else {
                Ok(1)
            };
        }
        let is_exec = matches!(words, [exec] | [_, exec] if exec == b"exec" && (name == b"exec" || name == b"command"))
            || matches!(words, [exec, dashes] if exec == b"exec" && dashes == b"--");
        if then == Then::Exit || is_exec {
            let temporary = if is_exec {
                self.jobs.substitution_numbers.as_slice()
            } else {
                &[]
            };
            self.descriptors.keep(mark, temporary);
        }
        match self.functions.get(name) {
            Some(definition) => self.call_function(definition.clone(), &words[1..]),
            None => self.run_builtin_or_program(words, then),
        }
    }

    pub fn run_builtin_or_program(&mut self, words: &[Bytes], then: Then) -> Flow {
        match self.find_builtin(&words[0]) {
            Some(builtin) => self.run_builtin(builtin, &words[1..]),
            None => self.run_program(words, then),
        }
    }
}
