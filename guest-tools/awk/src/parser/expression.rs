use std::rc::Rc;

use super::{Parsed, Parser};
use crate::ast::{Channel, Comparison, Expr, Operator, Place, Variable, special};
use crate::builtin::Builtin;
use crate::lexer::Token;
use crate::regex::Pattern;
use crate::value::Value;

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Conditional,
    Or,
    And,
    In,
    Match,
    Comparison,
    Pipe,
    Concatenation,
    Sum,
    Product,
    Power,
}

fn operator(symbol: &str) -> Option<Operator> {
    Some(match symbol {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "^" | "**" => Operator::Power,
        _ => return None,
    })
}

fn comparison(symbol: &str) -> Option<Comparison> {
    Some(match symbol {
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        "==" => Comparison::Equal,
        "!=" => Comparison::NotEqual,
        ">=" => Comparison::GreaterOrEqual,
        ">" => Comparison::Greater,
        _ => return None,
    })
}

fn assignment(place: Place, mut value: Expr) -> Expr {
    if let (Place::Variable(target), Expr::Concatenate(parts)) = (&place, &mut value)
        && matches!(parts[0], Expr::Place(Place::Variable(first)) if first == *target)
        && !matches!(target, Variable::Global(slot) if special::is_setting(*slot))
    {
        return Expr::Append(*target, parts.split_off(1));
    }
    Expr::Assign(place, value.into())
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.binary(Level::Conditional)
    }

    pub(super) fn concatenation(&mut self) -> Parsed<Expr> {
        self.binary(Level::Concatenation)
    }

    pub(super) fn expressions(&mut self) -> Parsed<Vec<Expr>> {
        let mut list = vec![self.expression()?];
        while self.accept_continuing(",") {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    /// The expressions up to a closing bracket, among which `>` compares even in `print`.
    fn enclosed(&mut self, close: &'static str) -> Parsed<Vec<Expr>> {
        let print_start = self.print_start.take();
        let list = self.expressions()?;
        self.print_start = print_start;
        self.expect(close)?;
        Ok(list)
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        self.expect("(")?;
        if self.accept(")") {
            Ok(Vec::new())
        } else {
            self.enclosed(")")
        }
    }

    /// The level of the operator that comes next. Concatenation has no symbol.
    fn next_level(&self) -> Option<Level> {
        Some(match self.lexer.token {
            Token::Symbol(">" | "|" | "|&") if self.print_start.is_some() => return None,
            Token::Symbol("?") => Level::Conditional,
            Token::Symbol("||") => Level::Or,
            Token::Symbol("&&") => Level::And,
            Token::Symbol("in") => Level::In,
            Token::Symbol("~" | "!~") => Level::Match,
            Token::Symbol(symbol) if comparison(symbol).is_some() => Level::Comparison,
            Token::Symbol("|" | "|&") => Level::Pipe,
            Token::Symbol("+" | "-") => Level::Sum,
            Token::Symbol("*" | "/" | "%") => Level::Product,
            Token::Symbol("^" | "**") => Level::Power,
            Token::Symbol("$" | "(" | "!" | "++" | "--" | "@" | "getline")
            | Token::Number(_)
            | Token::String(_)
            | Token::Name(_) => Level::Concatenation,
            _ => return None,
        })
    }

    fn binary(&mut self, loosest: Level) -> Parsed<Expr> {
        self.nested(|parser| {
            let mut left = parser.unary()?;
            while let Some(level) = parser.next_level().filter(|&level| level >= loosest) {
                parser.deepen()?;
                left = match parser.lexer.token {
                    Token::Symbol(symbol) if level != Level::Concatenation => {
                        parser.lexer.advance();
                        parser.infix(left.into(), symbol, level)?
                    }
                    _ => parser.concatenate(left)?,
                };
            }
            Ok(left)
        })
    }

    fn concatenate(&mut self, first: Expr) -> Parsed<Expr> {
        let mut parts = vec![first];
        while self.next_level() == Some(Level::Concatenation) {
            parts.push(self.binary(Level::Sum)?);
        }
        Ok(Expr::Concatenate(parts))
    }

    fn infix(&mut self, left: Box<Expr>, symbol: &str, level: Level) -> Parsed<Expr> {
        if level <= Level::And {
            self.skip_newlines();
        }
        if let Some(comparison) = comparison(symbol) {
            return Ok(Expr::Compare(
                left,
                comparison,
                self.binary(Level::Pipe)?.into(),
            ));
        }
        if let Some(operator) = operator(symbol) {
            let right = self.binary(if level == Level::Sum {
                Level::Product
            } else {
                Level::Power
            })?;
            return match (operator, &*left, &right) {
                (Operator::Divide, Expr::Number(_), Expr::Number(0.0)) => {
                    Err(self.error("division by zero attempted"))
                }
                (Operator::Remainder, Expr::Number(_), Expr::Number(0.0)) => {
                    Err(self.error("division by zero attempted in `%'"))
                }
                _ => Ok(Expr::Arithmetic(left, operator, right.into())),
            };
        }
        Ok(match symbol {
            "?" => {
                let then = self.expression()?;
                self.expect(":")?;
                self.skip_newlines();
                Expr::Conditional([*left, then, self.expression()?].into())
            }
            "||" => Expr::Or(left, self.binary(Level::And)?.into()),
            "&&" => Expr::And(left, self.binary(Level::In)?.into()),
            "in" => Expr::In(left, self.named_place()?),
            "~" => Expr::Matches(left, self.binary(Level::Comparison)?.into()),
            "!~" => Expr::Not(Expr::Matches(left, self.binary(Level::Comparison)?.into()).into()),
            _ => {
                self.expect("getline")?;
                let channel = if symbol == "|" {
                    Channel::Pipe
                } else {
                    Channel::Coprocess
                };
                Expr::Getline(Some((channel, left)), self.getline_target()?)
            }
        })
    }

    pub(super) fn unary(&mut self) -> Parsed<Expr> {
        match self.prefixed(|parser| parser.binary(Level::Power))? {
            Some(expression) => Ok(expression),
            None if self.is_at_place() => self.place_operation(),
            None => self.primary(),
        }
    }

    /// Parses a prefix operator, if one is next.
    fn prefixed(&mut self, operand: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Option<Expr>> {
        let Token::Symbol(symbol @ ("!" | "-" | "+" | "++" | "--")) = self.lexer.token else {
            return Ok(None);
        };
        self.lexer.advance();
        Ok(Some(match symbol {
            "++" => Expr::Modify(self.place()?, Operator::Add, Expr::Number(1.0).into()),
            "--" => Expr::Modify(self.place()?, Operator::Subtract, Expr::Number(1.0).into()),
            _ => match (symbol, operand(self)?) {
                ("!", operand) => Expr::Not(operand.into()),
                ("-", Expr::Number(number)) => Expr::Number(-number),
                ("-", operand) => Expr::Negate(operand.into()),
                (_, Expr::Number(number)) => Expr::Number(number),
                (_, operand) => {
                    Expr::Arithmetic(operand.into(), Operator::Multiply, Expr::Number(1.0).into())
                }
            },
        }))
    }

    fn is_at_place(&self) -> bool {
        match self.lexer.token {
            Token::Name(name) if self.parameters.iter().any(|parameter| parameter == name) => true,
            Token::Name(name) => {
                !self.lexer.touches_parenthesis() && Builtin::named(name).is_none()
            }
            _ => self.is_at("$"),
        }
    }

    /// A place, with the assignment or increment that follows it.
    fn place_operation(&mut self) -> Parsed<Expr> {
        let place = self.place()?;
        let Token::Symbol(symbol) = self.lexer.token else {
            return Ok(Expr::Place(place));
        };
        if let Some(operator) = symbol.strip_suffix('=').and_then(operator) {
            self.lexer.advance();
            return Ok(Expr::Modify(place, operator, self.expression()?.into()));
        }
        Ok(if self.accept("=") {
            assignment(place, self.expression()?)
        } else if self.accept("++") {
            Expr::PostIncrement(place, 1.0)
        } else if self.accept("--") {
            Expr::PostIncrement(place, -1.0)
        } else {
            Expr::Place(place)
        })
    }

    fn place(&mut self) -> Parsed<Place> {
        if self.accept("$") {
            Ok(Place::Field(self.field_number()?.into()))
        } else {
            self.named_place()
        }
    }

    /// What follows `$`, which binds tighter than anything.
    fn field_number(&mut self) -> Parsed<Expr> {
        self.nested(|parser| match parser.prefixed(Self::field_number)? {
            Some(expression) => Ok(expression),
            None if parser.is_at_place() => parser.place().map(Expr::Place),
            None => parser.primary(),
        })
    }

    pub(super) fn named_place(&mut self) -> Parsed<Place> {
        if !self.is_at_place() {
            return Err(self.unexpected());
        }
        let mut place = match self.name()? {
            "NF" => Place::FieldCount,
            name => Place::Variable(self.variable(name)?),
        };
        while self.accept("[") {
            self.deepen()?;
            let subscript =
                <[Expr; 1]>::try_from(self.enclosed("]")?).map_or_else(Expr::List, |[only]| only);
            place = Place::Element(place.into(), subscript.into());
        }
        Ok(place)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let constant = match self.lexer.token {
            Token::Number(number) => Expr::Number(number),
            Token::String(raw) => Expr::Constant(Value::string(&self.unescape(raw))),
            Token::Name(name) => return self.call(name),
            Token::Symbol("/" | "/=") => return self.regex().map(Expr::Regex),
            Token::Symbol("(") => return self.group(),
            Token::Symbol("getline") => return self.getline(),
            Token::Symbol("@") => return self.after_at_sign(),
            _ => return Err(self.unexpected()),
        };
        self.lexer.advance();
        Ok(constant)
    }

    fn regex(&mut self) -> Parsed<Rc<Pattern>> {
        let source = self
            .lexer
            .regex()
            .ok_or_else(|| self.point_out("unterminated regexp"))?;
        let pattern = Pattern::new(source.into()).map_err(|message| self.error(&message))?;
        pattern
            .doubtful_escapes()
            .for_each(|message| self.warn(&message));
        Ok(pattern)
    }

    fn group(&mut self) -> Parsed<Expr> {
        let opens_print = self.print_start == Some(self.lexer.start);
        self.lexer.advance();
        match <[Expr; 1]>::try_from(self.enclosed(")")?) {
            Ok([place @ Expr::Place(_)]) => Ok(Expr::Group(place.into())),
            Ok([only]) => Ok(only),
            Err(list) if self.accept("in") => {
                Ok(Expr::In(Expr::List(list).into(), self.named_place()?))
            }
            Err(list) if opens_print && self.next_level().is_none() && !self.is_at(",") => {
                Ok(Expr::List(list))
            }
            Err(_) => Err(self.unexpected()),
        }
    }

    fn getline_target(&mut self) -> Parsed<Option<Place>> {
        self.is_at_place().then(|| self.place()).transpose()
    }

    fn getline(&mut self) -> Parsed<Expr> {
        self.lexer.advance();
        let target = self.getline_target()?;
        if self.accept("<") {
            return Ok(Expr::Getline(
                Some((Channel::File, self.binary(Level::Sum)?.into())),
                target,
            ));
        }
        if let section @ ("BEGINFILE" | "ENDFILE") = self.section {
            return Err(self.error(&format!(
                "non-redirected `getline' invalid inside `{section}' rule"
            )));
        }
        Ok(Expr::Getline(None, target))
    }

    /// A regex as a value, or a call of the function that a variable names.
    fn after_at_sign(&mut self) -> Parsed<Expr> {
        self.lexer.advance();
        if let Token::Symbol("/" | "/=") = self.lexer.token {
            return Ok(Expr::Constant(Value::Regex(self.regex()?)));
        }
        let name = self.name()?;
        Ok(Expr::IndirectCall(self.variable(name)?, self.arguments()?))
    }

    fn call(&mut self, name: &str) -> Parsed<Expr> {
        self.lexer.advance();
        let Some(builtin) = Builtin::named(name) else {
            return Ok(Expr::Call(self.builder.function(name), self.arguments()?));
        };
        let is_bare = builtin == Builtin::Length && !self.is_at("(");
        let mut arguments = if is_bare {
            Vec::new()
        } else {
            self.arguments()?
        };
        let count = arguments.len();
        if let (Builtin::Length, 0) | (Builtin::Sub | Builtin::Gsub, 2) | (Builtin::Gensub, 3) =
            (builtin, count)
        {
            arguments.push(Expr::Place(Place::Field(Expr::Number(0.0).into())));
        }
        if !builtin.accepts(arguments.len()) {
            return Err(self.point_out(&format!(
                "{count} is invalid as number of arguments for {name}"
            )));
        }
        if let Builtin::Sub | Builtin::Gsub = builtin
            && !matches!(
                arguments[2],
                Expr::Place(_) | Expr::Constant(_) | Expr::Number(_)
            )
        {
            return Err(self.point_out(&format!(
                "{name} third parameter is not a changeable object"
            )));
        }
        Ok(Expr::Builtin(builtin, arguments))
    }
}
