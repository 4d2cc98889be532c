//! Setting a run up: its program, its view of the files, and its streams.

mod anticipate;
mod future;
mod outcome;
mod view;

use std::time::Duration;

pub use self::future::Running;
use self::outcome::{Capture, deliver, reason, state};
use super::requests::Request;
use super::{Command, Output, Sandbox};
use crate::error::{Error, Result};
use crate::kernel::{
    Alarm, Budget, Ending, Growth, Kernel, Loader, Machine, Session, Start, Stdio, Text,
    argument_bytes, size,
};
use crate::machine::{Guests, Programs, Scheduler};
use crate::runtime::{Bundled, Program, Terms};
use crate::store::{Hash, Header, Journal, Tree};
use crate::tape::{Closing, Recorder};
use crate::vfs::{HOME, Vfs, shown};

const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Sandbox {
    /// Runs a program as one durable transaction, with every call on the tape.
    ///
    /// A program that cannot be found, compiled or linked is an error that changes nothing. So is
    /// one whose run is cancelled while it is being compiled.
    pub fn run(&self, mut command: Command) -> Result<Output> {
        if let Some(screen) = &self.screen {
            screen(&mut command)?;
        }
        let mut budget = command.limits.for_run()?;
        command.check(&budget)?;
        command.anticipate_databases();
        let mut program = self.compile(&command, budget)?;
        let request = Request::of(&mut command, &budget)?;
        let store = self.write_unless(&|| command.cancellation.is_abandoned())?;
        if let Some(request) = &request
            && let Some(first) = request.recall(&store.db)?
        {
            drop(store);
            return self.repeat(first, command, &budget);
        }

        let is_captured = command.sinks.each_ref().map(Option::is_none);
        let captures = [Capture::default(), Capture::default()];
        let sink = |index: usize| {
            command.sinks[index]
                .take()
                .unwrap_or_else(|| captures[index].sink())
        };
        let sinks = [0, 1].map(sink);
        let mut stdio = Stdio::new(command.stdin.take(), sinks, is_captured, command.terminals);

        let _in_progress = command.cancellation.watch();
        if command.wasm.is_none() {
            program = store.db.tool(&command.name)?.unwrap_or(program);
        }
        let argv = [command.name.clone()]
            .into_iter()
            .chain(command.arguments.iter().map(Text::lossy));
        let header = Header {
            session: command.session.clone(),
            program: Some(program),
            dry_run: command.dry_run,
            ..Header::new(&argv.collect::<Vec<_>>())
        };
        let (run, (ending, alarm)) = self.record(store, header, |_, journal, recorder| {
            let observer = &*self.observer;
            // Damage in the cache shows only now, and mending it is not the guests' time.
            if let Some(module) = Bundled::with_hash(&program) {
                self.runtime.bundled(module, observer)?;
            }
            let alarm = command.cancellation.alarm(budget.time);
            let programs = Programs::new(&self.runtime, journal.db, observer, budget, alarm);
            if let Some(request) = &request {
                request.claim(journal)?;
            }
            let (ending, closing) =
                self.execute(&command, &programs, &program, journal, recorder, &mut stdio)?;
            if command.is_on_file() && ending.status() != 0 {
                journal.retract()?;
            }
            // For the message: short of the limit on all output, it was that on captured output.
            if stdio.written() < budget.output {
                budget.output = budget.captured;
            }
            if let Some(request) = &request {
                request.settle(journal, &ending, reason(&ending, &budget).as_deref())?;
            }
            Ok(((ending, programs.alarm), closing))
        })?;

        deliver(stdio, &ending, &alarm, &budget).map_err(|cause| Error::Undelivered {
            run,
            exit_code: ending.status(),
            cause,
        })?;
        let [stdout, stderr] = captures.map(Capture::take);
        Ok(Output {
            run,
            state: state(&ending),
            exit_code: ending.status(),
            limit: match ending {
                Ending::Limit(limit) => Some(limit),
                _ => None,
            },
            reason: reason(&ending, &budget),
            stdout,
            stderr,
        })
    }

    /// Compiles the program before the writer lock is taken, and returns its hash.
    fn compile(&self, command: &Command, budget: Budget) -> Result<Hash> {
        let (name, observer) = (&command.name, &*self.observer);
        let alarm = command.cancellation.alarm(Duration::MAX);
        let (hash, program) = if let Some(wasm) = &command.wasm {
            let hash = blake3::hash(wasm).into();
            (
                hash,
                self.compile_given(name, &hash, wasm, &budget, &alarm)?,
            )
        } else if let Some(module) = Bundled::serving(name) {
            let script = command.arguments.get(1).filter(|_| command.is_shell());
            if (self.runtime).anticipate(module, script.map_or(&[], |script| &script.0)) {
                return Ok(module.hash);
            }
            (module.hash, self.runtime.bundled(module, observer)?)
        } else {
            let not_found = || Error::ToolNotFound { name: name.clone() };
            let store = self.read().map_err(|error| match error {
                Error::NoStore { .. } => not_found(),
                other => other,
            })?;
            let hash = store.db.tool(name)?.ok_or_else(not_found)?;
            let programs = Programs::new(&self.runtime, &store.db, observer, budget, alarm);
            (hash, programs.stored(name, &hash)?)
        };
        if program.starts_programs {
            self.runtime.warm_cache(observer)?;
        }
        Ok(hash)
    }

    pub(super) fn compile_given(
        &self,
        name: &str,
        hash: &Hash,
        wasm: &[u8],
        budget: &Budget,
        alarm: &Alarm,
    ) -> Result<Program> {
        let observer = &*self.observer;
        let terms = Terms {
            budget,
            alarm,
            observer,
        };
        self.runtime.given(name, hash, wasm, terms)
    }

    fn execute(
        &self,
        command: &Command,
        programs: &Programs,
        program: &Hash,
        journal: Journal,
        recorder: &mut Recorder,
        stdio: &mut Stdio,
    ) -> Result<(Ending, Closing)> {
        let first = programs.add(&command.name, program, command.wasm.as_deref())?;
        let tree = Tree::new(journal)?;
        let growth =
            Growth::from_now(journal.db, &tree, programs.bundled_bytes(), command.dry_run)?;
        let mut vfs = self.view(command, tree, journal, programs)?;
        if vfs.builtins().is_some() {
            recorder.expect_devices_in(&vfs.root().path);
        }
        // Any other program could read the shell's variables, or plant a function for the next one.
        let mut session = (command.session.as_ref().filter(|_| command.is_shell()))
            .map(|name| Session::load(journal.db, name))
            .transpose()?;
        let cwd = self.working_directory(command, &mut vfs, session.as_ref())?;
        let root = command
            .root
            .as_ref()
            .map(|_| shown(&vfs.root().path).to_owned());
        if let Some(session) = &mut session {
            session.overrides = command
                .variables
                .iter()
                .map(|(name, _)| name.clone())
                .collect();
        }
        let own_name = command.name.rsplit('/').next().unwrap_or_default();
        let start = Start {
            arguments: [own_name.into()]
                .into_iter()
                .chain(command.arguments.iter().cloned())
                .collect(),
            environment: environment(command, &cwd, vfs.builtins().is_some()),
            directory: cwd.clone(),
            rules: first.rules,
        };
        let machine = Machine {
            vfs,
            journal,
            loader: programs,
            stdio,
            has_files: !command.no_fs,
            session,
            account: programs.account.clone(),
            alarm: programs.alarm.clone(),
            growth,
            databases: crate::database::offered(&command.databases),
        };
        let guests = Guests::new(programs, programs.with_id(first.program)?);
        let kernel = Kernel::new(machine, start);
        let ending = Scheduler::new(kernel, guests, recorder).run()?;
        let closing = Closing {
            state: state(&ending),
            exit_code: ending.status(),
            cwd: Some(cwd),
            root,
            limits: Some(command.options_for_row()),
        };
        Ok((ending, closing))
    }

    /// The directory to start in, as the guest names it.
    fn working_directory(
        &self,
        command: &Command,
        vfs: &mut Vfs,
        session: Option<&Session>,
    ) -> Result<String> {
        let mut enter = |path: &str| {
            let dir = vfs.directory(path).map_err(|fault| fault.at(path))?;
            Ok(shown(vfs.inside(&dir.path)).to_owned())
        };
        let saved = session.and_then(|session| session.directory.as_ref());
        match (&command.cwd, saved.filter(|_| !command.no_fs)) {
            (Some(given), _) => enter(given),
            (None, Some(saved)) => enter(saved).or_else(|error| {
                self.warn(&format!(
                    "the session starts in / because it cannot return to {error}"
                ));
                enter("/")
            }),
            (None, None) => enter("/"),
        }
    }
}

