//! Making a draft's pages the next commit.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Worker;
use super::cache::Slot;
use super::follow::Head;
use super::format::{FORMAT, Header, new_id};
use super::series::Series;
use crate::error::Result;
use crate::store::replica::{Changes, bytes_of};

/// What a commit costs a cold start just by being an object, in pages.
const LEAST_WEIGHT: u64 = 16;
/// How long an acknowledgement waits for this worker's readers.
const READER_WAIT: Duration = Duration::from_millis(250);

impl Worker {
    /// Returns the new head, or None if another worker's commit follows `base`.
    pub(super) fn commit(
        &self,
        slot: &Slot,
        base: &Head,
        changes: &Changes,
    ) -> Result<Option<Head>> {
        let store = if base.number == 0 {
            // The bucket may have been emptied since it was opened.
            self.upload_tools()?;
            new_id()?
        } else {
            base.store.clone()
        };
        let commits = Series::commits(&self.client, &slot.name);
        let mut upload = commits.upload(Header {
            format: FORMAT,
            store,
            number: base.number + 1,
            nonce: new_id()?,
            pages: changes.pages,
            weight: base.weight + changes.count().max(LEAST_WEIGHT),
            after: base.checksum.clone(),
            ..Header::default()
        });
        changes.scan(|number, page| upload.add(number, page))?;
        let Some(published) = upload.publish()? else {
            return Ok(None);
        };
        let head = Head {
            tag: published.tag,
            ..Head::new(&upload.header, &published.checksum)
        };
        // The commit is safe, and a copy that lacks it fetches it like any other.
        let _ = self.keep(slot, base, &head, changes);
        Ok(Some(head))
    }

    fn keep(&self, slot: &Slot, base: &Head, head: &Head, changes: &Changes) -> Result<()> {
        let mut local = self.wait_at_most(READER_WAIT, slot, slot.local.write())?;
        if local.head.checksum != base.checksum || !local.is_intact() {
            return Ok(());
        }
        slot.bytes.store(bytes_of(head.pages), Relaxed);
        local.advance(head.clone(), |replica| {
            let patch = replica.patch(head.pages)?;
            changes.scan(|number, page| patch.write(number, page))
        })
    }
}
