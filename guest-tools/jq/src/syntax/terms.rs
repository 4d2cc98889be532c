//! Operands: literals, calls, conditionals, folds, and the indexing that follows them.

use jaq_core::load::lex::StrPart;
use jaq_core::path::{Opt, Part};

use super::lexer::{self, Kind};
use super::parser::{Level, Parser};
use super::{Parsed, Term, lower};

impl Parser {
    pub fn postfix(&mut self) -> Parsed<Term> {
        let is_step = self.kind == Kind::Field
            || (self.token == "." && self.rest.trim_ascii_start().starts_with('"'));
        let mut term = if is_step { Term::Id } else { self.primary()? };
        loop {
            let part = if self.kind == Kind::Field {
                Part::Index(lower::string(&self.advance()[1..]))
            } else if self.accept(".") {
                if self.accept("[") {
                    self.subscript()?
                } else {
                    Part::Index(self.string(None)?)
                }
            } else if self.accept("[") {
                self.subscript()?
            } else if self.accept("?") {
                self.deepen()?;
                term = Term::TryCatch(term.into(), None);
                continue;
            } else {
                return Ok(term);
            };
            self.deepen()?;
            term = lower::step(
                term,
                part,
                if self.accept("?") {
                    Opt::Optional
                } else {
                    Opt::Essential
                },
            );
        }
    }

    /// What follows `[` after a term.
    fn subscript(&mut self) -> Parsed<Part<Term>> {
        let bound = |parser: &mut Self| {
            if matches!(parser.token, ":" | "]") {
                Ok(None)
            } else {
                parser.pipeline().map(Some)
            }
        };
        let start = bound(self)?;
        let part = match (self.accept(":"), start) {
            (true, None) => Part::Range(None, Some(self.pipeline()?)),
            (true, start) => Part::Range(start, bound(self)?),
            (false, Some(key)) => Part::Index(key),
            (false, None) => Part::Range(None, None),
        };
        self.expect("]").map(|()| part)
    }

    fn primary(&mut self) -> Parsed<Term> {
        match (self.kind, self.token) {
            (Kind::Number, _) => Ok(Term::Num(self.advance())),
            (Kind::Variable, _) => Ok(self.variable()),
            (Kind::Name, _) => self.call(),
            (Kind::Format, format) => {
                self.advance();
                if self.token == "\"" {
                    self.string(Some(format))
                } else {
                    Ok(lower::call(format, []))
                }
            }
            (_, "\"") => self.string(None),
            _ if self.accept(".") => Ok(Term::Id),
            _ if self.accept("..") => Ok(lower::call("!..", [])),
            _ if self.accept("(") => self.closed_by(")"),
            _ if self.accept("[") => Ok(Term::Arr(if self.accept("]") {
                None
            } else {
                Some(self.closed_by("]")?.into())
            })),
            _ if self.accept("{") => self.object(),
            _ if self.accept("if") => self.conditional(),
            _ if self.accept("break") => self.take(Kind::Variable).map(Term::Break),
            (_, "reduce" | "foreach") => self.fold(),
            _ => Err(self.unexpected("")),
        }
    }

    fn closed_by(&mut self, close: &str) -> Parsed<Term> {
        let term = self.pipeline()?;
        self.expect(close).map(|()| term)
    }

    fn variable(&mut self) -> Term {
        let before = &self.source[..self.source.len() - self.rest.len()];
        match self.advance() {
            "$__loc__" => {
                let line = Term::Num(before.split('\n').count().to_string().leak());
                Term::Obj(vec![
                    (lower::string("file"), Some(lower::string("<top-level>"))),
                    (lower::string("line"), Some(line)),
                ])
            }
            "$ENV" => lower::call("!env", []),
            name => Term::Var(name),
        }
    }

    fn call(&mut self) -> Parsed<Term> {
        let name = self.advance();
        self.calls.push(name);
        if !self.accept("(") {
            return Ok(lower::call(name, []));
        }
        let arguments = self.separated(";", Self::pipeline)?;
        if !self.accept(")") {
            return Err(self.unexpected(", expecting ';' or ')'"));
        }
        Ok(Term::Call(name, arguments))
    }

