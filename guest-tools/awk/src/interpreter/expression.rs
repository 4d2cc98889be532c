//! Evaluates expressions. There is an entry for each kind of result, so that numbers, conditions and
//! pieces of text need no [`Value`]. The recursive functions keep their stack frames small.

use std::cmp::Ordering;
use std::rc::Rc;

use super::places::Target;
use super::{Interpreter, Outcome};
use crate::ast::{Expr, Operator, Place, Variable, special};
use crate::regex::Pattern;
use crate::value::Value;
use crate::{characters, number};

/// How many patterns that were made from strings stay compiled.
const CACHED_PATTERNS: usize = 2000;

impl Expr {
    fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Number(_)
                | Self::Arithmetic(..)
                | Self::Modify(..)
                | Self::PostIncrement(..)
                | Self::Negate(_)
        )
    }
}

impl Interpreter<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expr) -> Outcome<Value> {
        match expression {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Place(Place::Variable(variable)) => self.variable(*variable),
            Expr::Place(place) => self.read(place),
            Expr::Group(inner) => self.evaluate(inner),
            Expr::List(_) | Expr::Concatenate(_) => self.join(expression),
            Expr::Assign(place, value) => self.assign(place, value),
            Expr::Append(variable, parts) => self
                .append(*variable, parts)
                .and_then(|()| self.variable(*variable)),
            Expr::Conditional(parts) => {
                let chosen = if self.test(&parts[0])? {
                    &parts[1]
                } else {
                    &parts[2]
                };
                self.operand(chosen)
            }
            Expr::Call(index, arguments) => self.call(*index, arguments),
            Expr::IndirectCall(name, arguments) => self.call_indirectly(*name, arguments),
            Expr::Builtin(builtin, arguments) => self.builtin(*builtin, arguments),
            Expr::Getline(source, place) => self
                .getline(source.as_ref(), place.as_ref())
                .map(Value::Number),
            Expr::Number(_)
            | Expr::Arithmetic(..)
            | Expr::Modify(..)
            | Expr::PostIncrement(..)
            | Expr::Negate(_) => self.number(expression).map(Value::Number),
            Expr::Regex(_)
            | Expr::Compare(..)
            | Expr::Matches(..)
            | Expr::In(..)
            | Expr::And(..)
            | Expr::Or(..)
            | Expr::Not(_) => self
                .test(expression)
                .map(|holds| Value::Number(holds.into())),
        }
    }

    /// Like [`Interpreter::evaluate`], with one call fewer for numbers. Calls are dear in wasm.
    #[inline(always)]
    pub(super) fn operand(&mut self, expression: &Expr) -> Outcome<Value> {
        match self.ready_number(expression) {
            Some(number) => Ok(Value::Number(number)),
            None if expression.is_number() => self.calculate(expression).map(Value::Number),
            None => self.evaluate(expression),
        }
    }

    /// The value of a constant or a variable, if it is a number.
    #[inline(always)]
    fn ready_number(&mut self, expression: &Expr) -> Option<f64> {
        match expression {
            Expr::Number(number) => Some(*number),
            Expr::Place(Place::Variable(variable)) => match self.slot(*variable) {
                Value::Number(number) => Some(*number),
                _ => None,
            },
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn number(&mut self, expression: &Expr) -> Outcome<f64> {
        match self.ready_number(expression) {
            Some(number) => Ok(number),
            None => self.calculate(expression),
        }
    }

    fn calculate(&mut self, expression: &Expr) -> Outcome<f64> {
        match expression {
            Expr::Arithmetic(left, operator, right) => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                operator
                    .apply(left, right)
                    .ok_or_else(|| self.divided_by_zero(*operator, ""))
            }
            Expr::Modify(place, operator, operand) => {
                let operand = self.number(operand)?;
                self.modify(place, *operator, operand).map(|(_, new)| new)
            }
            Expr::PostIncrement(place, step) => {
                self.modify(place, Operator::Add, *step).map(|(old, _)| old)
            }
            Expr::Negate(operand) => Ok(-self.number(operand)?),
            Expr::Place(Place::Field(field)) => {
                let field = self.field_number(field)?;
                Ok(self
                    .record
                    .unchanged(field)
                    .map(number::leading)
                    .unwrap_or_else(|| self.record.field(field).number()))
            }
            _ => Ok(self.evaluate(expression)?.number()),
        }
    }

    #[cold]
    fn divided_by_zero(&self, operator: Operator, suffix: &str) -> super::Jump {
        match (operator, suffix) {
            (Operator::Divide, "") => self.fatal("division by zero attempted"),
            (Operator::Divide, _) => self.fatal("division by zero attempted in `/='"),
            _ => self.fatal(format_args!("division by zero attempted in `%{suffix}'")),
        }
    }

    /// Returns the old number and the new.
    #[inline(always)]
    fn modify(&mut self, place: &Place, operator: Operator, operand: f64) -> Outcome<(f64, f64)> {
        if let Some(number) = self.plain_number(place)
            && let Some(new) = operator.apply(*number, operand)
        {
            return Ok((std::mem::replace(number, new), new));
        }
        self.modify_any(place, operator, operand)
    }

    #[inline(never)]
    fn modify_any(
        &mut self,
        place: &Place,
        operator: Operator,
        operand: f64,
    ) -> Outcome<(f64, f64)> {
        let target = self.locate(place)?;
        let in_place = |element: &mut Value| {
            let Value::Number(number) = element else {
                return None;
            };
            let new = operator.apply(*number, operand)?;
            Some((std::mem::replace(number, new), new))
        };
        if let Target::Element(array, key, _) = &target
            && let Some(change) = array.with(key, in_place)
        {
            return Ok(change);
        }
        let old = self.load(&target)?.number();
        let new = operator
            .apply(old, operand)
            .ok_or_else(|| self.divided_by_zero(operator, "="))?;
        self.store(&target, Value::Number(new))?;
        Ok((old, new))
    }

    /// Evaluates an expression whose value nothing needs.
    #[inline(always)]
    pub(super) fn perform(&mut self, expression: &Expr) -> Outcome {
        match expression {
            Expr::Append(variable, parts) => self.append(*variable, parts),
            Expr::Assign(Place::Variable(variable), value) => {
                let value = self.operand(value)?;
                self.set_variable(*variable, value)
            }
            Expr::Assign(place, value) => {
                let value = self.operand(value)?;
                self.write(place, value)
            }
            _ if expression.is_number() => self.number(expression).map(drop),
            _ => self.evaluate(expression).map(drop),
        }
    }

    #[inline(never)]
    fn read(&mut self, place: &Place) -> Outcome<Value> {
        if let Place::Field(field) = place {
            let field = self.field_number(field)?;
            return Ok(self.record.field(field));
        }
        let target = self.locate(place)?;
        self.load(&target)
    }

    #[inline(never)]
    fn assign(&mut self, place: &Place, value: &Expr) -> Outcome<Value> {
        let value = self.evaluate(value)?;
        self.write(place, value.clone())?;
        Ok(value)
    }

    #[inline(never)]
    fn write(&mut self, place: &Place, value: Value) -> Outcome {
        let target = self.locate(place)?;
        self.store(&target, value)
    }

    #[inline(never)]
    fn append(&mut self, variable: Variable, parts: &[Expr]) -> Outcome {
        let start = self.variable(variable)?;
        let mut tail = self.take_buffer();
        parts
            .iter()
            .try_for_each(|part| self.push_text(part, &mut tail))?;
        // Without the variable's reference, the buffer is ours alone and grows without a copy.
        self.set_variable(variable, Value::Unset)?;
        let mut text = match start {
            Value::Buffer(text) => text,
            other => Rc::new(other.text(self.number_format()).into_owned()),
        };
        Rc::make_mut(&mut text).extend_from_slice(&tail);
        self.return_buffer(tail);
        self.set_variable(variable, Value::Buffer(text))
    }

    #[inline(never)]
    fn join(&mut self, expression: &Expr) -> Outcome<Value> {
        self.check_stack()?;
        let mut text = self.take_buffer();
        self.push_text(expression, &mut text)?;
        let value = Value::string(&text);
        self.return_buffer(text);
        Ok(value)
    }

    pub(super) fn text(&mut self, expression: &Expr) -> Outcome<Rc<[u8]>> {
        Ok(self.evaluate(expression)?.into_text(self.number_format()))
    }

    /// A value whose [`Value::stored_text`] is its text.
    pub(super) fn string(&mut self, expression: &Expr) -> Outcome<Value> {
        Ok(match self.evaluate(expression)? {
            number @ Value::Number(_) => Value::String(number.into_text(self.number_format())),
            other => other,
        })
    }

    fn push_text(&mut self, expression: &Expr, out: &mut Vec<u8>) -> Outcome {
        if let Some(value) = self.push_unless_value(expression, out)? {
            value.push_to(out, self.number_format());
        }
        Ok(())
    }

    /// Writes text that need not become a value first. Returns any other value, to be formatted.
    pub(super) fn push_unless_value(
        &mut self,
        expression: &Expr,
        out: &mut Vec<u8>,
    ) -> Outcome<Option<Value>> {
        match expression {
            Expr::Constant(value) => out.extend_from_slice(value.stored_text()),
            Expr::Concatenate(parts) => parts
                .iter()
                .try_for_each(|part| self.push_text(part, out))?,
            Expr::List(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    if index > 0 {
                        self.slots[special::SUBSEP].push_to(out, self.number_format());
                    }
                    self.push_text(part, out)?;
                }
            }
            Expr::Place(Place::Field(field)) => {
                let field = self.field_number(field)?;
                match self.record.unchanged(field) {
                    Some(text) => out.extend_from_slice(text),
                    None => return Ok(Some(self.record.field(field))),
                }
            }
            _ => return self.evaluate(expression).map(Some),
        }
        Ok(None)
    }

    pub(super) fn test(&mut self, expression: &Expr) -> Outcome<bool> {
        match expression {
            Expr::Regex(pattern) => Ok(pattern
                .regex(self.record.ignore_case)
                .is_match(self.record.whole())),
            Expr::Compare(left, comparison, right) => {
                let order = match (self.ready_number(left), self.ready_number(right)) {
                    (Some(left), Some(right)) => left.partial_cmp(&right),
                    _ => self.compare(left, right)?,
                };
                Ok(comparison.holds(order))
            }
            Expr::Matches(subject, pattern) => self.matches(subject, pattern),
            Expr::In(subscript, array) => self.contains(array, subscript),
            Expr::And(left, right) => Ok(self.test(left)? && self.test(right)?),
            Expr::Or(left, right) => Ok(self.test(left)? || self.test(right)?),
            Expr::Not(operand) => Ok(!self.test(operand)?),
            _ => Ok(self.evaluate(expression)?.is_true()),
        }
    }

    #[inline(never)]
    fn contains(&mut self, array: &Place, subscript: &Expr) -> Outcome<bool> {
        let key = self.key(subscript)?;
        Ok(self.array(array)?.get(&key).is_some())
    }

    #[inline(never)]
    fn matches(&mut self, subject: &Expr, pattern: &Expr) -> Outcome<bool> {
        let subject = self.string(subject)?;
        Ok(self
            .pattern(pattern)?
            .regex(self.record.ignore_case)
            .is_match(subject.stored_text()))
    }

    #[inline(never)]
    fn compare(&mut self, left: &Expr, right: &Expr) -> Outcome<Option<Ordering>> {
        if left.is_number() && right.is_number() {
            return Ok(self.number(left)?.partial_cmp(&self.number(right)?));
        }
        if let (Expr::Place(Place::Field(field)), Expr::Constant(Value::String(text))) =
            (left, right)
            && let Expr::Number(field @ 0.0..) = **field
            && !self.record.ignore_case
            && let Some(field) = self.record.unchanged(field as usize)
        {
            return Ok(Some(field.cmp(text)));
        }
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        Ok(self.order(&left, &right))
    }

    #[inline]
    pub(super) fn order(&self, left: &Value, right: &Value) -> Option<Ordering> {
        if let Some(right) = right.comparable()
            && let Some(left) = left.comparable()
        {
            return left.partial_cmp(&right);
        }
        Some(self.order_texts(
            &left.text(self.number_format()),
            &right.text(self.number_format()),
        ))
    }

    pub(super) fn order_texts(&self, left: &[u8], right: &[u8]) -> Ordering {
        if self.record.ignore_case {
            characters::to_lower(left).cmp(&characters::to_lower(right))
        } else {
            left.cmp(right)
        }
    }

    /// Evaluates an expression that stands where a pattern is expected.
    pub(super) fn pattern(&mut self, expression: &Expr) -> Outcome<Rc<Pattern>> {
        if let Expr::Regex(pattern) = expression {
            return Ok(pattern.clone());
        }
        let source = self.text(expression)?;
        self.compile(source)
    }

    pub(super) fn compile(&mut self, source: Rc<[u8]>) -> Outcome<Rc<Pattern>> {
        if let Some(pattern) = self.patterns.get(&source) {
            return Ok(pattern.clone());
        }
        let pattern = Pattern::new(source.clone())
            .map_err(|message| self.fatal(format_args!("invalid regexp: {message}")))?;
        pattern
            .doubtful_escapes()
            .for_each(|message| self.warn(message));
        if self.patterns.len() == CACHED_PATTERNS {
            self.patterns.clear();
        }
        self.patterns.insert(source, pattern.clone());
        Ok(pattern)
    }
}
