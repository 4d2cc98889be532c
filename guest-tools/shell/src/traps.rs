//! Traps and signals.

use std::rc::Rc;
use std::time::{Duration, Instant};

use tapebox_process::{Disposition, SIGNALS};

use crate::descriptors::File;
use crate::options::{ERRTRACE, EXTDEBUG, FUNCTRACE, Options};
use crate::shell::{Flow, Interrupt, Shell, Status};
use crate::text::Bytes;

/// A signal's number, or one of the four conditions that are none.
pub type Trap = u8;

pub const EXIT: Trap = 0;
pub const SIGHUP: Trap = 1;
pub const SIGINT: Trap = 2;
const SIGUSR1: Trap = 10;
const SIGUSR2: Trap = 12;
pub const SIGPIPE: Trap = 13;
const SIGALRM: Trap = 14;
pub const SIGTERM: Trap = 15;
pub const DEBUG: Trap = 32;
pub const ERR: Trap = 33;
pub const RETURN: Trap = 34;

/// What syntax errors call the EXIT trap.
pub const EXIT_LABEL: &str = "exit trap";

/// Looking for signals costs a call, so builtins alone make the shell look only this often.
pub const COMMANDS_BETWEEN_CHECKS: u32 = 1024;

/// A caught signal interrupts no read, so a shell that awaits input looks for one this often.
const TIME_BETWEEN_CHECKS: Duration = Duration::from_millis(100);

/// The signals that the EXIT trap runs for before they end the shell.
const ENDING_SIGNALS: [Trap; 7] = [SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM];

pub struct Traps {
    actions: [Option<Rc<[u8]>>; RETURN as usize + 1],
    /// Bit sets. A subshell lists its parent's traps, though they are not `active` in it.
    active: u64,
    running: u64,
    caught: u64,
    ignored_at_start: u64,
    pending: Vec<Trap>,
    check_soon: bool,
    /// `$?` as it was when the running trap started, which a bare `exit` gives.
    pub interrupted_status: Option<Status>,
}

pub fn trap_named(name: &[u8]) -> Option<Trap> {
    match name.to_ascii_uppercase().as_slice() {
        b"EXIT" | b"SIGEXIT" => Some(EXIT),
        b"DEBUG" => Some(DEBUG),
        b"ERR" => Some(ERR),
        b"RETURN" => Some(RETURN),
        name => tapebox_process::signal_named(str::from_utf8(name).ok()?),
    }
}

pub fn trap_name(trap: Trap) -> String {
    match trap {
        EXIT => "EXIT".into(),
        DEBUG => "DEBUG".into(),
        ERR => "ERR".into(),
        RETURN => "RETURN".into(),
        signal => format!("SIG{}", SIGNALS[usize::from(signal) - 1]),
    }
}

impl Traps {
    pub fn new(ignored_at_start: u64) -> Self {
        let actions =
            std::array::from_fn(|trap| (ignored_at_start >> trap & 1 == 1).then(Rc::default));
        Self {
            actions,
            active: 0,
            running: 0,
            caught: 0,
            ignored_at_start,
            pending: Vec::new(),
            check_soon: false,
            interrupted_status: None,
        }
    }

    pub fn action(&self, trap: Trap) -> Option<Rc<[u8]>> {
        self.actions[usize::from(trap)].clone()
    }

    pub fn any(&self) -> bool {
        self.active != 0
    }

    pub fn is_active(&self, trap: Trap) -> bool {
        self.active >> trap & 1 == 1
    }

    pub fn watches_errors(&self) -> bool {
        self.is_active(ERR)
    }

    pub fn check_soon(&mut self) {
        self.check_soon = true;
    }

    /// For what may have taken long, but is too common to pay for the EXIT trap's signals.
    pub fn check_soon_if_trapped(&mut self) {
        self.check_soon |= self.active & self.caught != 0;
    }

    fn is_ignored(&self, trap: Trap) -> bool {
        self.action(trap).is_some_and(|action| action.is_empty())
    }

    fn store(&mut self, trap: Trap, action: Option<Rc<[u8]>>) {
        self.active = self.active & !(1 << trap)
            | u64::from(action.as_ref().is_some_and(|action| !action.is_empty())) << trap;
        self.actions[usize::from(trap)] = action;
    }

    /// An empty action ignores the signal, and none restores its default.
    pub fn set(&mut self, trap: Trap, action: Option<&[u8]>) {
        if self.ignored_at_start >> trap & 1 == 1 {
            return;
        }
        for other in 0..=RETURN {
            if !self.is_active(other) && !self.is_ignored(other) {
                self.store(other, None);
            }
        }
        self.store(trap, action.map(Rc::from));
        match trap {
            EXIT => ENDING_SIGNALS
                .into_iter()
                .for_each(|signal| self.dispose(signal, false)),
            DEBUG.. => {}
            signal => self.dispose(signal, true),
        }
    }

    fn dispose(&mut self, signal: Trap, changed: bool) {
        let for_exit =
            self.is_active(EXIT) && ENDING_SIGNALS.contains(&signal) && !self.is_ignored(signal);
        let catches = self.is_active(signal) || for_exit;
        if changed || catches != (self.caught >> signal & 1 == 1) {
            self.caught = self.caught & !(1 << signal) | u64::from(catches) << signal;
            let otherwise = if self.is_ignored(signal) {
                Disposition::Ignore
            } else {
                Disposition::Default
            };
            // As in bash, a trap on KILL or STOP is accepted and never runs.
            let _ = tapebox_process::set_disposition(
                signal,
                if catches {
                    Disposition::Catch
                } else {
                    otherwise
                },
            );
        }
    }