    fn conditional(&mut self) -> Parsed<Term> {
        let branches = self.separated("elif", |parser| {
            parser.deepen()?;
            Ok((parser.closed_by("then")?, parser.pipeline()?))
        })?;
        let otherwise = if self.accept("else") {
            Some(self.pipeline()?.into())
        } else {
            None
        };
        self.expect("end")
            .map(|()| Term::IfThenElse(branches, otherwise))
    }

    fn fold(&mut self) -> Parsed<Term> {
        self.deepen()?;
        let keyword = self.advance();
        let source = self.postfix()?;
        self.expect("as")?;
        let pattern = self.pattern()?;
        if self.token == "?" {
            return Err(self.mistake(format!("?// in {keyword} is not supported in tapebox")));
        }
        self.expect("(")?;
        let start = self.closed_by(";")?;
        if keyword == "reduce" {
            return Ok(lower::reduce(source, pattern, start, self.closed_by(")")?));
        }
        let update = self.pipeline()?;
        let extract = if self.accept(";") {
            self.pipeline()?
        } else {
            Term::Id
        };
        self.expect(")")
            .map(|()| lower::foreach(source, pattern, start, update, extract))
    }

    fn object(&mut self) -> Parsed<Term> {
        let mut entries = Vec::new();
        while !self.accept("}") {
            let (key, implied) = match (self.kind, self.token) {
                (Kind::Variable, name) => match (self.variable(), self.token) {
                    (variable, ":") => (variable, None),
                    (variable, _) => (lower::string(&name[1..]), Some(variable)),
                },
                (_, "(") => (self.key()?, None),
                _ => {
                    let key = self.key()?;
                    if self.token != ":" && !lower::is_single(&key) {
                        return Err(self.mistake(
                            "a generated key without a value is not supported in tapebox".into(),
                        ));
                    }
                    (key.clone(), Some(lower::index(Term::Id, key)))
                }
            };
            let value = match implied {
                Some(value) if self.token != ":" => value,
                _ => {
                    self.expect(":")?;
                    self.nested(Self::entry_value)?
                }
            };
            entries.push((key, Some(value)));
            if !self.accept(",") && self.token != "}" {
                return Err(self.unexpected(", expecting '}'"));
            }
        }
        Ok(lower::object(entries))
    }

    /// A pipeline without commas.
    fn entry_value(&mut self) -> Parsed<Term> {
        let mut value = self.binary(Level::Alternative)?;
        while self.accept("|") {
            self.deepen()?;
            value = lower::pipe(value, self.binary(Level::Alternative)?);
        }
        Ok(value)
    }

    /// A key in an object or a pattern.
    pub fn key(&mut self) -> Parsed<Term> {
        match (self.kind, self.token) {
            (Kind::Format, _) | (_, "\"" | "(") => self.primary(),
            (_, word) if lexer::name_length(word.as_bytes()) > 0 => {
                Ok(lower::string(self.advance()))
            }
            _ => Err(self.unexpected("")),
        }
    }

    /// `format` applies to what is interpolated.
    fn string(&mut self, format: Option<&'static str>) -> Parsed<Term> {
        if self.token != "\"" {
            return Err(self.unexpected(", expecting FORMAT or QQSTRING_START"));
        }
        let mut pieces = Vec::new();
        loop {
            let mut length = 0;
            let interpolates = loop {
                length += match self.rest.as_bytes()[length..] {
                    [] => {
                        return Err(self.mistake(
                            "syntax error, unterminated string (Unix shell quoting issues?)".into(),
                        ));
                    }
                    [b'"', ..] => break false,
                    [b'\\', b'(', ..] => break true,
                    [b'\\', _, ..] => 2,
                    _ => 1,
                };
            };
            if length > 0 {
                let text = crate::json::unescape(&self.rest[..length])
                    .map_err(|message| self.mistake(message.into()))?;
                pieces.push(lower::string(text.leak()));
            }
            self.rest = &self.rest[length + 1 + usize::from(interpolates)..];
            self.advance();
            if !interpolates {
                return Ok(lower::concatenation(pieces));
            }
            self.deepen()?;
            pieces.push(Term::Str(format, vec![StrPart::Term(self.pipeline()?)]));
            // The string goes on right after the parenthesis, which is why it is not passed.
            if self.token != ")" {
                return Err(self.unexpected(", expecting ')'"));
            }
        }
    }
}
