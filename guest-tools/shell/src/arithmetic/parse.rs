//! Parses arithmetic expressions.

use tapebox_toolkit::take_while;

use crate::ast::Subscript;
use crate::parser::parse_subscript;
use crate::text::{MOST_NESTING, is_name_byte, leading_name, stack_is_low};

pub enum Expression {
    Number(i64),
    Variable(Place),
    /// One of `-+!~`.
    Unary(u8, Box<Expression>),
    /// Operators applied from left to right, kept flat so that a long sum needs no deep recursion.
    Chain(Box<Expression>, Vec<Step>),
    Choice(Box<[Expression; 3]>),
    Assign(Place, Box<Step>),
    Increment {
        place: Place,
        by: i64,
        prefix: bool,
    },
}

pub struct Place {
    pub name: String,
    pub subscript: Option<Box<Subscript>>,
}

pub struct Step {
    pub operator: Binary,
    pub operand: Expression,
    /// Where the operand starts, for messages.
    pub at: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    /// The comma, and plain assignment.
    Second,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// A message, and where the offending token starts.
pub struct Mistake(pub &'static str, pub usize);

type Parsed<T = Expression> = Result<T, Mistake>;

pub fn parse(text: &[u8]) -> Parsed {
    let mut parser = Parser {
        text,
        at: 0,
        previous: 0,
        depth: 0,
    };
    if parser.rest().is_empty() {
        return Ok(Expression::Number(0));
    }
    let expression = parser.sequence()?;
    let message = match parser.rest() {
        [] => return Ok(expression),
        [b'=', ..] | [_, b'=', ..] => "attempted assignment to non-variable",
        [byte, ..] if is_name_byte(*byte) || b"():!~".contains(byte) => {
            "syntax error in expression"
        }
        _ => "syntax error: invalid arithmetic operator",
    };
    Err(Mistake(message, parser.at))
}

/// The operator that `text` starts with, its length and its precedence.
fn binary(text: &[u8]) -> Option<(Binary, usize, u8)> {
    Some(match text {
        [b'|', b'|', ..] => (Binary::Or, 2, 1),
        [b'&', b'&', ..] => (Binary::And, 2, 2),
        [b'|', ..] => (Binary::BitOr, 1, 3),
        [b'^', ..] => (Binary::BitXor, 1, 4),
        [b'&', ..] => (Binary::BitAnd, 1, 5),
        [b'=', b'=', ..] => (Binary::Equal, 2, 6),
        [b'!', b'=', ..] => (Binary::Unequal, 2, 6),
        [b'<', b'<', ..] => (Binary::ShiftLeft, 2, 8),
        [b'>', b'>', ..] => (Binary::ShiftRight, 2, 8),
        [b'<', b'=', ..] => (Binary::LessOrEqual, 2, 7),
        [b'>', b'=', ..] => (Binary::GreaterOrEqual, 2, 7),
        [b'<', ..] => (Binary::Less, 1, 7),
        [b'>', ..] => (Binary::Greater, 1, 7),
        [b'+', ..] => (Binary::Add, 1, 9),
        [b'-', ..] => (Binary::Subtract, 1, 9),
        [b'*', b'*', ..] => (Binary::Power, 2, 11),
        [b'*', ..] => (Binary::Multiply, 1, 10),
        [b'/', ..] => (Binary::Divide, 1, 10),
        [b'%', ..] => (Binary::Remainder, 1, 10),
        _ => return None,
    })
}

/// The assignment operator that `text` starts with, and its length.
fn assignment(text: &[u8]) -> Option<(Binary, usize)> {
    match binary(text) {
        Some((operator, length, 3..=5 | 8..=10)) if text.get(length) == Some(&b'=') => {
            Some((operator, length + 1))
        }
        None if text.starts_with(b"=") => Some((Binary::Second, 1)),
        _ => None,
    }
}

fn number(token: &[u8]) -> Result<i64, &'static str> {
    let (base, digits) = match token {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', ..] if token.contains(&b'#') => return Err("invalid number"),
        [b'0', digits @ ..] => (8, digits),
        _ => match crate::text::split_once(token, b'#') {
            Some((_, [])) => return Err("invalid integer constant"),
            Some((base, digits)) => (number(base)?, digits),
            None => (10, token),
        },
    };
    if !(2..=64).contains(&base) {
        return Err("invalid arithmetic base");
    }
    digits.iter().try_fold(0i64, |value, &byte| {
        let digit = i64::from(match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base <= 36 { 10 } else { 36 },
            b'@' => 62,
            b'_' => 63,
            _ => return Err("invalid number"),
        });
        if digit >= base {
            Err("value too great for base")
        } else {
            Ok(value.wrapping_mul(base).wrapping_add(digit))
        }
    })
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the last token started.
    previous: usize,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn rest(&mut self) -> &'a [u8] {
        let mut rest = &self.text[self.at..];
        take_while(&mut rest, |byte| matches!(byte, b' ' | b'\t' | b'\n'));
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, length: usize) {
        self.previous = self.at;
        self.at += length;
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest().first() == Some(&byte);
        if found {
            self.take(1);
        }
        found
    }

    fn mistake<T>(&mut self, message: &'static str) -> Parsed<T> {
        Err(Mistake(
            message,
            if self.rest().is_empty() {
                self.previous
            } else {
                self.at
            },
        ))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MOST_NESTING || stack_is_low() {
            return self.mistake("expression recursion level exceeded");
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn step(&mut self, operator: Binary, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed<Step> {
        self.rest();
        Ok(Step {
            operator,
            at: self.at,
            operand: self.nested(parse)?,
        })
    }

    fn sequence(&mut self) -> Parsed {
        let first = self.assignment()?;
        let mut steps = Vec::new();
        while self.eat(b',') {
            steps.push(self.step(Binary::Second, Self::assignment)?);
        }
        Ok(chain(first, steps))
    }

    fn assignment(&mut self) -> Parsed {
        match (self.choice()?, assignment(self.rest())) {
            (Expression::Variable(place), Some((operator, length))) => {
                self.take(length);
                Ok(Expression::Assign(
                    place,
                    Box::new(self.step(operator, Self::assignment)?),
                ))
            }
            (other, _) => Ok(other),
        }
    }

    fn choice(&mut self) -> Parsed {
        let condition = self.operators(1)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let then = self.nested(Self::sequence)?;
        if !self.eat(b':') {
            return self.mistake("`:' expected for conditional expression");
        }
        Ok(Expression::Choice(Box::new([
            condition,
            then,
            self.nested(Self::choice)?,
        ])))
    }

    fn operators(&mut self, lowest: u8) -> Parsed {
        let first = self.unary()?;
        let mut steps = Vec::new();
        while let Some((operator, length, precedence)) = binary(self.rest())
            && precedence >= lowest
            && assignment(self.rest()).is_none()
        {
            self.take(length);
            let tighter = precedence + u8::from(operator != Binary::Power);
            steps.push(self.step(operator, |parser| parser.operators(tighter))?);
        }
        Ok(chain(first, steps))
    }

    fn increment(&mut self) -> Option<i64> {
        match self.rest() {
            [b'+', b'+', ..] => Some(1),
            [b'-', b'-', ..] => Some(-1),
            _ => None,
        }
    }

    fn unary(&mut self) -> Parsed {
        let rest = self.rest();
        if let Some(by) = self.increment()
            && !leading_name(rest[2..].trim_ascii_start()).is_empty()
        {
            self.take(2);
            return Ok(Expression::Increment {
                place: self.place()?,
                by,
                prefix: true,
            });
        }
        match rest.first() {
            Some(&sign @ (b'-' | b'+' | b'!' | b'~')) => {
                self.take(1);
                Ok(Expression::Unary(sign, Box::new(self.nested(Self::unary)?)))
            }
            Some(b'(') => {
                self.take(1);
                let inner = self.nested(Self::sequence)?;
                if self.eat(b')') {
                    Ok(inner)
                } else {
                    self.mistake("missing `)'")
                }
            }
            Some(b'0'..=b'9') => {
                let length = rest
                    .iter()
                    .take_while(|&&byte| is_name_byte(byte) || b"#@".contains(&byte))
                    .count();
                self.take(length);
                number(&rest[..length])
                    .map(Expression::Number)
                    .map_err(|message| Mistake(message, self.previous))
            }
            Some(&byte) if is_name_byte(byte) => {
                let place = self.place()?;
                let Some(by) = self.increment() else {
                    return Ok(Expression::Variable(place));
                };
                self.take(2);
                Ok(Expression::Increment {
                    place,
                    by,
                    prefix: false,
                })
            }
            _ => self.mistake("syntax error: operand expected"),
        }
    }

    fn place(&mut self) -> Parsed<Place> {
        let name = leading_name(self.rest()).to_owned();
        self.take(name.len());
        let mut subscript = None;
        if self.text.get(self.at) == Some(&b'[') {
            let (parsed, length) = parse_subscript(&self.text[self.at..])
                .ok_or(Mistake("bad array subscript", self.previous))?;
            self.at += length;
            subscript = Some(Box::new(parsed));
        }
        Ok(Place { name, subscript })
    }
}

fn chain(first: Expression, steps: Vec<Step>) -> Expression {
    if steps.is_empty() {
        first
    } else {
        Expression::Chain(Box::new(first), steps)
    }
}
