//! Pipelines, subshells, background jobs and coprocesses.

use std::fs::OpenOptions;
use std::rc::Rc;
use std::time::Instant;

use super::{Launch, Started, Then};
use crate::ast::{Command, Kind, Pipeline};
use crate::descriptors::{File, PIPE_CAPACITY};
use crate::options::{ERREXIT, LASTPIPE, PIPEFAIL};
use crate::printer;
use crate::shell::{Flow, Shell, Status};
use crate::text::decimal;
use crate::variables::Value;

impl Shell {
    /// Gives the status, and whether `set -e` is yet to look at it.
    pub(super) fn run_pipeline(&mut self, pipeline: &Pipeline) -> Flow<(Status, bool)> {
        let started = pipeline.timing.map(|timing| (timing, Instant::now()));
        // As in bash, `!` shields only a command that starts with errors being watched.
        let shields = u32::from(
            pipeline.negated && (self.options.has(ERREXIT) || self.traps.watches_errors()),
        );
        self.tested_depth += shields;
        let flow = match pipeline.stages.as_slice() {
            [only] => self.run(only),
            stages => self.run_stages(stages),
        };
        self.tested_depth -= shields;
        if let Some((timing, started)) = started {
            self.report_time(timing, started.elapsed());
        }
        let status = flow?;
        Ok(if pipeline.negated {
            (Status::from(status == 0), false)
        } else {
            (status, pipeline.stages.len() > 1)
        })
    }

    fn run_stages(&mut self, stages: &[Command]) -> Flow {
        let mut started = Vec::new();
        let launched = self.launch_stages(stages, None, &mut started);
        let statuses = self.wait_for_stages(started)?;
        launched?;
        let status = self.status_of_stages(&statuses);
        self.pipe_statuses = statuses;
        Ok(status)
    }

    pub fn wait_for_stages(&mut self, started: Vec<Started>) -> Flow<Vec<Status>> {
        let wait = |stage| Ok(self.wait_for_started(stage)?.status);
        started.into_iter().map(wait).collect()
    }

    pub fn status_of_stages(&self, statuses: &[Status]) -> Status {
        let decisive = if self.options.has(PIPEFAIL) {
            statuses.iter().rfind(|&&status| status != 0)
        } else {
            statuses.last()
        };
        decisive.copied().unwrap_or(0)
    }

    /// The stages of `command`, if it is a pipeline whose subshell would only start them and wait.
    pub fn stages_without_subshell<'a>(&mut self, command: &'a Command) -> Option<&'a [Command]> {
        let Kind::Pipeline(pipeline) = &command.kind else {
            return None;
        };
        let [first, rest @ ..] = pipeline.stages.as_slice() else {
            return None;
        };
        let is_plain = !(pipeline.negated || rest.is_empty() || self.traps.any())
            && pipeline.timing.is_none()
            && self.command_text.is_none()
            && command.redirects.is_empty()
            && (self.only_writes(first) || self.starts_without_fork(first))
            && rest.iter().all(|stage| self.starts_without_fork(stage))
            && (pipeline.stages.iter()).all(|stage| self.ignores_its_parent(stage));
        is_plain.then_some(&pipeline.stages)
    }

    /// Adds each stage to `started`. The last one writes to `output`, if there is one.
    pub fn launch_stages(
        &mut self,
        stages: &[Command],
        mut output: Option<Rc<File>>,
        started: &mut Vec<Started>,
    ) -> Flow<()> {
        let last_here = self.options.has(LASTPIPE) && output.is_none();
        let mut input = None;
        for (index, stage) in stages.iter().enumerate() {
            let is_last = index + 1 == stages.len();
            if is_last && last_here {
                let mark = self.descriptors.mark();
                self.descriptors.redirect(0, input);
                let flow = self.run(stage);
                self.descriptors.restore(mark);
                started.push(Started::Finished(flow?));
                break;
            }
            if matches!(stage.kind, Kind::Simple(_)) {
                self.line = stage.line;
                self.announce(|| printer::command(stage))?;
            }
            let mut launch = Launch {
                input: input.take(),
                output: output.take_if(|_| is_last),
                ..Launch::default()
            };
            if !is_last {
                let (reader, writer) = self.pipe()?;
                launch.close.push(reader.raw());
                input = Some(reader);
                if index == 0
                    && let Some((text, status)) = self.capture_in_place(stage)
                {
                    let write = |_: &mut Self| {
                        Ok(if writer.write(&text).is_ok() {
                            status
                        } else {
                            1
                        })
                    };
                    started.push(if text.len() <= PIPE_CAPACITY {
                        Started::Finished(write(self)?)
                    } else {
                        Started::Process(self.fork(&launch.close, write)?)
                    });
                    continue;
                }
                launch.output = Some(writer);
            }
            started.push(self.launch(stage, launch)?);
        }
        Ok(())
    }

    pub(super) fn run_subshell(&mut self, body: &Command, then: Then) -> Flow {
        let child = |shell: &mut Self| {
            shell.loop_depth = 0;
            shell.settle_redirections(0);
            shell.execute(body, Then::Exit)
        };
        // A subshell that is all that a fork has left to do needs no second fork.
        if matches!(then, Then::Exit | Then::ExitStage)
            && self.subshell_depth > 0
            && self.jobs.list.is_empty()
        {
            self.subshell_depth += u32::from(then == Then::Exit);
            return child(self);
        }
        let pid = self.fork(&[], child)?;
        self.wait_in_foreground(pid, || [b"( ", &printer::command(body)[..], b" )"].concat())
    }

    pub(super) fn run_in_background(&mut self, body: &Command) -> Flow {
        let mark = self.descriptors.mark();
        if !self.descriptors.is_redirected(0) && !self.jobs.has_own_input {
            let null = self
                .descriptors
                .open(b"/dev/null", OpenOptions::new().read(true));
            self.descriptors.redirect(0, null.ok());
        }
        let started = self.launch(
            body,
            Launch {
                needs_process: true,
                ..Launch::default()
            },
        );
        self.descriptors.restore(mark);
        if let Started::Process(pid) = started? {
            self.jobs.add(
                pid,
                printer::command(body),
                matches!(body.kind, Kind::Pipeline(_)),
            );
        }
        Ok(0)
    }

    pub(super) fn run_coprocess(&mut self, name: &str, body: &Command) -> Flow {
        let ((input, to_child), (from_child, output)) = (self.pipe()?, self.pipe()?);
        let close = vec![to_child.raw(), from_child.raw()];
        let launch = Launch {
            input: Some(input),
            output: Some(output),
            close,
            needs_process: true,
            is_substitution: false,
        };
        if let Started::Process(pid) = self.launch(body, launch)? {
            self.jobs.add(
                pid,
                [b"coproc ", name.as_bytes(), b" ", &printer::command(body)].concat(),
                false,
            );
            self.variables
                .define(&format!("{name}_PID"), Value::Scalar(decimal(pid)), 0);
        }
        let numbers = [from_child, to_child].map(|file| {
            let number = self.descriptors.high_free();
            self.descriptors.set(number, Some(file));
            decimal(number)
        });
        self.variables.define(name, Value::list(numbers), 0);
        Ok(0)
    }
}
