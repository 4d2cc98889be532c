//! Assigning to variables and arrays.

use super::{
    CAPITALIZED, COMPUTED, EXPORTED, INTEGER, Key, LOWERCASE, NAMEREF, READONLY, UNASSIGNED,
    UPPERCASE, Value,
};
use crate::ast::{Assigned, Assignment, Element};
use crate::options::{ALLEXPORT, XTRACE};
use crate::parser::parse_reference;
use crate::quoting;
use crate::shell::{Flow, Interrupt, Shell};
use crate::text::{Bytes, change_case, character_offset, decimal, show};

/// An expanded element of `(...)`.
pub struct Item {
    pub key: Option<Bytes>,
    pub append: bool,
    pub value: Bytes,
}

impl Shell {
    pub fn set(&mut self, name: &str, value: impl Into<Bytes>) -> Flow<()> {
        let (name, key) = self.locate(name, None)?;
        self.store(&name, key, value.into(), false)
    }

    /// Assigns to `name` or `name[subscript]`, as a builtin was given it.
    pub fn set_named(&mut self, target: &[u8], value: Bytes) -> Flow<()> {
        match self.locate_text(target)? {
            Some((name, key)) => self.store(&name, key, value, false),
            None => Err(self.invalid_name(target)),
        }
    }

    pub fn invalid_name(&mut self, name: &[u8]) -> Interrupt {
        self.fail(1, format_args!("`{}': not a valid identifier", show(name)))
    }

    pub fn check_writable(&mut self, name: &str) -> Flow<()> {
        if self
            .variables
            .get(name)
            .is_some_and(|variable| variable.has(READONLY))
        {
            return Err(self.abort(format_args!("{name}: readonly variable")));
        }
        Ok(())
    }

    /// Assigns to what `locate` found.
    pub fn store(
        &mut self,
        name: &str,
        key: Option<Key>,
        mut text: Bytes,
        mut append: bool,
    ) -> Flow<()> {
        let attributes = match self.variables.get(name) {
            Some(variable) => variable.attributes,
            // A circle of namerefs leads to no name.
            None if name.is_empty() => return Err(Interrupt::Abort),
            None => self.variables.entry(name).attributes,
        };
        if attributes & !EXPORTED != 0 {
            self.check_writable(name)?;
            if attributes & NAMEREF != 0 && parse_reference(&text).is_none() {
                self.invalid_name(&text);
                return Err(Interrupt::Abort);
            }
            if attributes & INTEGER != 0 {
                let old = self
                    .element(name, key.as_ref())
                    .filter(|_| append)
                    .unwrap_or_default()
                    .into_owned();
                text = decimal(
                    self.number_to_store(&old)?
                        .wrapping_add(self.number_to_store(&text)?),
                );
                append = false;
            }
            if attributes & COMPUTED != 0 {
                self.set_computed(name, key, text);
                return Ok(());
            }
        }
        let export = if self.options.has(ALLEXPORT) {
            EXPORTED
        } else {
            0
        };
        let Some(variable) = self.variables.get_mut(name) else {
            return Ok(());
        };
        let Some(slot) = variable.value.slot(key.as_ref()) else {
            let key = key.map(|key| key.text()).unwrap_or_default();
            return Err(self.abort(format_args!("{name}[{}]: bad array subscript", show(&key))));
        };
        if append {
            slot.extend_from_slice(&text);
        } else {
            *slot = text;
        }
        if attributes & (LOWERCASE | UPPERCASE | CAPITALIZED) != 0 {
            *slot = change_case(slot, attributes & UPPERCASE != 0);
            let first = ..if attributes & CAPITALIZED != 0 {
                character_offset(slot, 1)
            } else {
                0
            };
            slot.splice(first, change_case(&slot[first], true));
        }
        variable.attributes = variable.attributes & !UNASSIGNED | export;
        self.variables.changed(name);
        Ok(())
    }

    fn number_to_store(&mut self, text: &[u8]) -> Flow<i64> {
        self.evaluate(text).map_err(|error| self.discarding(error))
    }

    pub fn assign(&mut self, assignment: &Assignment) -> Flow<()> {
        let Assignment {
            name,
            subscript,
            append,
            ..
        } = assignment;
        match &assignment.value {
            Assigned::Scalar(parts) => {
                let text = self.expand_text(parts)?;
                self.trace_assignment(assignment, &text);
                if subscript
                    .as_ref()
                    .is_some_and(|subscript| subscript.source.is_empty())
                {
                    return Err(self.abort(format_args!("{name}[]: bad array subscript")));
                }
                let (name, key) = self.locate(name, subscript.as_ref())?;
                self.store(&name, key, text, *append)
            }
            Assigned::Array(_) if let Some(subscript) = subscript => Err(self.abort(format_args!(
                "{name}[{}]: cannot assign list to array member",
                show(&subscript.source)
            ))),
            Assigned::Array(elements) => {
                if self.options.has(XTRACE) {
                    self.trace(&assignment.source);
                }
                let name = self.final_name(name);
                let items = self.expand_elements(elements, self.is_associative(&name))?;
                self.store_items(&name, items, *append)
            }
        }
    }

