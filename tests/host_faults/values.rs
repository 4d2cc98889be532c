//! Times at the ends of their range, padding, and the offset after an append.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use super::scenario;
use crate::support::Store;

#[test]
fn times_beyond_what_a_preview_can_say_are_its_nearest() {
    let store = Store::new();
    let old = File::open(store.host_file("old", "")).unwrap();
    let time = UNIX_EPOCH - Duration::new(1_000_000_000, 5);
    let times = std::fs::FileTimes::new().set_accessed(time);
    old.set_times(times.set_modified(time)).unwrap();
    store.tapebox(&["put", "old", "/old"]).ok();
    scenario(&store, &[], "times").ok();
    store.expect_syscalls(
        &[],
        "times old  -> 0 0
         times late -> 18446744073709551615 18446744073709551615
         set-times old 18446744073709551615 0 1 -> ok
         times old  -> 18446744073709551615 0
         poll sleep=18446744073709 sleep=1 -> sleep=1",
    );
    let stored = store.column::<i64>("SELECT mtime FROM fs_inode WHERE ino > 1 ORDER BY ino");
    assert_eq!(stored, [-1_000_000_001, i64::MAX]);
    store.assert_sound();
}

#[test]
fn a_directory_entrys_padding_is_zero_wherever_the_buffer_ends() {
    // The next cookie, the inode, the name's length, the type with its padding, and the name.
    let entries = concat!(
        "0100000000000000 0100000000000000 01000000 03000000 2e",
        "0200000000000000 0100000000000000 02000000 03000000 2e2e",
    );
    let entries = entries.replace(' ', "");
    let cut = |room: usize| format!("entry-bytes 3 {room} -> {}ff\n", &entries[..2 * room]);
    let store = Store::new();
    store.expect_syscalls(&[], &(0..=entries.len() / 2).map(cut).collect::<String>());
    store.assert_sound();
}

#[test]
fn an_append_takes_the_offset_to_the_end_in_preview_1() {
    let store = Store::new();
    store.expect_syscalls(
        &[],
        "open file rwca -> 4
         open file wa   -> 5
         write 4 ab     -> 2
         write 5 123    -> 3
         tell 5         -> 5
         seek 4 0 start -> 0
         write 4 cd     -> 2
         tell 4         -> 7
         read 4 9       ->
         truncate 5 1   -> ok
         write 4 e      -> 1
         tell 4         -> 2
         set-flags 4 0  -> ok
         write 4 f      -> 1",
    );
    assert_eq!(store.read("/file"), b"aef");
    store.assert_sound();
}

#[test]
fn an_appending_stream_follows_the_end_in_preview_2() {
    let store = Store::new();
    scenario(&store, &[], "append").ok();
    assert_eq!(store.read("/file"), b"Xgh");
    store.assert_sound();
}
