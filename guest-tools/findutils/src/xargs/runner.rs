//! Starts the commands, no more at a time than allowed, and sums up how they ended.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use tapebox_process::{Command, Event, Pid};
use tapebox_toolkit::{Arguments, Failure, Quoting, text, warn};

use super::settings::Settings;

pub struct Runner<'a> {
    settings: &'a Settings,
    /// The commands' standard input, when ours holds the items.
    no_input: Option<File>,
    /// The process in each slot.
    slots: Vec<Option<Pid>>,
    status: u8,
}

impl<'a> Runner<'a> {
    pub fn new(settings: &'a Settings) -> io::Result<Self> {
        let no_input = (settings.input == b"-")
            .then(|| File::open("/dev/null"))
            .transpose()?;
        Ok(Self {
            settings,
            no_input,
            slots: Vec::new(),
            status: 0,
        })
    }

    pub fn has_started(&self) -> bool {
        !self.slots.is_empty()
    }

    fn fail(&mut self, status: u8) {
        if matches!(self.status, 0 | 123) {
            self.status = status;
        }
    }

    pub fn start(&mut self, words: Arguments) -> Result<(), Failure> {
        while self.running() >= self.settings.max_processes {
            self.reap()?;
        }
        if self.settings.verbose {
            let shown: Vec<String> = words
                .iter()
                .map(|word| Quoting::ShellEscape.apply(&text(word), ""))
                .collect();
            io::stderr().write_all((shown.join(" ") + "\n").as_bytes())?;
        }
        let slot = self
            .slots
            .iter()
            .position(Option::is_none)
            .unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() - 1
            });
        let mut command = Command::new(words);
        if let Some(file) = &self.no_input {
            command = command.descriptor(0, file.as_raw_fd());
        }
        if let Some(name) = &self.settings.slot_variable {
            let prefix = [name, &b"="[..]].concat();
            let environment = &mut command.program.environment;
            environment.retain(|variable| !variable.starts_with(&prefix));
            environment.push([prefix, slot.to_string().into_bytes()].concat());
        }
        self.slots[slot] = Some(command.spawn().map_err(|error| {
            let status = if error.kind() == io::ErrorKind::NotFound {
                127
            } else {
                126
            };
            Failure::io(&self.settings.command[0], &error).with_status(status)
        })?);
        Ok(())
    }

    /// Waits for every command, and returns the exit status.
    pub fn finish(mut self) -> u8 {
        while self.running() > 0 {
            if let Err(failure) = self.reap() {
                warn(failure.message);
                self.fail(failure.status.unwrap_or(1));
            }
        }
        self.status
    }

    fn running(&self) -> usize {
        self.slots.iter().flatten().count()
    }

    fn reap(&mut self) -> Result<(), Failure> {
        let event = tapebox_process::wait(None, None).inspect_err(|_| self.slots.fill(None))?;
        let Event::Ended(ending) = event else {
            return Ok(());
        };
        // A shell that became xargs through `exec` may have left children of its own.
        let Some(slot) = self.slots.iter_mut().find(|slot| **slot == Some(ending.id)) else {
            return Ok(());
        };
        *slot = None;
        let name = text(&self.settings.command[0]);
        match (ending.signal, ending.status) {
            (0, 0) => {}
            (0, 255) => {
                return Err(
                    Failure::new(format_args!("{name}: exited with status 255; aborting"))
                        .with_status(124),
                );
            }
            (0, _) => self.fail(123),
            (signal, _) => {
                return Err(
                    Failure::new(format_args!("{name}: terminated by signal {signal}"))
                        .with_status(125),
                );
            }
        }
        Ok(())
    }
}
