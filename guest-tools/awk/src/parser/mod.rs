//! Parses programs and resolves their names. This file has the items: rules, functions and includes.

mod expression;
mod statement;

use std::collections::HashMap;

use foldhash::fast::FixedState;
use tapebox_toolkit::{Failure, text, tool_name, warn};

use crate::ast::{
    Block, Expr, Function, IN_PLACE_SWITCH, Location, Place, Program, Rule, SUFFIX_VARIABLES,
    Selector, Statement, Variable, special,
};
use crate::builtin::Builtin;
use crate::lexer::{self, Lexer, Token};

type Parsed<T> = Result<T, Failure>;
/// Gives the text of a program's file.
type ReadFile = fn(&str) -> Result<Vec<u8>, Failure>;

/// How deep statements and expressions may nest, so that running them needs little stack.
const DEEPEST: usize = 1000;
const SYNTAX_STATUS: u8 = 1;

/// Gathers a program from its texts.
pub struct Builder {
    read_file: ReadFile,
    program: Program,
    slots: HashMap<String, usize, FixedState>,
    included: Vec<Vec<u8>>,
}

impl Builder {
    pub fn new(read_file: ReadFile) -> Self {
        let mut builder = Self {
            read_file,
            program: Program::default(),
            slots: HashMap::default(),
            included: Vec::new(),
        };
        for name in special::NAMES {
            builder.global(name);
        }
        builder
    }

    pub fn add_text(&mut self, name: &str, text: &[u8]) -> Parsed<()> {
        let source = self.program.sources.len() as u32;
        self.program.sources.push(name.into());
        let mut parser = Parser {
            builder: self,
            lexer: Lexer::new(text),
            source,
            parameters: Vec::new(),
            section: "",
            depth: 0,
            deepest: 0,
            loops: 0,
            switches: 0,
            print_start: None,
        };
        parser.items()
    }

    pub fn add_file(&mut self, name: &[u8]) -> Parsed<()> {
        let name = text(name);
        if crate::stack::is_exhausted() {
            let message = format_args!("error: {name}: includes are nested too deeply");
            return Err(Failure::new(message).with_status(SYNTAX_STATUS));
        }
        self.add_text(&name, &(self.read_file)(&name)?)
    }

    pub fn include(&mut self, name: &[u8]) -> Parsed<()> {
        if matches!(name, b"inplace" | b"inplace.awk") {
            self.program.edits_in_place = true;
            for name in SUFFIX_VARIABLES {
                self.global(name);
            }
            // gawk's library does this in a `BEGIN` of its own, and so overrides `-v`.
            let switch = Place::Variable(Variable::Global(self.global(IN_PLACE_SWITCH)));
            let switch_on = Statement::Expr(Expr::Assign(switch, Expr::Number(1.0).into()));
            self.program.begin.push((Location::default(), switch_on));
        } else if !self.included.iter().any(|other| other == name) {
            self.included.push(name.into());
            self.add_file(name)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Parsed<Program> {
        let mut functions = self.program.functions.iter();
        match functions.find(|function| self.slots.contains_key(&function.name)) {
            Some(Function { name, .. }) => Err(Failure::new(format_args!(
                "error: function `{name}' called with space between name and `(',\nor used as a variable or an array"
            ))
            .with_status(SYNTAX_STATUS)),
            None => Ok(self.program),
        }
    }

    fn global(&mut self, name: &str) -> usize {
        *self.slots.entry(name.into()).or_insert_with(|| {
            self.program.globals.push(name.into());
            self.program.globals.len() - 1
        })
    }

    fn function(&mut self, name: &str) -> usize {
        let functions = &mut self.program.functions;
        functions
            .iter()
            .position(|function| function.name == name)
            .unwrap_or_else(|| {
                functions.push(Function {
                    name: name.into(),
                    ..Function::default()
                });
                functions.len() - 1
            })
    }
}

struct Parser<'a> {
    builder: &'a mut Builder,
    lexer: Lexer<'a>,
    source: u32,
    /// Those of the function being parsed.
    parameters: Vec<String>,
    /// The keyword that opened the item, such as `BEGIN` or `function`. Empty in a plain rule.
    section: &'static str,
    depth: usize,
    /// The depth of the lowest leaf since the innermost [`Parser::nested`] began.
    deepest: usize,
    loops: usize,
    switches: usize,
    /// Where the arguments of `print` start, while `>` and `|` would redirect it.
    print_start: Option<usize>,
}

impl<'a> Parser<'a> {
    fn items(&mut self) -> Parsed<()> {
        loop {
            self.skip_terminators();
            self.section = "";
            match self.lexer.token {
                Token::End => return Ok(()),
                Token::Symbol("function" | "func") => self.function()?,
                Token::Symbol(section @ ("BEGIN" | "END" | "BEGINFILE" | "ENDFILE")) => {
                    self.special_rule(section)?
                }
                _ => {
                    if !self.directive()? {
                        self.rule()?;
                    }
                }
            }
        }
    }

