//! Random file operations among ruled paths and links to them.

use super::Place;
use crate::support::guest;

/// In the names that the guest chooses from.
const VISIBLE: &str = "mkdir -p r/a/b/c r/b r/é; cd r; echo fixed | tee a/b/a > a/b/c/b
    ln a/b/a c; ln a/b/c/b é/a; ln -s a/b ab; ln -s ../a/c b/c; ln -s ../b/a é/b";
const HIDDEN: &str = "cd r; mkdir -p b/a/a; echo secret | tee a/c b/a/b > b/a/a/a";
const RULES: [&str; 6] = [
    "--read-only",
    "/w/r/a/b",
    "--hide",
    "/w/r/a/c",
    "--hide",
    "/w/r/b/a",
];
const STATE: &str =
    "cd r; find a/b a/c b/a -printf '%p %y %m %s %T@\n' | sort; grep -r '' a/b a/c b/a";

#[test]
fn they_change_nothing_ruled_and_learn_nothing_hidden() {
    let [with_secrets, without] = [true, false].map(|has_secrets| {
        let place = Place::stored();
        place.sh(&[], VISIBLE).ok();
        place.sh(&[], if has_secrets { HIDDEN } else { "" }).ok();
        place
    });
    let before = with_secrets.sh(&[], STATE).ok();
    let program = guest("random-files");
    for seed in ["1", "2", "3", "4", "5", "6"] {
        let arguments = [&RULES[..], &[&program, "/w/r", seed, "1000", "4096"]].concat();
        let results = with_secrets.store.run(&arguments).ok();
        assert_eq!(results, without.store.run(&arguments).ok(), "seed {seed}");
        assert_eq!(with_secrets.sh(&[], STATE).ok(), before, "seed {seed}");
    }
    let refusals = "SELECT DISTINCT error FROM tape_calls WHERE error IN ('EACCES', 'EROFS')";
    assert_eq!(with_secrets.store.column::<String>(refusals).len(), 2);
}
