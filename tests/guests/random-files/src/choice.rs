//! Random operands. Names are few, so that they collide, and sizes cluster at chunk borders.

use libc::c_int;

/// SplitMix64, which gives the same numbers whatever the width of a pointer.
pub struct Chooser {
    state: u64,
    chunk_size: usize,
}

impl Chooser {
    pub fn new(seed: u64, chunk_size: u64) -> Self {
        Self {
            state: seed,
            chunk_size: chunk_size as usize,
        }
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Never absolute.
    pub fn path(&mut self) -> String {
        let depth = self.one_of(&[1, 1, 1, 1, 2, 2, 2, 3, 4]);
        let names: Vec<_> = (0..depth).map(|_| self.name()).collect();
        let separator = if self.percent(3) { "//" } else { "/" };
        names.join(separator) + if self.percent(10) { "/" } else { "" }
    }

    fn name(&mut self) -> String {
        match self.below(200) {
            0 => "n".repeat(255),
            1 => "n".repeat(256),
            2..12 => ".".into(),
            12..24 => "..".into(),
            _ => self.one_of(&["a", "b", "c", "ab", "é"]).into(),
        }
    }

    pub fn open_flags(&mut self) -> (Vec<&'static str>, c_int) {
        let (access, mut flags) = self.one_of(&[
            ("RDONLY", libc::O_RDONLY),
            ("WRONLY", libc::O_WRONLY),
            ("RDWR", libc::O_RDWR),
            ("RDWR", libc::O_RDWR),
        ]);
        let mut names = vec![access];
        for (name, flag, chance) in [
            ("CREAT", libc::O_CREAT, 50),
            ("EXCL", libc::O_EXCL, 15),
            ("TRUNC", libc::O_TRUNC, 15),
            ("APPEND", libc::O_APPEND, 20),
            ("NOFOLLOW", libc::O_NOFOLLOW, 15),
            ("DIRECTORY", libc::O_DIRECTORY, 20),
        ] {
            // Releases of Linux disagree about these two together.
            let is_unsettled = flag == libc::O_DIRECTORY && flags & libc::O_CREAT != 0;
            if self.percent(chance) && !is_unsettled {
                names.push(name);
                flags |= flag;
            }
        }
        (names, flags)
    }

    pub fn whence(&mut self) -> (&'static str, c_int) {
        self.one_of(&[
            ("SET", libc::SEEK_SET),
            ("CUR", libc::SEEK_CUR),
            ("END", libc::SEEK_END),
        ])
    }

    pub fn offset(&mut self) -> i64 {
        self.size(4) as i64
    }

    pub fn length(&mut self) -> usize {
        self.size(3)
    }

    fn size(&mut self, chunks: usize) -> usize {
        match self.below(4) {
            0 => self.below(40),
            1 => self.below(chunks * self.chunk_size),
            _ => (self.below(chunks) * self.chunk_size + self.below(5)).saturating_sub(2),
        }
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        let words = (0..len.div_ceil(8)).flat_map(|_| self.next().to_le_bytes());
        words.take(len).collect()
    }

    /// Seconds and nanoseconds, long before any test runs.
    pub fn old_time(&mut self) -> (i64, i32) {
        let mut number = || self.below(1_000_000_000);
        (number() as i64, number() as i32)
    }
}
