//! `tail -f`, by polling.

use std::io::Seek;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use tapebox_sys::{status, status_of};

use super::Headings;
use super::source::Source;
use crate::cli::{self, Context, Input, Result, quoted};

pub struct Followed<'a> {
    /// The place among the operands.
    pub index: usize,
    pub path: &'a Path,
    /// `None` while the name leads nowhere.
    pub input: Option<Input>,
}

/// Returns only on a failure.
pub(super) fn follow(
    mut files: Vec<Followed>,
    mut headings: Headings,
    by_name: bool,
    interval: Duration,
) -> Result {
    loop {
        std::thread::sleep(interval);
        for file in &mut files {
            file.write_new(&mut headings)?;
            if by_name && file.reopen() {
                file.write_new(&mut headings)?;
            }
        }
    }
}

impl Followed<'_> {
    fn write_new(&self, headings: &mut Headings) -> Result {
        let Some(mut file) = self.input.as_ref().map(Input::file) else {
            return Ok(());
        };
        let action = || format!("cannot follow {}", quoted(self.path));
        let status = status_of(file.as_raw_fd()).context(action)?;
        if status.is_file() && status.size < file.stream_position().context(action)? {
            cli::warn(format_args!("{}: file truncated", self.path.display()));
            file.rewind().context(action)?;
        }
        let mut source = Source::new(file, self.path, None);
        while let block @ [_, ..] = source.read(u64::MAX) {
            headings.show(self.index, self.path)?;
            cli::write(block)?;
        }
        Ok(())
    }

    /// Turns to the file that has the name now, and says whether that is another one.
    fn reopen(&mut self) -> bool {
        let open = match &self.input {
            Some(Input::Standard(_)) => return false,
            Some(Input::Named(file)) => status_of(file.as_raw_fd()).ok(),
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