impl Command {
    /// The commands on single files stand in for the shell, and so get its view and directory.
    fn is_shell(&self) -> bool {
        self.is_on_file() || (self.wasm.is_none() && matches!(self.name.as_str(), "sh" | "bash"))
    }

    fn check(&self, budget: &Budget) -> Result<()> {
        let names = || self.variables.iter().map(|(name, _)| name);
        let values = self.variables.iter().map(|(_, value)| value);
        let strings = || self.arguments.iter().chain(names()).chain(values.clone());
        let problem = if strings().any(|text| text.0.contains(&0)) {
            "an argument or a variable contains a NUL byte".into()
        } else if argument_bytes(strings()) > budget.arguments {
            format!(
                "the arguments and variables exceed the limit of {} (--max-arguments)",
                size(budget.arguments)
            )
        } else if let Some(name) = names().find(|name| name.0.is_empty() || name.0.contains(&b'='))
        {
            format!("{:?} cannot be the name of a variable", name.lossy())
        } else if self.no_fs && (self.root.is_some() || self.cwd.is_some()) {
            "a run without files has no root or working directory".into()
        } else {
            return Ok(());
        };
        Err(Error::Invalid { reason: problem })
    }
}

fn environment(command: &Command, cwd: &str, has_home: bool) -> Vec<Text> {
    let defaults = [
        ("PATH", PATH),
        ("HOME", if has_home { HOME } else { "/" }),
        ("PWD", cwd),
    ];
    let given = || {
        command
            .variables
            .iter()
            .map(|(name, value)| (&name.0[..], &value.0[..]))
    };
    (defaults
        .into_iter()
        .map(|(name, value)| (name.as_bytes(), value.as_bytes())))
    .filter(|(name, _)| !command.clear_env && given().all(|(other, _)| other != *name))
    .chain(given())
    .map(|(name, value)| Text([name, b"=", value].concat()))
    .collect()
}
