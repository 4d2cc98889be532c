//! Finding and reading variables, through namerefs and subscripts.

use std::borrow::Cow;

use super::{COMPUTED, NAMEREF, READONLY, Value};
use crate::ast::Subscript;
use crate::parser::parse_reference;
use crate::shell::{Flow, Shell};
use crate::text::{Bytes, as_name, decimal, show};

const MOST_NAMEREFS: usize = 8;

#[derive(Clone)]
pub enum Key {
    /// Counts from the end if negative.
    Index(i64),
    Name(Bytes),
    /// `@`, or `*`.
    All {
        star: bool,
    },
}

impl Key {
    pub fn text(&self) -> Bytes {
        match self {
            Self::Index(index) => decimal(*index),
            Self::Name(name) => name.clone(),
            Self::All { star } => vec![if *star { b'*' } else { b'@' }],
        }
    }
}

impl Value {
    pub fn element(&self, key: Option<&Key>) -> Option<&Bytes> {
        match (self, key) {
            (Self::Scalar(text), None | Some(Key::Index(0))) => Some(text),
            (Self::Indexed(elements), None) => elements.get(&0),
            (Self::Indexed(elements), Some(Key::Index(index))) => {
                elements.get(&self.absolute(*index)?)
            }
            (Self::Associative(table), None) => table.get(b"0"),
            (Self::Associative(table), Some(Key::Name(name))) => table.get(name),
            _ => None,
        }
    }

    /// Nothing if a negative index reaches before the start.
    pub fn absolute(&self, index: i64) -> Option<i64> {
        Some(if index < 0 { index + self.end() } else { index }).filter(|&index| index >= 0)
    }
}

impl Shell {
    /// The value of exactly this variable, even if it is a nameref.
    pub fn value(&self, name: &str) -> Cow<'_, Value> {
        match self.variables.get(name) {
            None => Cow::Owned(Value::Unset),
            Some(variable) if variable.has(COMPUTED) => Cow::Owned(self.computed(name)),
            Some(variable) => Cow::Borrowed(&variable.value),
        }
    }

    pub fn element(&self, name: &str, key: Option<&Key>) -> Option<Cow<'_, [u8]>> {
        match self.value(name) {
            Cow::Borrowed(value) => value.element(key).map(|text| Cow::Borrowed(&text[..])),
            Cow::Owned(value) => value.element(key).cloned().map(Cow::Owned),
        }
    }

    /// The value of a variable that the shell itself consults.
    pub fn get(&self, name: &str) -> Option<Bytes> {
        self.element(&self.final_name(name), None)
            .map(Cow::into_owned)
    }

    pub fn separators(&self) -> &[u8] {
        let value = self
            .variables
            .get("IFS")
            .and_then(|variable| variable.value.element(None));
        value.map_or(b" \t\n", |text| text)
    }

    pub fn referent(&self, name: &str) -> Option<&Bytes> {
        let variable = self
            .variables
            .get(name)
            .filter(|variable| variable.has(NAMEREF))?;
        variable.scalar().filter(|target| !target.is_empty())
    }

    /// The variable that `name` leads to, as far as namerefs name whole variables.
    pub fn final_name(&self, name: &str) -> String {
        let chain = std::iter::successors(Some(name), |name| as_name(self.referent(name)?));
        chain.take(MOST_NAMEREFS).last().unwrap_or(name).to_owned()
    }

    /// Follows namerefs and evaluates the subscript.
    pub fn locate<'a>(
        &mut self,
        name: &'a str,
        subscript: Option<&Subscript>,
    ) -> Flow<(Cow<'a, str>, Option<Key>)> {
        let mut found = Cow::Borrowed(name);
        let mut inner = None;
        let mut followed = 0;
        while let Some((target, subscript)) = self
            .referent(&found)
            .and_then(|target| parse_reference(target))
        {
            followed += 1;
            if followed > MOST_NAMEREFS {
                self.report(format_args!("warning: {name}: circular name reference"));
                return Ok((Cow::Borrowed(""), None));
            }
            found = Cow::Owned(target.to_owned());
            inner = subscript.or(inner);
        }
        let key = subscript
            .or(inner.as_ref())
            .map(|subscript| self.key(&found, subscript))
            .transpose()?;
        Ok((found, key))
    }

    /// Like `locate`, for the text `name` or `name[subscript]`.
    pub fn locate_text(&mut self, text: &[u8]) -> Flow<Option<(String, Option<Key>)>> {
        let Some((name, subscript)) = parse_reference(text) else {
            return Ok(None);
        };
        let (name, key) = self.locate(name, subscript.as_ref())?;
        Ok(Some((name.into_owned(), key)))
    }

    pub fn is_associative(&self, name: &str) -> bool {
        self.variables
            .get(name)
            .is_some_and(|variable| matches!(variable.value, Value::Associative(_)))
    }

    fn key(&mut self, name: &str, subscript: &Subscript) -> Flow<Key> {
        Ok(match subscript.source[..] {
            [sign @ (b'@' | b'*')] => Key::All { star: sign == b'*' },
            _ if self.is_associative(name) => Key::Name(self.expand_text(&subscript.parts)?),
            _ => Key::Index(
                self.arithmetic(subscript)
                    .map_err(|error| self.discarding(error))?,
            ),
        })
    }

    /// `test -v`
    pub fn is_set(&mut self, text: &[u8]) -> Flow<bool> {
        if let Some(position) = crate::text::digits::<usize>(text) {
            return Ok(position <= self.arguments.len());
        }
        Ok(match self.locate_text(text)? {
            None => false,
            Some((name, Some(key @ Key::All { .. }))) if self.is_associative(&name) => {
                self.element(&name, Some(&Key::Name(key.text()))).is_some()
            }
            Some((name, Some(Key::All { .. }))) => self.value(&name).len() > 0,
            Some((name, key)) => self.element(&name, key.as_ref()).is_some(),
        })
    }

    pub fn unset(&mut self, name: &str, key: Option<Key>) -> Flow<()> {
        let Some(variable) = self.variables.get_mut(name) else {
            return Ok(());
        };
        if variable.has(READONLY) {
            return Err(self.fail(1, format_args!("{name}: cannot unset: readonly variable")));
        }
        let index = match key {
            Some(Key::Index(index)) => variable.value.absolute(index),
            _ => None,
        };
        match (&mut variable.value, key, index) {
            (Value::Associative(table), Some(key), _) => table.remove(&key.text()),
            (Value::Indexed(elements), Some(Key::All { .. }), _) => elements.clear(),
            (Value::Indexed(elements), _, Some(index)) => drop(elements.remove(&index)),
            (Value::Indexed(_), Some(key), None) => {
                return Err(self.fail(
                    1,
                    format_args!("[{}]: bad array subscript", show(&key.text())),
                ));
            }
            (Value::Unset, Some(_), _) => {}
            (_, None, _) | (_, _, Some(0)) => self.variables.remove(name),
            _ => return Err(self.fail(1, format_args!("{name}: not an array variable"))),
        }
        Ok(())
    }
}
