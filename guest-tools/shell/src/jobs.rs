//! Child processes: the job table, and waiting.

use std::time::Duration;

use rustc_hash::FxHashMap;
use tapebox_process::{Ending, Event, Pid};

use crate::shell::{Flow, Input, Shell};
use crate::text::{Bytes, digits};

pub struct Job {
    pub number: u32,
    pub pid: Pid,
    pub text: Bytes,
    /// Whether the process only stands for the stages of a pipeline, which share its signals.
    pub is_pipeline: bool,
    /// Whether it is the parent shell's, which a subshell may list but not wait for.
    pub inherited: bool,
}

#[derive(Default)]
pub struct Jobs {
    pub list: Vec<Job>,
    /// `$!`
    pub last_pid: Option<Pid>,
    /// The children that have ended, for as long as somebody may ask.
    pub ended: FxHashMap<Pid, Ending>,
    /// The program that a command run with `Then::Detach` has started.
    pub detached: Option<Pid>,
    /// Such programs whose output was not accepted, and which therefore fail.
    pub refused: Vec<Pid>,
    /// The descriptors of the running commands' process substitutions.
    pub substitution_numbers: Vec<u32>,
    /// Whether this subshell was given its input, which background jobs then keep.
    pub has_own_input: bool,
    /// The processes of `>(...)`.
    filters: Vec<Pid>,
}

/// What `strsignal` says.
pub fn describe_signal(signal: u8) -> String {
    const DESCRIPTIONS: [&str; 15] = [
        "Hangup",
        "Interrupt",
        "Quit",
        "Illegal instruction",
        "Trace/breakpoint trap",
        "Aborted",
        "Bus error",
        "Floating point exception",
        "Killed",
        "User defined signal 1",
        "Segmentation fault",
        "User defined signal 2",
        "Broken pipe",
        "Alarm clock",
        "Terminated",
    ];
    DESCRIPTIONS
        .get(usize::from(signal).wrapping_sub(1))
        .map_or_else(|| format!("Signal {signal}"), |&text| text.into())
}

impl Jobs {
    pub fn add(&mut self, pid: Pid, text: Bytes, is_pipeline: bool) {
        self.list.retain(|job| !job.inherited);
        let number = self.list.last().map_or(1, |job| job.number + 1);
        self.list.push(Job {
            number,
            pid,
            text,
            is_pipeline,
            inherited: false,
        });
        self.last_pid = Some(pid);
    }

    pub fn note_substitution(&mut self, pid: Pid, is_filter: bool) {
        self.last_pid = Some(pid);
        self.filters.extend(is_filter.then_some(pid));
    }

    /// `$!`, if a process substitution set it.
    pub fn last_substitution(&self) -> Option<Pid> {
        self.last_pid.filter(|pid| self.filters.contains(pid))
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    pub fn any_running(&self) -> bool {
        (self.list.iter().rev()).any(|job| !job.inherited && !self.ended.contains_key(&job.pid))
    }

    pub fn enter_subshell(&mut self, input: Input) {
        // Under `-c`, bash does not keep a job that has ended until it has been listed.
        if input == Input::Argument {
            self.list.retain(|job| !self.ended.contains_key(&job.pid));
        }
        self.list.iter_mut().for_each(|job| job.inherited = true);
        self.filters.clear();
    }

    /// The index of the job that `%2`, `%+`, `%name` or `%?text` means.
    pub fn find(&self, specification: &[u8]) -> Option<usize> {
        let mut jobs = self.list.iter();
        match specification.strip_prefix(b"%").unwrap_or(specification) {
            b"" | b"%" | b"+" => self.list.len().checked_sub(1),
            b"-" => self
                .list
                .len()
                .checked_sub(1)
                .map(|last| last.saturating_sub(1)),
            [b'?', text @ ..] => {
                jobs.rposition(|job| memchr::memmem::find(&job.text, text).is_some())
            }
            text if let Some(number) = digits::<u32>(text) => {
                jobs.position(|job| job.number == number)
            }
            text => jobs.rposition(|job| job.text.starts_with(text)),
        }
    }
}

impl Shell {
    /// Waits for one child or any, and notes what happens. Gives nothing if there is no such child.
    pub fn wait_once(
        &mut self,
        child: Option<Pid>,
        timeout: Option<Duration>,
    ) -> Flow<Option<Event>> {
        self.descriptors.flush();
        let mut event = tapebox_process::wait(child, timeout).ok();
        if let Some(Event::Ended(ending)) = &mut event
            && self.jobs.refused.contains(&ending.id)
        {
            ending.status = ending.status.max(1);
        }
        match event {
            Some(Event::Ended(ending)) => drop(self.jobs.ended.insert(ending.id, ending)),
            Some(Event::Signalled(signal)) => self.receive_signal(signal)?,
            _ => {}
        }
        Ok(event)
    }

    /// Waits for a child in the foreground. Traps run only afterwards.
    pub fn wait_for(&mut self, pid: Pid) -> Flow<Ending> {
        self.traps.check_soon();
        loop {
            if let Some(ending) = self.jobs.ended.remove(&pid) {
                return Ok(ending);
            }
            if self.wait_once(Some(pid), None)?.is_none() {
                return Ok(Ending {
                    id: pid,
                    status: 127,
                    signal: 0,
                });
            }
        }
    }

    /// Notes the children that have ended by now.
    pub fn reap(&mut self) -> Flow<()> {
        while let Some(Event::Ended(_) | Event::Signalled(_)) =
            self.wait_once(None, Some(Duration::ZERO))?
        {}
        Ok(())
    }

    /// Lets what `>(...)` started write its last. Outside a sandbox it would outlive the shell, but
    /// a run ends with its first process.
    pub fn wait_for_filters(&mut self) {
        const PATIENCE: Duration = Duration::from_secs(5);
        if self.jobs.has_filters() {
            self.descriptors = crate::descriptors::Descriptors::default();
        }
        for pid in std::mem::take(&mut self.jobs.filters) {
            // The shell is ending, whatever comes of this.
            let _ = tapebox_process::wait(Some(pid), Some(PATIENCE));
        }
    }
}
