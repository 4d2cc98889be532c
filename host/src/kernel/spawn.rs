//! Starting processes: finding what a path runs, and handing descriptors on.

use std::rc::Rc;

use super::descriptors::Table;
use super::{
    FIRST_PID, Fd, Kernel, Launch, Limit, MAX_DESCRIPTORS, MAX_TRANSFER, Pid, Start, Started, Text,
};
use crate::error::Result;
use crate::store::{Hash, Kind, PayloadId};
use crate::vfs::{Builtin, Errno, Fallible, Follow, Located, Node, Opening, Rules, require};

/// The highest setting of the limit on wasm, which is the most that one payload holds.
pub(crate) const MAX_PROGRAM_BYTES: u64 = 512 << 20;
/// Linux's limits on a `#!` line, and on scripts that are each other's interpreters.
const INTERPRETER_LINE: usize = 256;
const MAX_INTERPRETERS: usize = 4;

pub(crate) enum Executable {
    /// A bundled or added tool.
    Tool(Hash),
    Wasm(Hash, Vec<u8>),
}

/// What a file that is to be run holds.
enum Program {
    Wasm(Executable),
    /// Its first bytes.
    Script(Vec<u8>),
}

#[derive(Clone, Copy)]
pub(crate) struct Loaded {
    pub program: PayloadId,
    pub rules: Rules,
}

/// Compiles programs and puts them on the tape, which lies outside the kernel.
pub(crate) trait Loader {
    /// None if the program cannot be run.
    fn load(&self, name: &str, executable: Executable) -> Result<Option<Loaded>>;

    /// How much the wasm of bundled tools has added to the store.
    fn bundled_bytes(&self) -> u64;

    /// Tells the user what a guest learns only as an errno.
    fn warn(&self, message: &str);
}

