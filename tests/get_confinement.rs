//! `get` writes nothing outside its target, whatever the store or the target holds.
//!
//! Every name and link here leads to `outside`, in the test's own directory.

use std::fs::{self, hard_link};
use std::os::unix::fs::{MetadataExt, symlink};

use crate::support::{Outcome, Store, Tree, names_in};

/// A store with `/tree/dir/victim` and `/tree/file`, beside the host's `outside/victim`.
fn scene() -> Store {
    let store = Store::new();
    store.write("/tree/dir/victim", "from the store");
    store.write("/tree/file", "from the store");
    store.host_file("outside/victim", "untouched");
    fs::create_dir(store.host("target")).unwrap();
    store
}

/// Gets `/tree` into `target`, and asserts that nothing else has changed.
#[track_caller]
fn get(store: &Store, options: &[&str]) -> Outcome {
    let (before, mut outcome) = (Tree::of(&store.host("outside")), None);
    store.assert_unchanged_by(|| {
        outcome = Some(store.tapebox(&[&["get", "/tree", "target"], options].concat()));
    });
    Tree::of(&store.host("outside")).assert_equals(&before);
    outcome.unwrap()
}

fn inode(name: &str) -> String {
    format!("(SELECT ino FROM fs_dentry WHERE name = '{name}')")
}

#[test]
fn a_name_that_is_a_path_is_refused() {
    for name in [
        "..",
        ".",
        "",
        "../outside",
        "../outside/victim",
        "dir/../../outside/new",
        "nul\0after",
        "ABSOLUTE",
    ] {
        for renamed in ["dir", "file"] {
            let store = scene();
            let absolute = store.host("outside/new");
            let name = name.replace("ABSOLUTE", absolute.to_str().unwrap());
            let rename = "UPDATE fs_dentry SET name = ? WHERE name = ?";
            store.connect().execute(rename, [&name, renamed]).unwrap();
            get(&store, &[]).exits(125).says("damaged");
        }
    }
}

#[test]
fn a_link_in_the_store_is_copied_and_not_followed() {
    let store = scene();
    let outside = store.host("outside");
    for (target, link) in [
        (outside.to_str().unwrap(), "/tree/absolute"),
        ("../outside/victim", "/tree/relative"),
    ] {
        store.run(&["ln", "-s", target, link]).ok();
    }
    for options in [&[][..], &[], &["--delete"]] {
        get(&store, options).ok();
    }
    let copied = fs::read_link(store.host("target/absolute")).unwrap();
    assert_eq!(copied, outside);
}

#[test]
fn entries_below_a_link_in_the_store_are_not_written_through_it() {
    let store = scene();
    store.run(&["ln", "-s", "../outside", "/tree/link"]).ok();
    let link = inode("link");
    store.execute(&format!(
        "UPDATE fs_dentry SET parent_ino = {link} WHERE name = 'victim'"
    ));
    get(&store, &[]).ok();
}

#[test]
fn a_link_and_a_directory_of_one_name_do_not_combine() {
    for order in ["ASC", "DESC"] {
        let store = scene();
        store.run(&["ln", "-s", "../outside", "/tree/link"]).ok();
        store.execute(&format!(
            "ALTER TABLE fs_dentry RENAME TO unique_names;
             CREATE TABLE fs_dentry AS SELECT * FROM unique_names ORDER BY id {order};
             UPDATE fs_dentry SET name = 'dir' WHERE name = 'link'"
        ));
        let outcome = get(&store, &[]);
        assert!(matches!(outcome.code, 0 | 125), "{outcome}");
    }
}

#[test]
fn a_cycle_of_directories_is_refused() {
    for ancestor in [inode("dir"), inode("tree"), "1".into()] {
        let (store, dir) = (scene(), inode("dir"));
        store.execute(&format!(
            "INSERT INTO fs_dentry (name, parent_ino, ino) VALUES ('again', {dir}, {ancestor})"
        ));
        get(&store, &[]).exits(125).says("damaged");
    }
}

#[test]
fn a_link_at_the_target_is_replaced_and_not_followed() {
    for options in [&[][..], &["--delete"]] {
        for file_target in ["../outside/victim", "../outside/new", "../outside"] {
            let store = scene();
            symlink("../outside", store.host("target/dir")).unwrap();
            symlink(file_target, store.host("target/file")).unwrap();
            get(&store, options).ok();
            for copy in ["target/dir/victim", "target/file"] {
                assert_eq!(fs::read(store.host(copy)).unwrap(), b"from the store");
            }
        }
    }
}

#[test]
fn a_hard_link_at_the_target_is_replaced_and_not_written_through() {
    let store = scene();
    hard_link(store.host("outside/victim"), store.host("target/file")).unwrap();
    get(&store, &[]).ok();
    let copy = fs::read(store.host("target/file")).unwrap();
    assert_eq!(copy, b"from the store");
}

#[test]
fn delete_removes_a_link_and_not_what_it_leads_to() {
    let store = scene();
    fs::create_dir(store.host("target/extra")).unwrap();
    symlink("../outside", store.host("target/link")).unwrap();
    symlink("../../outside", store.host("target/extra/link")).unwrap();
    get(&store, &["--delete"]).ok();
    assert_eq!(names_in(&store.host("target")), ["dir", "file"]);
}

#[test]
fn a_target_that_is_itself_a_link_is_refused() {
    let store = scene();
    fs::remove_dir(store.host("target")).unwrap();
    symlink("outside", store.host("target")).unwrap();
    get(&store, &["--delete"]).exits(125).says("symbolic link");
}

#[test]
fn no_file_is_made_set_user_id_and_no_device_is_made() {
    let store = scene();
    store.run(&["chmod", "6755", "/tree/file"]).ok();
    let victim = inode("victim");
    store.execute(&format!(
        "UPDATE fs_inode SET mode = 0x21b6 WHERE ino = {victim}"
    ));
    get(&store, &[]).exits(0).says("left out /tree/dir/victim");
    let mode = fs::metadata(store.host("target/file")).unwrap().mode();
    assert_eq!(mode & 0o7777, 0o755);
    assert_eq!(names_in(&store.host("target/dir")), [""; 0]);
}

#[test]
fn the_store_itself_is_never_replaced() {
    for name in ["agent.db", "agent.db-wal", "agent.db-shm"] {
        let store = Store::new();
        store.write(&format!("/tree/{name}"), "not a store");
        store.assert_unchanged_by(|| {
            let outcome = store.tapebox(&["get", "/tree", "."]);
            outcome.exits(125).says("the store");
        });
        store.assert_sound();
    }
}

#[test]
fn get_plants_nothing_where_the_store_keeps_its_lock_or_journal() {
    for name in ["agent.db-lock", "agent.db-journal"] {
        let store = Store::new();
        store.write(&format!("/{name}"), "planted");
        store.tapebox(&["get", "/", "."]).exits(125).says(name);
        assert!(!store.host(name).exists());
    }
}
