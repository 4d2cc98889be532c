//! Everything that starts with `$`.

use super::words::End;
use super::{Parsed, Parser, Quoting};
use crate::ast::{Arithmetic, Command, Name, Operation, Parameter, Part, Scope};
use crate::quoting::decode_ansi;
use crate::text::{digits, is_name_byte, show};

const SPECIAL: &[u8] = b"@*#?-$!";

impl Parser {
    /// What follows a `$`, unless that stands for itself.
    pub(super) fn dollar(&mut self, quoting: Quoting) -> Parsed<Option<Part>> {
        let start = self.at;
        let takes_quotes = !matches!(quoting, Quoting::Double | Quoting::Document);
        Ok(Some(if let Some(expression) = self.double_parentheses()? {
            Part::Arithmetic(Box::new(expression))
        } else if self.eat("(") {
            Part::Command(self.substitution()?)
        } else if self.eat("{") {
            self.braced(quoting, start - 1)?
        } else if self.eat("[") {
            let expression = self.arithmetic(b"]")?;
            if !self.eat("]") {
                return Err(self.unclosed(']', start));
            }
            Part::Arithmetic(Box::new(expression))
        } else if takes_quotes && self.eat("'") {
            Part::Quoted(decode_ansi(&self.single_quoted(true)?))
        } else if takes_quotes && self.eat("\"") {
            self.double_quoted()?
        } else if let Some(name) = self.parameter_name(false) {
            let operation = Operation::None;
            Part::Parameter(Box::new(Parameter {
                name,
                subscript: None,
                indirect: false,
                braced: false,
                operation,
            }))
        } else {
            return Ok(None);
        }))
    }

    /// `((expression))`, unless the parentheses close one by one.
    pub(super) fn double_parentheses(&mut self) -> Parsed<Option<Arithmetic>> {
        let start = self.at;
        if self.not_arithmetic.contains(&start) || !self.eat("((") {
            return Ok(None);
        }
        if let Ok(expression) = self.arithmetic(b")") {
            if self.eat("))") {
                return Ok(Some(expression));
            }
            if self.peek().is_none() {
                return Err(self.unclosed(')', start));
            }
        }
        self.not_arithmetic.insert(start);
        self.rewind(start);
        Ok(None)
    }

    /// The commands after `$(` or `<(`, and the closing parenthesis.
    pub(super) fn substitution(&mut self) -> Parsed<Box<Command>> {
        let outer_documents = std::mem::take(&mut self.open_documents);
        self.substitution_depth += 1;
        let body = self
            .list(true)
            .and_then(|body| self.expect_operator(")").map(|()| body));
        self.substitution_depth -= 1;
        self.open_documents.splice(..0, outer_documents);
        body.map(Box::new)
    }

    fn parameter_name(&mut self, braced: bool) -> Option<Name> {
        let first = self
            .peek()
            .filter(|&byte| is_name_byte(byte) || SPECIAL.contains(&byte))?;
        self.at += 1;
        if SPECIAL.contains(&first) {
            return Some(Name::Special(first));
        }
        let numeric = first.is_ascii_digit();
        let mut name = String::from(char::from(first));
        let continues = |&byte: &u8| {
            if numeric {
                braced && byte.is_ascii_digit()
            } else {
                is_name_byte(byte)
            }
        };
        while let Some(byte) = self.peek().filter(continues) {
            name.push(byte.into());
            self.at += 1;
        }
        Some(if numeric {
            Name::Positional(digits(name.as_bytes()).unwrap_or(usize::MAX))
        } else {
            Name::Variable(name)
        })
    }

    fn braced(&mut self, quoting: Quoting, start: usize) -> Parsed<Part> {
        let parameter = self
            .parameter(quoting)?
            .filter(|_| self.peek() == Some(b'}'));
        if parameter.is_none() {
            self.parts(Quoting::None, End::At(b"}"))?;
        }
        if !self.eat("}") {
            return Err(self.unclosed('}', start));
        }
        Ok(match parameter {
            Some(parameter) => Part::Parameter(Box::new(parameter)),
            None => Part::Invalid(format!("{}: bad substitution", show(&self.since(start)))),
        })
    }

