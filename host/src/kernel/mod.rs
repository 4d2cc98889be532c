//! Processes, descriptors, pipes and clocks: what serves a [`Call`] while a run is recorded.
//!
//! The kernel never waits. A call that cannot finish yet says what it waits for, and is tried
//! again. Until then it has no effect, except that opening a named pipe shows to the other end.

mod account;
mod budget;
mod call;
mod descriptors;
mod effects;
mod files;
mod growth;
mod io;
mod pipe;
mod poll;
mod process;
mod random;
mod refusals;
mod resize;
mod signals;
mod spawn;
mod sql;
mod state;
mod stdio;
mod text;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Weak;
use std::time::Instant;

pub(crate) use self::account::{Account, Charge, Holder};
pub use self::budget::Limit;
pub(crate) use self::budget::{Alarm, Budget, size};
pub(crate) use self::call::*;
pub(crate) use self::descriptors::ROOT_FD;
pub(crate) use self::growth::Growth;
use self::pipe::Pipe;
pub(crate) use self::pipe::dequeue;
use self::process::Process;
pub(crate) use self::process::{FIRST_PID, Start};
use self::random::RandomPool;
pub(crate) use self::refusals::argument_bytes;
pub(crate) use self::signals::KILL;
pub(crate) use self::spawn::{Executable, Loaded, Loader, MAX_PROGRAM_BYTES};
use self::sql::Queries;
pub(crate) use self::sql::{Databases, Queryable, Question, Results, RowFormat, SqlCall};
pub(crate) use self::state::{Session, check_json};
pub(crate) use self::stdio::{Sink, Source, Stdio};
pub(crate) use self::text::Text;
use crate::error::Result;
use crate::store::{Ino, Inode, Journal, Time};
use crate::vfs::{Errno, Fallible, Fault, Vfs, shown};

pub(crate) struct Kernel<'a> {
    vfs: Vfs<'a>,
    journal: Journal<'a>,
    loader: &'a dyn Loader,
    stdio: &'a mut Stdio,
    /// Whether processes get `/` as a descriptor.
    has_files: bool,
    session: Option<Session>,
    account: Account,
    alarm: Alarm,
    growth: Growth,
    queries: Queries<'a>,
    /// For each kind of refusal.
    has_warned: [bool; 3],
    started: Instant,
    random: RandomPool,
    /// The process whose call is being served. It is not in `others` meanwhile.
    current: Process,
    others: BTreeMap<Pid, Process>,
    last_pid: Pid,
    last_pipe: u64,
    /// The pipe behind each named one, for as long as it is open.
    fifos: BTreeMap<Ino, Weak<RefCell<Pipe>>>,
    /// The stored files that have been run, so that a loop need not read and hash one again.
    programs: BTreeMap<Ino, (Inode, Loaded)>,
    /// Processes that a signal has ended, which have yet to be cleared away.
    doomed: Vec<(Pid, u8)>,
    notes: Notes,
}

#[allow(clippy::large_enum_variant, reason = "nearly every call is answered")]
pub(crate) enum Served {
    Answered(Answer, Notes),
    Blocked(Blocked),
    /// The store has no room for the call's row, so it has had no effect that lasts.
    Unrecordable,
}

/// What, besides another process, could let a call finish.
#[derive(Clone, Copy, Default)]
pub(crate) struct Blocked {
    pub until: Option<Instant>,
    /// The host's streams, which unpark this thread when they are ready.
    pub on_host: bool,
}

impl Blocked {
    const ON_HOST: Self = Self {
        until: None,
        on_host: true,
    };

    pub fn or(self, other: Self) -> Self {
        Self {
            until: self.until.into_iter().chain(other.until).min(),
            on_host: self.on_host || other.on_host,
        }
    }
}

/// The outcome of a call that may have to wait.
type Attempt = Fallible<Result<Reply, Blocked>>;

