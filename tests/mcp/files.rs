//! The tools `read_file`, `write_file` and `edit_file`.

use serde_json::json;

use super::client::{Client, assert_has};
use crate::support::Store;

#[test]
fn files_are_written_edited_and_read_where_the_shell_is_and_on_the_tape() {
    let store = Store::new();
    store.write("/repo/.keep", "");
    let mut client = Client::start(&store, &["--cwd", "/repo"]);
    let content = "\u{feff}é = 1\r\nb = 1";
    let wrote = client.call("write_file", json!({ "path": "src/a", "content": content }));
    assert_eq!(wrote.ok(), "Wrote 16 bytes to src/a, as run 2.");
    client.output("cd src");

    let mut edit = json!({ "path": "a", "old_string": "1", "new_string": "2" });
    let refusal = client.call("edit_file", edit.clone()).error();
    assert_has(refusal, "a: The text to replace occurs more than once");
    edit["replace_all"] = true.into();
    let edited = client.call("edit_file", edit).ok();
    assert_eq!(edited, "Replaced 2 occurrences in a, as run 5.");
    let read = client.call("read_file", json!({ "path": "../src/a" }));
    assert_eq!(read.ok(), "\u{feff}é = 2\r\nb = 2");
    assert_eq!(read.notices(), "");

    for (path, cause) in [
        ("none", "none: No such file or directory"),
        ("/repo", "/repo: Is a directory"),
        ("~/a", "only the shell expands ~"),
    ] {
        let reply = client.call("read_file", json!({ "path": path }));
        assert_has(reply.error(), cause);
    }
    // Far more than a program's arguments may be.
    let large = "0123456789".repeat(300_000);
    let wrote = client.call("write_file", json!({ "path": "/large", "content": large }));
    wrote.ok();
    client.finish();
    assert!(store.read("/large") == large.as_bytes());
    let used = store
        .tapebox(&["files", "/repo/src/a", "--json"])
        .json_lines();
    assert_eq!(used[0]["written_by"], json!([2, 5]));
    assert_eq!(used[0]["read_by"], json!([4, 5, 6]));
    store.assert_sound();
}

#[test]
fn a_long_file_comes_in_pages_that_add_up_to_it() {
    let store = Store::new();
    let lines: String = (1..=12_000).map(|line| format!("{line}\n")).collect();
    let text = format!("{lines}x{}\n{lines}end", "€".repeat(25_000));
    store.write("/text", &text);
    store.write("/empty", "");
    store.write("/latin", b"caf\xe9");
    store.write("/binary", b"\x7fELF\0");
    let mut client = Client::start(&store, &[]);
    let pages = client.pages("read_file", json!({ "path": "text" }));
    assert!(pages.iter().all(|page| page.len() <= 30_000));
    assert!(pages[0].ends_with('\n') && pages.concat() == text);

    let mut read = |arguments| client.call("read_file", arguments);
    let some = read(json!({ "path": "text", "offset": 9, "limit": 2 }));
    assert_eq!(some.ok(), "9\n10\n");
    assert_has(some.notices(), r#""offset":11"#);
    let beyond = read(json!({ "path": "text", "offset": 30_000 }));
    assert_has(beyond.notices(), "ends before");
    assert_has(read(json!({ "path": "empty" })).notices(), "is empty");
    let latin = read(json!({ "path": "latin" }));
    assert_eq!(latin.ok(), "caf\u{fffd}");
    assert_has(latin.notices(), "not UTF-8");
    assert_has(read(json!({ "path": "binary" })).error(), "NUL");
    client.finish();
}