    /// Parses `@include` and its like, if one is next.
    fn directive(&mut self) -> Parsed<bool> {
        let start = self.lexer.clone();
        if !self.accept("@") {
            return Ok(false);
        }
        let Token::Name(name @ ("include" | "load" | "namespace")) = self.lexer.token else {
            self.lexer = start;
            return Ok(false);
        };
        self.lexer.advance();
        match (name, &self.lexer.token) {
            ("include", Token::String(file)) => self.builder.include(file)?,
            ("include", _) => return Err(self.unexpected()),
            _ => return Err(Failure::unsupported(format_args!("@{name}"))),
        }
        self.lexer.advance();
        Ok(true)
    }

    fn special_rule(&mut self, section: &'static str) -> Parsed<()> {
        self.section = section;
        self.lexer.advance();
        if !self.is_at("{") {
            return Err(self.error(&format!("{section} blocks must have an action part")));
        }
        let action = self.braces()?;
        let program = &mut self.builder.program;
        program.reads_input |= section != "BEGIN";
        let block = match section {
            "BEGIN" => &mut program.begin,
            "END" => &mut program.end,
            "BEGINFILE" => &mut program.begin_file,
            _ => &mut program.end_file,
        };
        block.extend(action);
        Ok(())
    }

    fn rule(&mut self) -> Parsed<()> {
        let location = self.location();
        let selector = if self.is_at("{") {
            Selector::Always
        } else {
            let first = self.expression()?;
            if self.accept_continuing(",") {
                Selector::Range(first, self.expression()?)
            } else {
                Selector::When(first)
            }
        };
        let action: Block = match self.lexer.token {
            Token::Symbol("{") => self.braces()?,
            Token::Symbol("\n" | ";") | Token::End => {
                vec![(
                    location,
                    Statement::Print {
                        formatted: false,
                        arguments: Vec::new(),
                        redirection: None,
                    },
                )]
            }
            _ => return Err(self.unexpected()),
        };
        self.builder.program.reads_input = true;
        self.builder.program.rules.push(Rule {
            location,
            selector,
            action,
        });
        Ok(())
    }

    fn function(&mut self) -> Parsed<()> {
        self.section = "function";
        self.lexer.advance();
        let name = self.name()?;
        if Builtin::named(name).is_some() {
            return Err(self.error(&format!(
                "`{name}' is a built-in function, it cannot be redefined"
            )));
        }
        self.expect("(")?;
        while !self.accept(")") {
            if !self.parameters.is_empty() && !self.accept_continuing(",") {
                return Err(self.unexpected());
            }
            let parameter = self.name()?;
            let is_taken = parameter == name
                || parameter == "NF"
                || special::NAMES.contains(&parameter)
                || Builtin::named(parameter).is_some_and(|builtin| !builtin.is_extension())
                || self.parameters.iter().any(|other| other == parameter);
            if is_taken {
                return Err(self.error(&format!(
                    "function `{name}': cannot use `{parameter}' as a parameter name"
                )));
            }
            self.parameters.push(parameter.into());
        }
        self.skip_newlines();
        let body = self.braces()?;
        let index = self.builder.function(name);
        let function = &mut self.builder.program.functions[index];
        function.parameters = std::mem::take(&mut self.parameters);
        match function.body.replace(body) {
            Some(_) => Err(self.error(&format!("function name `{name}' previously defined"))),
            None => Ok(()),
        }
    }

