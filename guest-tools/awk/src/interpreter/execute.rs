//! Runs statements and calls functions.

use std::cmp::Ordering;

use tapebox_toolkit::text;

use super::{Interpreter, Jump, Outcome};
use crate::ast::{Block, Channel, Expr, Function, Place, Statement, Variable};
use crate::format;
use crate::value::Value;

/// Keeps calls within the host's own stack, which [`crate::stack`] cannot see.
const DEEPEST_CALL: usize = 12_000;

impl Interpreter<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Outcome {
        for (location, statement) in block {
            self.location = *location;
            match statement {
                Statement::Expr(expression) => self.perform(expression)?,
                Statement::Print {
                    formatted,
                    arguments,
                    redirection,
                } => self.print(*formatted, arguments, redirection.as_ref())?,
                Statement::If(condition, then, otherwise) => {
                    let chosen = if self.test(condition)? {
                        then
                    } else {
                        otherwise
                    };
                    if !chosen.is_empty() {
                        self.block(chosen)?;
                    }
                }
                Statement::Loop {
                    tests_first,
                    condition,
                    body,
                    step,
                } => self.repeat(*tests_first, condition.as_ref(), body, step)?,
                Statement::ForIn(key, array, body) => self.for_in(key, array, body)?,
                Statement::Switch(subject, cases) => self.switch(subject, cases)?,
                Statement::Delete(place) => self.delete(place)?,
                Statement::Break => return Err(Jump::Break),
                Statement::Continue => return Err(Jump::Continue),
                Statement::Next => return Err(Jump::Next),
                Statement::NextFile => return Err(Jump::NextFile),
                Statement::Exit(status) => {
                    if let Some(status) = status {
                        self.status = self.number(status)? as i64 as u8;
                    }
                    return Err(Jump::Exit);
                }
                Statement::Return(value) => {
                    if let Some(value) = value {
                        self.returned = self.operand(value)?;
                    }
                    return Err(Jump::Return);
                }
            }
        }
        Ok(())
    }

    /// Runs a loop's body once, and returns whether to go on.
    #[inline]
    fn iteration(&mut self, body: &Block) -> Outcome<bool> {
        match self.block(body) {
            Ok(()) | Err(Jump::Continue) => Ok(true),
            Err(Jump::Break) => Ok(false),
            Err(jump) => Err(jump),
        }
    }

    #[inline(never)]
    fn repeat(
        &mut self,
        tests_first: bool,
        condition: Option<&Expr>,
        body: &Block,
        step: &Block,
    ) -> Outcome {
        if tests_first || self.iteration(body)? {
            while condition.map_or(Ok(true), |condition| self.test(condition))?
                && self.iteration(body)?
            {
                self.block(step)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn for_in(&mut self, variable: &Place, array: &Place, body: &Block) -> Outcome {
        let (target, array) = (self.locate(variable)?, self.array(array)?);
        for key in self.keys_in_order(&array)? {
            self.store(&target, key.into_value())?;
            if !self.iteration(body)? {
                break;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn switch(&mut self, subject: &Expr, cases: &[(Option<Expr>, Block)]) -> Outcome {
        let subject = self.evaluate(subject)?;
        let mut first = cases
            .iter()
            .position(|(label, _)| label.is_none())
            .unwrap_or(cases.len());
        for (index, (label, _)) in cases.iter().enumerate() {
            let is_match = match label {
                Some(Expr::Regex(pattern) | Expr::Constant(Value::Regex(pattern))) => pattern
                    .regex(self.record.ignore_case)
                    .is_match(&subject.text(self.number_format())),
                Some(label) => {
                    let label = self.evaluate(label)?;
                    self.order(&subject, &label) == Some(Ordering::Equal)
                }
                None => false,
            };
            if is_match {
                first = index;
                break;
            }
        }
        match cases[first..]
            .iter()
            .try_for_each(|(_, body)| self.block(body))
        {
            Err(Jump::Break) => Ok(()),
            outcome => outcome,
        }
    }

    #[inline(never)]
    fn delete(&mut self, place: &Place) -> Outcome {
        if let Place::Element(array, subscript) = place {
            let key = self.key(subscript)?;
            self.array(array)?.remove(&key);
        } else {
            self.array(place)?.clear();
        }
        Ok(())
    }

    #[inline(never)]
    fn print(
        &mut self,
        formatted: bool,
        arguments: &[Expr],
        redirection: Option<&(Channel, Expr)>,
    ) -> Outcome {
        let destination = match redirection {
            Some((channel, name)) => Some((*channel, self.redirection_name(name)?)),
            None => None,
        };
        let mut line = self.take_buffer();
        if formatted {
            self.format(arguments, &mut line)?
        } else {
            self.compose_line(arguments, &mut line)?
        }
        match destination {
            None => self
                .streams
                .print(&line)
                .map_err(|error| self.failed("print to \"standard output\" failed", &error))?,
            Some((channel, name)) => {
                let environment = self.environment();
                let written = self.streams.write(channel, &name, &line, &environment);
                written.map_err(|error| {
                    self.failed(format_args!("cannot redirect to `{}'", text(&name)), &error)
                })?;
            }
        }
        self.return_buffer(line);
        Ok(())
    }

    fn compose_line(&mut self, arguments: &[Expr], line: &mut Vec<u8>) -> Outcome {
        if arguments.is_empty() {
            line.extend_from_slice(self.record.whole());
        }
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                line.extend_from_slice(&self.record.separator);
            }
            if let Some(value) = self.push_unless_value(argument, line)? {
                value.push_to(line, &self.output_format);
            }
        }
        line.extend_from_slice(&self.line_ending);
        Ok(())
    }

    pub(super) fn format(&mut self, arguments: &[Expr], out: &mut Vec<u8>) -> Outcome {
        let Some((template, arguments)) = arguments.split_first() else {
            return Err(self.fatal("printf: no arguments"));
        };
        let template = self.string(template)?;
        let start = self.slots.len();
        let outcome = self
            .push_arguments(arguments, Self::evaluate)
            .and_then(|()| {
                format::printf(
                    out,
                    template.stored_text(),
                    &self.slots[start..],
                    self.number_format(),
                )
                .map_err(|message| self.fatal(message))
            });
        self.slots.truncate(start);
        outcome
    }

    #[inline]
    fn push_arguments(
        &mut self,
        arguments: &[Expr],
        evaluate: impl Fn(&mut Self, &Expr) -> Outcome<Value>,
    ) -> Outcome {
        for argument in arguments {
            let value = evaluate(self, argument)?;
            self.slots.push(value);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn call(&mut self, index: usize, arguments: &[Expr]) -> Outcome<Value> {
        let frame = self.slots.len();
        self.push_arguments(arguments, Self::argument)
            .inspect_err(|_| self.slots.truncate(frame))?;
        self.enter(index, frame)
    }

    /// Runs a function whose arguments lie in the slots from `frame` on.
    #[inline(always)]
    pub(super) fn enter(&mut self, index: usize, frame: usize) -> Outcome<Value> {
        let function = &self.program.functions[index];
        let body = self.check_call(function, self.slots.len() - frame)?;
        self.slots
            .resize_with(frame + function.parameters.len(), Value::default);
        let caller = (self.frame, self.function, self.location);
        (self.frame, self.function) = (frame, Some(function));
        self.call_depth += 1;
        let outcome = self.block(body);
        self.call_depth -= 1;
        (self.frame, self.function, self.location) = caller;
        self.slots.truncate(frame);
        match outcome {
            Ok(()) | Err(Jump::Return) => Ok(std::mem::take(&mut self.returned)),
            Err(jump) => Err(jump),
        }
    }

    #[inline(never)]
    fn check_call<'f>(&self, function: &'f Function, argument_count: usize) -> Outcome<&'f Block> {
        let name = &function.name;
        let body = function
            .body
            .as_ref()
            .ok_or_else(|| self.fatal(format_args!("function `{name}' not defined")))?;
        if self.call_depth == DEEPEST_CALL || crate::stack::is_exhausted() {
            return Err(self.fatal(format_args!(
                "function `{name}': calls are nested too deeply"
            )));
        }
        if argument_count > function.parameters.len() {
            self.warn(format_args!(
                "function `{name}' called with more arguments than declared"
            ));
        }
        Ok(body)
    }

    pub(super) fn function_named(&self, name: &[u8]) -> Option<usize> {
        self.program
            .functions
            .iter()
            .position(|function| function.name.as_bytes() == name)
    }

    #[inline(never)]
    pub(super) fn call_indirectly(
        &mut self,
        variable: Variable,
        arguments: &[Expr],
    ) -> Outcome<Value> {
        let name = self.variable(variable)?;
        let name = text(name.stored_text());
        match (
            self.function_named(name.as_bytes()),
            crate::builtin::Builtin::named(&name),
        ) {
            (Some(index), _) => self.call(index, arguments),
            (None, Some(builtin)) if builtin.accepts(arguments.len()) => {
                self.builtin(builtin, arguments)
            }
            (None, Some(_)) => Err(self.fatal(format_args!(
                "{name}: called with {} arguments",
                arguments.len()
            ))),
            (None, None) => Err(self.fatal(format_args!(
                "`{name}' is not a function, so it cannot be called indirectly"
            ))),
        }
    }
}
