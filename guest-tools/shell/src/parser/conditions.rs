//! The grammar inside `[[ ]]`.

use super::{Parsed, Parser, SyntaxError};
use crate::ast::{Condition, Word};

pub fn is_unary_test(operator: &[u8]) -> bool {
    matches!(operator, [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

pub fn is_binary_test(operator: &[u8]) -> bool {
    matches!(
        operator,
        b"=" | b"=="
            | b"!="
            | b"<"
            | b">"
            | b"-eq"
            | b"-ne"
            | b"-lt"
            | b"-le"
            | b"-gt"
            | b"-ge"
            | b"-nt"
            | b"-ot"
            | b"-ef"
    )
}

impl Parser {
    pub(super) fn conditional_command(&mut self) -> Parsed<Condition> {
        let condition = self.alternatives()?;
        if self.keyword("]]") {
            return Ok(condition);
        }
        Err(self.condition_error(|_| "syntax error in conditional expression".into()))
    }

    fn condition_error(&mut self, message: impl Fn(&str) -> String) -> Box<SyntaxError> {
        let token = self.describe_token();
        match self.peek() {
            None => self.error("unexpected EOF while looking for `]]'".into()),
            Some(_) => self.error(message(&token)),
        }
    }

    fn alternatives(&mut self) -> Parsed<Condition> {
        let mut terms = vec![self.conjunction()?];
        while self.operator("||") {
            terms.push(self.conjunction()?);
        }
        Ok(if terms.len() == 1 {
            terms.remove(0)
        } else {
            Condition::Any(terms)
        })
    }

    fn conjunction(&mut self) -> Parsed<Condition> {
        let mut terms = Vec::new();
        while terms.is_empty() || self.operator("&&") {
            self.skip_newlines();
            terms.push(self.nested(Self::term)?);
            self.skip_newlines();
        }
        Ok(if terms.len() == 1 {
            terms.remove(0)
        } else {
            Condition::All(terms)
        })
    }

    fn term(&mut self) -> Parsed<Condition> {
        if self.keyword("!") {
            return Ok(Condition::Not(Box::new(self.nested(Self::term)?)));
        }
        if self.operator("(") {
            let inner = self.alternatives()?;
            if !self.operator(")") {
                return Err(self
                    .condition_error(|token| format!("unexpected token `{token}', expected `)'")));
            }
            return Ok(Condition::Parenthesized(Box::new(inner)));
        }
        if !self.at_operand() {
            return Err(self.condition_error(|token| {
                format!("unexpected token `{token}' in conditional command")
            }));
        }
        let left = self.word()?;
        if is_unary_test(&left.source) {
            return Ok(Condition::Unary(left.source[1], self.operand("unary")?));
        }
        let mut operator = self.peek_token().to_vec();
        match self.peek() {
            Some(byte @ (b'<' | b'>')) => operator.push(byte),
            Some(b'&' | b'|' | b')') => return Ok(Condition::Unary(b'n', left)),
            _ if operator == b"]]" => return Ok(Condition::Unary(b'n', left)),
            _ if operator == b"=~" || is_binary_test(&operator) => {}
            _ => {
                return Err(self.condition_error(|_| "conditional binary operator expected".into()));
            }
        }
        self.at += operator.len();
        let right = if operator == b"=~" && self.peek_token() != b"]]" {
            self.regex_word()?
        } else {
            let extglob = std::mem::replace(&mut self.dialect.extglob, true);
            let right = self.operand("binary");
            self.dialect.extglob = extglob;
            right?
        };
        Ok(Condition::Binary(left, operator, right))
    }

    fn at_operand(&mut self) -> bool {
        self.at_word() && self.peek_token() != b"]]"
    }

    fn operand(&mut self, arity: &str) -> Parsed<Word> {
        if self.at_operand() {
            return self.word();
        }
        Err(self.condition_error(|token| {
            format!("unexpected argument `{token}' to conditional {arity} operator")
        }))
    }
}
