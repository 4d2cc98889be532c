//! The limits that Linux has too. A guest gets its errno and goes on, and the user is told once.

use super::budget::size;
use super::{Call, Kernel, Launch, Text};
use crate::vfs::{Errno, require};

#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Descriptors,
    Path,
    Arguments,
}

/// What strings count towards the limit on arguments.
pub(crate) fn argument_bytes<'a>(strings: impl IntoIterator<Item = &'a Text>) -> u64 {
    let cost = |text: &Text| (text.0.len() + Text::OVERHEAD) as u64;
    strings.into_iter().map(cost).sum()
}

impl Kernel<'_> {
    /// Fails unless the process may have `more` descriptors than it has.
    pub(super) fn require_descriptors(&mut self, more: usize) -> Result<(), Errno> {
        self.check_descriptors(self.current.descriptors.len() + more)
    }

    pub(super) fn check_launch(&mut self, launch: &Launch) -> Result<(), Errno> {
        let bytes = argument_bytes(launch.arguments.iter().chain(&launch.environment));
        self.within(bytes <= self.account.budget().arguments, Refusal::Arguments)?;
        self.check_descriptors(launch.descriptors.len())
    }

    pub(super) fn check_path_length(&mut self, len: usize) -> Result<(), Errno> {
        self.within((len as u64) < self.account.budget().path, Refusal::Path)
    }

    /// Tells the user of a call that the `wasi` layer found to be past any setting of a limit.
    pub(super) fn explain_refused(&mut self, call: &Call) {
        match *call {
            Call::Refused { name, errno, .. } if !name.starts_with("sys.kv_") => match errno {
                Errno::TooManyFiles => self.warn_once(Refusal::Descriptors),
                Errno::NameTooLong => self.warn_once(Refusal::Path),
                Errno::TooBig => self.warn_once(Refusal::Arguments),
                _ => {}
            },
            _ => {}
        }
    }

    fn check_descriptors(&mut self, count: usize) -> Result<(), Errno> {
        let fits = count as u64 <= self.account.budget().descriptors;
        self.within(fits, Refusal::Descriptors)
    }

    fn within(&mut self, fits: bool, refusal: Refusal) -> Result<(), Errno> {
        if !fits {
            self.warn_once(refusal);
        }
        let errno = match refusal {
            Refusal::Descriptors => Errno::TooManyFiles,
            Refusal::Path => Errno::NameTooLong,
            Refusal::Arguments => Errno::TooBig,
        };
        require(fits, errno)
    }

    fn warn_once(&mut self, refusal: Refusal) {
        if std::mem::replace(&mut self.has_warned[refusal as usize], true) {
            return;
        }
        let budget = self.account.budget();
        let limit = match refusal {
            Refusal::Descriptors => {
                format!("{} descriptors (--max-descriptors)", budget.descriptors)
            }
            Refusal::Path => format!("{} in a path (--max-path)", size(budget.path)),
            Refusal::Arguments => format!(
                "{} of arguments and variables (--max-arguments)",
                size(budget.arguments)
            ),
        };
        let pid = self.current.pid;
        self.loader
            .warn(&format!("process {pid} met the limit of {limit}"));
    }
}
