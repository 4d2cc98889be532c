//! How many bytes of JSON each part of each run may take. `docs/report.md` lists these limits.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

pub(super) struct Budget {
    pub commands: Share,
    pub processes: Share,
    pub stdout: Share,
    pub stderr: Share,
    pub read: Share,
    pub written: Share,
    pub changes: Share,
    pub failures: Share,
    pub patches: Share,
    runs_to_come: usize,
}

impl Budget {
    pub fn new(runs: usize) -> Self {
        let share = |page: usize, run| Share {
            left: page,
            reserved: page / 4 / runs.max(1),
            most: run,
            room: 0,
        };
        Self {
            commands: share(8 * MIB, 512 * KIB),
            processes: share(20 * MIB, 20 * MIB),
            stdout: share(16 * MIB, 2 * MIB),
            stderr: share(4 * MIB, MIB),
            read: share(16 * MIB, 16 * MIB),
            written: share(16 * MIB, 16 * MIB),
            changes: share(8 * MIB, 8 * MIB),
            failures: share(8 * MIB, 8 * MIB),
            patches: share(16 * MIB, 4 * MIB),
            runs_to_come: runs,
        }
    }

    pub fn next_run(&mut self) {
        self.runs_to_come -= 1;
        for share in [
            &mut self.commands,
            &mut self.processes,
            &mut self.stdout,
            &mut self.stderr,
            &mut self.read,
            &mut self.written,
            &mut self.changes,
            &mut self.failures,
            &mut self.patches,
        ] {
            share.next_run(self.runs_to_come);
        }
    }
}

/// The page's bytes for one part of all runs. A quarter is reserved for the runs in equal pieces,
/// so that a few large ones cannot leave the others with nothing.
pub(super) struct Share {
    left: usize,
    reserved: usize,
    most: usize,
    room: usize,
}

impl Share {
    fn next_run(&mut self, runs_to_come: usize) {
        let spare = self.left - self.reserved * (runs_to_come + 1);
        let held_back = if runs_to_come == 0 { 0 } else { spare / 4 };
        self.room = (self.reserved + spare - held_back).min(self.most);
    }

    /// What the present run may still take.
    pub fn room(&self) -> usize {
        self.room
    }

    /// Takes `bytes` for the present run, if they fit.
    pub fn take(&mut self, bytes: usize) -> bool {
        let fits = bytes <= self.room;
        if fits {
            self.room -= bytes;
            self.left -= bytes;
        }
        fits
    }
}