/// What a run's kernel is made of.
pub(crate) struct Machine<'a> {
    pub vfs: Vfs<'a>,
    pub journal: Journal<'a>,
    pub loader: &'a dyn Loader,
    pub stdio: &'a mut Stdio,
    pub has_files: bool,
    pub session: Option<Session>,
    pub account: Account,
    pub alarm: Alarm,
    pub growth: Growth,
    pub databases: Databases<'a>,
}

impl<'a> Kernel<'a> {
    /// A kernel with its first process.
    pub fn new(machine: Machine<'a>, start: Start) -> Self {
        let mut kernel = Self {
            vfs: machine.vfs,
            journal: machine.journal,
            loader: machine.loader,
            stdio: machine.stdio,
            has_files: machine.has_files,
            session: machine.session,
            alarm: machine.alarm,
            growth: machine.growth,
            queries: Queries::new(machine.databases),
            has_warned: [false; 3],
            started: Instant::now(),
            random: RandomPool::default(),
            current: Process::first(start, &machine.account),
            account: machine.account,
            others: BTreeMap::new(),
            last_pid: FIRST_PID,
            last_pipe: 0,
            fifos: BTreeMap::new(),
            programs: BTreeMap::new(),
            doomed: Vec::new(),
            notes: Notes::default(),
        };
        let streams = kernel.standard_streams();
        kernel.current.descriptors = kernel.fresh_table(streams);
        kernel
    }

    /// Tries a call that `pid` first made at `since`.
    pub fn serve(&mut self, pid: Pid, call: &Call, since: Instant) -> Result<Served> {
        self.switch_to(pid);
        if !self.may_record_call(call)? {
            return Ok(Served::Unrecordable);
        }
        let attempt = self.attempt(call, since);
        let is_recordable = match &attempt {
            Ok(Ok(reply)) => self.may_record_reply(reply)?,
            _ => true,
        };
        let notes = std::mem::take(&mut self.notes);
        match attempt {
            _ if !is_recordable => Ok(Served::Unrecordable),
            Ok(Ok(reply)) => Ok(Served::Answered(Ok(reply), notes)),
            Ok(Err(blocked)) => Ok(Served::Blocked(blocked)),
            Err(Fault::Guest(errno)) => Ok(Served::Answered(Err(errno), notes)),
            Err(Fault::Host(error)) => Err(error),
        }
    }

    /// Has the store load what the next calls are likely to need.
    pub fn look_ahead(&mut self) -> Result<()> {
        // SAFETY: no statement outlives the call that it served, and a kernel is not made inside one.
        unsafe { self.vfs.look_ahead() }
    }

    /// Writes out the files' changes, once every process has ended.
    pub fn shut_down(mut self) -> Result<()> {
        self.vfs.flush()
    }

