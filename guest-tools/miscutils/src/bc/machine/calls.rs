//! Calls of functions, defined and built in.

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;

use tapebox_toolkit::{Stdout, text};

use super::{Array, Binding, Flow, Machine, Ran, Stop};
use crate::bc::number::{MAX_DIGITS, Number};
use crate::bc::syntax::{Argument, Function, Local};

impl Machine {
    #[inline(never)]
    pub(super) fn call(&mut self, name: &str, arguments: &[Argument]) -> Ran {
        let Some(function) = self.functions.get(name).cloned() else {
            return self.builtin(name, arguments);
        };
        let locals = self.locals(&function, arguments)?;
        let hidden: Vec<_> = locals
            .into_iter()
            .map(|(name, binding)| (name, self.bind(name, binding)))
            .collect();
        let in_library = self
            .library
            .iter()
            .any(|known| Rc::ptr_eq(known, &function));
        let outer_base = self
            .constant_base
            .replace(if in_library { 10 } else { self.input_base });
        let caller = std::mem::replace(&mut self.running, name.into());
        let flow = self.block(&function.body);
        self.constant_base = outer_base;
        for (name, binding) in hidden.into_iter().rev() {
            self.bind(name, binding);
        }
        let value = if let Flow::Return(value) = flow? {
            value
        } else {
            Number::default()
        };
        self.running = caller;
        Ok(value)
    }

    #[inline(never)]
    fn locals<'a>(
        &mut self,
        function: &'a Function,
        arguments: &[Argument],
    ) -> Ran<Vec<(&'a str, Binding)>> {
        if arguments.len() != function.parameters.len() {
            return Err("Parameter number mismatch".into());
        }
        let mut locals = Vec::new();
        let arguments = arguments.iter().map(Some).chain(std::iter::repeat(None));
        for (local, argument) in function
            .parameters
            .iter()
            .chain(&function.autos)
            .zip(arguments)
        {
            let (Local::Variable(name) | Local::Array { name, .. }) = local;
            let binding = match (local, argument) {
                (Local::Variable(_), None) => Binding::Variable(Number::default()),
                (Local::Variable(_), Some(Argument::Value(value))) => {
                    Binding::Variable(self.evaluate(value)?)
                }
                (Local::Array { .. }, None) => Binding::Array(Array::default()),
                (&Local::Array { by_reference, .. }, Some(Argument::Array(source))) => {
                    let array = self.array(source);
                    Binding::Array(if by_reference {
                        array
                    } else {
                        Rc::new(RefCell::clone(&array))
                    })
                }
                _ => {
                    return Err(Stop::Error(format!(
                        "Parameter type mismatch, parameter {name}."
                    )));
                }
            };
            locals.push((name.as_str(), binding));
        }
        Ok(locals)
    }

    /// Returns what the name stood for until now.
    #[inline(never)]
    fn bind(&mut self, name: &str, binding: Binding) -> Binding {
        match binding {
            Binding::Variable(value) => Binding::Variable(
                self.variables
                    .insert(name.into(), value)
                    .unwrap_or_default(),
            ),
            Binding::Array(array) => {
                Binding::Array(self.arrays.insert(name.into(), array).unwrap_or_default())
            }
        }
    }

    #[inline(never)]
    fn builtin(&mut self, name: &str, arguments: &[Argument]) -> Ran {
        Ok(match (name, arguments) {
            ("length", [Argument::Value(value)]) => self.evaluate(value)?.length().into(),
            ("scale", [Argument::Value(value)]) => self.evaluate(value)?.scale().into(),
            ("sqrt", [Argument::Value(value)]) => self
                .evaluate(value)?
                .square_root(self.scale)
                .ok_or("Square root of a negative number")?,
            ("read", []) => self.read()?,
            _ => return Err(Stop::Error(format!("Function {name} not defined."))),
        })
    }

    fn read(&self) -> Ran {
        Stdout.flush()?;
        let line = tapebox_process::read_until(0, b'\n', MAX_DIGITS as usize)?;
        let line = text(line.trim_ascii());
        let digits = line.strip_prefix('-').unwrap_or(&line);
        if digits.is_empty()
            || !digits
                .replacen('.', "", 1)
                .chars()
                .all(|digit| digit.is_digit(self.input_base))
        {
            return Err("read() found no number".into());
        }
        let value = Number::parse(digits, self.input_base);
        Ok(if line.starts_with('-') {
            value.negate()
        } else {
            value
        })
    }
}
