//! Prints commands in bash's layout, for `declare -f`, exported functions and `$BASH_COMMAND`.

use std::rc::Rc;

use crate::ast::{
    Command, Condition, Document, For, Function, Kind, Operator, Pipeline, Redirect, Subject,
    Timing, Word,
};
use crate::text::{Bytes, decimal};

#[derive(Default)]
struct Printer {
    text: Bytes,
    depth: usize,
    in_function: bool,
    documents: Vec<Rc<Document>>,
}

pub fn command(command: &Command) -> Bytes {
    let mut printer = Printer::default();
    printer.command(command);
    printer.finish()
}

pub fn function(function: &Function) -> Bytes {
    let mut printer = Printer::default();
    printer.put(&function.name).put(" ").function(function);
    printer.put("\n");
    printer.finish()
}

/// The value of an exported function's entry in the environment.
pub fn exported_function(function: &Function) -> Bytes {
    let mut printer = Printer {
        in_function: true,
        ..Printer::default()
    };
    printer.put("() {  ");
    match &function.body.kind {
        Kind::Group(body) if function.body.redirects.is_empty() => printer.command(body),
        _ => printer.command(&function.body),
    };
    printer.newline().put("}");
    printer.finish()
}

/// `for name in words`
pub fn for_head(clause: &For) -> Bytes {
    let mut printer = Printer::default();
    printer
        .put(if clause.select { "select " } else { "for " })
        .put(&clause.name)
        .put(" in ");
    printer.words(&clause.words, " ");
    printer.text
}

