//! Output that is too long for one result, or is not text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::client::{Client, arguments_in, assert_has};
use crate::support::{Store, noise};

#[test]
fn long_output_is_cut_and_its_notice_leads_to_the_rest() {
    let store = Store::new();
    let lines: String = (1..=40_000).map(|line| format!("{line}\n")).collect();
    let unbroken = format!("x{}", "€🙂".repeat(20_000));
    store.write("/lines", &lines);
    store.write("/unbroken", &unbroken);
    // The rest must need no file that could be written, nor any that was read.
    let mut client = Client::start(&store, &["--read-only", "/"]);
    let ran = client.bash("cat /lines; cat /unbroken >&2");
    store.run(&["rm", "/lines", "/unbroken"]).ok();
    store.tapebox(&["archive"]).ok();

    for (stream, whole) in [("stdout", &lines), ("stderr", &unbroken)] {
        let shown = ran[stream].as_str().unwrap();
        assert!((14_000..16_000).contains(&shown.len()), "{}", shown.len());
        let (head, notice) = shown.split_once("[tapebox: ").unwrap();
        let (notice, tail) = notice.split_once("]\n").unwrap();
        let head = head
            .strip_suffix('\n')
            .filter(|_| stream == "stderr")
            .unwrap_or(head);
        assert!(whole.ends_with(tail));
        let cut = whole.len() - head.len() - tail.len();
        assert_has(notice, &format!("{cut} of {} bytes", whole.len()));
        let rest = client.pages("read_output", arguments_in(notice)).concat();
        assert!(head.to_owned() + &rest == *whole);
    }
    assert_eq!(store.log().len(), 4);

    let beyond = client.call("read_output", json!({ "run": 3, "offset": u64::MAX }));
    assert_eq!(beyond.ok(), "");
    assert_has(beyond.notices(), "no more than");
    assert_eq!(client.output("printf %30000s").len(), 30_000);
    store.tapebox(&["gc", "3"]).ok();
    assert_has(
        client.call("read_output", json!({ "run": 3 })).error(),
        "gc",
    );
    client.finish();
}

#[test]
fn output_that_is_not_text_says_so_and_can_be_had_exactly() {
    let (store, binary) = (Store::new(), noise(1, 100_000));
    store.write("/binary", &binary);
    let mut client = Client::start(&store, &[]);
    let ran = client.bash(r"printf 'a\0b\r\n\e[0m'");
    assert_eq!(ran["stdout"], "a\0b\r\n\x1b[0m");
    assert_eq!(ran["stderr"], "");
    for (command, bytes) in [
        (r"printf 'caf\351'", &b"caf\xe9"[..]),
        ("cat binary", &binary),
    ] {
        let ran = client.bash(command);
        let [shown, notice] = ["stdout", "stderr"].map(|name| ran[name].as_str().unwrap());
        assert!(shown.contains('\u{fffd}') && shown.len() < 4000);
        assert_has(notice, "not UTF-8");
        let pages = client.pages("read_output", arguments_in(notice));
        assert!(BASE64_STANDARD.decode(pages.concat()).unwrap() == bytes);
    }
    client.finish();
}
