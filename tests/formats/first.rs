//! A store of tape format 1. Its runs are of the guests beside `1/store.db`, which print each
//! answer, so a replay checks both rows and answers.
//!
//! | run | what |
//! | --- | --- |
//! | 1 to 3 | `put` of `/work/note`, `kv set plan`, `tool add part`; archived |
//! | 4 | `preview1` under `--root /work`, in a session; archived |
//! | 5 | `system` |
//! | 6, 7 | `preview1` as a dry run, and stopped by a limit |
//! | 8 | the component `part` |
//! | 9, 10 | `put` over `/work/note`, and its `undo` |

use super::{format_of, store_of};
use crate::support::Store;

const HEAD: &str = "aa17d2f688318ca285618de7ff3262578f6dd1b424fdf090fcdedd67995f815c";

const PATCH: &str = "\
diff --git a/work/note b/work/note
--- a/work/note
+++ b/work/note
@@ -1 +1,2 @@
 first
+more
";

fn first_format() -> Store {
    store_of(include_bytes!("1/store.db"))
}

#[track_caller]
fn assert_history_is_whole(store: &Store) {
    store.tapebox(&["check"]).ok();
    let replay = store.tapebox(&["replay", "1..10"]);
    replay.exits(0).says("replayed 5 runs with 129 calls");
    assert_eq!(replay.stdout.len(), 5120 + 2352 + 5120 + 24);
    assert_eq!(store.tapebox(&["diff", "4", "/work/note"]).ok(), PATCH);
    assert_eq!(
        store.tapebox(&["diff", "4..10", "--name-status"]).ok(),
        "A\t/work/fifo\nA\t/work/move\nM\t/work/note\nA\t/work/soft\n"
    );
    let failed = store.tapebox(&["trace", "4", "--failed"]).ok();
    assert!(failed.contains(r#"open("/work/none""#), "{failed}");
    assert_eq!(store.read("/work/note"), b"first\nmore\n");
    assert_eq!(store.tapebox(&["kv", "get", "plan"]).ok(), "{\"step\":1}\n");
}

#[test]
fn the_first_format_is_read_and_left_as_it_is() {
    let store = first_format();
    store.assert_unchanged_by(|| {
        assert_history_is_whole(&store);
        assert_eq!(store.log().len(), 10);
        assert_eq!(store.head(), HEAD);
    });
    assert_eq!(format_of(&store), 1);
}

#[test]
fn a_write_brings_it_to_the_second_format_with_its_history() {
    let store = first_format();
    assert!(store.run(&["part"]).ok().starts_with("a part!\n"));
    assert_eq!(format_of(&store), 2);
    assert_history_is_whole(&store);
    store.assert_sound();
}

#[test]
fn its_runs_can_be_undone_forked_exported_and_archived() {
    let store = first_format();
    store.tapebox(&["fork", "fork.db", "--at", "9"]).ok();
    let note = store.run(&["--db", "fork.db", "cat", "/work/note"]);
    assert_eq!(note.ok(), "second\n");
    store.tapebox(&["export", "4..5", "export.db"]).ok();
    let replay = store.tapebox(&["--db", "export.db", "replay", "--all"]);
    replay.exits(0).says("replayed 2 runs with 76 calls");
    store.tapebox(&["archive"]).ok();
    assert_history_is_whole(&store);
    store.tapebox(&["undo", "4..10"]).ok();
    assert_eq!(store.read("/work/note"), b"first\n");
    store.assert_sound();
}
