//! The orders in which `ls` lists files.

use std::cmp::Ordering;

use super::config::Config;
use super::entry::Entry;
use super::options::Order;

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
            Order::Version => compare_versions(&a.name, &b.name),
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

/// Dotfiles come first, and extensions such as `.tar.gz` only break ties.
fn compare_versions(a: &str, b: &str) -> Ordering {
    let class = |name: &str| (name != ".", name != "..", !name.starts_with('.'));
    (class(a).cmp(&class(b)))
        .then_with(|| compare_runs(version_stem(a), version_stem(b)))
        .then_with(|| compare_runs(a, b))
}

fn version_stem(mut name: &str) -> &str {
    while let Some((stem, extension)) = name.rsplit_once('.')
        && extension.starts_with(|c: char| c.is_ascii_alphabetic() || c == '~')
        && extension
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '~')
    {
        name = stem;
    }
    name
}

/// Compares alternating runs of text and of digits, the latter as numbers.
fn compare_runs<'a>(mut a: &'a str, mut b: &'a str) -> Ordering {
    while !a.is_empty() || !b.is_empty() {
        let (text_a, text_b) = (take_run(&mut a, false), take_run(&mut b, false));
        let [number_a, number_b] =
            [&mut a, &mut b].map(|rest| take_run(rest, true).trim_start_matches('0'));
        let order = (ranks(text_a).cmp(ranks(text_b)))
            .then((number_a.len(), number_a).cmp(&(number_b.len(), number_b)));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

fn take_run<'a>(text: &mut &'a str, of_digits: bool) -> &'a str {
    let end = text
        .find(|c: char| c.is_ascii_digit() != of_digits)
        .unwrap_or(text.len());
    let run;
    (run, *text) = text.split_at(end);
    run
}

/// A tilde sorts before the end of a run, then come letters, then all else.
fn ranks(text: &str) -> impl Iterator<Item = (u8, u8)> {
    let rank = |byte: u8| match byte {
        b'~' => (0, byte),
        _ if byte.is_ascii_alphabetic() => (2, byte),
        _ => (3, byte),
    };
    text.bytes().map(rank).chain([(1, 0)])
}
