//! Who goes on, who waits and who is turned away. Everything that a request can hold has one bound
//! for the server, and a lower one for each store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::failure::{Code, Failure, Result};

/// A store may have one of this many requests, though never fewer than two.
const SHARE_OF_REQUESTS: usize = 16;
/// Besides the one that writes, a store may have one of this many workers, though at least one.
const SHARE_OF_WORKERS: usize = 8;
/// Long answers that a store may be sending at once, each from a temporary file.
const SENDERS: usize = 4;
/// Room for bodies, in multiples of the largest.
const BODIES: usize = 16;
const BODIES_OF_A_STORE: usize = 2;

/// What a request does to its store.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Read,
    /// It makes a run. Those of a store take turns, and hold no worker while they wait.
    Write,
}

#[derive(Clone)]
pub struct Admission(Arc<Shared>);

struct Shared {
    present: Mutex<Present>,
    workers: Arc<Semaphore>,
    body_kibibytes: Arc<Semaphore>,
    max_workers: usize,
    max_requests: usize,
    max_body_kibibytes: usize,
    wait: Duration,
}

#[derive(Default)]
struct Present {
    requests: usize,
    /// Each store that has requests, and how many.
    stores: HashMap<String, (Tenant, usize)>,
}

#[derive(Clone)]
struct Tenant {
    writer: Arc<Semaphore>,
    readers: Arc<Semaphore>,
    senders: Arc<Semaphore>,
    body_kibibytes: Arc<Semaphore>,
}

/// A request's place among those that the server has taken on.
pub struct Ticket {
    shared: Arc<Shared>,
    store: String,
    tenant: Tenant,
}

/// Something of the store's share, and the same of the server's.
pub struct Permits {
    pub store: OwnedSemaphorePermit,
    pub server: OwnedSemaphorePermit,
}

fn semaphore(permits: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(permits))
}

fn kibibytes(bytes: u64) -> u32 {
    bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)
}

fn store_busy() -> Failure {
    Code::StoreBusy.because("this store has too many requests; nothing was done")
}

fn overloaded() -> Failure {
    Code::Overloaded.because("the server has too many requests; nothing was done")
}

impl Admission {
    /// A request waits up to `wait` for each thing that it needs.
    pub fn new(max_workers: usize, max_requests: usize, max_body: u64, wait: Duration) -> Self {
        let max_body_kibibytes = kibibytes(max_body) as usize;
        Self(Arc::new(Shared {
            present: Mutex::default(),
            workers: semaphore(max_workers),
            body_kibibytes: semaphore(BODIES * max_body_kibibytes),
            max_workers,
            max_requests,
            max_body_kibibytes,
            wait,
        }))
    }

    pub fn admit(&self, store: &str) -> Result<Ticket> {
        let shared = &self.0;
        let mut present = shared.present();
        let share = (shared.max_requests / SHARE_OF_REQUESTS).max(2);
        if (present.stores.get(store)).is_some_and(|&(_, requests)| requests >= share) {
            return Err(store_busy());
        }
        if present.requests >= shared.max_requests {
            return Err(overloaded());
        }
        present.requests += 1;
        let (tenant, requests) = present.stores.entry(store.into()).or_insert_with(|| {
            let tenant = Tenant {
                writer: semaphore(1),
                readers: semaphore((shared.max_workers / SHARE_OF_WORKERS).max(1)),
                senders: semaphore(SENDERS),
                body_kibibytes: semaphore(BODIES_OF_A_STORE * shared.max_body_kibibytes),
            };
            (tenant, 0)
        });
        *requests += 1;
        Ok(Ticket {
            shared: shared.clone(),
            store: store.into(),
            tenant: tenant.clone(),
        })
    }

    pub fn requests(&self) -> usize {
        self.0.present().requests
    }

    pub fn busy_workers(&self) -> usize {
        self.0.max_workers - self.0.workers.available_permits()
    }
}

impl Shared {
    fn present(&self) -> MutexGuard<'_, Present> {
        self.present.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ticket {
    /// Waits for room to keep a body in memory.
    pub async fn room(&self, bytes: u64) -> Result<Permits> {
        let (store, server) = (&self.tenant.body_kibibytes, &self.shared.body_kibibytes);
        self.acquire(store, server, kibibytes(bytes)).await
    }

    /// Waits for the store, and then for a worker.
    pub async fn turn(&self, lane: Lane) -> Result<Permits> {
        let store = match lane {
            Lane::Read => &self.tenant.readers,
            Lane::Write => &self.tenant.writer,
        };
        self.acquire(store, &self.shared.workers, 1).await
    }

    /// Waits without bound, since the request's work is done.
    pub async fn turn_to_send(&self) -> OwnedSemaphorePermit {
        let turn = self.tenant.senders.clone().acquire_owned().await;
        turn.expect("no semaphore is ever closed")
    }

    async fn acquire(
        &self,
        store: &Arc<Semaphore>,
        server: &Arc<Semaphore>,
        count: u32,
    ) -> Result<Permits> {
        let acquire = |from: &Arc<Semaphore>| {
            timeout(self.shared.wait, from.clone().acquire_many_owned(count))
        };
        let Ok(Ok(store)) = acquire(store).await else {
            return Err(store_busy());
        };
        let Ok(Ok(server)) = acquire(server).await else {
            return Err(overloaded());
        };
        Ok(Permits { store, server })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut present = self.shared.present();
        present.requests -= 1;
        match present.stores.get_mut(&self.store) {
            Some((_, requests @ 2..)) => *requests -= 1,
            _ => drop(present.stores.remove(&self.store)),
        }
    }
}
