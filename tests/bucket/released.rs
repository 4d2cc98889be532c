//! The objects that a released build wrote in bucket format 1, which are never made again. Of the
//! bundled tools they include only the one that their runs used.
//!
//! | commit and run | a request to the HTTP server |
//! | --- | --- |
//! | 1 | wrote `/note` |
//! | 2 to 4 | wrote `/big`, in parts; a snapshot follows |
//! | 5 | wrote `/note` again, with an idempotency key |
//! | 6 | read it |

use std::fs;

use tapebox::Selection;

use super::site::{Site, run};
use crate::support::{Store, Tree, in_tests};

const HEAD: &str = "91696719222adc4887ae6b40617a722eac5e0f93151cdbc4e0ff9c92211a9651";

fn site_with(is_kept: impl Fn(&str) -> bool) -> Site {
    let (site, objects) = (Site::new(), in_tests("formats/bucket-1"));
    for name in Tree::of(&objects).0.into_keys() {
        let (key, file) = (name.to_str().unwrap(), objects.join(&name));
        if file.is_file() && is_kept(key) {
            site.put(key, fs::read(file).unwrap());
        }
    }
    site
}

#[track_caller]
fn assert_is_whole(store: &Store) {
    assert_eq!(store.head(), HEAD);
    let replay = store.tapebox(&["replay", "1..6"]);
    assert_eq!(replay.says("replayed 6 runs with 475 calls").ok(), "second");
    assert!(store.read("/big") == [b'c'].repeat(4500 << 10));
}

#[test]
fn the_first_format_is_read_from_its_snapshot() {
    assert_is_whole(&site_with(|key| !key.contains("commit-parts")).download());
}

#[test]
fn the_first_format_is_read_from_its_commits() {
    assert_is_whole(&site_with(|key| !key.contains("snapshot")).download());
}

#[test]
fn a_worker_writes_on_to_the_first_format() {
    let site = site_with(|_| true);
    let (worker, fifth) = (site.worker(), Selection::default().ids(5..=5));
    worker.write("a", |sandbox| sandbox.undo(&fifth)).unwrap();
    assert_eq!(run(&site.worker(), "cat /note"), "first");
    assert_eq!(site.keys("stores/a/commits").len(), 8);
    site.download().assert_sound();
}
