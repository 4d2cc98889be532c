//! GNU's option syntax: clusters, `--name=value`, abbreviations, and options after operands.

use std::vec::IntoIter;

use crate::{Arguments, Failure, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Value,
    /// A value only if it is attached: `-i.bak`, `--color=never`.
    OptionalValue,
}

/// An option's spellings between spaces, such as `"-q --quiet --silent"`, and what it takes.
pub type Spec = (&'static str, Takes);

/// An option as it was given.
pub struct Given {
    /// The first of its spellings.
    pub name: &'static str,
    pub value: Option<Vec<u8>>,
}

/// Yields the options in order, and gathers the operands.
pub struct Options {
    specs: &'static [Spec],
    rest: IntoIter<Vec<u8>>,
    cluster: IntoIter<u8>,
    stop_at_operand: bool,
    /// The operands seen so far.
    pub operands: Arguments,
}

impl Options {
    pub fn new(arguments: Arguments, specs: &'static [Spec]) -> Self {
        Self {
            specs,
            rest: arguments.into_iter(),
            cluster: IntoIter::default(),
            stop_at_operand: false,
            operands: Vec::new(),
        }
    }

    /// Takes everything from the first operand on as operands, for tools that run a command.
    #[must_use]
    pub fn stop_at_operand(mut self) -> Self {
        self.stop_at_operand = true;
        self
    }

    /// Whether more short options follow in the same argument.
    pub fn in_cluster(&self) -> bool {
        self.cluster.len() > 0
    }

    /// How many arguments have not been looked at yet.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// The next argument as it is, for options that take two values.
    pub fn next_argument(&mut self) -> Option<Vec<u8>> {
        self.rest.next()
    }

    fn short(&mut self, letter: u8) -> Result<Given, Failure> {
        let shown = char::from(letter);
        let mut found = self
            .spellings()
            .filter(|(spelling, _)| spelling.as_bytes() == [b'-', letter]);
        let (_, (names, takes)) = (found.next())
            .ok_or_else(|| Failure::usage(format_args!("invalid option -- '{shown}'")))?;
        let value = match takes {
            Takes::Value | Takes::OptionalValue if self.in_cluster() => {
                Some(self.cluster.by_ref().collect())
            }
            Takes::Value => Some(self.rest.next().ok_or_else(|| {
                Failure::usage(format_args!("option requires an argument -- '{shown}'"))
            })?),
            _ => None,
        };
        Ok(given(names, value))
    }

    fn long(&mut self, argument: &[u8]) -> Result<Given, Failure> {
        let (typed, attached) = match argument.iter().position(|&byte| byte == b'=') {
            Some(at) => (&argument[..at], Some(argument[at + 1..].to_vec())),
            None => (argument, None),
        };
        let mut found: Vec<_> = self
            .spellings()
            .filter(|(spelling, _)| spelling.as_bytes().starts_with(typed))
            .collect();
        if let Some(&exact) = found
            .iter()
            .find(|(spelling, _)| spelling.as_bytes() == typed)
        {
            found = vec![exact];
        }
        found.dedup_by_key(|(_, (names, _))| *names);
        let complain = |message: String| Err(Failure::usage(message));
        let (spelling, (names, takes)) = match found[..] {
            [] => return complain(format!("unrecognized option '{}'", text(argument))),
            [one] => one,
            _ => {
                let list: String = found
                    .iter()
                    .map(|(spelling, _)| format!(" '{spelling}'"))
                    .collect();
                return complain(format!(
                    "option '{}' is ambiguous; possibilities:{list}",
                    text(argument)
                ));
            }
        };
        match (takes, attached) {
            (Takes::Nothing, Some(_)) => {
                complain(format!("option '{spelling}' doesn't allow an argument"))
            }
            (Takes::Value, None) => match self.rest.next() {
                None => complain(format!("option '{spelling}' requires an argument")),
                value => Ok(given(names, value)),
            },
            (_, value) => Ok(given(names, value)),
        }
    }

    fn spellings(&self) -> impl Iterator<Item = (&'static str, Spec)> + use<> {
        (self.specs.iter())
            .flat_map(|&spec| spec.0.split(' ').map(move |spelling| (spelling, spec)))
    }
}

fn given(names: &'static str, value: Option<Vec<u8>>) -> Given {
    let name = names.split(' ').next().unwrap_or(names);
    Given { name, value }
}

impl Iterator for Options {
    type Item = Result<Given, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(letter) = self.cluster.next() {
                return Some(self.short(letter));
            }
            let argument = self.rest.next()?;
            match argument.as_slice() {
                b"--" => self.operands.extend(&mut self.rest),
                [b'-', b'-', ..] => return Some(self.long(&argument)),
                [b'-', letters @ ..] if !letters.is_empty() => {
                    self.cluster = Vec::from(letters).into_iter()
                }
                _ => {
                    self.operands.push(argument);
                    if self.stop_at_operand {
                        self.operands.extend(&mut self.rest);
                    }
                }
            }
        }
    }
}
