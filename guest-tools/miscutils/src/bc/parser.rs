//! The grammar.

use std::io::{self, BufRead};

use super::lexer::{Lexer, Token};
use super::syntax::{Argument, Expression, Function, Item, Local, Place, Printed, Statement};

const MAX_NESTING: usize = 500;

// How tightly operators bind. Assignment binds tighter than comparison, unlike in C.
const NOT: u8 = 3;
const ASSIGNMENT: u8 = 5;
const POWER: u8 = 8;
const NEGATION: u8 = 9;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "<" | "<=" | ">" | ">=" | "==" | "!=" => 4,
        "+" | "-" => 6,
        "*" | "/" | "%" => 7,
        "^" => POWER,
        _ => return None,
    })
}

type Parsed<T> = Result<T, String>;

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    peeked: Option<Token>,
    nesting: usize,
    open_braces: usize,
    loops: usize,
    in_function: bool,
    quit: bool,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a mut dyn BufRead) -> Self {
        Self {
            lexer: Lexer::new(input),
            peeked: None,
            nesting: 0,
            open_braces: 0,
            loops: 0,
            in_function: false,
            quit: false,
        }
    }

    pub fn line(&self) -> usize {
        self.lexer.line
    }

    /// `quit` acts when it is read, even where it would never run.
    pub fn has_quit(&self) -> bool {
        self.quit
    }

    pub fn finish(self) -> io::Result<()> {
        self.lexer.error.map_or(Ok(()), Err)
    }

    /// Passes over the rest of a faulty line, and of any braces that it is in.
    pub fn recover(&mut self) {
        (self.nesting, self.loops, self.in_function) = (0, 0, false);
        loop {
            match self.take() {
                Token::Symbol("{") => self.open_braces += 1,
                Token::Symbol("}") => self.open_braces = self.open_braces.saturating_sub(1),
                Token::Symbol("\n") if self.open_braces == 0 => return,
                Token::End => return,
                _ => {}
            }
        }
    }

    pub fn item(&mut self) -> Parsed<Item> {
        if *self.peek() == Token::End {
            return Ok(Item::End);
        }
        if self.accept("define") {
            return self.definition();
        }
        let mut statements = Vec::new();
        while !(self.quit || self.accept("\n") || *self.peek() == Token::End) {
            if !self.accept(";") {
                statements.push(self.terminated_statement()?);
            }
        }
        Ok(Item::Line(statements))
    }

    fn peek(&mut self) -> &Token {
        self.peeked.get_or_insert_with(|| self.lexer.token())
    }

    fn take(&mut self) -> Token {
        self.peeked.take().unwrap_or_else(|| self.lexer.token())
    }

    fn symbol(&mut self) -> &'static str {
        match *self.peek() {
            Token::Symbol(symbol) => symbol,
            _ => "",
        }
    }

    fn accept(&mut self, symbol: &str) -> bool {
        self.symbol() == symbol && self.peeked.take().is_some()
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.accept(symbol) {
            Ok(())
        } else {
            self.unexpected()
        }
    }

    fn unexpected<T>(&mut self) -> Parsed<T> {
        Err(match self.peek() {
            Token::Illegal(message) => message.clone(),
            _ => "syntax error".into(),
        })
    }

    fn name(&mut self) -> Parsed<String> {
        let Token::Name(name) = self.peek().clone() else {
            return self.unexpected();
        };
        self.take();
        Ok(name)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list_in_parentheses<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.symbol() == ")" {
            Vec::new()
        } else {
            self.list(item)?
        };
        self.expect(")").map(|()| items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err("nested too deeply".into());
        }
        self.nesting += 1;
        parse(self).inspect(|_| self.nesting -= 1)
    }

    fn definition(&mut self) -> Parsed<Item> {
        let void = self.accept("void");
        let name = self.name()?;
        let parameters = self.list_in_parentheses(Self::local)?;
        while self.accept("\n") {}
        self.expect("{")?;
        self.open_braces += 1;
        while self.accept("\n") {}
        let autos = if self.accept("auto") {
            self.list(Self::local)?
        } else {
            Vec::new()
        };
        self.in_function = true;
        let body = self.rest_of_block()?;
        self.in_function = false;
        Ok(Item::Definition(
            name,
            Function {
                parameters,
                autos,
                body,
                void,
            },
        ))
    }

    fn local(&mut self) -> Parsed<Local> {
        let by_reference = self.accept("*");
        let name = self.name()?;
        if !by_reference && self.symbol() != "[" {
            return Ok(Local::Variable(name));
        }
        self.expect("[")?;
        self.expect("]")
            .map(|()| Local::Array { name, by_reference })
    }

    fn rest_of_block(&mut self) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.accept("}") {
            if !(self.accept(";") || self.accept("\n")) {
                statements.push(self.terminated_statement()?);
            }
        }
        self.open_braces -= 1;
        Ok(statements)
    }

    fn at_end_of_statement(&mut self) -> bool {
        matches!(
            self.peek(),
            Token::Symbol(";" | "\n" | "}" | "else") | Token::End
        )
    }

    fn terminated_statement(&mut self) -> Parsed<Statement> {
        let statement = self.nested(Self::statement)?;
        if self.at_end_of_statement() && self.symbol() != "else" {
            Ok(statement)
        } else {
            self.unexpected()
        }
    }

    fn body(&mut self) -> Parsed<Box<Statement>> {
        self.accept("\n");
        self.nested(Self::statement).map(Box::new)
    }

    /// An expression that may be left out, and the symbol after it.
    fn clause(&mut self, end: &str) -> Parsed<Option<Expression>> {
        let expression = (self.symbol() != end)
            .then(|| self.expression(0))
            .transpose()?;
        self.expect(end).map(|()| expression)
    }

    fn condition(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        let condition = self.expression(0)?;
        self.expect(")").map(|()| condition)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        Ok(match self.symbol() {
            "break" | "continue" if self.loops == 0 => {
                return Err("break or continue outside a loop".into());
            }
            "return" if !self.in_function => return Err("Return outside of a function.".into()),
            _ if self.accept("break") => Statement::Break,
            _ if self.accept("continue") => Statement::Continue,
            _ if self.accept("halt") => Statement::Halt,
            _ if self.accept("quit") => {
                self.quit = true;
                Statement::Halt
            }
            _ if self.accept("return") => Statement::Return(
                (!self.at_end_of_statement())
                    .then(|| self.expression(0))
                    .transpose()?,
            ),
            _ if self.accept("print") => Statement::Print(self.list(Self::printed)?),
            _ if self.accept("{") => {
                self.open_braces += 1;
                Statement::Block(self.rest_of_block()?)
            }
            _ if self.accept("if") => Statement::If(
                self.condition()?,
                self.body()?,
                self.accept("else").then(|| self.body()).transpose()?,
            ),
            _ if self.accept("while") => {
                let condition = Some(self.condition()?);
                Statement::Loop {
                    start: None,
                    condition,
                    step: None,
                    body: self.loop_body()?,
                }
            }
            _ if self.accept("for") => {
                self.expect("(")?;
                let (start, condition, step) =
                    (self.clause(";")?, self.clause(";")?, self.clause(")")?);
                Statement::Loop {
                    start,
                    condition,
                    step,
                    body: self.loop_body()?,
                }
            }
            _ => match self.text() {
                Some(text) => Statement::Print(vec![Printed::Text(text)]),
                None => Statement::Expression(self.expression(0)?),
            },
        })
    }

    fn loop_body(&mut self) -> Parsed<Box<Statement>> {
        self.loops += 1;
        self.body().inspect(|_| self.loops -= 1)
    }

    fn text(&mut self) -> Option<Vec<u8>> {
        let Token::Text(text) = self.peek().clone() else {
            return None;
        };
        self.take();
        Some(text)
    }

    fn printed(&mut self) -> Parsed<Printed> {
        match self.text() {
            Some(text) => Ok(Printed::Text(unescape(&text))),
            None => self.expression(0).map(Printed::Value),
        }
    }

    /// Takes in the operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Parsed<Expression> {
        self.nested(|parser| {
            let first = parser.operand()?;
            parser.chain(first, least)
        })
    }

    fn chain(&mut self, first: Expression, least: u8) -> Parsed<Expression> {
        let mut rest = Vec::new();
        while let Some(binding) = precedence(self.symbol()).filter(|&binding| binding >= least) {
            let operator = self.symbol();
            self.take();
            rest.push((
                operator,
                self.expression(binding + u8::from(binding != POWER))?,
            ));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Expression::Chain(Box::new(first), rest)
        })
    }

    fn operand(&mut self) -> Parsed<Expression> {
        if let Token::Number(digits) = self.peek().clone() {
            self.take();
            return Ok(Expression::Constant(digits));
        }
        Ok(match self.symbol() {
            // A chain, so that an assignment in parentheses is printed.
            "(" => Expression::Chain(Box::new(self.condition()?), Vec::new()),
            _ if self.accept("-") => Expression::Negate(Box::new(self.expression(NEGATION)?)),
            _ if self.accept("!") => Expression::Not(Box::new(self.expression(NOT)?)),
            step @ ("++" | "--") => {
                self.take();
                let name = self.name()?;
                Expression::Step {
                    place: self.place(name)?,
                    down: step == "--",
                    yields_old: false,
                }
            }
            _ => {
                let name = self.name()?;
                self.after_name(name)?
            }
        })
    }

    fn after_name(&mut self, name: String) -> Parsed<Expression> {
        if self.symbol() == "(" {
            return Ok(Expression::Call(
                name,
                self.list_in_parentheses(Self::argument)?,
            ));
        }
        let place = self.place(name)?;
        self.after_place(place)
    }

    fn place(&mut self, name: String) -> Parsed<Place> {
        if self.accept("[") {
            self.element(name)
        } else {
            Ok(Place::Variable(name))
        }
    }

    fn element(&mut self, name: String) -> Parsed<Place> {
        let index = self.expression(0)?;
        self.expect("]")
            .map(|()| Place::Element(name, Box::new(index)))
    }

    fn after_place(&mut self, place: Place) -> Parsed<Expression> {
        Ok(match self.symbol() {
            step @ ("++" | "--") => {
                self.take();
                Expression::Step {
                    place,
                    down: step == "--",
                    yields_old: true,
                }
            }
            operator @ ("=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=") => {
                self.take();
                let value = self.expression(ASSIGNMENT)?;
                Expression::Assign(
                    place,
                    (operator != "=").then(|| &operator[..1]),
                    Box::new(value),
                )
            }
            _ => Expression::Load(place),
        })
    }

    /// Only the token after `name[` tells a whole array from the start of an expression.
    fn argument(&mut self) -> Parsed<Argument> {
        if !matches!(self.peek(), Token::Name(_)) {
            return self.expression(0).map(Argument::Value);
        }
        let name = self.name()?;
        let first = match self.accept("[") {
            true if self.accept("]") => return Ok(Argument::Array(name)),
            true => self
                .element(name)
                .and_then(|place| self.after_place(place))?,
            false => self.nested(|parser| parser.after_name(name))?,
        };
        self.chain(first, 0).map(Argument::Value)
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            result.push(byte);
        } else if let Some(at) = text
            .split_off_first()
            .and_then(|&letter| memchr::memchr(letter, b"abfnqrt\\"))
        {
            result.push(b"\x07\x08\x0c\n\"\r\t\\"[at]);
        }
    }
    result
}
