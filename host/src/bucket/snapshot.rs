//! Snapshots, which keep the work of a cold start in proportion to the size of the store.
//!
//! One is read from the local copy while commits go on. Whoever loads it applies those commits
//! again, which replaces each page that they touched.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::Worker;
use super::cache::Slot;
use super::follow::Head;
use super::format::{FORMAT, Header, new_id};
use super::series::Series;
use crate::error::{OnHost, Result};
use crate::event::Event;

/// The pages that a cold start may fetch beyond twice those of the store.
const SLACK: u64 = 1024;
/// A stretch of commits, after which somebody looks, is at least this part of the store and slack.
const STRETCHES: u64 = 4;
const MOST_WAITING: usize = 64;

/// A thread that takes snapshots one at a time. Dropping it waits for those that were asked for.
pub(super) struct Snapshots {
    requests: Option<SyncSender<Arc<Slot>>>,
    thread: Option<JoinHandle<()>>,
}

impl Snapshots {
    pub fn start(worker: Arc<Worker>) -> Result<Self> {
        let (requests, requested) = mpsc::sync_channel::<Arc<Slot>>(MOST_WAITING);
        let work = move || {
            for slot in requested {
                if let Err(error) = worker.snapshot_if_due(&slot) {
                    let store = worker.url_of(&slot.name);
                    let warning = format!("{store} got no new snapshot: {error}");
                    (worker.options.observer)(Event::Warning(&warning));
                }
            }
        };
        let thread = thread::Builder::new().name("tapebox-snapshots".into());
        Ok(Self {
            requests: Some(requests),
            thread: Some(thread.spawn(work).on_host("the thread for snapshots")?),
        })
    }

    /// Only the worker whose commit ends a stretch looks, so they do not all take the same snapshot.
    /// If it dies, the end of the next stretch makes up for that.
    pub fn after_commit(&self, slot: &Arc<Slot>, base: &Head, head: &Head) {
        let stretch = ((u64::from(head.pages) + SLACK) / STRETCHES).next_power_of_two();
        if base.weight / stretch != head.weight / stretch
            && head.weight > allowance(head)
            && let Some(requests) = &self.requests
        {
            let _ = requests.try_send(slot.clone());
        }
    }
}

impl Drop for Snapshots {
    fn drop(&mut self) {
        self.requests = None;
        if let Some(thread) = self.thread.take() {
            // Its panic has been reported, and cost only snapshots.
            let _ = thread.join();
        }
    }
}

impl Worker {
    fn snapshot_if_due(&self, slot: &Slot) -> Result<()> {
        let snapshots = Series::snapshots(&self.client, &slot.name);
        let last = (snapshots.newest()?.map(|image| image.header)).unwrap_or_default();
        let local = self.current(slot)?;
        let (replica, head) = (local.replica().clone(), local.head.clone());
        drop(local);
        let cold_start = u64::from(last.pages) + head.weight.saturating_sub(last.weight);
        if head.number <= last.number || cold_start <= allowance(&head) {
            return Ok(());
        }
        let mut upload = snapshots.upload(Header {
            format: FORMAT,
            store: head.store,
            number: head.number,
            nonce: new_id()?,
            pages: head.pages,
            weight: head.weight,
            after: head.checksum,
            ..Header::default()
        });
        replica.scan(head.pages, |number, page| upload.add(number, page))?;
        // The object itself stays small, since it is fetched just to see how old it is.
        upload.end_part()?;

        let local = self.wait_for(slot, slot.local.read())?;
        if !Arc::ptr_eq(local.replica(), &replica) || !replica.is_intact() {
            return Ok(());
        }
        upload.header.through = local.through;
        drop(local);
        // The last one stays for workers that are still fetching it.
        match upload.publish()? {
            Some(_) => snapshots.delete_before(last.number),
            None => Ok(()),
        }
    }
}

fn allowance(head: &Head) -> u64 {
    2 * u64::from(head.pages) + SLACK
}
