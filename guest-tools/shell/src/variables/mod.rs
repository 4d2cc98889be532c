//! Variables, their attributes and their dynamic scopes.

mod access;
mod assign;
mod display;
mod special;
mod table;

use std::collections::BTreeMap;

pub use access::Key;
pub use display::{attribute_letters, key_text};
use rustc_hash::FxHashMap;
pub use special::{Clocks, VERSION, now};
pub use table::Table;

use crate::text::{Bytes, decimal, set_single_byte_locale};

pub type Attributes = u16;

pub const INTEGER: Attributes = 1;
pub const NAMEREF: Attributes = 1 << 1;
pub const READONLY: Attributes = 1 << 2;
pub const TRACED: Attributes = 1 << 3;
pub const EXPORTED: Attributes = 1 << 4;
pub const CAPITALIZED: Attributes = 1 << 5;
pub const LOWERCASE: Attributes = 1 << 6;
pub const UPPERCASE: Attributes = 1 << 7;
/// An array that was declared and never assigned.
pub const UNASSIGNED: Attributes = 1 << 8;
/// The shell computes the value when it is asked for.
pub const COMPUTED: Attributes = 1 << 9;
/// An assignment in front of a function's call, which is to outlive the call.
const LASTING: Attributes = 1 << 10;

/// In the order in which `declare -p` shows them.
pub const ATTRIBUTE_LETTERS: [(u8, Attributes); 8] = [
    (b'i', INTEGER),
    (b'n', NAMEREF),
    (b'r', READONLY),
    (b't', TRACED),
    (b'x', EXPORTED),
    (b'c', CAPITALIZED),
    (b'l', LOWERCASE),
    (b'u', UPPERCASE),
];

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    Scalar(Bytes),
    Indexed(BTreeMap<i64, Bytes>),
    Associative(Box<Table>),
}

impl Value {
    pub fn list(values: impl IntoIterator<Item = Bytes>) -> Self {
        Self::Indexed((0..).zip(values).collect())
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Indexed(_) | Self::Associative(_))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Scalar(_) => 1,
            Self::Indexed(elements) => elements.len(),
            Self::Associative(table) => table.len(),
        }
    }

    /// The index after the last.
    pub fn end(&self) -> i64 {
        match self {
            Self::Indexed(elements) => elements
                .last_key_value()
                .map_or(0, |(index, _)| index.saturating_add(1)),
            _ => self.len() as i64,
        }
    }

    pub fn keys(&self) -> Vec<Bytes> {
        match self {
            Self::Unset => Vec::new(),
            Self::Scalar(_) => vec![b"0".to_vec()],
            Self::Indexed(elements) => elements.keys().copied().map(decimal).collect(),
            Self::Associative(table) => table.entries().map(|entry| entry.0.clone()).collect(),
        }
    }

    pub fn values(&self) -> Vec<Bytes> {
        match self {
            Self::Unset => Vec::new(),
            Self::Scalar(text) => vec![text.clone()],
            Self::Indexed(elements) => elements.values().cloned().collect(),
            Self::Associative(table) => table.entries().map(|entry| entry.1.clone()).collect(),
        }
    }

    /// Makes an array of a scalar, which becomes its element 0.
    pub fn make_array(&mut self, associative: bool) {
        if !self.is_array() {
            let values = self.values().into_iter();
            *self = if associative {
                Self::Associative(Box::new(values.map(|text| (b"0".to_vec(), text)).collect()))
            } else {
                Self::list(values)
            };
        }
    }
}

#[derive(Clone, Default)]
pub struct Variable {
    pub value: Value,
    pub attributes: Attributes,
    /// 0 for a global, and otherwise one more than the index of its scope.
    pub scope: usize,
}

impl Variable {
    pub fn has(&self, attributes: Attributes) -> bool {
        self.attributes & attributes != 0
    }

    pub fn is_set(&self) -> bool {
        !matches!(self.value, Value::Unset) && !self.has(UNASSIGNED) || self.has(COMPUTED)
    }

