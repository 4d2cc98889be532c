//! What the resolver finds.

use super::resolve::{check_length, split_last};
use super::{Errno, Located, Node, require};
use crate::store::Kind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Last {
    Name,
    Dot,
    DotDot,
    Root,
}

/// Where a path leads. Its directory exists; its last component may not.
#[derive(Debug)]
pub(crate) struct Resolved {
    /// As in [`Located`].
    pub path: String,
    pub found: Option<(Node, Kind)>,
    pub trailing_slash: bool,
    /// Then nothing is found, and nothing may be made.
    pub(super) is_hidden: bool,
    pub(super) last: Last,
    /// The directory of the last component, if that is a name.
    pub(super) parent: Node,
}

impl Resolved {
    /// What the path names, which a trailing slash requires to be a directory.
    pub fn existing(&self) -> Result<(Node, Kind), Errno> {
        check_length(self.name())?;
        let (node, kind) = self.found.ok_or(Errno::NoEntry)?;
        require(
            kind == Kind::Directory || !self.trailing_slash,
            Errno::NotDirectory,
        )?;
        Ok((node, kind))
    }

    pub fn located(self) -> Result<Located, Errno> {
        let (node, _) = self.existing()?;
        Ok(Located {
            node,
            path: self.path,
        })
    }

    /// Whether the last component is a name with a slash after it.
    pub fn is_name_with_slash(&self) -> bool {
        self.last == Last::Name && self.trailing_slash
    }

    pub(super) fn name(&self) -> &str {
        split_last(&self.path).1
    }
}
