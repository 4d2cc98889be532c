//! The surroundings of a run, from a config file and from flags.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tapebox::{Command, Database, Limits, Mount};

use crate::run_options::Flags;

/// Made once, and applied to any number of commands.
#[derive(Clone, Default)]
pub struct Profile {
    pub cwd: Option<String>,
    pub env: Vec<(OsString, OsString)>,
    pub clear_env: bool,
    pub root: Option<String>,
    pub no_fs: bool,
    pub session: Option<String>,
    pub dry_run: bool,
    pub mounts: Vec<Mounted>,
    pub databases: Vec<(String, Database)>,
    pub read_only: Vec<String>,
    pub hidden: Vec<String>,
    /// Hidden too, though no option asked for it.
    pub own_files: Vec<String>,
    pub limits: Limits,
    // Copies of what `limits` was given, which it does not tell.
    pub timeout: Option<Duration>,
    pub max_wasm: Option<u64>,
    pub max_store: Option<u64>,
    pub max_output: Option<u64>,
}

/// A mount, with what may be said about it.
#[derive(Clone)]
pub struct Mounted {
    pub path: String,
    /// `host`, `provider` or `database`.
    pub kind: &'static str,
    pub read_only: bool,
    mount: Mount,
    host: Option<PathBuf>,
}

impl Profile {
    pub fn apply(&self, mut command: Command) -> Command {
        for (name, value) in &self.env {
            command = command.env(name, value);
        }
        for Mounted { path, mount, .. } in &self.mounts {
            command = command.mount(path, mount.clone());
        }
        for (name, database) in &self.databases {
            command = command.database(name, database.clone());
        }
        type Setter = fn(Command, String) -> Command;
        let texts: [(&[String], Setter); _] = [
            (self.cwd.as_slice(), Command::cwd),
            (self.root.as_slice(), Command::root),
            (self.session.as_slice(), Command::session),
            (&self.read_only, Command::read_only),
            (&self.hidden, Command::hide),
            (&self.own_files, Command::hide),
        ];
        for (texts, set) in texts {
            command = texts.iter().cloned().fold(command, set);
        }
        type Switch = fn(Command) -> Command;
        let switches: [(_, Switch); _] = [
            (self.clear_env, Command::clear_env),
            (self.no_fs, Command::no_fs),
            (self.dry_run, Command::dry_run),
        ];
        for (_, switch) in switches.into_iter().filter(|&(is_on, _)| is_on) {
            command = switch(command);
        }
        command.limits(self.limits.clone())
    }

    pub fn add_mount(&mut self, path: &str, kind: &'static str, mount: Mount, read_only: bool) {
        self.mounts.push(Mounted {
            path: path.to_owned(),
            kind,
            read_only,
            mount: if read_only { mount.read_only() } else { mount },
            host: None,
        });
    }

    /// Whether its runs see less than all of the store.
    pub fn hides(&self) -> bool {
        self.root.is_some() || self.no_fs || !self.hidden.is_empty()
    }

    /// Whether they may change less than they see.
    pub fn protects(&self) -> bool {
        let has_protected_host = (self.mounts.iter()).any(|at| at.kind == "host" && at.read_only);
        self.dry_run || !self.read_only.is_empty() || has_protected_host
    }

    /// If so, other runs may have seen or changed more than its own may.
    #[cfg_attr(not(any(feature = "mcp", feature = "serve")), allow(dead_code))]
    pub fn is_restricted(&self) -> bool {
        self.hides() || self.protects()
    }

    /// Hides a file in each mounted directory that holds it. A config file may have passwords, and
    /// a guest that could edit it would choose the next run's rules.
    pub fn hide_host_file(&mut self, file: &Path) {
        let inside = |mounted: &Mounted| {
            let host = mounted.host.as_ref()?.canonicalize().ok()?;
            let file = file.canonicalize().ok()?;
            let path = Path::new(&mounted.path).join(file.strip_prefix(host).ok()?);
            path.into_os_string().into_string().ok()
        };
        self.own_files.extend(self.mounts.iter().filter_map(inside));
    }

    /// Replaces single values, and adds to lists. Host paths are relative to `base`.
    pub(super) fn add(&mut self, flags: Flags, base: &Path) {
        // Taken apart in full, so that a new flag cannot be forgotten here.
        let Flags {
            cwd,
            env,
            clear_env,
            root,
            no_fs,
            mount,
            read_only,
            hide,
            session,
            dry_run,
            limits,
            call_limits,
        } = flags;
        self.cwd = cwd.or(self.cwd.take());
        self.root = root.or(self.root.take());
        self.session = session.or(self.session.take());
        self.clear_env |= clear_env;
        self.no_fs |= no_fs;
        self.dry_run |= dry_run;
        self.env.extend(env);
        self.read_only.extend(read_only);
        self.hidden.extend(hide);
        for given in mount {
            let host = base.join(given.host);
            self.add_mount(&given.path, "host", Mount::host(&host), given.read_only);
            self.mounts.last_mut().expect("one was added").host = Some(host);
        }
        self.limits = call_limits.add_to(limits.add_to(self.limits.clone()));
        self.timeout = limits.timeout.or(self.timeout);
        self.max_wasm = limits.max_wasm.or(self.max_wasm);
        self.max_store = call_limits.max_store.or(self.max_store);
        self.max_output = call_limits.max_output.or(self.max_output);
    }
}