    /// Takes a trap away for the time of a function.
    pub fn hide(&mut self, trap: Trap) -> Option<Rc<[u8]>> {
        let action = self.action(trap).filter(|_| self.is_active(trap))?;
        self.store(trap, None);
        Some(action)
    }

    /// Brings a hidden trap back, unless the function has set another.
    pub fn unhide(&mut self, trap: Trap, action: Option<Rc<[u8]>>) {
        if action.is_some() && self.action(trap).is_none() {
            self.store(trap, action);
        }
    }

    pub fn enter_subshell(&mut self, options: Options) {
        let inherited = [(ERR, ERRTRACE), (DEBUG, FUNCTRACE), (RETURN, FUNCTRACE)];
        self.active &= inherited
            .map(|(trap, setting)| u64::from(options.has(setting)) << trap)
            .iter()
            .sum::<u64>();
        self.running &= !(1 << EXIT);
        self.caught = 0;
        self.pending.clear();
        self.interrupted_status = None;
    }
}

impl Shell {
    /// Gives the status of the trap's last command. The shell's own stays as it was.
    pub fn run_trap(&mut self, trap: Trap) -> Flow {
        if !self.traps.is_active(trap) || self.traps.running >> trap & 1 == 1 {
            return Ok(0);
        }
        let action = self.traps.action(trap).unwrap_or_default();
        let saved = (
            self.status,
            self.pipe_statuses.clone(),
            self.last_argument.clone(),
            self.line,
            self.tested_depth,
        );
        let interrupted_status = self.traps.interrupted_status.replace(self.status);
        if trap < DEBUG {
            (self.line, self.tested_depth) = (1, 0);
        }
        self.traps.running |= 1 << trap;
        let flow = self.run_text(
            action.to_vec(),
            if trap == EXIT { EXIT_LABEL } else { "trap" },
        );
        self.traps.running &= !(1 << trap);
        self.traps.interrupted_status = interrupted_status;
        (
            self.status,
            self.pipe_statuses,
            self.last_argument,
            self.line,
            self.tested_depth,
        ) = saved;
        flow
    }

    /// Runs the EXIT trap once, and gives the status to exit with.
    pub fn run_exit_trap(&mut self, status: Status) -> Status {
        if self.traps.running >> EXIT & 1 == 1 {
            return status;
        }
        self.status = status;
        let flow = self.run_trap(EXIT);
        self.traps.store(EXIT, None);
        if let Err(Interrupt::Exit(status)) = flow {
            status
        } else {
            status
        }
    }

    /// Sets `$BASH_COMMAND`, which stays as it is while a trap runs.
    pub fn note_command(&mut self, text: impl FnOnce() -> Bytes) {
        if self.command_text.is_some() && self.traps.running == 0 {
            self.command_text = Some(text());
        }
    }

    /// Runs the DEBUG trap ahead of a command, and tells whether to go on with that.
    pub fn announce(&mut self, text: impl FnOnce() -> Bytes) -> Flow<bool> {
        self.note_command(text);
        Ok(!self.traps.is_active(DEBUG)
            || self.run_trap(DEBUG)? == 0
            || !self.options.has(EXTDEBUG))
    }

    pub fn receive_signal(&mut self, signal: Trap) -> Flow<()> {
        if self.traps.is_active(signal) {
            self.traps.pending.push(signal);
            return Ok(());
        }
        // It was caught only for the EXIT trap's sake.
        self.descriptors.abandon_named();
        self.finish(Ok(self.status));
        let _ = tapebox_process::set_disposition(signal, Disposition::Default);
        let _ = tapebox_process::kill(self.own_pid(), signal, false);
        Err(Interrupt::Exit(128 + signal))
    }

    pub fn collect_signals(&mut self) -> Flow<()> {
        if std::mem::take(&mut self.traps.check_soon) && self.traps.caught != 0 {
            while let Some(signal) = tapebox_process::take_signal() {
                self.receive_signal(signal)?;
            }
        }
        Ok(())
    }

    /// What happens between commands: traps run, and output that has waited long goes out.
    pub fn attend_to_signals(&mut self) -> Flow<()> {
        self.commands_run = self.commands_run.wrapping_add(1);
        if self.commands_run.is_multiple_of(COMMANDS_BETWEEN_CHECKS) {
            self.descriptors.flush();
            self.traps.check_soon();
        }
        self.run_pending_traps()
    }

    /// Waits until `file` can be read, calling `on_pause` to deal with caught signals meanwhile.
    /// Gives false if `deadline` comes first.
    pub fn await_input(
        &mut self,
        file: &File,
        deadline: Option<Instant>,
        on_pause: fn(&mut Self) -> Flow<()>,
    ) -> Flow<bool> {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let watches = self.traps.caught != 0 && file.may_block();
            if !watches || left.is_some_and(|left| left <= TIME_BETWEEN_CHECKS) {
                return Ok(left.is_none_or(|left| file.is_readable_within(left)));
            }
            if file.is_readable_within(TIME_BETWEEN_CHECKS) {
                return Ok(true);
            }
            self.traps.check_soon();
            on_pause(self)?;
            self.descriptors.flush();
        }
    }

    pub fn run_pending_traps(&mut self) -> Flow<()> {
        self.collect_signals()?;
        while !self.traps.pending.is_empty() {
            let signal = self.traps.pending.remove(0);
            self.run_trap(signal)?;
        }
        Ok(())
    }
}
