//! Stores that released builds wrote, which every later build must open whole and replay. They are
//! never made again: a new format gets a new one. `bucket::released` does the same for buckets.

mod first;
mod second;

use crate::support::Store;

fn store_of(file: &[u8]) -> Store {
    let store = Store::new();
    store.host_file("agent.db", file);
    store
}

fn format_of(store: &Store) -> u32 {
    store.value("SELECT CAST(value AS INTEGER) FROM tape_config WHERE key = 'format'")
}
