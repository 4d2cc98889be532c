//! What to run, and what came of it.

use std::ffi::OsStr;
use std::fmt;
use std::io::{Read, Write};

use crate::kernel::{Sink, Source, Text};
use crate::{Cancellation, Database, Limit, Limits, Mount, State};

/// A program to run in a sandbox, with its surroundings.
///
/// Nothing is inherited from the host: standard input is empty, output is captured, and the
/// environment is `PATH`, `HOME` and `PWD`.
#[must_use]
#[derive(Default)]
pub struct Command {
    pub(super) name: String,
    pub(super) wasm: Option<Vec<u8>>,
    pub(super) arguments: Vec<Text>,
    pub(super) variables: Vec<(Text, Text)>,
    pub(super) clear_env: bool,
    pub(super) cwd: Option<String>,
    pub(super) root: Option<String>,
    pub(super) no_fs: bool,
    pub(super) mounts: Vec<(String, Mount)>,
    pub(super) databases: Vec<(String, Database)>,
    pub(super) read_only: Vec<String>,
    pub(super) hidden: Vec<String>,
    pub(super) idempotency_key: Option<String>,
    pub(super) dry_run: bool,
    pub(super) session: Option<String>,
    pub(super) limits: Limits,
    pub(super) cancellation: Cancellation,
    pub(super) stdin: Option<Source>,
    pub(super) sinks: [Option<Sink>; 2],
    pub(super) terminals: [bool; 3],
}

impl Command {
    /// A bundled tool, or one that was added to the store.
    pub fn new(tool: impl Into<String>) -> Self {
        Self {
            name: tool.into(),
            ..Self::default()
        }
    }

    /// A bash script.
    pub fn script(script: impl AsRef<OsStr>) -> Self {
        Self::new("bash").arg("-c").arg(script)
    }

    /// A WASI preview 1 module or preview 2 command component. The log shows `name`, and the
    /// program sees its last component as its own name.
    pub fn wasm(name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        Self {
            wasm: Some(wasm.into()),
            ..Self::new(name)
        }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(text));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        let name = text(name);
        self.variables.retain(|(other, _)| *other != name);
        self.variables.push((name, text(value)));
        self
    }

    /// Leaves out the default variables. Those set with [`Command::env`] stay.
    pub fn clear_env(mut self) -> Self {
        self.clear_env = true;
        self
    }

    /// The working directory: `/` by default, or for a shell where its session left off.
    pub fn cwd(mut self, path: impl Into<String>) -> Self {
        self.cwd = Some(path.into());
        self
    }

    /// Makes this directory of the store the program's `/`, and hides the rest and the keys. Only
    /// the shell still gets `/bin`, `/dev` and `/tmp` there.
    pub fn root(mut self, path: impl Into<String>) -> Self {
        self.root = Some(path.into());
        self
    }

    /// Gives the program no files or keys at all.
    pub fn no_fs(mut self) -> Self {
        self.no_fs = true;
        self
    }

    /// Shows `mount` at `path`, which is absolute, and as the program names it.
    pub fn mount(mut self, path: impl Into<String>, mount: Mount) -> Self {
        self.mounts.push((path.into(), mount));
        self
    }

    /// Lets the `sql` tool query `database` by this name, read-only.
    pub fn database(mut self, name: impl Into<String>, database: Database) -> Self {
        self.databases.push((name.into(), database));
        self
    }

    /// Refuses every change to this file, or below this directory.
    pub fn read_only(mut self, path: impl Into<String>) -> Self {
        self.read_only.push(path.into());
        self
    }

    /// Makes this file or directory seem not to exist.
    pub fn hide(mut self, path: impl Into<String>) -> Self {
        self.hidden.push(path.into());
        self
    }

    /// Makes a retry safe: if a finished run has this key, its output is returned and nothing runs.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// Keeps the run's tape, and discards its changes.
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Labels the run. A shell takes its directory, variables and functions from the session's last.
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.session = Some(name.into());
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Lets another thread stop the run.
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.cancellation = cancellation.clone();
        self
    }

    /// Streams standard input from `source`, which is read on another thread, and only on demand.
    pub fn stdin(mut self, source: impl Read + Send + 'static) -> Self {
        self.stdin = Some(Box::new(source));
        self
    }

    /// Streams standard output to `sink`, from another thread, instead of capturing it.
    pub fn stdout(mut self, sink: impl Write + Send + 'static) -> Self {
        self.sinks[0] = Some(Box::new(sink));
        self
    }

    /// Streams standard error to `sink`, from another thread, instead of capturing it.
    pub fn stderr(mut self, sink: impl Write + Send + 'static) -> Self {
        self.sinks[1] = Some(Box::new(sink));
        self
    }

    /// Says which of the three streams the program should take for terminals.
    pub fn terminals(mut self, stdin: bool, stdout: bool, stderr: bool) -> Self {
        self.terminals = [stdin, stdout, stderr];
        self
    }
}

fn text(text: impl AsRef<OsStr>) -> Text {
    Text(text.as_ref().as_encoded_bytes().to_vec())
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let arguments: Vec<_> = self.arguments.iter().map(Text::lossy).collect();
        f.debug_struct("Command")
            .field("name", &self.name)
            .field("arguments", &arguments)
            .finish_non_exhaustive()
    }
}

/// How a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The run's id.
    pub run: u64,
    /// Whether the program ended by itself.
    pub state: State,
    /// The program's own, or 124 after a timeout, 130 after cancellation, 134 after a trap and 137
    /// at another limit.
    pub exit_code: u8,
    /// The limit that stopped the run, if one did.
    pub limit: Option<Limit>,
    /// Why the run ended, unless the program exited.
    pub reason: Option<String>,
    /// Standard output, unless it was streamed.
    pub stdout: Vec<u8>,
    /// Standard error, unless it was streamed.
    pub stderr: Vec<u8>,
}
