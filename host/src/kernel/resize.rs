//! Changes whose cost lies in a file's size. They go in steps, so that limits hold in the middle of
//! a call. After each step the file is whole, and the journal has what it lost.

use super::Kernel;
use crate::store::{Db, Kind};
use crate::vfs::{Errno, Fallible, Node, Resolved, Vfs, require};

const STEP_BYTES: u64 = 8 << 20;
const STEP_CHUNKS: u64 = 4096;
/// Another writer's file may be a huge hole, which costs nothing but the steps.
const MAX_STEPS: u64 = 1 << 10;

impl Kernel<'_> {
    pub(super) fn resize(&mut self, file: Node, target: u64) -> Fallible<()> {
        if let Node::Opened(..) = file {
            return self.vfs.resize(file, target);
        }
        require(target <= Db::MAX_FILE_SIZE, Errno::FileTooLarge)?;
        let mut size = self.vfs.inode(file)?.size;
        let step = self.step();
        let step_down = step.max(size.min(Db::MAX_FILE_SIZE) / MAX_STEPS);
        loop {
            self.require_store(target.saturating_sub(size))?;
            let next = target.clamp(size.saturating_sub(step_down), size.saturating_add(step));
            let next = next.min(Db::MAX_FILE_SIZE);
            self.growth.add_change(size.abs_diff(next));
            self.vfs.resize(file, next)?;
            if next == target {
                return Ok(());
            }
            size = next;
            self.require_time()?;
        }
    }

    pub(super) fn write_file(&mut self, file: Node, start: u64, bytes: &[u8]) -> Fallible<()> {
        let (size, len) = (self.vfs.inode(file)?.size, bytes.len() as u64);
        require(start <= Db::MAX_FILE_SIZE - len, Errno::FileTooLarge)?;
        // The journal keeps a whole chunk for one byte that is overwritten.
        let kept = size.saturating_sub(start).min(self.growth.chunk_size);
        self.require_store(start.saturating_sub(size) + len.max(kept))?;
        if start > size {
            self.resize(file, start)?;
        }
        self.growth.add_change(len);
        self.vfs.write(file, start, bytes)
    }

    /// Empties a large file that is certain to go with this name, as `check` has to confirm.
    pub(super) fn empty_before_removal<T>(
        &mut self,
        name: &Resolved,
        check: impl FnOnce(&mut Vfs) -> Fallible<T>,
    ) -> Fallible<()> {
        let Ok((file @ Node::Stored(ino), Kind::File)) = name.existing() else {
            return Ok(());
        };
        check(&mut self.vfs)?;
        let inode = self.vfs.inode(file)?;
        if inode.size > self.step() && inode.nlink == 1 && !self.vfs.is_held(ino) {
            return self.resize(file, 0);
        }
        self.growth.add_change(inode.size);
        Ok(())
    }

    fn step(&self) -> u64 {
        STEP_BYTES.min(self.growth.chunk_size * STEP_CHUNKS)
    }

    /// Fails once the run's time is up. The scheduler then stops it.
    pub(super) fn require_time(&self) -> Result<(), Errno> {
        require(!self.alarm.has_rung(), Errno::Interrupted)
    }
}