    pub fn trace_assignment(&mut self, assignment: &Assignment, value: &[u8]) {
        if self.options.has(XTRACE) {
            let value = if value.is_empty() {
                Vec::new()
            } else {
                quoting::traced(value)
            };
            self.trace(&[assignment.target(), value].concat());
        }
    }

    pub fn expand_elements(&mut self, elements: &[Element], associative: bool) -> Flow<Vec<Item>> {
        let mut items = Vec::new();
        for Element {
            subscript,
            append,
            value,
        } in elements
        {
            if subscript.is_some() || associative {
                let key = subscript
                    .as_ref()
                    .map(|subscript| self.expand_text(&subscript.parts))
                    .transpose()?;
                items.push(Item {
                    key,
                    append: *append,
                    value: self.expand_text(&value.parts)?,
                });
            } else {
                let values = self.expand_words(std::slice::from_ref(value))?;
                items.extend(values.into_iter().map(|value| Item {
                    key: None,
                    append: false,
                    value,
                }));
            }
        }
        Ok(items)
    }

    /// Makes `name` an indexed array of `values`.
    pub fn set_list(&mut self, name: &str, values: Vec<Bytes>) -> Flow<()> {
        let items = values.into_iter().map(|value| Item {
            key: None,
            append: false,
            value,
        });
        self.store_items(&self.final_name(name), items.collect(), false)
    }

    pub fn store_items(&mut self, name: &str, items: Vec<Item>, append: bool) -> Flow<()> {
        self.check_writable(name)?;
        if let Some(element) = self.referent(name).cloned() {
            self.invalid_name(&element);
            return Err(Interrupt::Abort);
        }
        let associative = self.is_associative(name);
        let variable = self.variables.entry(name);
        variable.attributes &= !(UNASSIGNED | NAMEREF);
        if !append {
            variable.value = Value::Unset;
        }
        variable.value.make_array(associative);
        let mut next = variable.value.end();
        let in_pairs = associative && items.first().is_some_and(|item| item.key.is_none());
        let mut items = items.into_iter();
        while let Some(Item {
            key,
            append,
            mut value,
        }) = items.next()
        {
            let key = match key {
                _ if in_pairs => Key::Name(std::mem::replace(
                    &mut value,
                    items.next().map(|item| item.value).unwrap_or_default(),
                )),
                Some(key) if associative => Key::Name(key),
                None if associative => {
                    self.report(format_args!(
                        "{name}: {}: must use subscript when assigning associative array",
                        show(&value)
                    ));
                    continue;
                }
                _ => {
                    let index = key.map_or(Ok(next), |key| self.number_to_store(&key))?;
                    next = self
                        .value(name)
                        .absolute(index)
                        .unwrap_or(index)
                        .saturating_add(1);
                    Key::Index(index)
                }
            };
            self.store(name, Some(key), value, append)?;
        }
        Ok(())
    }
}

impl Assignment {
    /// The source up to and including the `=`.
    pub fn target(&self) -> Bytes {
        let mut text = self.name.clone().into_bytes();
        if let Some(subscript) = &self.subscript {
            text.extend([b"[", &subscript.source[..], b"]"].concat());
        }
        text.extend(if self.append { &b"+="[..] } else { b"=" });
        text
    }
}

impl Value {
    /// Where to store an element, unless the key is one that no element can have.
    fn slot(&mut self, key: Option<&Key>) -> Option<&mut Bytes> {
        let index = match key {
            Some(Key::Index(index)) => {
                self.make_array(false);
                self.absolute(*index)
            }
            Some(_) => None,
            None if matches!(self, Self::Unset) => {
                *self = Self::Scalar(Vec::new());
                None
            }
            None => Some(0),
        };
        match self {
            Self::Scalar(text) if key.is_none() => Some(text),
            Self::Indexed(elements) => Some(elements.entry(index?).or_default()),
            Self::Associative(table) => {
                let name = key.map_or_else(|| b"0".to_vec(), Key::text);
                (!name.is_empty()).then(|| table.slot(name))
            }
            _ => None,
        }
    }
}
