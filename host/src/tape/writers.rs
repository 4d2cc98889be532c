//! Notes which process wrote to which path.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::tools::file_name;
use crate::error::Result;
use crate::kernel::{Answer, Call, Launch, Notes, Pid, Reply};
use crate::store::{Db, Header};
use crate::vfs::Device;

/// How many paths of a process are remembered, so that only a first write costs a row.
const RECENT_PATHS: usize = 8;

pub(crate) struct Writers<'db> {
    db: &'db Db,
    run: u64,
    first_program: Rc<str>,
    /// What stands before `/dev` in the paths of the built-in devices, if the run has them.
    pub(super) root_of_devices: Option<String>,
    processes: HashMap<Pid, Writer>,
}

struct Writer {
    program: Rc<str>,
    recent: HashSet<String>,
}

impl Writer {
    fn new(program: Rc<str>) -> Self {
        let recent = HashSet::default();
        Self { program, recent }
    }
}

impl<'db> Writers<'db> {
    pub(super) fn new(db: &'db Db, run: u64, header: &Header) -> Self {
        Self {
            db,
            run,
            first_program: file_name(&header.command()).into(),
            root_of_devices: None,
            processes: HashMap::default(),
        }
    }

    pub(super) fn note(
        &mut self,
        pid: Pid,
        call: &Call,
        answer: &Answer,
        notes: &Notes,
    ) -> Result<()> {
        let program = |launch: &Launch| file_name(&launch.path).into();
        match (call, answer) {
            (Call::Spawn(launch) | Call::Exec(launch), Ok(Reply::Started(started))) => {
                (self.processes).insert(started.pid, Writer::new(program(launch)));
            }
            (Call::Fork { .. }, Ok(Reply::Started(started))) => {
                let child = Writer::new(self.writer(pid).program.clone());
                self.processes.insert(started.pid, child);
            }
            (_, Ok(_)) => {
                for path in written_paths(call, notes).into_iter().flatten() {
                    self.note_path(pid, path)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn exit(&mut self, pid: Pid) {
        self.processes.remove(&pid);
    }

    fn note_path(&mut self, pid: Pid, path: &str) -> Result<()> {
        let inside = (self.root_of_devices.as_ref()).and_then(|root| path.strip_prefix(root));
        let (db, run, writer) = (self.db, self.run, self.writer(pid));
        if inside.is_some_and(Device::is_at) || writer.recent.contains(path) {
            return Ok(());
        }
        if writer.recent.len() == RECENT_PATHS {
            writer.recent.clear();
        }
        writer.recent.insert(path.to_owned());
        db.note_write(run, path, pid, &writer.program)
    }

    fn writer(&mut self, pid: Pid) -> &mut Writer {
        let first = || Writer::new(self.first_program.clone());
        self.processes.entry(pid).or_insert_with(first)
    }
}

fn written_paths<'a>(call: &Call, notes: &'a Notes) -> [Option<&'a str>; 2] {
    let (path, to) = (notes.path.as_deref(), notes.to.as_deref());
    match call {
        Call::Open(_, flags) if flags.create || flags.truncate => [path, None],
        Call::Write { .. }
        | Call::Allocate { .. }
        | Call::Truncate { .. }
        | Call::SetTimes { .. }
        | Call::SetMode { .. }
        | Call::MakeDirectory(_)
        | Call::MakeFifo(_)
        | Call::RemoveDirectory(_)
        | Call::Unlink(_)
        | Call::Symlink { .. }
        | Call::Rename { .. } => [path, to],
        Call::Link { .. } => [None, to],
        _ => [None, None],
    }
}
