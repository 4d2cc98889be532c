use super::{Parsed, Parser};
use crate::ast::{Block, Channel, Expr, Place, Statement};
use crate::lexer::Token;

impl Parser<'_> {
    pub(super) fn braces(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        let block = self.statements()?;
        self.expect("}")?;
        Ok(block)
    }

    fn statements(&mut self) -> Parsed<Block> {
        let mut block = Block::new();
        loop {
            self.skip_terminators();
            if let Token::Symbol("}" | "case" | "default") = self.lexer.token {
                return Ok(block);
            }
            block.extend(self.statement()?);
        }
    }

    /// One statement as the grammar counts them, which may be none or several to run.
    fn statement(&mut self) -> Parsed<Block> {
        self.skip_newlines();
        let location = self.location();
        self.nested(|parser| {
            let statement = match parser.lexer.token {
                Token::Symbol("{") => return parser.braces(),
                Token::Symbol(";") => return parser.expect(";").map(|()| Block::new()),
                Token::Symbol("for") => return parser.for_loop(),
                Token::Symbol("if") => parser.conditional()?,
                Token::Symbol("while") => parser.while_loop()?,
                Token::Symbol("do") => parser.do_loop()?,
                Token::Symbol("switch") => parser.switch()?,
                _ => parser.terminated()?,
            };
            Ok(vec![(location, statement)])
        })
    }

    /// Skips a keyword, and parses the expression in parentheses after it.
    fn condition(&mut self) -> Parsed<Expr> {
        self.lexer.advance();
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn conditional(&mut self) -> Parsed<Statement> {
        let condition = self.condition()?;
        let then = self.statement()?;
        self.skip_newlines();
        let otherwise = if self.accept("else") {
            self.statement()?
        } else {
            Block::new()
        };
        Ok(Statement::If(condition, then, otherwise))
    }

    fn loop_body(&mut self) -> Parsed<Block> {
        self.loops += 1;
        let body = self.statement();
        self.loops -= 1;
        body
    }

    fn while_loop(&mut self) -> Parsed<Statement> {
        let condition = Some(self.condition()?);
        Ok(Statement::Loop {
            tests_first: true,
            condition,
            body: self.loop_body()?,
            step: Block::new(),
        })
    }

    fn do_loop(&mut self) -> Parsed<Statement> {
        self.lexer.advance();
        let body = self.loop_body()?;
        self.skip_newlines();
        if !self.is_at("while") {
            return Err(self.unexpected());
        }
        let condition = Some(self.condition()?);
        self.accept(";");
        Ok(Statement::Loop {
            tests_first: false,
            condition,
            body,
            step: Block::new(),
        })
    }

    fn for_loop(&mut self) -> Parsed<Block> {
        let location = self.location();
        self.lexer.advance();
        self.expect("(")?;
        let mut block = self.clause(";")?;
        if self.is_at(")")
            && let Some((_, Statement::Expr(Expr::In(key, array)))) = block.pop()
            && let Expr::Place(key @ Place::Variable(_)) = *key
        {
            self.lexer.advance();
            return Ok(vec![(
                location,
                Statement::ForIn(key, array, self.loop_body()?),
            )]);
        }
        self.expect(";")?;
        self.skip_newlines();
        let condition = if self.is_at(";") {
            None
        } else {
            Some(self.expression()?)
        };
        self.expect(";")?;
        self.skip_newlines();
        let step = self.clause(")")?;
        self.expect(")")?;
        let body = self.loop_body()?;
        block.push((
            location,
            Statement::Loop {
                tests_first: true,
                condition,
                body,
                step,
            },
        ));
        Ok(block)
    }

    /// The first or last part of a `for`, which may be empty.
    fn clause(&mut self, end: &'static str) -> Parsed<Block> {
        Ok(if self.is_at(end) {
            Block::new()
        } else {
            vec![(self.location(), self.simple()?)]
        })
    }

    fn switch(&mut self) -> Parsed<Statement> {
        let subject = self.condition()?;
        self.skip_newlines();
        self.expect("{")?;
        self.skip_newlines();
        self.switches += 1;
        let mut cases = Vec::new();
        while !self.accept("}") {
            let label = if self.accept("default") {
                None
            } else {
                Some(self.case_label()?)
            };
            self.expect(":")?;
            cases.push((label, self.statements()?));
        }
        self.switches -= 1;
        Ok(Statement::Switch(subject, cases))
    }

    fn case_label(&mut self) -> Parsed<Expr> {
        self.expect("case")?;
        match self.unary()? {
            label @ (Expr::Number(_) | Expr::Constant(_) | Expr::Regex(_)) => Ok(label),
            _ => Err(self.unexpected()),
        }
    }

    pub(super) fn is_at_statement_end(&self) -> bool {
        matches!(
            self.lexer.token,
            Token::Symbol(";" | "\n" | "}") | Token::End
        )
    }

    fn terminated(&mut self) -> Parsed<Statement> {
        let statement = match self.lexer.token {
            Token::Symbol(
                keyword @ ("break" | "continue" | "next" | "nextfile" | "exit" | "return"),
            ) => self.jump(keyword)?,
            _ => self.simple()?,
        };
        if !self.is_at_statement_end() {
            return Err(self.unexpected());
        }
        self.accept(";");
        Ok(statement)
    }

    fn jump(&mut self, keyword: &str) -> Parsed<Statement> {
        match (keyword, self.section) {
            ("break", _) if self.loops + self.switches == 0 => {
                return Err(self.error("`break' is not allowed outside a loop or switch"));
            }
            ("continue", _) if self.loops == 0 => {
                return Err(self.error("`continue' is not allowed outside a loop"));
            }
            ("next" | "nextfile", "BEGIN" | "END" | "ENDFILE") | ("next", "BEGINFILE") => {
                return Err(self.error(&format!("`{keyword}' used in {} action", self.section)));
            }
            ("return", section) if section != "function" => {
                return Err(self.point_out("`return' used outside function context"));
            }
            _ => self.lexer.advance(),
        }
        let mut value = || {
            if self.is_at_statement_end() {
                Ok(None)
            } else {
                self.expression().map(Some)
            }
        };
        Ok(match keyword {
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "next" => Statement::Next,
            "nextfile" => Statement::NextFile,
            "exit" => Statement::Exit(value()?),
            _ => Statement::Return(value()?),
        })
    }

    fn simple(&mut self) -> Parsed<Statement> {
        if self.accept("delete") {
            let is_enclosed = self.accept("(");
            let place = self.named_place()?;
            if is_enclosed {
                self.expect(")")?;
            }
            return Ok(Statement::Delete(place));
        }
        match self.lexer.token {
            Token::Symbol(keyword @ ("print" | "printf")) => self.print(keyword == "printf"),
            _ => self.expression().map(Statement::Expr),
        }
    }

    pub(super) fn output_channel(&self) -> Option<Channel> {
        match self.lexer.token {
            Token::Symbol(">") => Some(Channel::File),
            Token::Symbol(">>") => Some(Channel::AppendedFile),
            Token::Symbol("|") => Some(Channel::Pipe),
            Token::Symbol("|&") => Some(Channel::Coprocess),
            _ => None,
        }
    }

    fn print(&mut self, formatted: bool) -> Parsed<Statement> {
        self.lexer.advance();
        self.print_start = Some(self.lexer.start);
        let is_bare =
            self.is_at_statement_end() || self.is_at(")") || self.output_channel().is_some();
        let mut arguments = if is_bare {
            Vec::new()
        } else {
            self.expressions()?
        };
        if let [Expr::List(list)] = &mut arguments[..] {
            arguments = std::mem::take(list);
        }
        let mut redirection = None;
        if let Some(channel) = self.output_channel() {
            self.lexer.advance();
            redirection = Some((channel, self.concatenation()?));
        }
        self.print_start = None;
        Ok(Statement::Print {
            formatted,
            arguments,
            redirection,
        })
    }
}
