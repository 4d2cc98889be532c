//! Lists, conditionals and loops.

use super::Then;
use crate::ast::{Arithmetic, Arm, Command, For, Kind, Word};
use crate::options::XTRACE;
use crate::printer;
use crate::shell::{Flow, Interrupt, Shell, Status, contained};
use crate::text::{Bytes, as_name};

impl Shell {
    pub(super) fn run_compound(&mut self, command: &Command, then: Then) -> Flow {
        match &command.kind {
            Kind::List(commands) => {
                let Some((last, others)) = commands.split_last() else {
                    return Ok(0);
                };
                for command in others {
                    self.run(command)?;
                }
                self.execute(last, then)
            }
            Kind::AndOr(first, rest) => {
                let mut status = self.run_tested(first)?;
                for (index, (and, next)) in rest.iter().enumerate() {
                    if *and == (status == 0) {
                        status = if index + 1 == rest.len() {
                            self.execute(next, then)?
                        } else {
                            self.run_tested(next)?
                        };
                    }
                }
                Ok(status)
            }
            Kind::Group(body) => self.execute(body, then),
            Kind::If {
                branches,
                otherwise,
            } => {
                for (condition, body) in branches {
                    if self.run_tested(condition)? == 0 {
                        return self.run(body);
                    }
                }
                otherwise.as_ref().map_or(Ok(0), |body| self.run(body))
            }
            Kind::While {
                until,
                condition,
                body,
            } => self.repeat(body, |shell| {
                Ok((shell.run_tested(condition)? == 0) != *until)
            }),
            Kind::For(clause) => self.run_for(clause, command.line),
            Kind::ArithmeticFor(clauses, body) => {
                self.run_arithmetic_for(clauses, body, command.line)
            }
            Kind::Case(subject, arms) => self.run_case(subject, arms),
            Kind::Function(function) => Ok(self.define_function(function)),
            Kind::Background(body) => self.run_in_background(body),
            Kind::Coprocess(name, body) => self.run_coprocess(name, body),
            _ => self.run(command),
        }
    }

    /// Runs `body` for as long as `advance` says so.
    pub(super) fn repeat(
        &mut self,
        body: &Command,
        mut advance: impl FnMut(&mut Self) -> Flow<bool>,
    ) -> Flow {
        self.loop_depth += 1;
        self.descriptors.enter_loop();
        let mut status = 0;
        let flow = loop {
            let round = match advance(self) {
                Ok(false) => break Ok(status),
                Ok(true) => self.run(body),
                Err(interrupt) => Err(interrupt),
            };
            match round {
                Ok(last) => status = last,
                Err(Interrupt::Continue(1)) => {
                    (status, self.status) = (0, 0);
                    // The round may not have brought any command to its end.
                    if let Err(interrupt) = self.attend_to_signals() {
                        break Err(interrupt);
                    }
                }
                Err(Interrupt::Continue(levels)) => break Err(Interrupt::Continue(levels - 1)),
                Err(Interrupt::Break(1, status) | Interrupt::Fail(status)) => break Ok(status),
                Err(Interrupt::Break(levels, status)) => {
                    break Err(Interrupt::Break(levels - 1, status));
                }
                Err(other) => break Err(other),
            }
        };
        self.loop_depth -= 1;
        self.descriptors.leave_loop();
        flow
    }

    /// Shows the head of a compound command to the DEBUG trap and to `set -x`.
    fn announce_head(&mut self, text: impl Fn() -> Bytes) -> Flow<()> {
        self.announce(&text)?;
        if self.options.has(XTRACE) {
            self.trace(&text());
        }
        Ok(())
    }

    fn run_for(&mut self, clause: &For, line: u32) -> Flow {
        let Some(name) = as_name(&clause.name) else {
            return contained(Err(self.invalid_name(&clause.name)));
        };
        let values = self.expand_words(&clause.words)?;
        if clause.select {
            return self.run_select(name, &values, &clause.body);
        }
        let mut values = values.into_iter();
        self.repeat(&clause.body, |shell| {
            let Some(value) = values.next() else {
                return Ok(false);
            };
            shell.line = line;
            shell.announce_head(|| printer::for_head(clause))?;
            // Storing directly makes a nameref refer to each word in turn.
            match shell.store(name, None, value, false) {
                Err(Interrupt::Abort) => Err(Interrupt::Fail(1)),
                stored => stored.map(|()| true),
            }
        })
    }

    fn run_arithmetic_for(
        &mut self,
        [start, condition, step]: &[Arithmetic; 3],
        body: &Command,
        line: u32,
    ) -> Flow {
        let mut before = start;
        self.repeat(body, |shell| {
            shell.line = line;
            shell.arithmetic_command(std::mem::replace(&mut before, step))?;
            Ok(condition.source.trim_ascii().is_empty()
                || shell.arithmetic_command(condition)? != 0)
        })
    }

    fn arithmetic_command(&mut self, expression: &Arithmetic) -> Flow<i64> {
        self.announce(|| [b"((", &expression.source[..], b"))"].concat())?;
        let value = if self.options.has(XTRACE) {
            let text = self.expand_arithmetic(&expression.parts)?;
            self.trace(&[b"(( ", &text[..], b" ))"].concat());
            self.as_builtin("((", |shell| shell.evaluate(&text))
        } else {
            self.as_builtin("((", |shell| shell.arithmetic(expression))
        };
        value.map_err(|interrupt| {
            if interrupt == Interrupt::Abort {
                Interrupt::Fail(1)
            } else {
                interrupt
            }
        })
    }

    pub(super) fn run_arithmetic(&mut self, expression: &Arithmetic) -> Flow {
        contained(
            self.arithmetic_command(expression)
                .map(|value| Status::from(value == 0)),
        )
    }

    fn run_case(&mut self, subject: &Word, arms: &[Arm]) -> Flow {
        self.announce_head(|| [b"case ", &subject.source[..], b" in"].concat())?;
        let text = self.expand_text(&subject.parts)?;
        let (mut status, mut chosen) = (0, false);
        for arm in arms {
            for pattern in &arm.patterns {
                chosen = chosen || self.expand_pattern(&pattern.parts)?.matches(&text);
            }
            if chosen {
                status = self.run(&arm.body)?;
                if arm.terminator == ";;" {
                    break;
                }
                chosen = arm.terminator == ";&";
            }
        }
        Ok(status)
    }
}