    fn variable(&mut self, name: &str) -> Parsed<Variable> {
        if let Some(index) = self
            .parameters
            .iter()
            .position(|parameter| parameter == name)
        {
            return Ok(Variable::Local(index));
        }
        if matches!(name, "SYMTAB" | "FUNCTAB") {
            return Err(Failure::unsupported(name));
        }
        self.builder.program.names_procinfo |= name == "PROCINFO";
        Ok(Variable::Global(
            self.builder
                .global(name.strip_prefix("awk::").unwrap_or(name)),
        ))
    }

    fn name(&mut self) -> Parsed<&'a str> {
        let Token::Name(name) = self.lexer.token else {
            return Err(self.unexpected());
        };
        self.lexer.advance();
        Ok(name)
    }

    fn unescape(&self, raw: &[u8]) -> Vec<u8> {
        lexer::unescape(raw, |message| self.warn(message))
    }

    fn is_at(&self, symbol: &'static str) -> bool {
        self.lexer.token == Token::Symbol(symbol)
    }

    fn accept(&mut self, symbol: &'static str) -> bool {
        let found = self.is_at(symbol);
        if found {
            self.lexer.advance();
        }
        found
    }

    /// Accepts a symbol that newlines may follow.
    fn accept_continuing(&mut self, symbol: &'static str) -> bool {
        let found = self.accept(symbol);
        if found {
            self.skip_newlines();
        }
        found
    }

    fn expect(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.accept(symbol) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn skip_newlines(&mut self) {
        while self.accept("\n") {}
    }

    fn skip_terminators(&mut self) {
        while self.accept("\n") || self.accept(";") {}
    }

    /// Counts a node that goes on top of all that the innermost [`Parser::nested`] has parsed.
    fn deepen(&mut self) -> Parsed<()> {
        self.deepest += 1;
        if self.deepest > DEEPEST || crate::stack::is_exhausted() {
            return Err(self.error("the program is nested too deeply"));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        self.deepen()?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        self.deepest = self.deepest.max(outer);
        parsed
    }

    fn location(&self) -> Location {
        Location {
            source: self.source,
            line: self.lexer.line,
        }
    }

    fn prefix(&self) -> String {
        format!(
            "{}:{}:",
            self.builder.program.sources[self.source as usize], self.lexer.line
        )
    }

    fn warn(&self, message: &str) {
        warn(format_args!("{} warning: {message}", self.prefix()));
    }

    fn error(&self, message: &str) -> Failure {
        Failure::new(format_args!("{} error: {message}", self.prefix())).with_status(SYNTAX_STATUS)
    }

    fn unexpected(&self) -> Failure {
        self.point_out(match &self.lexer.token {
            Token::Invalid(message) => message,
            Token::End | Token::Symbol("\n") => "unexpected newline or end of string",
            _ => "syntax error",
        })
    }

    /// Shows the present line, with a mark under the present token.
    fn point_out(&self, message: &str) -> Failure {
        let (before, after) = self.lexer.text.split_at(self.lexer.start);
        let before = before
            .rsplit(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        let after = after
            .split(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        let indent: String = before
            .iter()
            .map(|&byte| if byte == b'\t' { '\t' } else { ' ' })
            .collect();
        let (tool, prefix, before, after) = (tool_name(), self.prefix(), text(before), text(after));
        Failure::new(format_args!(
            "{prefix} {before}{after}\n{tool}: {prefix} {indent}^ {message}"
        ))
        .with_status(SYNTAX_STATUS)
    }
}
