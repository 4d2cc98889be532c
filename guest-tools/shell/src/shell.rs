//! The interpreter's state, and how it reports errors and unwinds.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tapebox_posix_regex::Regex;
use tapebox_process::{Identity, Pid};

use crate::ast::Function;
use crate::descriptors::Descriptors;
use crate::jobs::Jobs;
use crate::options::{ERREXIT, EXPAND_ALIASES, EXTGLOB, GNU_ERRFMT, Options, POSIX};
use crate::parser::{Aliases, Dialect};
use crate::run::CommandPaths;
use crate::text::{Bytes, show};
use crate::traps::Traps;
use crate::variables::{Clocks, Variables};

pub type Status = u8;
pub type Flow<T = Status> = Result<T, Interrupt>;

/// What makes the shell leave the commands that it is in. Any message is out already.
#[derive(Clone, Copy, PartialEq)]
pub enum Interrupt {
    Exit(Status),
    Return(Status),
    /// How many loops to leave, and the status to leave them with.
    Break(u32, Status),
    Continue(u32),
    /// Gives up the present top-level command, as after a failed expansion.
    Abort,
    /// Ends the running builtin.
    Fail(Status),
}

#[derive(Clone)]
pub struct Definition {
    pub function: Rc<Function>,
    /// The file that defined it.
    pub source: Rc<[u8]>,
    pub exported: bool,
    pub readonly: bool,
    pub traced: bool,
}

/// A running function, sourced file or main script.
pub struct Frame {
    pub function: Option<Rc<Function>>,
    pub source: Rc<[u8]>,
    pub call_line: u32,
}

/// Where the shell's commands come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Argument,
    File,
    Stdin,
}

pub struct Shell {
    pub variables: Variables,
    pub functions: FxHashMap<Bytes, Definition>,
    pub aliases: Aliases,
    pub options: Options,
    pub descriptors: Descriptors,
    pub jobs: Jobs,
    pub traps: Traps,
    pub paths: CommandPaths,
    pub clocks: Clocks,
    pub disabled_builtins: Vec<&'static str>,
    pub regexes: Vec<((Bytes, bool, bool), Rc<Regex>)>,

    pub input: Input,
    /// `$0`
    pub name: Bytes,
    pub arguments: VecDeque<Bytes>,
    /// Whether `set` has replaced the arguments, which then outlive a `source` that was given its own.
    pub arguments_replaced: bool,
    pub status: Status,
    pub pipe_statuses: Vec<Status>,
    /// The status of the present command's last command substitution.
    pub substitution_status: Option<Status>,
    pub last_argument: Bytes,
    /// `$BASH_COMMAND`, which is kept up only once something may read it.
    pub command_text: Option<Bytes>,
    pub line: u32,
    pub frames: Vec<Frame>,
    /// The builtin that messages name.
    pub builtin: &'static str,
    /// The arguments of the present declaration that were written as `name=(...)`.
    pub array_arguments: Vec<Bytes>,

    /// The working directory as the script reached it.
    pub directory: Bytes,
    pub physical_directory: String,
    /// What `pushd` saved, oldest first.
    pub directory_stack: Vec<Bytes>,
    pub umask: u32,
    pub pid: Pid,
    pub parent_pid: Pid,
    pub in_session: bool,

    pub subshell_depth: u32,
    pub loop_depth: u32,
    /// How many enclosing commands test their status, which turns off `set -e` and the ERR trap.
    pub tested_depth: u32,
    pub trace_depth: usize,
    pub arithmetic_depth: u32,
    pub commands_run: u32,
}