    fn parameter(&mut self, quoting: Quoting) -> Parsed<Option<Parameter>> {
        self.peek();
        let prefix = match *self.rest() {
            [sign @ (b'#' | b'!'), next, ..] if is_name_byte(next) => Some(sign),
            [b'#', next, b'}', ..] if SPECIAL.contains(&next) => Some(b'#'),
            [b'!', b'#' | b'@' | b'*' | b'?', ..] => Some(b'!'),
            _ => None,
        };
        self.at += usize::from(prefix.is_some());
        let Some(name) = self.parameter_name(true) else {
            return Ok(None);
        };
        let is_variable = matches!(name, Name::Variable(_));
        let subscript = if is_variable { self.subscript()? } else { None };
        let whole = match subscript
            .as_ref()
            .map(|subscript| subscript.source.as_slice())
        {
            Some(b"") => return Ok(None),
            source => matches!(source, Some(b"@" | b"*")),
        };
        let operation = match (prefix, self.rest()) {
            (Some(b'#'), _) => Operation::Length,
            (Some(_), [b'}', ..]) if whole => Operation::Keys,
            (Some(_), &[sign @ (b'*' | b'@'), b'}', ..]) if is_variable && subscript.is_none() => {
                self.at += 1;
                Operation::Names { star: sign == b'*' }
            }
            _ => match self.operation(quoting)? {
                Some(operation) => operation,
                None => return Ok(None),
            },
        };
        let indirect =
            prefix == Some(b'!') && !matches!(operation, Operation::Keys | Operation::Names { .. });
        Ok(Some(Parameter {
            name,
            subscript,
            indirect,
            braced: true,
            operation,
        }))
    }

    fn operation(&mut self, quoting: Quoting) -> Parsed<Option<Operation>> {
        let colon = self.eat(":");
        let Some(sign) = self.peek().filter(|&byte| byte != b'}') else {
            return Ok((!colon).then_some(Operation::None));
        };
        if colon && !b"-=?+".contains(&sign) {
            let offset = self.arithmetic(b":}")?;
            let length = if self.eat(":") {
                Some(self.arithmetic(b"}")?)
            } else {
                None
            };
            return Ok(Some(Operation::Slice(offset, length)));
        }
        if !b"-=?+#%^,~/@".contains(&sign) {
            return Ok(None);
        }
        self.at += 1;
        let doubled = b"#%^,~/".contains(&sign) && self.peek() == Some(sign);
        self.at += usize::from(doubled);
        Ok(Some(match sign {
            b'#' | b'%' => Operation::Remove {
                suffix: sign == b'%',
                longest: doubled,
                pattern: self.pattern()?,
            },
            b'^' | b',' | b'~' => Operation::Case {
                sign,
                all: doubled,
                pattern: self.pattern()?,
            },
            b'/' => self.replacement(doubled)?,
            b'@' => match self.peek().filter(|letter| b"QEPAKakUuL".contains(letter)) {
                Some(letter) => {
                    self.at += 1;
                    Operation::Transform(letter)
                }
                None => return Ok(None),
            },
            _ => {
                let inner = if quoting == Quoting::None {
                    quoting
                } else {
                    Quoting::DoubleOperand
                };
                Operation::Default {
                    sign,
                    colon,
                    word: self.parts(inner, End::At(b"}"))?,
                }
            }
        }))
    }

    fn pattern(&mut self) -> Parsed<Vec<Part>> {
        self.parts(Quoting::None, End::At(b"}"))
    }

    fn replacement(&mut self, all: bool) -> Parsed<Operation> {
        let scope = if all {
            Scope::All
        } else if self.eat("#") {
            Scope::Prefix
        } else if self.eat("%") {
            Scope::Suffix
        } else {
            Scope::First
        };
        let mut pattern = Vec::new();
        if all && self.eat("/") {
            pattern.push(Part::Literal(b"/".to_vec()));
        }
        pattern.extend(self.parts(Quoting::None, End::At(b"/}"))?);
        let replacement = if self.eat("/") {
            self.pattern()?
        } else {
            Vec::new()
        };
        Ok(Operation::Replace {
            scope,
            pattern,
            replacement,
        })
    }
}
