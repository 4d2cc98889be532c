//! `directory-entry-stream`.

use std::vec::IntoIter;

use wasmtime::component::Resource;

use super::types::DirectoryEntry;
use super::{Failure, Handle};
use crate::kernel::{At, Call, Fd, OpenFlags};
use crate::store::Entry;
use crate::wasi::Process;
use crate::wasi::limiter::Limiter;

/// How much of a directory one call lists.
const LISTING_BYTES: usize = 16 << 10;
/// What that many entries take in the host's memory at most.
const BUFFER_BYTES: usize = 4 * LISTING_BYTES;

pub(super) struct Listing {
    pub handle: Handle,
    cookie: u64,
    fetched: IntoIter<Entry>,
    /// Counts `fetched` towards the memory limit.
    _charge: Option<Limiter>,
}

impl Process {
    /// Each listing opens the directory anew, so that it keeps its place whatever the others do.
    pub(super) async fn read_directory(&mut self, dir: Fd) -> Result<Resource<Listing>, Failure> {
        // Without room for it, the run ends as soon as this guest is suspended.
        let charge = self.limiter.charge(BUFFER_BYTES);
        let flags = OpenFlags {
            read: true,
            directory: true,
            ..OpenFlags::default()
        };
        let path = ".".into();
        let fd = self.gate.fd(Call::Open(At { dir, path }, flags)).await?;
        self.hold(Listing {
            handle: Handle::opened(fd),
            cookie: 0,
            fetched: IntoIter::default(),
            _charge: charge,
        })
    }

    pub(super) async fn next_entry(
        &mut self,
        listing: &Resource<Listing>,
    ) -> Result<Option<DirectoryEntry>, Failure> {
        let Listing {
            handle,
            cookie,
            fetched,
            ..
        } = self.resources.get_mut(listing)?;
        loop {
            if let Some(Entry(name, _, kind)) =
                fetched.find(|entry| !matches!(entry.0.as_str(), "." | ".."))
            {
                return Ok(Some(DirectoryEntry {
                    kind: kind.into(),
                    name,
                }));
            }
            *fetched = self
                .gate
                .entries(handle.fd, *cookie, LISTING_BYTES)
                .await?
                .into_iter();
            if fetched.len() == 0 {
                return Ok(None);
            }
            *cookie += fetched.len() as u64;
        }
    }
}
