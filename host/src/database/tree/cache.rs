//! The contents that a run holds, and which to fetch next.

use std::collections::VecDeque;
use std::rc::Rc;

use super::listing::Page;
use crate::database::Outcome;
use crate::kernel::{Account, Charge, Holder};
use crate::vfs::Fetched;

/// Each batch may have this many times the files of the last: one file costs one row, and
/// 1,000 cost five queries.
const GROWTH: usize = 6;
/// What a file takes in memory beyond its bytes.
const CONTENT_BYTES: u64 = 192;

/// It counts towards the run's memory for as long as it is cached or open.
pub(super) struct Content {
    pub file: Fetched,
    _charge: Option<Charge>,
}

pub(super) struct Cache {
    /// By page. An empty file is always here.
    held: Vec<Option<Rc<Content>>>,
    /// The pages that were fetched, oldest first.
    fetched: VecDeque<usize>,
    bytes: u64,
    capacity: u64,
    account: Account,
    has_evicted: bool,
    last_batch: usize,
    uses_since: usize,
}

impl Cache {
    pub fn new(pages: &[Page], capacity: u64, account: Account) -> Self {
        let empty = Rc::new(Content {
            file: Fetched::default(),
            _charge: None,
        });
        let known = |page: &Page| (page.size == 0).then(|| empty.clone());
        Self {
            held: pages.iter().map(known).collect(),
            fetched: VecDeque::new(),
            bytes: 0,
            capacity,
            account,
            has_evicted: false,
            last_batch: 0,
            uses_since: 0,
        }
    }

    pub fn get(&mut self, page: usize) -> Option<Rc<Content>> {
        self.uses_since += 1;
        self.held[page].clone()
    }

    /// Whether it will hold every page once these have arrived.
    pub fn is_completed_by(&self, batch: &[usize], pages: &[Page]) -> bool {
        let missing = self.held.iter().filter(|content| content.is_none()).count();
        missing == batch.len() && batch.iter().all(|&page| self.keeps(cost(pages[page].size)))
    }

    /// Chooses `wanted` and the missing pages that a walk would come to next.
    pub fn make_room_for_batch(&mut self, wanted: usize, pages: &[Page]) -> Outcome<Vec<usize>> {
        let room = self.account.room(Holder::Host).saturating_add(self.bytes);
        let Some(room) = room.checked_sub(cost(pages[wanted].size)) else {
            let Page { key, size } = &pages[wanted];
            return Err(format!(
                "{key:?} has {size} bytes, which do not fit in the run's memory (--memory)"
            ));
        };
        // Reading ahead does harm to one who jumps about in a tree that is larger than the cache.
        let was_wasted = self.has_evicted && self.uses_since * 4 < self.last_batch;
        let most = if was_wasted {
            1
        } else {
            self.last_batch * GROWTH
        };
        let (mut batch, mut ahead) = (vec![wanted], 0);
        for page in (wanted + 1..pages.len()).chain(0..wanted) {
            if batch.len() >= most {
                break;
            }
            let more = ahead + cost(pages[page].size);
            if self.held[page].is_none() && more <= self.capacity.min(room) / 2 {
                batch.push(page);
                ahead = more;
            }
        }
        let own = cost(pages[wanted].size);
        let kept = ahead + if self.keeps(own) { own } else { 0 };
        while (self.bytes + kept > self.capacity || own + ahead > self.account.room(Holder::Host))
            && let Some(oldest) = self.fetched.pop_front()
        {
            self.held[oldest] = None;
            self.bytes -= cost(pages[oldest].size);
            self.has_evicted = true;
        }
        (self.last_batch, self.uses_since) = (batch.len(), 0);
        Ok(batch)
    }

    /// Returns the content, unless it lacks the size that was listed.
    pub fn insert(&mut self, page: usize, size: u64, file: Fetched) -> Option<Rc<Content>> {
        if file.size() != size {
            return None;
        }
        let content = Rc::new(Content {
            file,
            _charge: Some(self.account.charge(Holder::Host, cost(size) as usize)),
        });
        if self.keeps(cost(size)) {
            self.held[page] = Some(content.clone());
            self.fetched.push_back(page);
            self.bytes += cost(size);
        }
        Some(content)
    }

    /// A larger file would push out the batch that came with it, so it lasts only while it is open.
    fn keeps(&self, cost: u64) -> bool {
        cost <= self.capacity / 2
    }
}

fn cost(size: u64) -> u64 {
    size + CONTENT_BYTES
}
