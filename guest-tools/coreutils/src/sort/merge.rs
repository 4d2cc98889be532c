//! Sorted runs of lines, which wait in files until they are merged.

use std::fs::{self, File};
use std::io::{BufRead, BufWriter, Cursor, Seek, Write};
use std::ops::Range;
use std::os::wasi::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tapebox_sys::{status, status_of};
use tapebox_toolkit::Input;

use super::{LINE_OVERHEAD, Line, Sorter, cannot_read};
use crate::cli::{Context, Result};
use crate::input::{BLOCK_SIZE, Operand, count_byte, read_input};

/// With this many runs open, they are merged into one.
const MAX_RUNS: usize = 128;

const WRITE_FAILED: &str = "write failed";

pub(super) struct Runs<'a> {
    sorter: &'a Sorter,
    directory: Option<&'a Path>,
    /// In the order of the input, which settles ties.
    runs: Vec<Run>,
    /// How many lines the text that is not yet sorted holds.
    waiting_lines: usize,
    /// False once a temporary file could not be made. All then stays in memory.
    can_spill: bool,
}

struct Run {
    input: Box<dyn BufRead>,
    name: PathBuf,
    next: HeldLine,
}

/// A [`Line`] that owns its text.
#[derive(Default)]
struct HeldLine {
    text: Vec<u8>,
    first_key: Range<usize>,
    summary: u64,
}

impl<'a> Runs<'a> {
    pub fn new(sorter: &'a Sorter, directory: Option<&'a Path>) -> Self {
        Runs {
            sorter,
            directory,
            runs: Vec::new(),
            waiting_lines: 0,
            can_spill: true,
        }
    }

    /// Adds a file that is sorted already. One that is also the `output` is read at once.
    pub fn add_file(&mut self, path: &Path, output: Option<&Path>) -> Result {
        let is_overwritten = output
            .and_then(|output| status(output).ok())
            .is_some_and(|output| {
                let input = if path == "-" {
                    status_of(0)
                } else {
                    status(path)
                };
                input.is_ok_and(|input| input.is_same_file(&output))
            });
        if is_overwritten {
            let text = read_input(path).context(|| cannot_read(path))?;
            return self.add(Cursor::new(text), path);
        }
        let input = Input::open(path.as_os_str().as_bytes()).context(|| cannot_read(path))?;
        self.add(input, path)
    }

    /// Appends a file to `text`, and moves that into a run whenever sorting it would take `limit`.
    pub fn add_unsorted(&mut self, path: &Path, text: &mut Vec<u8>, limit: usize) -> Result {
        let terminator = self.sorter.terminator;
        let input = Operand::open(path).context(|| cannot_read(path))?;
        while let length @ 1.. = input
            .read_into(text, BLOCK_SIZE)
            .context(|| cannot_read(path))?
        {
            self.waiting_lines += count_byte(terminator, &text[text.len() - length..]);
            let needed = self
                .waiting_lines
                .saturating_mul(LINE_OVERHEAD)
                .saturating_add(text.len());
            // The margin keeps the next read from doubling the text's capacity beyond the limit.
            if self.waiting_lines > 0
                && needed > limit.saturating_sub(BLOCK_SIZE)
                && let Some(mut file) = self.temporary_file()
            {
                let end = memchr::memrchr(terminator, text).map_or(0, |last| last + 1);
                self.sorter
                    .sort(&text[..end], &mut file)
                    .context(|| WRITE_FAILED)?;
                text.drain(..end);
                self.waiting_lines = 0;
                self.add_written(file)?;
            }
        }
        if text.last().is_some_and(|&last| last != terminator) {
            text.push(terminator);
            self.waiting_lines += 1;
        }
        Ok(())
    }

    /// Writes the lines of all runs and of `unsorted`, in order.
    pub fn finish(mut self, unsorted: &[u8], output: &mut impl Write) -> Result {
        if self.runs.is_empty() {
            return self.sorter.sort(unsorted, output).context(|| WRITE_FAILED);
        }
        let mut sorted = Vec::with_capacity(unsorted.len());
        self.sorter.sort(unsorted, &mut sorted)?;
        self.add(Cursor::new(sorted), Path::new("-"))?;
        self.merge(output)
    }

