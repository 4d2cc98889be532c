//! Bringing a local copy up to date with the bucket.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::RwLockReadGuard;

use super::Worker;
use super::cache::Slot;
use super::client::Listed;
use super::format::Header;
use super::series::Series;
use crate::error::{Error, Result};
use crate::store::replica::{PageNumber, Replica, bytes_of};

/// What S3 lists in one answer.
const LISTING: usize = 1000;
/// A copy that lacks no more commits than this does not look for a snapshot.
const FEW_COMMITS: usize = 32;
const SMALL_COMMIT: u64 = 256 << 10;
const SMALL_AT_ONCE: usize = 64;
const LARGE_AT_ONCE: usize = 4;

/// A commit, and the store as it left it. Number 0 stands for a store that does not exist.
#[derive(Clone, Default)]
pub(super) struct Head {
    pub store: String,
    pub number: u64,
    pub pages: PageNumber,
    pub weight: u64,
    pub checksum: String,
    /// The server's, by which a listing shows that the object is still the same.
    pub tag: Option<String>,
}

impl Head {
    pub fn new(header: &Header, checksum: &str) -> Self {
        Self {
            store: header.store.clone(),
            number: header.number,
            pages: header.pages,
            weight: header.weight,
            checksum: checksum.into(),
            tag: None,
        }
    }

    fn is_listed_in(&self, listed: &[(u64, Listed)]) -> bool {
        listed.first().is_some_and(|(number, object)| {
            *number == self.number && self.tag.is_some() && object.tag == self.tag
        })
    }
}

/// A local copy of a store.
#[derive(Default)]
pub(super) struct Local {
    pub replica: Option<Arc<Replica>>,
    /// The last commit that it has in full.
    pub head: Head,
    /// The last commit that it may have pages of. A commit holds whole pages, so applying those in
    /// between mends the file.
    pub through: u64,
}

impl Local {
    pub fn is_intact(&self) -> bool {
        (self.replica.as_ref()).is_some_and(|replica| replica.is_intact())
    }

    /// Has `write` put the pages of the next commit in the file.
    pub fn advance(&mut self, to: Head, write: impl FnOnce(&Replica) -> Result<()>) -> Result<()> {
        self.through = self.through.max(to.number);
        write(self.replica())?;
        self.head = to;
        Ok(())
    }

    pub fn replica(&self) -> &Arc<Replica> {
        self.replica.as_ref().expect("an update makes the file")
    }

    fn is_usable(&self) -> bool {
        self.head.number >= self.through && self.is_intact()
    }
}

