//! Evaluates arithmetic, in 64 bits that wrap around.

mod parse;

pub use parse::Expression;
use parse::{Binary, Mistake, Place, Step};

use crate::ast::{Arithmetic, Part};
use crate::options::{NOUNSET, POSIX};
use crate::quoting::push_escaped;
use crate::shell::{Flow, Interrupt, Shell};
use crate::text::{Bytes, decimal, is_name_byte, show, stack_is_low};
use crate::variables::Key;

const TOO_DEEP: Mistake = Mistake("expression recursion level exceeded", 0);

/// The value of text that is a plain decimal number, as most variables in arithmetic are.
fn plain_number(text: &[u8]) -> Option<i64> {
    let (sign, digits) = text
        .strip_prefix(b"-")
        .map_or((1, text), |digits| (-1, digits));
    if matches!(digits, [] | [b'0', _, ..]) || digits.len() > 18 {
        return None;
    }
    let add = |value: i64, byte: &u8| {
        byte.is_ascii_digit()
            .then(|| value * 10 + i64::from(byte - b'0'))
    };
    digits.iter().try_fold(0, add).map(|value| sign * value)
}

impl Shell {
    pub fn arithmetic(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        let [Part::Quoted(text) | Part::Literal(text)] = arithmetic.parts.as_slice() else {
            let text = self.expand_arithmetic(&arithmetic.parts)?;
            return self.evaluate(&text);
        };
        let expression = match arithmetic.compiled.get() {
            Some(expression) => expression,
            None => {
                let expression =
                    parse::parse(text).map_err(|mistake| self.arithmetic_error(text, &mistake))?;
                arithmetic.compiled.get_or_init(|| expression)
            }
        };
        self.compute(expression, text)
    }

    /// The text to evaluate. What is expanded inside a subscript is quoted, to stay one key.
    pub fn expand_arithmetic(&mut self, parts: &[Part]) -> Flow<Bytes> {
        let mut text = Vec::new();
        let mut depth = 0;
        for part in parts {
            match part {
                Part::Quoted(literal) | Part::Literal(literal) => {
                    for byte in literal {
                        depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
                    }
                    text.extend_from_slice(literal);
                }
                Part::DoubleQuoted(inner) if depth == 0 => {
                    text.extend(self.expand_arithmetic(inner)?)
                }
                _ => {
                    let expanded = self.expand_text(std::slice::from_ref(part))?;
                    let is_key = depth > 0 && !text.ends_with(b"['");
                    push_escaped(
                        &mut text,
                        &expanded,
                        if is_key { b"[]$`'\"\\" } else { b"" },
                    );
                }
            }
        }
        Ok(text)
    }

    pub fn evaluate(&mut self, text: &[u8]) -> Flow<i64> {
        if let Some(number) = plain_number(text) {
            return Ok(number);
        }
        let expression =
            parse::parse(text).map_err(|mistake| self.arithmetic_error(text, &mistake))?;
        self.compute(&expression, text)
    }

    fn arithmetic_error(&mut self, text: &[u8], &Mistake(message, at): &Mistake) -> Interrupt {
        let mut end = text.len();
        if message.contains("base") || message.starts_with("invalid") {
            end = at
                + text[at..]
                    .iter()
                    .take_while(|&&byte| is_name_byte(byte) || byte == b'#')
                    .count();
        }
        let (whole, token) = (show(text[..end].trim_ascii_start()), show(&text[at..end]));
        let message = format!("{whole}: {message} (error token is \"{token}\")");
        if self.options.has(POSIX) && self.builtin.is_empty() {
            return self.fatal(message);
        }
        self.complain(message);
        Interrupt::Abort
    }

