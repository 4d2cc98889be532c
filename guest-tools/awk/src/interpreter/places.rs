//! Reading and writing variables, fields and elements.

use std::rc::Rc;

use tapebox_toolkit::text;

use super::{Interpreter, Jump, Outcome};
use crate::array::{Array, Key};
use crate::ast::{Expr, Place, Variable, special};
use crate::value::Value;

/// More fields than this would not fit in memory.
const MOST_FIELDS: usize = 1 << 26;

/// A place whose subscripts have been evaluated.
pub(super) enum Target<'p> {
    Variable(Variable),
    FieldCount,
    Field(usize),
    Element(Rc<Array>, Key, &'p Place),
}

impl Interpreter<'_> {
    #[inline(always)]
    pub(super) fn slot(&mut self, variable: Variable) -> &mut Value {
        match variable {
            Variable::Global(slot) => &mut self.slots[slot],
            Variable::Local(index) => &mut self.slots[self.frame + index],
        }
    }

    #[inline]
    pub(super) fn variable(&mut self, variable: Variable) -> Outcome<Value> {
        self.slot(variable)
            .scalar()
            .ok_or_else(|| self.not_scalar(&Target::Variable(variable)))
    }

    #[inline]
    pub(super) fn set_variable(&mut self, variable: Variable, value: Value) -> Outcome {
        let slot = self.slot(variable);
        if slot.as_array().is_some() {
            return Err(self.not_scalar(&Target::Variable(variable)));
        }
        *slot = value;
        match variable {
            Variable::Global(slot) if special::is_setting(slot) => self.apply_setting(slot),
            _ => Ok(()),
        }
    }

    /// The number in a variable that can be changed where it lies.
    #[inline(always)]
    pub(super) fn plain_number(&mut self, place: &Place) -> Option<&mut f64> {
        match *place {
            Place::Variable(Variable::Global(slot)) if special::is_setting(slot) => None,
            Place::Variable(variable) => match self.slot(variable) {
                Value::Number(number) => Some(number),
                _ => None,
            },
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn field_number(&mut self, number: &Expr) -> Outcome<usize> {
        let number = self.number(number)?;
        if number <= -1.0 {
            return Err(self.fatal(format_args!("attempt to access field {}", number.trunc())));
        }
        Ok(number as usize)
    }

    #[inline(always)]
    pub(super) fn key(&mut self, subscript: &Expr) -> Outcome<Key> {
        let value = self.operand(subscript)?;
        Ok(Key::new(value, self.number_format()))
    }

    pub(super) fn locate<'p>(&mut self, place: &'p Place) -> Outcome<Target<'p>> {
        Ok(match place {
            Place::Variable(variable) => Target::Variable(*variable),
            Place::FieldCount => Target::FieldCount,
            Place::Field(number) => Target::Field(self.field_number(number)?),
            Place::Element(array, subscript) => {
                let key = self.key(subscript)?;
                Target::Element(self.array(array)?, key, array)
            }
        })
    }

    pub(super) fn load(&mut self, target: &Target) -> Outcome<Value> {
        match target {
            Target::Variable(variable) => self.variable(*variable),
            Target::FieldCount => Ok(self.record.field_count().into()),
            Target::Field(number) => Ok(self.record.field(*number)),
            Target::Element(array, key, _) => array
                .with(key, |element| element.scalar())
                .ok_or_else(|| self.not_scalar(target)),
        }
    }

    pub(super) fn store(&mut self, target: &Target, value: Value) -> Outcome {
        match *target {
            Target::Variable(variable) => self.set_variable(variable, value)?,
            Target::FieldCount if value.number() <= -1.0 => {
                return Err(self.fatal("NF set to negative value"));
            }
            Target::FieldCount if value.number() > MOST_FIELDS as f64 => {
                return Err(self.fatal("too many fields"));
            }
            Target::FieldCount => self.record.set_field_count(value.number() as usize),
            Target::Field(number) if number > MOST_FIELDS => {
                return Err(self.fatal("too many fields"));
            }
            Target::Field(number) => self.record.set_field(number, value),
            Target::Element(ref array, ref key, _) => {
                let stored = array.with(key, |element| {
                    element.as_array().is_none().then(|| *element = value)
                });
                stored.ok_or_else(|| self.not_scalar(target))?;
            }
        }
        Ok(())
    }

    /// Visits what a variable or an element holds, whether scalar or array.
    pub(super) fn inspect<T>(
        &mut self,
        target: &Target,
        visit: impl FnOnce(&mut Value) -> T,
    ) -> Outcome<T> {
        Ok(match target {
            Target::Variable(variable) => visit(self.slot(*variable)),
            Target::Element(array, key, _) => array.with(key, visit),
            _ => visit(&mut self.load(target)?),
        })
    }

    /// Evaluates an argument that may be an array.
    #[inline(never)]
    pub(super) fn argument(&mut self, argument: &Expr) -> Outcome<Value> {
        let Expr::Place(place) = argument else {
            return self.operand(argument);
        };
        if let Place::Variable(variable) = place {
            return Ok(self.slot(*variable).share());
        }
        let target = self.locate(place)?;
        self.inspect(&target, Value::share)
    }

    #[inline(always)]
    pub(super) fn array(&mut self, place: &Place) -> Outcome<Rc<Array>> {
        if let Place::Variable(variable) = place
            && let Some(array) = self.slot(*variable).as_array()
        {
            return Ok(array.clone());
        }
        self.make_array(place)
    }

    fn make_array(&mut self, place: &Place) -> Outcome<Rc<Array>> {
        let target = self.locate(place)?;
        self.inspect(&target, Value::make_array)?.ok_or_else(|| {
            let kind = if let Target::Variable(Variable::Local(_)) = target {
                "scalar parameter"
            } else {
                "scalar"
            };
            self.fatal(format_args!(
                "attempt to use {kind} `{}' as an array",
                self.describe(&target)
            ))
        })
    }

    #[cold]
    pub(super) fn not_scalar(&self, target: &Target) -> Jump {
        self.fatal(format_args!(
            "attempt to use array `{}' in a scalar context",
            self.describe(target)
        ))
    }

    fn describe(&self, target: &Target) -> String {
        match target {
            Target::Variable(variable) => self.name_of(&Place::Variable(*variable)).into(),
            Target::Element(_, key, array) => {
                format!("{}[\"{}\"]", self.name_of(array), text(&key.text()))
            }
            Target::FieldCount => "NF".into(),
            Target::Field(number) => format!("${number}"),
        }
    }

    fn name_of(&self, place: &Place) -> &str {
        match (place, self.function) {
            (Place::Variable(Variable::Global(slot)), _) => &self.program.globals[*slot],
            (Place::Variable(Variable::Local(index)), Some(function)) => {
                &function.parameters[*index]
            }
            (Place::Element(array, _), _) => self.name_of(array),
            _ => "",
        }
    }
}