impl Printer {
    fn finish(mut self) -> Bytes {
        self.flush_documents();
        self.text
    }

    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.text.extend_from_slice(text.as_ref());
        self
    }

    fn flush_documents(&mut self) -> bool {
        let documents = std::mem::take(&mut self.documents);
        if !documents.is_empty() {
            self.put("\n");
        }
        for document in &documents {
            let body = document.body.get().map_or(&[][..], |body| &body.source);
            self.put(body).put(&document.delimiter).put("\n");
        }
        !documents.is_empty()
    }

    fn newline(&mut self) -> &mut Self {
        self.flush_documents();
        self.put("\n");
        self.text.extend(std::iter::repeat_n(b' ', 4 * self.depth));
        self
    }

    fn semicolon(&mut self) -> &mut Self {
        if !self.flush_documents() && !self.text.ends_with(b" &") {
            self.put(";");
        }
        self
    }

    fn indented(&mut self, body: &Command) -> &mut Self {
        self.depth += 1;
        self.newline().command(body);
        self.depth -= 1;
        self
    }

    fn block(&mut self, body: &Command, closer: &str) {
        self.indented(body).semicolon().newline().put(closer);
    }

    fn words(&mut self, words: &[Word], separator: &str) {
        let sources: Vec<&[u8]> = words.iter().map(|word| word.source.as_slice()).collect();
        self.put(sources.join(separator.as_bytes()));
    }

    fn function(&mut self, function: &Function) {
        let outer = std::mem::replace(&mut self.in_function, true);
        self.put("() ").newline();
        if matches!(function.body.kind, Kind::Group(_)) {
            self.command(&function.body);
        } else {
            self.put("{ ").indented(&function.body).newline().put("}");
        }
        self.in_function = outer;
    }

    fn command(&mut self, command: &Command) -> &mut Self {
        let start = self.text.len();
        self.kind(&command.kind);
        for redirect in &command.redirects {
            if self.text.len() > start {
                self.put(" ");
            }
            self.redirect(redirect);
        }
        self
    }

    fn kind(&mut self, kind: &Kind) {
        match kind {
            Kind::Simple(simple) => {
                let assignments = simple
                    .assignments
                    .iter()
                    .map(|assignment| assignment.source.as_slice());
                let all: Vec<&[u8]> = assignments
                    .chain(simple.words.iter().map(|word| word.source.as_slice()))
                    .collect();
                self.put(all.join(&b' '));
            }
            Kind::Pipeline(pipeline) => self.pipeline(pipeline),
            Kind::AndOr(first, rest) => {
                self.command(first);
                for (and, next) in rest {
                    self.put(if *and { " &&" } else { " ||" }).flush_documents();
                    self.put(" ").command(next);
                }
            }
            Kind::List(commands) => self.list(commands),
            Kind::Background(body) => _ = self.command(body).put(" &"),
            Kind::Group(body) if self.in_function => {
                _ = self.put("{ ").indented(body).newline().put("}")
            }
            Kind::Group(body) => _ = self.put("{ ").command(body).semicolon().put(" }"),
            Kind::Subshell(body) => {
                self.put("( ").command(body).flush_documents();
                self.put(" )");
            }
            Kind::If {
                branches,
                otherwise,
            } => self.if_clause(branches, otherwise.as_deref()),
            Kind::While {
                until,
                condition,
                body,
            } => {
                self.put(if *until { "until " } else { "while " });
                self.command(condition)
                    .semicolon()
                    .put(" do")
                    .block(body, "done");
            }
            Kind::For(clause) => self
                .put(for_head(clause))
                .put(";")
                .newline()
                .put("do")
                .block(&clause.body, "done"),
            Kind::ArithmeticFor(clauses, body) => {
                let sources = clauses.each_ref().map(|clause| {
                    if clause.source.is_empty() {
                        &b"1"[..]
                    } else {
                        &clause.source
                    }
                });
                self.put("for ((").put(sources.join(&b"; "[..])).put("))");
                self.newline().put("do").block(body, "done");
            }
            Kind::Case(subject, arms) => {
                self.put("case ").put(&subject.source).put(" in ");
                self.depth += 1;
                for arm in arms {
                    self.newline().words(&arm.patterns, " | ");
                    self.put(")");
                    match &arm.body.kind {
                        Kind::List(commands) if commands.is_empty() => self.put("\n"),
                        _ => self.indented(&arm.body),
                    };
                    self.newline().put(arm.terminator);
                }
                self.depth -= 1;
                self.newline().put("esac");
            }
            Kind::Condition(condition) => _ = self.put("[[ ").condition(condition).put(" ]]"),
            Kind::Arithmetic(expression) => _ = self.put("((").put(&expression.source).put("))"),
            Kind::Function(function) => self
                .put("function ")
                .put(&function.name)
                .put(" ")
                .function(function),
            Kind::Coprocess(_, body) if matches!(body.kind, Kind::Simple(_)) => {
                _ = self.put("coproc ").command(body)
            }
            Kind::Coprocess(name, body) => _ = self.put("coproc ").put(name).put(" ").command(body),
        }
    }

    fn list(&mut self, commands: &[Command]) {
        for (index, command) in commands.iter().enumerate() {
            if index > 0 {
                let after_job = matches!(commands[index - 1].kind, Kind::Background(_));
                self.semicolon();
                if self.in_function && !after_job {
                    self.newline()
                } else {
                    self.put(" ")
                };
            }
            self.command(command);
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.put(match pipeline.timing {
            None => "",
            Some(Timing::Default) => "time ",
            Some(Timing::Portable) => "time -p ",
        });
        self.put(if pipeline.negated { "! " } else { "" });
        for (index, stage) in pipeline.stages.iter().enumerate() {
            if index > 0 {
                let after_document = self.put(" |").flush_documents();
                self.put(if after_document { "  " } else { " " });
            }
            self.command(stage);
        }
    }

    fn if_clause(&mut self, branches: &[(Command, Command)], otherwise: Option<&Command>) {
        let depth = self.depth;
        for (index, (condition, body)) in branches.iter().enumerate() {
            if index > 0 {
                self.newline().put("else").depth += 1;
                self.newline();
            }
            self.put("if ")
                .command(condition)
                .semicolon()
                .put(" then")
                .indented(body)
                .semicolon();
        }
        if let Some(body) = otherwise {
            self.newline().put("else").indented(body).semicolon();
        }
        while self.depth > depth {
            self.newline().put("fi;").depth -= 1;
        }
        self.newline().put("fi");
    }

    fn condition(&mut self, condition: &Condition) -> &mut Self {
        match condition {
            Condition::Unary(letter, word) => self.put([b'-', *letter, b' ']).put(&word.source),
            Condition::Binary(left, operator, right) => {
                self.put([&left.source[..], operator, &right.source].join(&b' '))
            }
            Condition::Not(inner) => self.put("! ").condition(inner),
            Condition::Parenthesized(inner) => self.put("( ").condition(inner).put(" )"),
            Condition::All(terms) | Condition::Any(terms) => {
                let separator = if matches!(condition, Condition::All(_)) {
                    " && "
                } else {
                    " || "
                };
                for (index, term) in terms.iter().enumerate() {
                    self.put(if index > 0 { separator } else { "" })
                        .condition(term);
                }
                self
            }
        }
    }

    fn redirect(&mut self, redirect: &Redirect) {
        let operator = redirect.operator;
        let target = &redirect.target.source;
        let copies = matches!(operator, Operator::CopyInput | Operator::CopyOutput);
        let numbered = copies
            && target
                .iter()
                .all(|&byte| byte.is_ascii_digit() || byte == b'-');
        match &redirect.subject {
            Subject::Number(number) if numbered || *number != operator.default_number() => {
                self.put(decimal(*number))
            }
            Subject::Variable(name) => self.put("{").put(name).put("}"),
            _ if numbered => self.put(decimal(operator.default_number())),
            _ => self,
        };
        self.put(operator.spelling());
        match &redirect.document {
            Some(document) if document.quoted => {
                self.put(crate::quoting::single(&document.delimiter))
            }
            Some(_) => self.put(target),
            None => self.put(if copies { "" } else { " " }).put(target),
        };
        self.documents.extend(redirect.document.clone());
    }
}
