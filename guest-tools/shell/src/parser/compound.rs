//! Compound commands.

use super::{Parsed, Parser, parse_word};
use crate::ast::{Arm, Command, For, Kind};

impl Parser {
    /// A compound command with its redirections, if one starts here.
    pub(super) fn compound(&mut self) -> Parsed<Option<Command>> {
        self.skip_blanks();
        let line = self.line();
        let kind = if let Some(expression) = self.double_parentheses()? {
            Kind::Arithmetic(expression)
        } else if self.eat("(") {
            let body = self.body()?;
            self.expect_operator(")")?;
            Kind::Subshell(Box::new(body))
        } else if self.keyword("{") {
            Kind::Group(Box::new(self.body_until("}")?))
        } else if self.keyword("if") {
            self.if_clause()?
        } else if self.keyword("while") {
            self.while_clause(false)?
        } else if self.keyword("until") {
            self.while_clause(true)?
        } else if self.keyword("for") {
            self.for_clause(false)?
        } else if self.keyword("select") {
            self.for_clause(true)?
        } else if self.keyword("case") {
            self.case_clause()?
        } else if self.keyword("[[") {
            Kind::Condition(Box::new(self.conditional_command()?))
        } else {
            return Ok(None);
        };
        let line = if matches!(kind, Kind::Subshell(_)) {
            self.line()
        } else {
            line
        };
        let mut redirects = Vec::new();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Some(Command {
            kind,
            redirects,
            line,
        }))
    }

    fn body_until(&mut self, closer: &str) -> Parsed<Command> {
        let body = self.body()?;
        self.expect_keyword(closer)?;
        Ok(body)
    }

    fn if_clause(&mut self) -> Parsed<Kind> {
        let mut branches = vec![(self.body_until("then")?, self.body()?)];
        while self.keyword("elif") {
            branches.push((self.body_until("then")?, self.body()?));
        }
        let otherwise = if self.keyword("else") {
            Some(Box::new(self.body()?))
        } else {
            None
        };
        self.expect_keyword("fi")?;
        Ok(Kind::If {
            branches,
            otherwise,
        })
    }

    fn while_clause(&mut self, until: bool) -> Parsed<Kind> {
        let condition = Box::new(self.body_until("do")?);
        let body = Box::new(self.body_until("done")?);
        Ok(Kind::While {
            until,
            condition,
            body,
        })
    }

    fn for_clause(&mut self, select: bool) -> Parsed<Kind> {
        if !select && self.operator("((") {
            let mut clause = |closer: &str| {
                self.skip_blanks();
                let expression = self.arithmetic(b";)")?;
                if self.eat(closer) {
                    Ok(expression)
                } else if self.peek().is_none() {
                    Err(self.unexpected())
                } else {
                    Err(self.error("syntax error: arithmetic expression required".into()))
                }
            };
            let clauses = [clause(";")?, clause(";")?, clause("))")?];
            return Ok(Kind::ArithmeticFor(
                Box::new(clauses),
                Box::new(self.for_body()?),
            ));
        }
        let name = self.required_word()?.source;
        self.skip_newlines();
        let mut words = Vec::new();
        if self.keyword("in") {
            while self.at_word() {
                words.push(self.word()?);
            }
        } else {
            words.push(parse_word(b"\"$@\""));
        }
        Ok(Kind::For(Box::new(For {
            select,
            name,
            words,
            body: self.for_body()?,
        })))
    }

    fn for_body(&mut self) -> Parsed<Command> {
        self.operator(";");
        self.skip_newlines();
        if self.keyword("{") {
            return self.body_until("}");
        }
        self.expect_keyword("do")?;
        self.body_until("done")
    }

    fn case_clause(&mut self) -> Parsed<Kind> {
        let subject = self.required_word()?;
        self.skip_newlines();
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_newlines();
            if self.keyword("esac") {
                break;
            }
            if self.peek().is_none() {
                return Err(self.unexpected());
            }
            self.operator("(");
            let mut patterns = vec![self.required_word()?];
            while self.operator("|") {
                patterns.push(self.required_word()?);
            }
            self.expect_operator(")")?;
            let body = self.list(true)?;
            let terminator = [";;&", ";;", ";&"]
                .into_iter()
                .find(|text| self.operator(text));
            arms.push(Arm {
                patterns,
                body,
                terminator: terminator.unwrap_or(";;"),
            });
            if terminator.is_none() {
                self.expect_keyword("esac")?;
                break;
            }
        }
        Ok(Kind::Case(subject, arms))
    }
}