    fn attempt(&mut self, call: &Call, since: Instant) -> Attempt {
        let done = |outcome: Fallible<()>| outcome.map(|()| Reply::Done);
        let size =
            |list: &[Text]| Reply::Size(list.len(), list.iter().map(|text| text.0.len() + 1).sum());
        let start = &self.current.start;
        let reply = match call {
            Call::Args => Ok(Reply::Strings(start.arguments.clone())),
            Call::ArgsSize => Ok(size(&start.arguments)),
            Call::Environ => Ok(Reply::Strings(start.environment.clone())),
            Call::EnvironSize => Ok(size(&start.environment)),
            Call::WorkingDirectory => Ok(Reply::Path(shown(&start.directory).to_owned())),
            Call::Clock(clock) => Ok(Reply::Time(self.time(*clock))),
            Call::ClockResolution(_) => Ok(Reply::Time(1)),
            Call::Random { len } => Ok(Reply::Data(self.random.draw(*len)?)),
            Call::Yield => Ok(Reply::Done),
            Call::Poll(waits) => return self.poll(waits, since),

            Call::Preopen(fd) => self.preopen(*fd),
            Call::Open(at, flags) => return self.open(at, *flags),
            Call::Reopen(fd, at) => return self.reopen(*fd, at),
            Call::Close(fd) => done(self.close(*fd)),
            Call::Renumber { fd, to } => done(self.renumber(*fd, *to)),
            Call::Describe(fd) => self.describe(*fd).map(Reply::Description),
            Call::SetFlags(fd, status) => done(self.set_flags(*fd, *status)),
            Call::Read(read) => return self.read(*read),
            Call::Write { fd, place, bytes } => return self.write(*fd, *place, bytes),
            Call::Seek { fd, offset, whence } => {
                self.seek(*fd, *offset, *whence).map(Reply::Offset)
            }
            // A run's changes become durable together, when it commits.
            Call::Sync(fd) => done(self.require_file(*fd, Errno::Invalid)),
            Call::Advise(fd) => done(self.require_file(*fd, Errno::IllegalSeek)),
            Call::Allocate { fd, offset, len } => done(self.allocate(*fd, *offset, *len)),
            Call::Truncate { fd, size } => done(self.truncate(*fd, *size)),
            Call::ReadDirectory { fd, cookie, room } => {
                self.read_directory(*fd, *cookie, *room).map(Reply::Entries)
            }

            Call::Stat(subject) => self.stat(subject).map(Reply::Stat),
            Call::SetTimes {
                of,
                accessed,
                modified,
            } => done(self.set_times(of, *accessed, *modified)),
            Call::SetMode { of, mode } => done(self.set_mode(of, *mode)),
            Call::MakeDirectory(at) => done(self.make_directory(at)),
            Call::MakeFifo(at) => done(self.make_fifo(at)),
            Call::RemoveDirectory(at) => done(self.remove_directory(at)),
            Call::Unlink(at) => done(self.unlink(at)),
            Call::Rename { from, to } => done(self.rename(from, to)),
            Call::Link { from, to, follow } => done(self.link(from, to, *follow)),
            Call::Symlink { target, at } => done(self.symlink(target, at)),
            Call::ReadLink(at) => self.read_link(at).map(Reply::Path),

            Call::Identify => Ok(Reply::Identity(self.current.identity())),
            Call::SetUmask(mask) => {
                self.current.umask = mask & 0o777;
                Ok(Reply::Done)
            }
            Call::Pipe => self.pipe(),
            Call::Duplicate(fd) => self.duplicate(*fd).map(Reply::Fd),
            Call::Spawn(launch) => self.spawn(launch).map(Reply::Started),
            Call::Exec(launch) => self.exec(launch).map(Reply::Started),
            Call::Fork { close } => self.fork(close).map(Reply::Started),
            Call::Wait { child, nanoseconds } => return self.wait(*child, *nanoseconds, since),
            Call::Kill {
                target,
                signal,
                descendants,
            } => done(self.kill(*target, *signal, *descendants)),
            Call::SetDisposition {
                signal,
                disposition,
            } => done(self.current.signals.set(*signal, *disposition)),
            Call::TakeSignal => Ok(self
                .current
                .signals
                .take()
                .map_or(Reply::Done, Reply::Signal)),

            Call::TakeRefusal => Ok(self.take_refusal()),

            Call::LoadSession => Ok(self.load_session()),
            Call::SessionOverrides => Ok(self.session_overrides()),
            Call::SaveSession { directory, state } => done(self.save_session(directory, state)),
            Call::GetKey(key) => self.get_key(key),
            Call::SetKey { key, value } => done(self.set_key(key, Some(value))),
            Call::DeleteKey(key) => done(self.set_key(key, None)),
            Call::FindKeys { prefix } => self.find_keys(prefix),
            Call::Sql(call) => return self.sql(call, since),

            Call::Refused { fd, errno, .. } => {
                fd.map(|fd| self.opened(fd)).transpose()?;
                self.explain_refused(call);
                Err((*errno).into())
            }
        };
        reply.map(Ok)
    }

    fn time(&self, clock: Clock) -> u64 {
        match clock {
            Clock::Realtime => Time::now().as_nanos(),
            Clock::Monotonic => self.started.elapsed().as_nanos() as u64,
        }
    }
}
