//! A file that the walk has reached.

use std::io;

use tapebox_sys::Status;
use tapebox_toolkit::{FileKind, path};

use super::Context;

pub struct Entry {
    pub path: Vec<u8>,
    /// How much of `path` is the starting point.
    pub root_length: usize,
    pub depth: usize,
    /// The target's kind if `followed`.
    pub kind: FileKind,
    /// Whether this is a symbolic link that stands for its target.
    pub followed: bool,
    status: Lazy,
}

enum Lazy {
    Unasked,
    Known(Status),
    Failed,
}

impl Entry {
    /// Asks the host only for what `listed`, the kind that the directory gave, leaves open.
    pub fn new(
        name: Vec<u8>,
        root_length: usize,
        depth: usize,
        listed: Option<FileKind>,
        follow: bool,
    ) -> io::Result<Self> {
        let (mut kind, mut status) = match listed {
            Some(kind) => (kind, Lazy::Unasked),
            None => {
                let status = tapebox_sys::link_status(path(&name))?;
                (FileKind::of(&status), Lazy::Known(status))
            }
        };
        let mut followed = false;
        if follow && kind == FileKind::Link {
            match tapebox_sys::status(path(&name)) {
                Ok(target) => {
                    (kind, status, followed) = (FileKind::of(&target), Lazy::Known(target), true)
                }
                Err(error) if is_dangling(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self {
            path: name,
            root_length,
            depth,
            kind,
            followed,
            status,
        })
    }

    /// A failure is reported once.
    pub fn status(&mut self, context: &mut Context) -> Option<Status> {
        if let Lazy::Unasked = self.status {
            self.status = tapebox_sys::link_status(path(&self.path))
                .inspect_err(|error| context.report(&self.path, error))
                .map_or(Lazy::Failed, Lazy::Known);
        }
        match self.status {
            Lazy::Known(status) => Some(status),
            _ => None,
        }
    }

    /// The status of what the path leads to, through any link.
    pub fn target_status(&self) -> io::Result<Status> {
        match self.status {
            Lazy::Known(status) if self.kind != FileKind::Link => Ok(status),
            _ => tapebox_sys::status(path(&self.path)),
        }
    }

    pub fn link_target(&self, context: &mut Context) -> Option<Vec<u8>> {
        if self.kind != FileKind::Link {
            return None;
        }
        let target = std::fs::read_link(path(&self.path));
        let target = target
            .inspect_err(|error| context.report(&self.path, error))
            .ok()?;
        Some(target.into_os_string().into_encoded_bytes())
    }

    /// The last component, with one slash if the path ends in any.
    pub fn last_component(&self) -> &[u8] {
        let (start, end) = self.name_bounds();
        &self.path[start..self.path.len().min(end + 1)]
    }

    pub fn name(&self) -> &[u8] {
        let (start, end) = self.name_bounds();
        &self.path[start..end.max(1)]
    }

    /// What precedes the name, with its slash.
    pub fn parent(&self) -> &[u8] {
        &self.path[..self.name_bounds().0]
    }

    fn name_bounds(&self) -> (usize, usize) {
        let end = self
            .path
            .iter()
            .rposition(|&byte| byte != b'/')
            .map_or(0, |at| at + 1);
        (
            memchr::memrchr(b'/', &self.path[..end]).map_or(0, |at| at + 1),
            end,
        )
    }
}

pub fn is_dangling(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