impl Shell {
    pub fn new(name: Bytes, identity: &Identity) -> Self {
        let directory = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let physical_directory = directory.to_string_lossy().into_owned();
        Self {
            variables: Variables::default(),
            functions: FxHashMap::default(),
            aliases: Rc::new(BTreeMap::new()),
            options: Options::DEFAULT,
            descriptors: Descriptors::inherit(&identity.descriptors),
            jobs: Jobs::default(),
            traps: Traps::new(identity.ignored_signals),
            paths: CommandPaths::default(),
            clocks: Clocks::default(),
            disabled_builtins: Vec::new(),
            regexes: Vec::new(),
            input: Input::Stdin,
            last_argument: name.clone(),
            name,
            arguments: VecDeque::new(),
            arguments_replaced: false,
            status: 0,
            pipe_statuses: Vec::new(),
            substitution_status: None,
            command_text: None,
            line: 0,
            frames: Vec::new(),
            builtin: "",
            array_arguments: Vec::new(),
            directory: physical_directory.clone().into_bytes(),
            physical_directory,
            directory_stack: Vec::new(),
            umask: identity.umask,
            pid: identity.id,
            parent_pid: identity.parent,
            in_session: false,
            subshell_depth: 0,
            loop_depth: 0,
            tested_depth: 0,
            trace_depth: 0,
            arithmetic_depth: 0,
            commands_run: 0,
        }
    }

    pub fn dialect(&self) -> Dialect {
        let expands = self.options.has(EXPAND_ALIASES) && !self.aliases.is_empty();
        Dialect {
            extglob: self.options.has(EXTGLOB),
            aliases: expands.then(|| self.aliases.clone()),
        }
    }

    /// The file that is running, or `$0`.
    pub fn source_name(&self) -> &[u8] {
        self.frames.last().map_or(&self.name, |frame| &frame.source)
    }

    pub fn write_error(&mut self, text: impl AsRef<[u8]>) {
        // A shell that cannot write has nowhere to say so.
        let _ = self.descriptors.write(2, text.as_ref());
    }

    /// Writes `script: line 3: message`.
    pub fn report(&mut self, message: impl Display) {
        let text = match (show(self.source_name()), self.line) {
            (source, 0) => format!("{source}: {message}\n"),
            (source, line) if self.options.has(GNU_ERRFMT) && self.builtin.is_empty() => {
                format!("{source}:{line}: {message}\n")
            }
            (source, line) => format!("{source}: line {line}: {message}\n"),
        };
        self.write_error(text);
    }

    /// Reports in the name of the running builtin, if there is one.
    pub fn complain(&mut self, message: impl Display) {
        match self.builtin {
            "" => self.report(message),
            builtin => self.report(format_args!("{builtin}: {message}")),
        }
    }

    /// Complains, and ends the builtin with `status`.
    pub fn fail(&mut self, status: Status, message: impl Display) -> Interrupt {
        self.complain(message);
        Interrupt::Fail(status)
    }

    /// An error in an expansion or an assignment. POSIX mode and `set -e` make it fatal.
    pub fn abort(&mut self, message: impl Display) -> Interrupt {
        self.report(message);
        if (self.options.has(ERREXIT) || self.options.has(POSIX)) && self.builtin.is_empty() {
            Interrupt::Exit(1)
        } else {
            Interrupt::Abort
        }
    }

    /// For the errors after which bash gives up all that it has read, which under `-c` is everything.
    pub fn discarding(&self, interrupt: Interrupt) -> Interrupt {
        match interrupt {
            Interrupt::Abort if self.input == Input::Argument => Interrupt::Exit(1),
            other => other,
        }
    }

    /// An error that ends a shell that is not interactive.
    pub fn fatal(&mut self, message: impl Display) -> Interrupt {
        self.report(message);
        let top_of_argument = self.input == Input::Argument && self.subshell_depth == 0;
        Interrupt::Exit(if top_of_argument && !self.options.has(ERREXIT) {
            127
        } else {
            1
        })
    }

    pub fn unbound(&mut self, name: &str) -> Interrupt {
        self.fatal(format_args!("{name}: unbound variable"))
    }

    /// Runs `action` as part of the builtin `name`, or of none if that is empty.
    pub fn as_builtin<T>(&mut self, name: &'static str, action: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.builtin, name);
        let result = action(self);
        self.builtin = outer;
        result
    }
}

/// Turns an error that would give up the whole command line into a mere failure.
pub fn contained(flow: Flow) -> Flow {
    match flow {
        Err(Interrupt::Abort) => Ok(1),
        Err(Interrupt::Fail(status)) => Ok(status),
        other => other,
    }
}
