//! Lists, pipelines, simple commands and function definitions.

use std::rc::Rc;

use super::{Parsed, Parser};
use crate::ast::{
    Assigned, Command, Function, Kind, Operator, Part, Pipeline, Redirect, Simple, Subject, Timing,
    Word,
};
use crate::text::{Bytes, as_name};

pub const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

impl Parser {
    pub(super) fn node(&mut self, kind: Kind) -> Command {
        Command {
            kind,
            redirects: Vec::new(),
            line: self.line(),
        }
    }

    fn at_list_end(&mut self) -> bool {
        const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];
        let closes = CLOSERS.into_iter().any(|closer| self.at_keyword(closer));
        closes || matches!(self.peek(), None | Some(b')' | b'\n')) || self.at_arm_end()
    }

    fn at_arm_end(&self) -> bool {
        self.rest().starts_with(b";;") || self.rest().starts_with(b";&")
    }

    /// Commands up to whatever closes them, and unless `nested` up to the end of the line.
    pub(super) fn list(&mut self, nested: bool) -> Parsed<Command> {
        let mut commands = Vec::new();
        loop {
            if nested {
                self.skip_newlines();
            }
            if self.expand_aliases() && nested {
                self.skip_newlines();
            }
            if self.at_list_end() {
                break;
            }
            let mut command = self.and_or()?;
            let background = self.operator("&");
            if background {
                command = self.node(Kind::Background(Box::new(command)));
            }
            commands.push(command);
            if !(background || !self.at_arm_end() && self.eat(";") || nested && self.newline()) {
                break;
            }
        }
        Ok(if commands.len() == 1 {
            commands.remove(0)
        } else {
            self.node(Kind::List(commands))
        })
    }

    /// A list with at least one command.
    pub(super) fn body(&mut self) -> Parsed<Command> {
        let list = self.list(true)?;
        match &list.kind {
            Kind::List(commands) if commands.is_empty() => Err(self.unexpected()),
            _ => Ok(list),
        }
    }

    fn and_or(&mut self) -> Parsed<Command> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        loop {
            let and = self.operator("&&");
            if !and && !self.operator("||") {
                break;
            }
            self.skip_newlines();
            rest.push((and, self.pipeline()?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            self.node(Kind::AndOr(Box::new(first), rest))
        })
    }

    fn pipeline(&mut self) -> Parsed<Command> {
        let (mut negated, mut timing, mut prefixed) = (false, None, false);
        loop {
            self.expand_aliases();
            self.skip_blanks();
            if !(self.dialect.extglob && self.rest().starts_with(b"!(")) && self.keyword("!") {
                negated = !negated;
            } else if self.keyword("time") {
                timing = Some(if self.keyword("-p") {
                    Timing::Portable
                } else {
                    Timing::Default
                });
                self.keyword("--");
            } else {
                break;
            }
            prefixed = true;
        }
        let mut stages = Vec::new();
        if prefixed && matches!(self.peek(), None | Some(b'\n' | b';')) {
            stages.push(self.node(Kind::List(Vec::new())));
        } else {
            self.stages(&mut stages)?;
        }
        if !prefixed && stages.len() == 1 {
            return Ok(stages.remove(0));
        }
        Ok(self.node(Kind::Pipeline(Pipeline {
            stages,
            negated,
            timing,
        })))
    }

    fn stages(&mut self, stages: &mut Vec<Command>) -> Parsed<()> {
        loop {
            let mut stage = self.nested(Self::command)?;
            self.skip_blanks();
            let more = !self.rest().starts_with(b"||") && self.eat("|");
            if more && self.eat("&") {
                stage.redirects.push(Redirect {
                    subject: Subject::Number(2),
                    operator: Operator::CopyOutput,
                    target: quoted_word(b"1".to_vec()),
                    document: None,
                });
            }
            stages.push(stage);
            if !more {
                return Ok(());
            }
            self.skip_newlines();
        }
    }

    fn command(&mut self) -> Parsed<Command> {
        self.expand_aliases();
        if let Some(command) = self.compound()? {
            return Ok(command);
        }
        if self.keyword("function") {
            let name = self.required_word()?;
            let start = self.at;
            if !(self.operator("(") && self.operator(")")) {
                self.at = start;
            }
            return self.function(name);
        }
        if self.keyword("coproc") {
            return self.coprocess();
        }
        if self.at_list_end() || matches!(self.peek_token(), b"in" | b"]]") {
            return Err(self.unexpected());
        }
        self.simple()
    }

    fn function(&mut self, name: Word) -> Parsed<Command> {
        self.skip_newlines();
        let body = self.compound()?.ok_or_else(|| self.unexpected())?;
        Ok(self.node(Kind::Function(Rc::new(Function {
            name: name.source,
            body,
        }))))
    }

    fn coprocess(&mut self) -> Parsed<Command> {
        let mut name = "COPROC".to_owned();
        let mut body = self.compound()?;
        if body.is_none()
            && let Some(given) = as_name(self.peek_token()).map(str::to_owned)
        {
            let start = self.at;
            self.at += given.len();
            body = self.compound()?;
            match body {
                Some(_) => name = given,
                None => self.at = start,
            }
        }
        let body = body.map_or_else(|| self.simple(), Ok)?;
        Ok(self.node(Kind::Coprocess(name, Box::new(body))))
    }

    fn simple(&mut self) -> Parsed<Command> {
        let mut simple = Simple::default();
        let mut redirects = Vec::new();
        let mut line = self.line();
        for count in 0.. {
            self.skip_blanks();
            let at = self.at;
            if self.alias_continues.take_if(|end| *end <= at).is_some() || simple.words.is_empty() {
                self.expand_aliases();
            }
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.at_word() {
                if count == 0 {
                    return Err(self.unexpected());
                }
                if count == 1 && simple.words.len() == 1 && self.eat("(") {
                    if !self.operator(")") {
                        return Err(self.unexpected_token());
                    }
                    return self.function(simple.words.remove(0));
                }
                break;
            } else if !simple.words.is_empty() {
                let argument = self.argument(&simple.words[0])?;
                simple.words.push(argument);
            } else if let Some(assignment) = self.assignment(true)? {
                simple.assignments.push(assignment);
            } else {
                simple.words.push(self.word()?);
            }
            // Bash notes the line once it knows that this is no function definition.
            if count == 0 || count == 1 && simple.assignments.is_empty() {
                line = self.line();
            }
        }
        Ok(Command {
            kind: Kind::Simple(simple),
            redirects,
            line,
        })
    }

    fn argument(&mut self, command: &Word) -> Parsed<Word> {
        let start = self.at;
        match command.source.as_slice() {
            b"declare" | b"typeset" | b"local" | b"export" | b"readonly" | b"alias" => {
                let Some(assignment) = self.assignment(false)? else {
                    return self.word();
                };
                let mut word = Word {
                    source: self.since(start),
                    ..Word::default()
                };
                if matches!(assignment.value, Assigned::Scalar(_)) && word.source.contains(&b'{') {
                    word = self.reread(&word.source, 1, Self::lone_word);
                }
                word.assignment = Some(Box::new(assignment));
                return Ok(word);
            }
            b"eval" | b"let" if self.peek_token().ends_with(b"=") => {
                if self
                    .assignment(false)?
                    .is_some_and(|found| matches!(found.value, Assigned::Array(_)))
                {
                    return Ok(quoted_word(self.since(start)));
                }
                self.rewind(start);
            }
            _ => {}
        }
        self.word()
    }
}

pub(super) fn quoted_word(text: Bytes) -> Word {
    Word {
        parts: vec![Part::Quoted(text.clone())],
        source: text,
        ..Word::default()
    }
}
