//! A call as the `name` and `parameters` of its row.

use serde::Serialize;

use super::json::Json;
use crate::kernel::{
    Answer, At, Call, Ending, Launch, Notes, OpenFlags, Pid, Place, Question, Reply, SqlCall,
    Subject,
};

/// A JSON object that is being written.
#[derive(Default)]
pub(super) struct Parameters(Json);

impl Parameters {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Returns the row's name.
    pub fn set_call(
        &mut self,
        run: u64,
        pid: Pid,
        call: &Call,
        answer: &Answer,
        notes: &Notes,
    ) -> &'static str {
        self.begin(run, pid);
        let name = self.call(call, notes);
        if let (Call::Write { bytes, .. }, Ok(Reply::Written(count)), None) =
            (call, answer, notes.stream)
        {
            self.digest(bytes.get(..*count).unwrap_or(bytes));
        }
        self.end(notes);
        name
    }

    pub fn set_exit(&mut self, run: u64, pid: Pid, ending: &Ending, notes: &Notes) {
        self.begin(run, pid);
        match ending {
            Ending::Exit(code) => self.put("cause", "exit").put("code", code),
            Ending::Trap(_) => self.put("cause", "trap"),
            Ending::StackOverflow => self.put("cause", "stack_overflow"),
            Ending::Signal(signal) => self.put("cause", "signal").put("signal", signal),
            Ending::Limit(limit) => self.put("cause", limit.cause()),
            Ending::Deadlock => self.put("cause", "deadlock"),
            Ending::Cancelled => self.put("cause", "cancelled"),
        };
        self.end(notes);
    }

    fn call(&mut self, call: &Call, notes: &Notes) -> &'static str {
        let (path, to_path) = (notes.path.as_deref(), notes.to.as_deref());
        let (name, _) = match call {
            Call::Args => ("sys.args", self),
            Call::ArgsSize => ("sys.args_size", self),
            Call::Environ => ("sys.environ", self),
            Call::EnvironSize => ("sys.environ_size", self),
            Call::WorkingDirectory => ("sys.cwd", self),
            Call::Clock(clock) => ("sys.clock", self.put("clock", clock)),
            Call::ClockResolution(clock) => ("sys.clock_resolution", self.put("clock", clock)),
            Call::Random { len } => ("sys.random", self.put("len", len)),
            Call::Yield => ("sys.yield", self),
            Call::Poll(waits) => ("sys.poll", self.put("for", waits)),

            Call::Preopen(fd) => ("sys.preopen", self.put("fd", fd)),
            Call::Open(at, flags) => ("sys.open", self.at(at, path).put("flags", &letters(*flags))),
            Call::Reopen(fd, at) => (
                "sys.open",
                self.at(at, path).put("flags", "r").put("to_fd", fd),
            ),
            Call::Close(fd) => ("sys.close", self.put("fd", fd)),
            Call::Renumber { fd, to } => ("sys.renumber", self.put("fd", fd).put("to_fd", to)),
            Call::Describe(fd) => ("sys.describe", self.put("fd", fd)),
            &Call::SetFlags(fd, status) => {
                let flags = OpenFlags {
                    status,
                    ..OpenFlags::default()
                };
                (
                    "sys.set_flags",
                    self.put("fd", &fd).put("flags", &letters(flags)),
                )
            }
            Call::Read(read) => {
                self.put("fd", &read.fd)
                    .put("len", &read.len)
                    .some("offset", &read.offset);
                (
                    "sys.read",
                    self.some("until", &read.until)
                        .some("nonblocking", &read.nonblocking),
                )
            }
            Call::Write { fd, place, bytes } => {
                self.put("fd", fd).put("len", &bytes.len());
                match place {
                    Place::Position => ("sys.write", self),
                    Place::Offset(offset) => ("sys.write", self.put("offset", offset)),
                    Place::End => ("sys.write", self.put("append", &true)),
                }
            }
            Call::Seek { fd, offset, whence } => (
                "sys.seek",
                self.put("fd", fd).put("offset", offset).put("from", whence),
            ),
            Call::Sync(fd) => ("sys.sync", self.put("fd", fd)),
            Call::Advise(fd) => ("sys.advise", self.put("fd", fd)),
            Call::Allocate { fd, offset, len } => (
                "sys.allocate",
                self.put("fd", fd).put("offset", offset).put("len", len),
            ),
            Call::Truncate { fd, size } => ("sys.truncate", self.put("fd", fd).put("size", size)),
            Call::ReadDirectory { fd, cookie, room } => (
                "sys.readdir",
                self.put("fd", fd).some("cookie", cookie).put("len", room),
            ),

            Call::Stat(subject) => ("sys.stat", self.subject(subject, path)),
            Call::SetTimes {
                of,
                accessed,
                modified,
            } => (
                "sys.utimes",
                self.subject(of, path)
                    .some("atime", accessed)
                    .some("mtime", modified),
            ),
            Call::SetMode { of, mode } => ("sys.chmod", self.subject(of, path).put("mode", mode)),
            Call::MakeDirectory(at) => ("sys.mkdir", self.at(at, path)),
            Call::MakeFifo(at) => ("sys.mkfifo", self.at(at, path)),
            Call::RemoveDirectory(at) => ("sys.rmdir", self.at(at, path)),
            Call::Unlink(at) => ("sys.unlink", self.at(at, path)),
            Call::Rename { from, to } => ("sys.rename", self.at(from, path).second(to, to_path)),
            Call::Link { from, to, follow } => (
                "sys.link",
                self.at(from, path)
                    .second(to, to_path)
                    .some("follow", follow),
            ),
            Call::Symlink { target, at } => {
                ("sys.symlink", self.at(at, path).put("target", target))
            }
            Call::ReadLink(at) => ("sys.readlink", self.at(at, path)),

            Call::Identify => ("sys.identify", self),
            Call::SetUmask(mask) => ("sys.umask", self.put("mask", mask)),
            Call::Pipe => ("sys.pipe", self),
            Call::Duplicate(fd) => ("sys.dup", self.put("fd", fd)),
            Call::Spawn(launch) => ("sys.spawn", self.launch(launch, path)),
            Call::Exec(launch) => ("sys.exec", self.launch(launch, path)),
            Call::Fork { close } => ("sys.fork", self.some("close", close)),
            Call::Wait { child, nanoseconds } => (
                "sys.wait",
                self.some("child", child).some("timeout", nanoseconds),
            ),
            Call::Kill {
                target,
                signal,
                descendants,
            } => (
                "sys.kill",
                self.put("target", target)
                    .put("signal", signal)
                    .some("descendants", descendants),
            ),
            Call::SetDisposition {
                signal,
                disposition,
            } => (
                "sys.sigaction",
                self.put("signal", signal).put("action", disposition),
            ),
            Call::TakeSignal => ("sys.take_signal", self),
            Call::TakeRefusal => ("sys.take_refusal", self),

            Call::LoadSession => ("sys.session_load", self),
            Call::SessionOverrides => ("sys.session_overrides", self),
            Call::SaveSession { directory, state } => {
                ("sys.session_save", self.put("cwd", directory).digest(state))
            }
            Call::GetKey(key) => ("sys.kv_get", self.put("key", key)),
            Call::SetKey { key, value } => {
                ("sys.kv_set", self.put("key", key).digest(value.as_bytes()))
            }
            Call::DeleteKey(key) => ("sys.kv_delete", self.put("key", key)),
            Call::FindKeys { prefix } => ("sys.kv_list", self.put("prefix", prefix)),
            Call::Sql(call) => (self.sql(call), self),

            Call::Refused { name, fd, .. } => (*name, self.some("fd", fd)),
        };
        name
    }

    fn sql(&mut self, call: &SqlCall) -> &'static str {
        let (database, asked) = match call {
            SqlCall::Databases => return "sys.sql_databases",
            SqlCall::Read => return "sys.sql_read",
            SqlCall::LastError => return "sys.sql_error",
            SqlCall::Start { database, asked } => (database, asked),
        };
        self.put("database", database);
        match asked {
            Question::Tables => "sys.sql_tables",
            Question::Query {
                sql,
                format,
                header,
            } => {
                self.put("query", sql).put("format", format);
                self.some("header", header);
                "sys.sql_query"
            }
        }
    }

    fn begin(&mut self, run: u64, pid: Pid) {
        self.0.clear();
        self.0.text("{\"run\":").value(&run);
        self.put("pid", &pid);
    }

    fn end(&mut self, notes: &Notes) {
        self.some("path", &notes.path)
            .some("to", &notes.to)
            .some("interpreter", &notes.interpreter)
            .some("stream", &notes.stream);
        self.some("pipe", &notes.pipe)
            .some("dropped", &notes.dropped)
            .some("message", &notes.message);
        self.0.text("}");
    }

    fn at(&mut self, at: &At, resolved: Option<&str>) -> &mut Self {
        self.put("fd", &at.dir).spelling("as", &at.path, resolved)
    }

    fn second(&mut self, at: &At, resolved: Option<&str>) -> &mut Self {
        self.put("to_fd", &at.dir)
            .spelling("to_as", &at.path, resolved)
    }

    /// The guest's own spelling of a path, unless the resolved path already says it.
    fn spelling(&mut self, key: &str, given: &str, resolved: Option<&str>) -> &mut Self {
        match resolved {
            Some(path) if path == given || path.strip_prefix('/') == Some(given) => self,
            _ => self.put(key, given),
        }
    }

    fn subject(&mut self, subject: &Subject, resolved: Option<&str>) -> &mut Self {
        match subject {
            Subject::Open(fd) => self.put("fd", fd),
            Subject::Path { at, follow } => self.at(at, resolved).put("follow", follow),
        }
    }

    fn launch(&mut self, launch: &Launch, resolved: Option<&str>) -> &mut Self {
        self.spelling("as", &launch.path, resolved)
            .put("argv", &launch.arguments);
        self.put("cwd", &launch.directory)
            .put("fds", &launch.descriptors);
        let variables = launch
            .environment
            .iter()
            .flat_map(|variable| [&variable.0[..], b"\0"]);
        self.digest(&variables.collect::<Vec<_>>().concat())
    }

    /// Enough of a hash to show that a replay wrote something else.
    fn digest(&mut self, bytes: &[u8]) -> &mut Self {
        self.put("digest", &blake3::hash(bytes).to_hex()[..16])
    }

    /// Leaves out what is absent, false, zero or empty.
    fn some<T: Serialize + Default + PartialEq>(&mut self, key: &str, value: &T) -> &mut Self {
        if crate::is_default(value) {
            self
        } else {
            self.put(key, value)
        }
    }

    fn put(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.0.text(",\"").text(key).text("\":").value(value);
        self
    }
}

fn letters(flags: OpenFlags) -> String {
    let all = [
        (flags.read, 'r'),
        (flags.write, 'w'),
        (flags.status.append, 'a'),
        (flags.create, 'c'),
        (flags.exclusive, 'x'),
        (flags.truncate, 't'),
        (flags.directory, 'd'),
        (flags.no_follow, 'l'),
        (flags.status.nonblocking, 'n'),
        (flags.status.sync, 's'),
        (flags.status.data_sync, 'D'),
        (flags.status.read_sync, 'R'),
    ];
    all.into_iter()
        .filter_map(|(is_set, letter)| is_set.then_some(letter))
        .collect()
}
