//! `tail -f`, by polling.

use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use tapebox_sys::{status, status_of};
use tapebox_toolkit::Stdout;

use super::source::Source;
use super::{Headings, Options};
use crate::cli::{self, Context, Result, quoted};
use crate::input::Operand;

pub struct Followed<'a> {
    /// The place among the operands.
    pub index: usize,
    pub path: &'a Path,
    /// `None` while the name leads nowhere.
    pub input: Option<Operand>,
}

/// GNU's `tail` is told of changes at once, which a short interval comes close to.
const INTERVAL: Duration = Duration::from_millis(100);

/// Returns only on a failure, or once the process of `--pid` has ended.
pub(super) fn follow(
    mut files: Vec<Followed>,
    mut headings: Headings,
    options: &Options,
) -> Result {
    loop {
        let is_last =
            (options.process).is_some_and(|id| tapebox_process::kill(id, 0, false).is_err());
        if !is_last {
            Stdout.flush().context(|| "write error")?;
            std::thread::sleep(options.interval.unwrap_or(INTERVAL));
        }
        for file in &mut files {
            file.write_new(&mut headings)?;
            if (options.follows_names || file.input.is_none()) && file.reopen() {
                file.write_new(&mut headings)?;
            }
        }
        if is_last {
            return Ok(());
        }
    }
}

impl Followed<'_> {
    fn write_new(&self, headings: &mut Headings) -> Result {
        let Some(input) = &self.input else {
            return Ok(());
        };
        let mut file = input.file();
        let action = || format!("cannot follow {}", quoted(self.path));
        let status = status_of(file.as_raw_fd()).context(action)?;
        if status.is_file() && status.size < file.stream_position().context(action)? {
            cli::warn(format_args!("{}: file truncated", self.path.display()));
            file.rewind().context(action)?;
        }
        let mut source = Source::new(input, self.path, None);
        while let block @ [_, ..] = source.read(u64::MAX) {
            headings.show(self.index, self.path)?;
            cli::write(block)?;
        }
        Ok(())
    }

    /// Turns to the file that has the name now, and says whether that is another one.
    fn reopen(&mut self) -> bool {
        let open = match &self.input {
            Some(input) if input.is_standard() => return false,
            Some(input) => status_of(input.file().as_raw_fd()).ok(),
            None => None,
        };
        let is_new = status(self.path).is_ok_and(|named| {
            named.is_file() && open.is_none_or(|open| !open.is_same_file(&named))
        });
        if is_new {
            cli::warn(format_args!("following a new file {}", quoted(self.path)));
            self.input = super::open(self.path);
        }
        is_new
    }
}
