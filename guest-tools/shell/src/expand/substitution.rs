//! Command substitution and process substitution.

use crate::ast::{Command, Kind, Operator, Redirect, Subject};
use crate::options::{ERREXIT, INHERIT_ERREXIT};
use crate::parser::Parser;
use crate::run::{Launch, Started};
use crate::shell::{Flow, Shell, Status};
use crate::text::{Bytes, show};

/// The redirection of `$(<file)`.
fn lone_input(command: &Command) -> Option<&Redirect> {
    match (&command.kind, command.redirects.as_slice()) {
        (
            Kind::Simple(simple),
            [
                redirect @ Redirect {
                    subject: Subject::Default | Subject::Number(0),
                    operator: Operator::Read,
                    ..
                },
            ],
        ) => (simple.words.is_empty() && simple.assignments.is_empty()).then_some(redirect),
        _ => None,
    }
}

impl Shell {
    pub(super) fn substitute(&mut self, body: &Command) -> Flow<Bytes> {
        let (options, line) = (self.options, self.line);
        self.options.set(
            ERREXIT,
            options.has(ERREXIT) && options.has(INHERIT_ERREXIT),
        );
        self.trace_depth += 1;
        let captured = self.capture(body);
        self.trace_depth -= 1;
        (self.options, self.line) = (options, line);
        let (mut output, status) = captured?;
        (self.status, self.substitution_status) = (status, Some(status));
        if output.contains(&0) {
            self.report("warning: command substitution: ignored null byte in input");
            output.retain(|&byte| byte != 0);
        }
        while output.pop_if(|last| *last == b'\n').is_some() {}
        Ok(output)
    }

    pub fn substitute_text(&mut self, text: &[u8]) -> Flow<Bytes> {
        let mut parser = Parser::new(text.to_vec(), self.line);
        parser.dialect = self.dialect();
        let parsed: Result<Vec<_>, _> =
            std::iter::from_fn(|| parser.next_command().transpose()).collect();
        match parsed {
            Ok(commands) if commands.len() == 1 => self.substitute(&commands[0]),
            Ok(commands) => self.substitute(&Command {
                kind: Kind::List(commands),
                redirects: Vec::new(),
                line: self.line,
            }),
            Err(error) => {
                self.report_syntax_error("command substitution", &error);
                (self.status, self.substitution_status) = (2, Some(2));
                Ok(Vec::new())
            }
        }
    }

    fn capture(&mut self, body: &Command) -> Flow<(Bytes, Status)> {
        if let Some(redirect) = lone_input(body) {
            let Ok(name) = self.redirection_target(&redirect.target) else {
                return Ok((Vec::new(), 1));
            };
            return Ok(self.descriptors.read_file(&name).map_or_else(
                |error| {
                    self.report(format_args!(
                        "{}: {}",
                        show(&name),
                        tapebox_sys::describe(&error)
                    ));
                    (Vec::new(), 1)
                },
                |text| (text, 0),
            ));
        }
        if !self.hands_on_error_trap()
            && let Some(captured) = self.capture_in_place(body)
        {
            return Ok(captured);
        }
        let (reader, writer) = self.pipe()?;
        let mut started = Vec::new();
        if let Some(stages) = self.stages_without_subshell(body) {
            self.launch_stages(stages, Some(writer), &mut started)?;
        } else {
            let launch = Launch {
                output: Some(writer),
                close: vec![reader.raw()],
                is_substitution: true,
                ..Launch::default()
            };
            started.push(self.launch(body, launch)?);
        }
        let mut output = Vec::new();
        // As for any command in the foreground, traps wait, but a fatal signal does not.
        while self.await_input(&reader, None, Self::collect_signals)?
            && reader.read_more(&mut output).unwrap_or(false)
        {}
        let statuses = self.wait_for_stages(started)?;
        Ok((output, self.status_of_stages(&statuses)))
    }

    /// Starts `body`, and returns the name of the pipe to or from it.
    pub(super) fn substitute_process(&mut self, body: &Command, writes: bool) -> Flow<Bytes> {
        let (reader, writer) = self.pipe()?;
        let (ours, mut launch) = if writes {
            (
                writer,
                Launch {
                    input: Some(reader),
                    ..Launch::default()
                },
            )
        } else {
            (
                reader,
                Launch {
                    output: Some(writer),
                    ..Launch::default()
                },
            )
        };
        launch.close.push(ours.raw());
        launch.needs_process = true;
        launch.is_substitution = true;
        self.trace_depth += 1;
        let started = self.launch(body, launch);
        self.trace_depth -= 1;
        if let Started::Process(pid) = started? {
            self.jobs.note_substitution(pid, writes);
        }
        let number = self.descriptors.high_free();
        self.descriptors.redirect(number, Some(ours));
        self.jobs.substitution_numbers.push(number);
        Ok(format!("/dev/fd/{number}").into_bytes())
    }
}
