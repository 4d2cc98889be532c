//! The orders in which `ls` lists files.

use std::cmp::Ordering;

use super::config::Config;
use super::entry::Entry;
use super::options::Order;
use crate::common::version;

/// Sorts `entries`. `width` is the number of columns that an entry's name takes.
pub fn sort(entries: &mut [Entry], config: &Config, width: impl Fn(&Entry) -> usize) {
    if config.order == Order::Directory {
        return;
    }
    let options = &config.options;
    let time = |entry: &Entry| entry.status.map(|status| options.time.of(&status));
    let size = |entry: &Entry| entry.status.map_or(0, |status| status.size);
    let is_late = |entry: &Entry| options.directories_first && !entry.leads_to_directory();
    entries.sort_by(|a, b| {
        let order = match config.order {
            Order::Directory | Order::Name => Ordering::Equal,
            Order::Time => time(b).cmp(&time(a)),
            Order::Size => size(b).cmp(&size(a)),
            Order::Extension => extension(&a.name).cmp(extension(&b.name)),
            Order::Version => version::compare(a.name.as_bytes(), b.name.as_bytes()),
            Order::Width => width(a).cmp(&width(b)),
        };
        let order = order.then_with(|| a.name.cmp(&b.name));
        is_late(a).cmp(&is_late(b)).then(if options.reverse {
            order.reverse()
        } else {
            order
        })
    });
}

fn extension(name: &str) -> &str {
    name.rfind('.').map_or("", |dot| &name[dot..])
}
