//! Parameter expansion: finding the value, and the operations that depend on whether it is set.

use std::borrow::Cow;

use super::Context;
use super::fields::{Fields, Purpose, first_separator};
use crate::ast::{Arithmetic, Name, Operation, Parameter, Part};
use crate::options::NOUNSET;
use crate::shell::{Flow, Input, Shell};
use crate::text::{Bytes, character_count, character_offset, decimal, digits, show};
use crate::variables::{Key, NAMEREF, Value};

/// What a parameter names, after namerefs and indirection.
pub(super) enum Source<'a> {
    Variable(Cow<'a, str>, Option<Key>),
    Positional(usize),
    Special(u8),
}

pub(super) enum Expanded {
    Unset,
    One(Bytes),
    Many(Vec<Bytes>),
}

impl Source<'_> {
    /// For `@` and `*`, whether it is the latter.
    pub fn star(&self) -> Option<bool> {
        match self {
            Self::Variable(_, Some(Key::All { star })) => Some(*star),
            Self::Special(sign @ (b'@' | b'*')) => Some(*sign == b'*'),
            _ => None,
        }
    }
}

impl Parameter {
    /// What messages call it.
    fn label(&self) -> String {
        let mut label = match &self.name {
            Name::Variable(name) => name.clone(),
            Name::Positional(position) => position.to_string(),
            Name::Special(sign) => char::from(*sign).into(),
        };
        if let Some(subscript) = &self.subscript {
            label = format!("{label}[{}]", show(&subscript.source));
        }
        match self.name {
            _ if self.indirect => format!("!{label}"),
            Name::Positional(_) | Name::Special(_) if !self.braced => format!("${label}"),
            _ => label,
        }
    }
}