impl Kernel<'_> {
    pub(super) fn spawn(&mut self, launch: &Launch) -> Fallible<Started> {
        self.require_room_for_child()?;
        let (start, program, descriptors) = self.prepare(launch)?;
        let pid = self.add_child(Rc::new(start), descriptors);
        Ok(Started {
            pid,
            program: Some(program),
        })
    }

    pub(super) fn exec(&mut self, launch: &Launch) -> Fallible<Started> {
        let (start, program, descriptors) = self.prepare(launch)?;
        let process = &mut self.current;
        process.start = Rc::new(start);
        process.signals = process.signals.inherited();
        process.dealings.sent.clear();
        let old = std::mem::replace(&mut process.descriptors, descriptors);
        process.recharge();
        self.release_all(old)?;
        // A shell that the first process becomes is a new one, not the session's.
        self.session.take_if(|_| self.current.pid == FIRST_PID);
        Ok(Started {
            pid: self.current.pid,
            program: Some(program),
        })
    }

    pub(super) fn fork(&mut self, close: &[Fd]) -> Fallible<Started> {
        self.require_room_for_child()?;
        let mut descriptors = self.current.descriptors.clone();
        // The parent still has them, so none is closed for good.
        close.iter().for_each(|&fd| drop(descriptors.remove(fd)));
        let pid = self.add_child(self.current.start.clone(), descriptors);
        Ok(Started { pid, program: None })
    }

    fn require_room_for_child(&self) -> Result<(), Errno> {
        let fits = (self.others.len() as u64 + 1) < self.account.budget().processes;
        // A fork bomb would retry for as long as it was let.
        if !fits {
            self.account.reach(Limit::Processes);
        }
        require(fits && self.last_pid < Pid::MAX, Errno::Again)
    }

    fn add_child(&mut self, start: Rc<Start>, descriptors: Table) -> Pid {
        self.last_pid += 1;
        let mut child = self.current.child(self.last_pid, start, descriptors);
        child.recharge();
        self.others.insert(child.pid, child);
        self.last_pid
    }

    fn prepare(&mut self, launch: &Launch) -> Fallible<(Start, PayloadId, Table)> {
        require(self.has_files, Errno::NoEntry)?;
        self.check_launch(launch)?;
        let mut numbered = Vec::new();
        for &(number, fd) in &launch.descriptors {
            require((number as usize) < MAX_DESCRIPTORS, Errno::BadDescriptor)?;
            numbered.push((number, self.current.descriptors.get(fd)?.clone()));
        }
        // A process outlives the removal of its directory, and so can its children start there.
        let (base, directory) = match self.vfs.directory(&launch.directory) {
            Ok(dir) => (dir.clone(), self.vfs.inside(&dir.path).to_owned()),
            Err(crate::vfs::Fault::Guest(_)) if launch.path.starts_with('/') => {
                (self.vfs.root().clone(), launch.directory.clone())
            }
            Err(fault) => return Err(fault),
        };
        let mut arguments = launch.arguments.clone();
        let loaded = self.load(&base, launch.path.clone(), &mut arguments)?;
        let start = Start {
            arguments,
            environment: launch.environment.clone(),
            directory,
            rules: loaded.rules,
        };
        Ok((start, loaded.program, self.fresh_table(numbered)))
    }

    /// Follows `#!` lines to a program, changing `arguments` as Linux does.
    fn load(
        &mut self,
        base: &Located,
        mut path: String,
        arguments: &mut Vec<Text>,
    ) -> Fallible<Loaded> {
        for depth in 0..=MAX_INTERPRETERS {
            let resolved = match depth {
                0 => self.resolve_from(base, &path, Follow::Always),
                _ => self.vfs.resolve(base, &path, Follow::Always, Rules::Linux),
            };
            let resolved = resolved?;
            let (file, kind) = resolved.existing()?;
            self.notes.interpreter = (depth > 0).then(|| resolved.path.clone());
            require(kind == Kind::File, Errno::Access)?;
            // Any write changes a stored file's `ctime`, which a mount need not promise.
            let stored = file.stored().ok().zip(Some(self.vfs.inode(file)?));
            if let Some((ino, inode)) = stored
                && let Some(&(then, loaded)) = self.programs.get(&ino)
                && then == inode
            {
                return Ok(loaded);
            }
            let executable = match (file, self.vfs.builtins()) {
                (Node::Builtin(Builtin::Tool(index)), Some(builtins)) => {
                    Executable::Tool(builtins.tool(index).1)
                }
                _ => {
                    let file = Located {
                        node: file,
                        path: resolved.path,
                    };
                    let read = |kernel: &mut Self, file| kernel.read_program(&path, file);
                    match self.while_open(&file, Opening::default(), read)? {
                        Program::Wasm(executable) => executable,
                        Program::Script(head) => {
                            let (interpreter, option) =
                                interpreter(&head).ok_or(Errno::NotExecutable)?;
                            let prefix = [Some(interpreter), option, Some(&path)]
                                .into_iter()
                                .flatten();
                            arguments.splice(..arguments.len().min(1), prefix.map(Text::from));
                            path = interpreter.to_owned();
                            continue;
                        }
                    }
                }
            };
            // On ENOEXEC a shell reads the file as a script, and a tool's only starts the tool again.
            let errno = match executable {
                Executable::Tool(_) => Errno::Access,
                Executable::Wasm(..) => Errno::NotExecutable,
            };
            let loaded = self.loader.load(&path, executable)?;
            self.require_time()?;
            let loaded = loaded.ok_or(errno)?;
            (self.programs).extend(stored.map(|(ino, inode)| (ino, (inode, loaded))));
            return Ok(loaded);
        }
        Err(Errno::Loop.into())
    }

    fn read_program(&mut self, path: &str, file: Node) -> Fallible<Program> {
        let inode = self.vfs.inode(file)?;
        let head = self.vfs.read(file, 0, INTERPRETER_LINE)?.to_vec();
        // Compilers and downloads leave wasm files without the execute bit.
        if head.starts_with(b"\0asm") {
            return self.read_wasm(path, file, inode.size).map(Program::Wasm);
        }
        require(inode.mode & 0o111 != 0, Errno::Access)?;
        Ok(Program::Script(head))
    }

    fn read_wasm(&mut self, path: &str, file: Node, size: u64) -> Fallible<Executable> {
        if let Err(reason) = self.account.budget().check_wasm(size) {
            self.loader.warn(&format!("{path} cannot be run: {reason}"));
            return Err(Errno::NotExecutable.into());
        }
        // In one read, the file would be in memory twice, and the clock unseen meanwhile.
        let mut wasm = Vec::with_capacity(size as usize);
        for offset in (0..size).step_by(MAX_TRANSFER) {
            self.require_time()?;
            let part = self.vfs.read(file, offset, MAX_TRANSFER)?;
            part.slices().for_each(|slice| wasm.extend(slice));
        }
        let hash = blake3::hash(&wasm).into();
        if self.journal.db.find_payload(&hash)?.is_none() {
            self.require_store(size)?;
            self.growth.add(size);
        }
        Ok(Executable::Wasm(hash, wasm))
    }
}

/// The interpreter that a script's first line names, and the rest of that line.
fn interpreter(head: &[u8]) -> Option<(&str, Option<&str>)> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let line = head
        .strip_prefix(b"#!")?
        .split(|&byte| byte == b'\n')
        .next()?;
    let line = str::from_utf8(line).ok()?.trim_matches(BLANKS);
    match line.split_once(BLANKS) {
        Some((program, option)) => Some((program, Some(option.trim_start_matches(BLANKS)))),
        None => Some((line, None)).filter(|_| !line.is_empty()),
    }
}