    fn add(&mut self, input: impl BufRead + 'static, name: &Path) -> Result {
        self.runs.push(Run {
            input: Box::new(input),
            name: name.into(),
            next: HeldLine::default(),
        });
        if self.runs.len() >= MAX_RUNS
            && let Some(mut file) = self.temporary_file()
        {
            self.merge(&mut file)?;
            self.add_written(file)?;
        }
        Ok(())
    }

    fn add_written(&mut self, file: BufWriter<File>) -> Result {
        let mut file = file.into_parts().0;
        file.rewind()?;
        self.add(Input::from(file), Path::new("temporary file"))
    }

    /// A file without a name, so that nothing is left behind however the command ends.
    fn temporary_file(&mut self) -> Option<BufWriter<File>> {
        if !self.can_spill {
            return None;
        }
        let variable = || std::env::var_os("TMPDIR").filter(|path| !path.is_empty());
        let directory = self
            .directory
            .map(PathBuf::from)
            .or_else(|| variable().map(PathBuf::from));
        let name = format!("sort{:x}", rand::random::<u64>());
        let path = directory.unwrap_or_else(|| "/tmp".into()).join(name);
        let file = File::create_new(&path).and_then(|file| fs::remove_file(&path).map(|()| file));
        self.can_spill = file.is_ok();
        Some(BufWriter::with_capacity(BLOCK_SIZE, file.ok()?))
    }

    /// Empties all runs into `output`.
    fn merge(&mut self, output: &mut impl Write) -> Result {
        let (sorter, mut runs) = (self.sorter, std::mem::take(&mut self.runs));
        // The runs that have a line left, with the one whose line is due at the end.
        let mut queue = Vec::new();
        let advance = |queue: &mut Vec<usize>, runs: &mut [Run], index: usize| -> Result {
            if runs[index].advance(sorter)? {
                let line = runs[index].next.line();
                let place = queue.partition_point(|&other| {
                    let ordering = sorter.compare(&runs[other].next.line(), &line);
                    ordering.then(other.cmp(&index)).is_gt()
                });
                queue.insert(place, index);
            }
            Ok(())
        };
        for index in 0..runs.len() {
            advance(&mut queue, &mut runs, index)?;
        }
        let mut written: Option<HeldLine> = None;
        while let Some(index) = queue.pop() {
            let next = &mut runs[index].next;
            let repeats = |last: &HeldLine| sorter.compare(&last.line(), &next.line()).is_eq();
            if !written.as_ref().is_some_and(repeats) {
                sorter.write(&next.text, output).context(|| WRITE_FAILED)?;
                if sorter.unique {
                    std::mem::swap(written.get_or_insert_default(), next);
                }
            }
            advance(&mut queue, &mut runs, index)?;
        }
        output.flush().context(|| WRITE_FAILED)
    }
}

impl Run {
    /// Reads the next line, and says whether there was one.
    fn advance(&mut self, sorter: &Sorter) -> Result<bool> {
        let held = &mut self.next;
        held.text.clear();
        let length = self.input.read_until(sorter.terminator, &mut held.text);
        let length = length.context(|| cannot_read(&self.name))?;
        held.text.pop_if(|last| *last == sorter.terminator);
        let Line {
            text,
            first_key,
            summary,
        } = sorter.line(&held.text);
        let start = first_key
            .first()
            .and_then(|first| text.element_offset(first))
            .unwrap_or(0);
        (held.first_key, held.summary) = (start..start + first_key.len(), summary);
        Ok(length > 0)
    }
}

impl HeldLine {
    fn line(&self) -> Line<'_> {
        Line {
            text: &self.text,
            first_key: &self.text[self.first_key.clone()],
            summary: self.summary,
        }
    }
}