impl Shell {
    pub(super) fn expand_parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        fields: &mut Fields,
    ) -> Flow<()> {
        if let (Name::Variable(name), None, Operation::None, false) = (
            &parameter.name,
            &parameter.subscript,
            &parameter.operation,
            parameter.indirect,
        ) && let Some(variable) = self
            .variables
            .get(name)
            .filter(|variable| !variable.has(NAMEREF))
            && let Some(text) = variable.scalar()
        {
            self.emit(text, quoted, fields);
            return Ok(());
        }
        let source = self.source(parameter)?;
        let mut star = source.star().unwrap_or_default();
        let expanded = match (&parameter.operation, &source) {
            (Operation::Names { star: joined }, _) => {
                star = *joined;
                let (prefix, visible) = (parameter.label(), self.variables.visible());
                let names = visible
                    .iter()
                    .filter(|(name, variable)| name.starts_with(&prefix) && variable.is_set());
                Expanded::Many(names.map(|entry| entry.0.into()).collect())
            }
            (Operation::Keys, Source::Variable(name, _)) => Expanded::Many(self.value(name).keys()),
            (Operation::Length, _) => Expanded::One(decimal(self.length(parameter, &source)?)),
            (Operation::Slice(offset, length), _) => {
                self.slice(parameter, &source, offset, length.as_ref())?
            }
            (
                &Operation::Default {
                    sign,
                    colon,
                    ref word,
                },
                _,
            ) => {
                let value = self.fetch(&source);
                let missing = match &value {
                    Expanded::Unset => true,
                    Expanded::One(text) => colon && text.is_empty(),
                    Expanded::Many(values) => {
                        let unseparated =
                            values.len() == 1 || star && quoted && self.separators().is_empty();
                        values.is_empty()
                            || colon && unseparated && values.iter().all(Vec::is_empty)
                    }
                };
                match (sign, missing) {
                    (b'-', true) | (b'+', false) => {
                        if quoted {
                            fields.quoted(b"");
                        }
                        return self.expand_parts(
                            word,
                            if quoted {
                                Context::DoubleQuotes
                            } else {
                                Context::Operand
                            },
                            fields,
                        );
                    }
                    (b'=' | b'?', true) => {
                        Expanded::One(self.supply_missing(parameter, source, sign, colon, word)?)
                    }
                    (b'+', true) if !matches!(&value, Expanded::Many(values) if values.is_empty()) => {
                        Expanded::Unset
                    }
                    _ => value,
                }
            }
            (operation, _) => {
                let value = self.fetch_required(parameter, &source)?;
                self.operate(operation, &source, value)?
            }
        };
        match expanded {
            Expanded::Unset => {}
            Expanded::One(text) if fields.purpose == Purpose::Text && fields.text.is_empty() => {
                fields.text = text
            }
            Expanded::One(text) => self.emit(&text, quoted, fields),
            Expanded::Many(values) => fields.list(&values, star, quoted, self.separators()),
        }
        Ok(())
    }

    /// `${name=word}` and `${name?word}` for a parameter that is missing.
    fn supply_missing(
        &mut self,
        parameter: &Parameter,
        source: Source,
        sign: u8,
        colon: bool,
        word: &[Part],
    ) -> Flow<Bytes> {
        let text = self.expand_text(word)?;
        let label = parameter.label();
        match source {
            _ if sign == b'?' => {
                let standard = if colon {
                    "parameter null or not set"
                } else {
                    "parameter not set"
                };
                let message = if word.is_empty() {
                    standard.into()
                } else {
                    show(&text)
                };
                Err(self.fatal(format_args!("{label}: {message}")))
            }
            Source::Variable(name, key) => {
                self.store(&name, key.clone(), text, false)?;
                Ok(self
                    .element(&name, key.as_ref())
                    .unwrap_or_default()
                    .into_owned())
            }
            _ => Err(self.abort(format_args!("${label}: cannot assign in this way"))),
        }
    }

    fn source<'a>(&mut self, parameter: &'a Parameter) -> Flow<Source<'a>> {
        let direct = match &parameter.name {
            Name::Variable(name)
                if parameter.indirect
                    && parameter.subscript.is_none()
                    && self.referent(name).is_some() =>
            {
                return Ok(Source::Variable(Cow::Borrowed(name), None));
            }
            Name::Variable(name) => {
                let (name, key) = self.locate(name, parameter.subscript.as_ref())?;
                Source::Variable(name, key)
            }
            Name::Positional(position) => Source::Positional(*position),
            Name::Special(sign) => Source::Special(*sign),
        };
        if !parameter.indirect {
            return Ok(direct);
        }
        let target = match (self.fetch(&direct), &direct) {
            (Expanded::One(text), _) => text,
            (Expanded::Many(values), _) if !values.is_empty() => {
                values.join(first_separator(self.separators()))
            }
            (_, Source::Variable(name, _)) if self.variables.get(name).is_none() => {
                return Err(self.abort(format_args!(
                    "{}: invalid indirect expansion",
                    &parameter.label()[1..]
                )));
            }
            _ => return Ok(Source::Positional(usize::MAX)),
        };
        Ok(match target[..] {
            [sign] if b"@*#?-$!".contains(&sign) => Source::Special(sign),
            _ if let Some(position) = digits(&target) => Source::Positional(position),
            _ => match self.locate_text(&target)? {
                Some((name, key)) => Source::Variable(name.into(), key),
                None => {
                    return Err(
                        self.abort(format_args!("{}: invalid variable name", show(&target)))
                    );
                }
            },
        })
    }

    fn fetch(&mut self, source: &Source) -> Expanded {
        let text = match source {
            Source::Variable(name, Some(Key::All { .. })) => {
                return Expanded::Many(self.value(name).values());
            }
            Source::Variable(name, key) => {
                let text = self.element(name, key.as_ref()).map(Cow::into_owned);
                if text.is_none()
                    && key
                        .as_ref()
                        .is_some_and(|key| self.is_out_of_range(name, key))
                {
                    self.report(format_args!("{name}: bad array subscript"));
                }
                text
            }
            Source::Positional(0) => Some(self.name.clone()),
            Source::Positional(position) => self.arguments.get(position - 1).cloned(),
            Source::Special(b'@' | b'*') => return Expanded::Many(self.arguments.clone().into()),
            Source::Special(b'#') => Some(decimal(self.arguments.len())),
            Source::Special(b'?') => Some(decimal(self.status)),
            Source::Special(b'$') => Some(decimal(self.pid)),
            Source::Special(b'!') => self.jobs.last_pid.map(decimal),
            Source::Special(_) => {
                let mut letters = self.options.letters();
                letters.extend(match self.input {
                    Input::Argument => Some(b'c'),
                    Input::Stdin => Some(b's'),
                    Input::File => None,
                });
                Some(letters)
            }
        };
        text.map_or(Expanded::Unset, Expanded::One)
    }

    fn is_out_of_range(&self, name: &str, key: &Key) -> bool {
        match key {
            Key::Index(index) => self.value(name).absolute(*index).is_none(),
            key => key.text().is_empty(),
        }
    }

    /// The value, which `set -u` requires.
    fn fetch_required(&mut self, parameter: &Parameter, source: &Source) -> Flow<Expanded> {
        match self.fetch(source) {
            Expanded::Unset if self.options.has(NOUNSET) => Err(self.unbound(&parameter.label())),
            value => Ok(value),
        }
    }

    fn length(&mut self, parameter: &Parameter, source: &Source) -> Flow<usize> {
        Ok(match source {
            Source::Variable(name, Some(_))
                if self.options.has(NOUNSET)
                    && !self
                        .variables
                        .get(name)
                        .is_some_and(|variable| variable.is_set()) =>
            {
                return Err(self.abort(format_args!("{name}: unbound variable")));
            }
            Source::Variable(name, Some(Key::All { .. })) => self.value(name).len(),
            Source::Variable(name, key) if let Some(text) = self.element(name, key.as_ref()) => {
                character_count(&text)
            }
            Source::Variable(_, Some(_)) => 0,
            _ => match self.fetch_required(parameter, source)? {
                Expanded::Unset => 0,
                Expanded::One(text) => character_count(&text),
                Expanded::Many(values) => values.len(),
            },
        })
    }

    fn slice(
        &mut self,
        parameter: &Parameter,
        source: &Source,
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
    ) -> Flow<Expanded> {
        let offset = self.arithmetic(offset)?;
        let count = length.map_or(Ok(i64::MAX), |length| self.arithmetic(length))?;
        let negative_length = |shell: &mut Self| {
            let source = length
                .map(|length| show(&length.source))
                .unwrap_or_default();
            shell.abort(format_args!("{source}: substring expression < 0"))
        };
        let from = |end: i64| {
            Some(if offset < 0 { offset + end } else { offset })
                .filter(|start| (0..=end).contains(start))
        };
        let size = |number: i64| usize::try_from(number).unwrap_or(usize::MAX);
        let values = match source {
            Source::Special(b'@' | b'*') => {
                let all = std::iter::once(&self.name).chain(&self.arguments);
                from(self.arguments.len() as i64 + 1)
                    .map(|start| all.skip(size(start)).take(size(count)).cloned().collect())
            }
            Source::Variable(name, Some(Key::All { .. }))
                if !matches!(*self.value(name), Value::Scalar(_)) =>
            {
                let value = self.value(name);
                from(value.end()).map(|start| match &*value {
                    Value::Indexed(elements) => elements
                        .range(start..)
                        .take(size(count))
                        .map(|entry| entry.1.clone())
                        .collect(),
                    other => other
                        .values()
                        .into_iter()
                        .skip(size(start).saturating_sub(1))
                        .take(size(count))
                        .collect(),
                })
            }
            _ => {
                let text = match self.fetch_required(parameter, source)? {
                    Expanded::Unset => return Ok(Expanded::Unset),
                    Expanded::One(text) => text,
                    Expanded::Many(values) => values.concat(),
                };
                let total = character_count(&text) as i64;
                let Some(start) = from(total) else {
                    return Ok(Expanded::Unset);
                };
                let count = if count < 0 {
                    total - start + count
                } else {
                    count
                };
                if count < 0 {
                    return Err(negative_length(self));
                }
                let rest = &text[character_offset(&text, size(start))..];
                return Ok(Expanded::One(
                    rest[..character_offset(rest, size(count))].to_vec(),
                ));
            }
        };
        if values.is_some() && count < 0 {
            return Err(negative_length(self));
        }
        Ok(Expanded::Many(values.unwrap_or_default()))
    }
}
