//! Each call's errno, for programs that know nothing of tapebox.

use serde_json::json;

use super::{Place, RULES};
use crate::support::component;

const REFUSED: &str = "
    open w/docs/guide w                 -> EROFS
    open w/docs/guide rt                -> EROFS
    open w/docs/guide wac               -> EROFS
    open w/open/to-guide w              -> EROFS
    open w/open/../docs/new wc          -> EROFS
    set-times w/docs/guide 1 1 5        -> EROFS
    set-times w/docs 1 1 5              -> EROFS
    mkdir w/docs/new                    -> EROFS
    mkdir w/docs/old                    -> EEXIST
    unlink w/docs/guide                 -> EROFS
    rmdir w/docs/old                    -> EROFS
    symlink x w/docs/new                -> EROFS
    link w/open/file w/docs/new         -> EROFS
    rename w/open/file w/docs/guide     -> EROFS
    link w/docs/guide w/open/new        -> EACCES
    rename w/docs/guide w/open/new      -> EACCES
    rename w/docs w/new                 -> EACCES
    rename w/docs/none w/new            -> ENOENT
    open w/docs/old d                   -> 4
    open 4:notes w                      -> EROFS
    unlink 4:notes                      -> EROFS
    open 4:notes r                      -> 5
    read 5 100                          -> notes\\n
    truncate 5 0                        -> EINVAL
    stat w/vault                        -> ENOENT
    lstat w/app/.env                    -> ENOENT
    open w/vault/deep/key r             -> ENOENT
    open w/vault/../open/file r         -> ENOENT
    open w/open/to-vault/deep/key r     -> ENOENT
    open w/spare/key r                  -> ENOENT
    readlink w/app/.env                 -> ENOENT
    set-times w/app/.env 1 1 5          -> ENOENT
    unlink w/app/.env                   -> ENOENT
    rmdir w/vault                       -> ENOENT
    mkdir w/vault/new                   -> ENOENT
    open w/app/.env wct                 -> EACCES
    open w/app/.env wcx                 -> EACCES
    open w/spare/key wct                -> EACCES
    mkdir w/vault                       -> EACCES
    symlink x w/app/.env                -> EACCES
    link w/open/file w/app/.env         -> EACCES
    link w/app/.env w/open/new          -> EACCES
    rename w/open/file w/app/.env       -> EACCES
    rename w/app/.env w/open/new        -> EACCES
    rename w/app w/new                  -> EACCES
    rename w/open w/app                 -> EACCES
    rename w new                        -> EACCES
    rmdir w/app                         -> EACCES
    rmdir w/spare                       -> ENOTEMPTY
    open w d                            -> 6
    readdir 6 1000                      -> . .. app docs open spare
    open 6:app d                        -> 7
    readdir 7 1000                      -> . ..
    open 7:.env r                       -> ENOENT
";

fn steps() -> Vec<&'static str> {
    let step = |line: &'static str| line.split_once("->").unwrap().0.trim();
    REFUSED.trim().lines().map(step).collect()
}

#[test]
fn every_refusal_has_its_errno_changes_nothing_and_replays() {
    for place in Place::both() {
        let before = place.state();
        place.store.expect_syscalls(&place.options(&RULES), REFUSED);
        assert_eq!(place.state(), before);
        place.store.assert_sound();
    }
}

#[test]
fn a_component_is_refused_alike() {
    let place = Place::stored();
    let program = component("syscalls");
    let arguments = [&RULES[..], &[program.as_str()], &steps()].concat();
    let expected = place.store.syscalls(&RULES, &steps()).ok();
    assert_eq!(place.store.run(&arguments).ok(), expected);
    place.store.assert_sound();
}

#[test]
fn no_answer_tells_whether_a_hidden_path_exists() {
    for place in Place::both() {
        let steps = Vec::from_iter(steps().into_iter().filter(|step| !step.contains("spare")));
        let answers = || {
            let calls = place.store.syscalls(&place.options(&RULES), &steps).ok();
            (calls, place.sh(&RULES, "stat -c '%n %h %s' . app").ok())
        };
        let before = answers();
        place.sh(&[], "rm -r vault app/.env").ok();
        assert_eq!(answers(), before);
    }
}

#[test]
fn the_tape_has_the_refusals_the_rules_and_the_mounts() {
    let Place { store, .. } = Place::mounted();
    let options = [
        &RULES[..],
        &["--mount", "tree:/w", "--mount", "tree/open:/o:ro"],
    ]
    .concat();
    let steps = [
        "open w/open/to-guide w",
        "stat w/app/.env",
        "rename w/app x",
    ];
    store.syscalls(&options, &steps).ok();
    let failed = "SELECT name || ' ' || path || ' ' || error FROM tape_calls WHERE path LIKE '/w%'";
    assert_eq!(
        store.column::<String>(failed),
        [
            "sys.open /w/docs/guide EROFS",
            "sys.stat /w/app/.env ENOENT",
            "sys.rename /w/app EACCES"
        ]
    );
    let row = store.rows(1).pop().unwrap().parameters;
    assert_eq!(row["read_only"], json!(["/w/docs"]));
    assert_eq!(row["hide"], json!(["/w/vault", "/w/app/.env"]));
    assert_eq!(
        row["mounts"],
        json!([{"path": "/w", "kind": "host"}, {"path": "/o", "kind": "host", "read_only": true}])
    );
    store.syscalls(&[], &[]).ok();
    let row = store.rows(2).pop().unwrap().parameters;
    for key in ["read_only", "hide", "mounts", "databases"] {
        assert_eq!(row.get(key), None);
    }
}
