//! Reads and runs commands one after another: a script, `eval`, `source` or a trap.

use super::Then;
use crate::options::{ONECMD, VERBOSE};
use crate::parser::{Parser, SyntaxError};
use crate::shell::{Flow, Frame, Input, Interrupt, Shell};
use crate::text::{Bytes, show};

impl Shell {
    /// Runs the shell's own input.
    pub fn run_main(&mut self, text: Bytes) -> Flow {
        let label = if self.input == Input::Argument {
            "-c"
        } else {
            ""
        };
        self.run_parser(text, 1, label, true)
    }

    /// Runs text that counts as standing on the present line. Syntax errors name `label`.
    pub fn run_text(&mut self, text: Bytes, label: &str) -> Flow {
        let line = self.line;
        let deeper = usize::from(label != crate::traps::EXIT_LABEL);
        self.trace_depth += deeper;
        let flow = self.as_builtin("", |shell| {
            shell.run_parser(text, line.max(1), label, false)
        });
        self.trace_depth -= deeper;
        self.line = line;
        flow
    }

    pub fn run_sourced(&mut self, name: &[u8], mut text: Bytes) -> Flow {
        text.retain(|&byte| byte != 0);
        let line = std::mem::replace(&mut self.line, 1);
        self.frames.push(Frame {
            function: None,
            source: name.into(),
            call_line: line,
        });
        let flow = self.run_text(text, "");
        self.frames.pop();
        self.line = line;
        self.returned(flow)
    }

    fn run_parser(&mut self, text: Bytes, first_line: u32, label: &str, is_main: bool) -> Flow {
        let from_stdin = is_main && self.input == Input::Stdin;
        let mut parser = Parser::new(text, first_line);
        let mut status = 0;
        loop {
            parser.dialect = self.dialect();
            if from_stdin {
                self.descriptors.flush();
                parser.read_from(self.descriptors.get(0).ok());
            }
            let parsed = parser.next_command();
            if self.options.has(VERBOSE) {
                let text = parser.consumed();
                self.write_error(
                    [
                        text,
                        if text.is_empty() || text.ends_with(b"\n") {
                            b""
                        } else {
                            b"\n"
                        },
                    ]
                    .concat(),
                );
            }
            for (line, warning) in parser.warnings.drain(..) {
                self.line = line;
                self.report(format_args!("warning: {warning}"));
            }
            let command = match parsed {
                Ok(Some(command)) => command,
                Ok(None) => return Ok(status),
                Err(error) => {
                    self.report_syntax_error(label, &error);
                    return Ok(2);
                }
            };
            if self.command_text.is_none()
                && memchr::memmem::find(parser.consumed(), b"BASH_COMMAND").is_some()
            {
                self.command_text = Some(Vec::new());
            }
            let is_last = is_main && self.input == Input::Argument && parser.is_finished();
            status = match self.execute(&command, if is_last { Then::Exit } else { Then::Continue })
            {
                Err(Interrupt::Abort) if self.subshell_depth == 0 => 1,
                Err(Interrupt::Fail(status)) => status,
                flow => flow?,
            };
            self.status = status;
            if is_main && self.input != Input::Argument && self.options.has(ONECMD) {
                return Ok(status);
            }
        }
    }

    pub fn report_syntax_error(&mut self, label: &str, error: &SyntaxError) {
        let separator = if label.is_empty() { "" } else { ": " };
        let place = format!(
            "{}: {label}{separator}line {}",
            show(self.source_name()),
            error.line
        );
        self.write_error(format!("{place}: {}\n", error.message));
        if let Some(text) = &error.text {
            self.write_error(format!("{place}: `{text}'\n"));
        }
    }
}
