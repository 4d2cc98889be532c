//! A tree as one transaction sees it. A batch arrives while the guest reads its first files.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use foldhash::HashMap;

use super::Query;
use super::cache::{Cache, Content};
use super::listing::Listing;
use crate::database::Outcome;
use crate::database::worker::Worker;
use crate::kernel::{Alarm, Charge, Holder};
use crate::mount::Site;
use crate::vfs::Fetched;

pub(super) struct Snapshot {
    pub listing: Listing,
    _charge: Charge,
    cache: Cache,
    subquery: Arc<str>,
    alarm: Alarm,
    batch: Option<Batch>,
    /// Whether a batch has asked for all that the cache lacked.
    is_all_asked_for: bool,
    /// The transaction, or why it ended. A new one would be another snapshot.
    worker: Outcome<Worker>,
}

struct Batch {
    /// The pages still to come, by their keys.
    awaited: HashMap<String, usize>,
    arrivals: Receiver<Outcome<Option<Arrival>>>,
}

struct Arrival {
    key: String,
    file: Fetched,
}

impl Snapshot {
    pub fn take(query: &Query, site: &Site) -> Outcome<Self> {
        let (worker, subquery) = (Worker::new(&query.database), query.subquery.clone());
        let room = site.account.room(Holder::Host);
        let listing = worker.ask(&site.alarm, move |connection| {
            Listing::read(connection, &subquery, room)
        })?;
        let capacity = (query.database.cache_size).min(site.account.budget().memory / 4);
        Ok(Self {
            _charge: site.account.charge(Holder::Host, listing.bytes),
            cache: Cache::new(&listing.pages, capacity, site.account.clone()),
            listing,
            subquery: query.subquery.clone(),
            alarm: site.alarm.clone(),
            batch: None,
            is_all_asked_for: false,
            worker: Ok(worker),
        })
    }

    pub fn content(&mut self, page: usize) -> Outcome<Rc<Content>> {
        let mut content = self.cache.get(page);
        if content.is_none() {
            content = self.receive_until(page)?;
        }
        if content.is_none() && self.batch.is_none() && !self.is_all_asked_for {
            self.ask_from(page)?;
            content = self.receive_until(page)?;
        }
        content.ok_or_else(|| {
            let path = &self.listing.pages[page].key;
            format!("{path:?} is not as it was listed: the query must give the same rows each time")
        })
    }

    fn ask_from(&mut self, page: usize) -> Outcome {
        let worker = self.worker.as_mut().map_err(|reason| reason.clone())?;
        let pages = &self.listing.pages;
        let chosen = self.cache.make_room_for_batch(page, pages)?;
        let keys: Vec<_> = chosen.iter().map(|&one| pages[one].key.clone()).collect();
        self.is_all_asked_for = self.cache.is_completed_by(&chosen, pages);
        let awaited = keys.iter().cloned().zip(chosen).collect();
        let (subquery, (sender, arrivals)) = (self.subquery.clone(), mpsc::channel());
        worker.start(move |connection| {
            let mut pass_on = |key: &str, bytes: &[u8]| {
                let (key, file) = (key.into(), Fetched::new(bytes));
                drop(sender.send(Ok(Some(Arrival { key, file }))));
            };
            let ending =
                connection.and_then(|connection| connection.fetch(&subquery, &keys, &mut pass_on));
            drop(sender.send(ending.map(|()| None)));
        });
        // Unless a SQLite file is in WAL mode, an open transaction holds up its writers.
        if self.is_all_asked_for {
            worker.retire();
        }
        self.batch = Some(Batch { awaited, arrivals });
        Ok(())
    }

    /// Caches what arrives, until `wanted` does or the batch ends.
    fn receive_until(&mut self, wanted: usize) -> Outcome<Option<Rc<Content>>> {
        while let Some(batch) = &mut self.batch {
            let arrival = (self.worker.as_ref()?).receive(&batch.arrivals, &self.alarm);
            match arrival.inspect_err(|reason| self.worker = Err(reason.clone()))? {
                None => self.batch = None,
                Some(Arrival { key, file }) => {
                    let Some(page) = batch.awaited.remove(&key) else {
                        continue;
                    };
                    let size = self.listing.pages[page].size;
                    let content = self.cache.insert(page, size, file);
                    if page == wanted {
                        return Ok(content);
                    }
                }
            }
        }
        Ok(None)
    }
}