    pub fn scalar(&self) -> Option<&Bytes> {
        match &self.value {
            Value::Scalar(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Scope {
    /// Otherwise it holds the assignments in front of a command.
    is_function: bool,
    names: Vec<Box<str>>,
    /// What `local -` saved.
    options: Option<crate::options::Options>,
}

#[derive(Default)]
pub struct Variables {
    /// Each name's variables, from the outermost scope to the innermost.
    by_name: FxHashMap<Box<str>, Vec<Variable>>,
    scopes: Vec<Scope>,
    /// Entries of the environment whose names no variable can have. Children still get them.
    pub foreign: Vec<Bytes>,
    /// How far `getopts` is into a group of options. Any change of `OPTIND` resets it.
    pub option_offset: usize,
    /// Counts assignments to `PATH`. Each makes the shell forget where commands are.
    pub path_changes: u32,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.by_name.get(name)?.last()
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Variable> {
        self.by_name.get_mut(name)?.last_mut()
    }

    /// The visible variable, or else a new global.
    pub fn entry(&mut self, name: &str) -> &mut Variable {
        let scope = self.get(name).map_or(0, |variable| variable.scope);
        self.entry_in(name, scope)
    }

    pub fn entry_in(&mut self, name: &str, scope: usize) -> &mut Variable {
        let stack = self.by_name.entry(name.into()).or_default();
        let at = stack
            .binary_search_by_key(&scope, |variable| variable.scope)
            .unwrap_or_else(|at| {
                stack.insert(
                    at,
                    Variable {
                        scope,
                        ..Variable::default()
                    },
                );
                if scope > 0 {
                    self.scopes[scope - 1].names.push(name.into());
                }
                at
            });
        &mut stack[at]
    }

    /// Replaces the value of the visible variable, whatever its attributes.
    pub fn define(&mut self, name: &str, value: Value, attributes: Attributes) {
        let variable = self.entry(name);
        variable.value = value;
        variable.attributes = variable.attributes & !UNASSIGNED | attributes;
    }

    /// Takes the variables that hide the global `name` away, until `cover_global`.
    pub fn expose_global(&mut self, name: &str) -> Vec<Variable> {
        let stack = self.by_name.get_mut(name);
        stack.map_or_else(Vec::new, |stack| {
            stack.split_off(stack.partition_point(|variable| variable.scope == 0))
        })
    }

    pub fn cover_global(&mut self, name: &str, locals: Vec<Variable>) {
        self.by_name.entry(name.into()).or_default().extend(locals);
    }

    /// A local of the running function stays local, and any other uncovers what it hid.
    pub fn remove(&mut self, name: &str) {
        let local = self.function_scope();
        if let Some(stack) = self.by_name.get_mut(name)
            && let Some(removed) = stack.pop()
            && local == Some(removed.scope)
        {
            stack.push(Variable {
                scope: removed.scope,
                ..Variable::default()
            });
        }
        self.changed(name);
    }

    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    pub fn function_scope(&self) -> Option<usize> {
        self.scopes
            .iter()
            .rposition(|scope| scope.is_function)
            .map(|index| index + 1)
    }

    pub fn is_temporary(&self, variable: &Variable) -> bool {
        variable.scope > 0 && !self.scopes[variable.scope - 1].is_function
    }

    pub fn push_scope(&mut self, is_function: bool) -> usize {
        self.scopes.push(Scope {
            is_function,
            ..Scope::default()
        });
        self.scopes.len()
    }

    /// Returns the options to go back to, if `local -` asked for that.
    pub fn pop_scope(&mut self) -> Option<crate::options::Options> {
        let number = self.scopes.len();
        let scope = self.scopes.pop()?;
        for name in &scope.names {
            if let Some(stack) = self.by_name.get_mut(name) {
                stack.pop_if(|variable| variable.scope == number);
            }
            self.changed(name);
        }
        scope.options
    }

    pub fn save_options(&mut self, options: crate::options::Options) {
        if let Some(scope) = self.function_scope() {
            self.scopes[scope - 1].options.get_or_insert(options);
        }
    }

    /// Lets an assignment in front of the present command outlive it.
    pub fn persist(&mut self, name: &str) {
        let innermost = self.scopes.len();
        if self
            .get(name)
            .is_some_and(|variable| variable.scope == innermost && self.is_temporary(variable))
            && let Some(temporary) = self.by_name.get_mut(name).and_then(Vec::pop)
        {
            self.define(name, temporary.value, temporary.attributes & !LASTING);
        }
    }

    /// Likewise for one in front of a function that is running, once that has returned.
    pub fn persist_past_calls(&mut self, name: &str) {
        self.persist(name);
        if self
            .get(name)
            .is_some_and(|variable| self.is_temporary(variable))
        {
            self.entry(name).attributes |= LASTING;
        }
    }

    pub fn is_lasting(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|variable| variable.has(LASTING) && variable.scope == self.depth())
    }

    /// The visible variables, sorted by name.
    pub fn visible(&self) -> Vec<(&str, &Variable)> {
        let mut all: Vec<_> = self
            .by_name
            .iter()
            .filter_map(|(name, stack)| Some((&**name, stack.last()?)))
            .collect();
        all.sort_unstable_by_key(|entry| entry.0);
        all
    }

    /// Each `NAME=value` for a child.
    pub fn environment(&self) -> Vec<Bytes> {
        let exported = self.by_name.iter().filter_map(|(name, stack)| {
            let variable = stack
                .iter()
                .rfind(|variable| variable.has(EXPORTED) && variable.is_set())?;
            Some([name.as_bytes(), b"=", variable.scalar()?].concat())
        });
        exported.chain(self.foreign.iter().cloned()).collect()
    }

    /// Follows the variables that steer the shell itself.
    pub fn changed(&mut self, name: &str) {
        match name {
            "OPTIND" => self.option_offset = 0,
            "PATH" => self.path_changes = self.path_changes.wrapping_add(1),
            "LC_ALL" | "LC_CTYPE" | "LANG" => {
                let value = |name| self.get(name)?.scalar().filter(|value| !value.is_empty());
                let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(value);
                set_single_byte_locale(
                    locale.is_some_and(|locale| locale == b"C" || locale == b"POSIX"),
                );
            }
            _ => {}
        }
    }
}
