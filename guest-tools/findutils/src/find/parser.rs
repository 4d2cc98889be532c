//! The grammar of expressions: operators and parentheses.

use tapebox_toolkit::{Failure, path, text, warn};

use super::expression::{Action, Expression};
use super::primaries::Modifiers;
use super::{Context, Outputs};

const MAX_NESTING: usize = 500;

/// Why there is no expression to apply.
pub enum Stop {
    Failed(Failure),
    Help,
    Version,
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub type Parsed<T = Expression> = Result<T, Stop>;

pub fn fail<T>(message: impl std::fmt::Display) -> Parsed<T> {
    Err(Failure::new(message).into())
}

pub struct Parser<'a> {
    words: &'a [Vec<u8>],
    position: usize,
    nesting: usize,
    last_primary: &'a [u8],
    pub context: &'a mut Context,
    pub modifiers: Modifiers,
}

impl<'a> Parser<'a> {
    pub fn new(words: &'a [Vec<u8>], context: &'a mut Context) -> Self {
        Self {
            words,
            position: 0,
            nesting: 0,
            last_primary: b"",
            context,
            modifiers: Modifiers::default(),
        }
    }

    pub fn parse(mut self) -> Parsed {
        let mut expression = Expression::Constant(true);
        if !self.words.is_empty() {
            expression = self.sequence()?;
        }
        if self.peek().is_some() {
            return fail("you have too many ')'");
        }
        let Modifiers {
            acts,
            deletes,
            prunes,
            ..
        } = self.modifiers;
        if deletes && prunes && !self.context.settings.contents_first {
            return fail(
                "The -delete action automatically turns on -depth, but -prune does nothing when \
                 -depth is in effect.  If you want to carry on anyway, just explicitly use the \
                 -depth option.",
            );
        }
        self.context.settings.contents_first |= deletes;
        if !acts {
            let output = self.context.outputs.open(Outputs::STANDARD)?;
            let print = Action::Print {
                output,
                terminator: b'\n',
            };
            expression = Expression::And(vec![expression, Expression::Action(print)]);
        }
        Ok(expression)
    }

    /// The next word, as an argument of the primary being read.
    pub fn argument(&mut self) -> Parsed<&'a [u8]> {
        let Some(word) = self.peek() else {
            return fail(format_args!(
                "missing argument to `{}'",
                text(self.last_primary)
            ));
        };
        self.position += 1;
        Ok(word)
    }

    pub fn invalid<T>(&self, argument: &[u8]) -> Parsed<T> {
        fail(format_args!(
            "invalid argument `{}' to `{}'",
            text(argument),
            text(self.last_primary)
        ))
    }

    fn peek(&self) -> Option<&'a [u8]> {
        self.words.get(self.position).map(Vec::as_slice)
    }

    fn accept(&mut self, spellings: &[&str]) -> bool {
        let found = spellings
            .iter()
            .any(|spelling| self.peek() == Some(spelling.as_bytes()));
        self.position += usize::from(found);
        found
    }

    fn sequence(&mut self) -> Parsed {
        let mut parts = vec![self.alternatives()?];
        while self.accept(&[","]) {
            parts.push(self.alternatives()?);
        }
        Ok(join(parts, Expression::Sequence))
    }

    fn alternatives(&mut self) -> Parsed {
        let mut parts = vec![self.conjunction()?];
        while self.accept(&["-o", "-or"]) {
            parts.push(self.conjunction()?);
        }
        Ok(join(parts, Expression::Or))
    }

    fn conjunction(&mut self) -> Parsed {
        let mut parts = vec![self.negation()?];
        while !matches!(self.peek(), None | Some(b")" | b"," | b"-o" | b"-or")) {
            self.accept(&["-a", "-and"]);
            parts.push(self.negation()?);
        }
        Ok(join(parts, Expression::And))
    }

    fn negation(&mut self) -> Parsed {
        let mut negated = false;
        while self.accept(&["!", "-not"]) {
            negated = !negated;
        }
        let operand = self.operand()?;
        Ok(if negated {
            Expression::Not(Box::new(operand))
        } else {
            operand
        })
    }

    fn operand(&mut self) -> Parsed {
        let previous = self.words[..self.position]
            .last()
            .map(|word| text(word))
            .unwrap_or_default();
        let word = match (self.peek(), previous == "(") {
            (None, true) => {
                return fail(
                    "invalid expression; expected to find a ')' but didn't see one. \
                     Perhaps you need an extra predicate after '('",
                );
            }
            (None, false) => {
                return fail(format_args!("expected an expression after '{previous}'"));
            }
            (Some(b")"), true) => {
                return fail("invalid expression; empty parentheses are not allowed.");
            }
            (Some(b")"), false) => {
                return fail(format_args!(
                    "expected an expression between '{previous}' and ')'"
                ));
            }
            (Some(word), _) => word,
        };
        self.position += 1;
        match word {
            b"(" => self.group(),
            b"-a" | b"-and" | b"-o" | b"-or" | b"," => fail(format_args!(
                "invalid expression; you have used a binary operator '{}' with nothing before it.",
                text(word)
            )),
            [b'-', _, ..] => {
                self.last_primary = word;
                self.primary(&text(word))
            }
            _ => {
                let misplaced = format!("paths must precede expression: `{}'", text(word));
                if !path(word).exists() {
                    return fail(misplaced);
                }
                warn(misplaced);
                fail(format_args!(
                    "possible unquoted pattern after predicate `{}'?",
                    text(self.last_primary)
                ))
            }
        }
    }

    fn group(&mut self) -> Parsed {
        if self.nesting == MAX_NESTING {
            return fail("invalid expression; parentheses are nested too deeply");
        }
        self.nesting += 1;
        let inner = self.sequence()?;
        self.nesting -= 1;
        if !self.accept(&[")"]) {
            return fail(
                "invalid expression; I was expecting to find a ')' somewhere but did not see one.",
            );
        }
        Ok(inner)
    }
}

fn join(parts: Vec<Expression>, operator: fn(Vec<Expression>) -> Expression) -> Expression {
    <[Expression; 1]>::try_from(parts).map_or_else(operator, |[only]| only)
}