    fn compute(&mut self, expression: &Expression, text: &[u8]) -> Flow<i64> {
        if stack_is_low() {
            return Err(self.arithmetic_error(text, &TOO_DEEP));
        }
        Ok(match expression {
            Expression::Number(number) => *number,
            Expression::Variable(place) => {
                let (name, key) = self.locate(&place.name, place.subscript.as_deref())?;
                self.number_in(&name, key.as_ref())?
            }
            Expression::Unary(sign, operand) => {
                let value = self.compute(operand, text)?;
                match sign {
                    b'-' => value.wrapping_neg(),
                    b'!' => (value == 0).into(),
                    b'~' => !value,
                    _ => value,
                }
            }
            Expression::Chain(first, steps) => {
                let first = self.compute(first, text)?;
                steps
                    .iter()
                    .try_fold(first, |left, step| self.apply(left, step, text))?
            }
            Expression::Choice(operands) => {
                let chosen = if self.compute(&operands[0], text)? != 0 {
                    1
                } else {
                    2
                };
                self.compute(&operands[chosen], text)?
            }
            Expression::Assign(place, step) if step.operator == Binary::Second => {
                let value = self.compute(&step.operand, text)?;
                let (name, key) = self.locate(&place.name, place.subscript.as_deref())?;
                self.store(&name, key, decimal(value), false)?;
                value
            }
            Expression::Assign(place, step) => {
                self.update(place, |shell, old| shell.apply(old, step, text))?
            }
            Expression::Increment { place, by, prefix } => {
                let new = self.update(place, |_, old| Ok(old.wrapping_add(*by)))?;
                if *prefix { new } else { new.wrapping_sub(*by) }
            }
        })
    }

    fn update(
        &mut self,
        place: &Place,
        change: impl FnOnce(&mut Self, i64) -> Flow<i64>,
    ) -> Flow<i64> {
        let (name, key) = self.locate(&place.name, place.subscript.as_deref())?;
        let old = self.number_in(&name, key.as_ref())?;
        let new = change(self, old)?;
        self.store(&name, key, decimal(new), false)?;
        Ok(new)
    }

    fn number_in(&mut self, name: &str, key: Option<&Key>) -> Flow<i64> {
        let Some(text) = self.element(name, key) else {
            if self.options.has(NOUNSET)
                && !self
                    .variables
                    .get(name)
                    .is_some_and(|variable| variable.is_set())
            {
                return Err(self.unbound(name));
            }
            return Ok(0);
        };
        if let Some(number) = plain_number(&text) {
            return Ok(number);
        }
        let text = text.into_owned();
        if self.arithmetic_depth == 1024 {
            return Err(self.arithmetic_error(&text, &TOO_DEEP));
        }
        self.arithmetic_depth += 1;
        let value = self.evaluate(&text);
        self.arithmetic_depth -= 1;
        value
    }

    fn apply(&mut self, left: i64, step: &Step, text: &[u8]) -> Flow<i64> {
        match step.operator {
            Binary::Or if left != 0 => return Ok(1),
            Binary::And if left == 0 => return Ok(0),
            _ => {}
        }
        let right = self.compute(&step.operand, text)?;
        Ok(match step.operator {
            Binary::Second => right,
            Binary::Or | Binary::And => (right != 0).into(),
            Binary::BitOr => left | right,
            Binary::BitXor => left ^ right,
            Binary::BitAnd => left & right,
            Binary::Equal => (left == right).into(),
            Binary::Unequal => (left != right).into(),
            Binary::Less => (left < right).into(),
            Binary::LessOrEqual => (left <= right).into(),
            Binary::Greater => (left > right).into(),
            Binary::GreaterOrEqual => (left >= right).into(),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => left.wrapping_shr(right as u32),
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide | Binary::Remainder if right == 0 => {
                return Err(self.arithmetic_error(text, &Mistake("division by 0", step.at)));
            }
            Binary::Divide => left.wrapping_div(right),
            Binary::Remainder => left.wrapping_rem(right),
            Binary::Power if right < 0 => {
                return Err(
                    self.arithmetic_error(text, &Mistake("exponent less than 0", step.at + 1))
                );
            }
            Binary::Power => (0..63).rev().fold(1i64, |power, bit| {
                power
                    .wrapping_mul(power)
                    .wrapping_mul(if right >> bit & 1 == 1 { left } else { 1 })
            }),
        })
    }
}