impl Worker {
    /// The local copy, with every commit that was in the bucket when this was called.
    pub(super) fn current<'a>(&self, slot: &'a Slot) -> Result<RwLockReadGuard<'a, Local>> {
        let commits = Series::commits(&self.client, &slot.name);
        loop {
            let local = self.wait_for(slot, slot.local.read())?;
            let (seen, mut listed) = (local.head.clone(), None);
            if local.is_usable() {
                // Unlike asking for the next commit, a listing also shows one behind a gap.
                let listed = listed.insert(commits.list(seen.number, LISTING)?);
                let is_absent = seen.number == 0 && listed.is_empty();
                if is_absent || (listed.len() == 1 && seen.is_listed_in(listed)) {
                    return Ok(local);
                }
            }
            drop(local);

            let mut local = self.wait_for(slot, slot.local.write())?;
            let listed =
                listed.filter(|_| local.head.checksum == seen.checksum && local.is_usable());
            let updated = self.update(&slot.name, &mut local, listed);
            slot.bytes.store(bytes_of(local.head.pages), Relaxed);
            updated?;
            let reached = local.head.number;
            drop(local);

            // Not a downgrade, which would keep others who saw the same news waiting for our work.
            let local = self.wait_for(slot, slot.local.read())?;
            if local.is_usable() && local.head.number >= reached {
                return Ok(local);
            }
        }
    }

    /// `listed` has the commits from the copy's head on, if they have just been listed.
    fn update(
        &self,
        name: &str,
        local: &mut Local,
        mut listed: Option<Vec<(u64, Listed)>>,
    ) -> Result<()> {
        let commits = Series::commits(&self.client, name);
        let mut is_warm = local.head.number > 0 && local.is_intact();
        if is_warm {
            let listed = match listed {
                Some(ref listed) => listed,
                None => listed.insert(commits.list(local.head.number, LISTING)?),
            };
            is_warm = is_same_store(&commits, &local.head, listed)?;
        }
        if !is_warm {
            (*local, listed) = (self.empty_copy()?, None);
        }
        let is_near = (listed.as_ref()).is_some_and(|listed| listed.len() <= FEW_COMMITS);
        let is_from_snapshot = !is_near && self.load_snapshot(name, local)?;
        let mut listed = match listed {
            Some(listed) if !is_from_snapshot => listed,
            _ => commits.list(local.head.number, LISTING)?,
        };
        if is_from_snapshot && !is_same_store(&commits, &local.head, &listed)? {
            return Err(Series::snapshots(&self.client, name).misfit(local.head.number));
        }
        apply_listed(&commits, local, &listed)?;
        while listed.len() == LISTING {
            listed = commits.list(local.head.number, LISTING)?;
            apply_listed(&commits, local, &listed)?;
        }
        if local.head.number < local.through {
            return Err(commits.missing(local.head.number + 1));
        }
        if !local.is_intact() {
            return Err(Error::Outside {
                name: self.url_of(name),
                reason: "its local copy cannot be kept as it was written".into(),
            });
        }
        Ok(())
    }

    /// Replaces the copy with the newest snapshot, if that is less work than the commits up to it.
    fn load_snapshot(&self, name: &str, local: &mut Local) -> Result<bool> {
        let snapshots = Series::snapshots(&self.client, name);
        while let Some(snapshot) = snapshots.newest()? {
            let header = &snapshot.header;
            let spared = header.weight.saturating_sub(local.head.weight);
            if local.head.number > 0 && spared <= header.pages.into() {
                break;
            }
            let mut loaded = self.empty_copy()?;
            loaded.through = header.through;
            let head = Head::new(header, &header.after);
            match loaded.advance(head, |replica| snapshots.apply(&snapshot, replica)) {
                // Newer ones replaced it while it was being fetched.
                Err(Error::Damaged { .. }) if snapshots.find(header.number)?.is_none() => continue,
                outcome => outcome?,
            }
            *local = loaded;
            return Ok(true);
        }
        Ok(false)
    }

    fn empty_copy(&self) -> Result<Local> {
        Ok(Local {
            replica: Some(self.cache.new_replica()?),
            ..Local::default()
        })
    }
}

/// Whether the bucket still has the head. It may lack it only if the whole store was removed.
fn is_same_store(commits: &Series, head: &Head, listed: &[(u64, Listed)]) -> Result<bool> {
    if head.is_listed_in(listed) {
        return Ok(true);
    }
    let (witness, fault) = match commits.find(head.number)? {
        Some(commit) if commit.checksum == head.checksum => return Ok(true),
        Some(commit) => (Some(commit), commits.misfit(head.number)),
        None => match commits.list(1, 1)?.pop() {
            Some((first, _)) => (commits.find(first)?, commits.missing(head.number)),
            None => return Ok(false),
        },
    };
    match witness {
        Some(commit) if commit.header.store == head.store => Err(fault),
        _ => Ok(false),
    }
}

/// Goes by number up to the last one, since a listing may pass over a commit that is just arriving.
fn apply_listed(commits: &Series, local: &mut Local, listed: &[(u64, Listed)]) -> Result<()> {
    let Some((last, newest)) = listed.last() else {
        return Ok(());
    };
    let are_small = listed.iter().all(|(_, commit)| commit.size <= SMALL_COMMIT);
    let at_once = if are_small {
        SMALL_AT_ONCE
    } else {
        LARGE_AT_ONCE
    };
    while local.head.number < *last {
        let numbers: Vec<_> = (local.head.number + 1..=*last).take(at_once).collect();
        for commit in commits.get_all(&numbers)? {
            if commit.header.after != local.head.checksum {
                return Err(commits.misfit(commit.header.number));
            }
            let head = Head::new(&commit.header, &commit.checksum);
            local.advance(head, |replica| commits.apply(&commit, replica))?;
        }
    }
    local.head.tag = newest.tag.clone();
    Ok(())
}
