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
        let bindings = self.expand_bindings(simple, &mut words)?;
        if self.options.has(XTRACE) {
            self.trace_words(&words);
        }
        let is_special = self.options.has(POSIX) && builtins::is_special(&words[0]);
        if !self.redirect_all(&command.redirects)? {
            return if is_special {
                Err(Interrupt::Exit(1))
            } else {
                Ok(1)
            };
        }
        if only_redirects(&words) {
            self.descriptors.keep(mark, &self.jobs.substitution_numbers);
        } else if then == Then::Exit {
            self.settle_redirections(mark);
        }
        let flow = if bindings.is_empty() {
            self.invoke(&words, then, is_special)
        } else {
            let scope = self.variables.push_scope(false);
            for (name, value) in &bindings {
                self.bind(name, value.clone(), scope);
            }
            let flow = self.invoke(&words, then, is_special);
            for (name, _) in &bindings {
                if is_special {
                    self.variables.persist(name);
                } else if self.variables.is_lasting(name) {
                    self.variables.persist_past_calls(name);
                }
            }
            self.variables.pop_scope();
            flow
        };
        self.last_argument = words.pop().unwrap_or_default();
        flow
    }

    /// The assignments in front of a command. Each sees those before it, but redirections see none.
    fn expand_bindings(
        &mut self,
        simple: &Simple,
        words: &mut Vec<Bytes>,
    ) -> Flow<Vec<(String, Bytes)>> {
        let mut bindings = Vec::new();
        if !simple.assignments.is_empty() {
            let scope = self.variables.push_scope(false);
            let expanded = simple.assignments.iter().try_for_each(|assignment| {
                if let Some((name, value)) = self.expand_binding(assignment)? {
                    self.bind(&name, value.clone(), scope);
                    bindings.push((name, value));
                }
                Ok(())
            });
            self.variables.pop_scope();
            expanded?;
        }
        if self.options.has(KEYWORD) {
            for word in words.split_off(1) {
                match split_once(&word, b'=')
                    .and_then(|(name, value)| Some((as_name(name)?, value)))
                {
                    Some((name, value)) => bindings.push((name.to_owned(), value.to_vec())),
                    None => words.push(word),
                }
            }
        }
        Ok(bindings)
    }

    /// Nothing if the variable cannot take a value, which does not stop the command.
    fn expand_binding(&mut self, assignment: &Assignment) -> Flow<Option<(String, Bytes)>> {
        let (target, source) = split_once(&assignment.source, b'=').unwrap_or_default();
        if assignment.subscript.is_some() {
            self.invalid_name(target);
            return Ok(None);
        }
        let value = match &assignment.value {
            Assigned::Scalar(parts) => self.expand_text(parts)?,
            Assigned::Array(_) => source.to_vec(),
        };
        self.trace_assignment(assignment, &value);
        let name = self.final_name(&assignment.name);
        let old = if assignment.append {
            self.get(&name)
        } else {
            None
        };
        match self.check_writable(&name) {
            Err(Interrupt::Abort) => Ok(None),
            writable => writable.map(|()| Some((name, [old.unwrap_or_default(), value].concat()))),
        }
    }

    fn bind(&mut self, name: &str, value: Bytes, scope: usize) {
        let variable = self.variables.entry_in(name, scope);
        (variable.value, variable.attributes) = (Value::Scalar(value), EXPORTED);
        self.variables.changed(name);
    }

    fn invoke(&mut self, words: &[Bytes], then: Then, is_special: bool) -> Flow {
        match self.functions.get(&words[0]).filter(|_| !is_special) {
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

/// Whether the words are `exec` without a program, whose redirections last.
fn only_redirects(words: &[Bytes]) -> bool {
    match words {
        [exec] => exec == b"exec",
        [first, second] => {
            first == b"exec" && second == b"--" || first == b"command" && second == b"exec"
        }
        _ => false,
    }
}
