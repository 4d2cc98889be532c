//! `put` and `get` make their target a copy of their source.

use std::ffi::OsStr;
use std::fs::{self, File, hard_link};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use crate::support::{Outcome, Store, Tree, names_in, noise};

const CHUNK: usize = 64 << 10;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// Puts `tree` with these options, and asserts that `get` gives the same back.
#[track_caller]
fn assert_round_trip(store: &Store, options: &[&str]) {
    let put = [&["put", "tree", "/deep/in/store"], options].concat();
    store.tapebox(&put).ok();
    let copy = format!("copies/{}", store.log().len());
    store.tapebox(&["get", "/deep/in/store", &copy]).ok();
    Tree::of(&store.host(copy)).assert_equals(&Tree::of(&store.host("tree")));
    store.assert_sound();
}

#[test]
fn keeps_files_of_every_size() {
    let store = Store::new();
    for size in [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 1 << 20, (3 << 20) + 5] {
        store.host_file(&format!("tree/{size}"), noise(size as u64, size));
    }
    fs::create_dir(store.host("tree/empty")).unwrap();
    assert_round_trip(&store, &[]);
}

#[test]
fn keeps_modes() {
    let store = Store::new();
    for mode in [0o400, 0o600, 0o644, 0o666, 0o751, 0o777] {
        set_mode(&store.host_file(&format!("tree/{mode:o}"), "text"), mode);
    }
    for mode in [0o700, 0o775, 0o1777] {
        let file = store.host_file(&format!("tree/dir-{mode:o}/file"), "");
        set_mode(file.parent().unwrap(), mode);
    }
    assert_round_trip(&store, &[]);
    let seen = store.run(&["stat", "-c", "%a", "/deep/in/store/751"]);
    assert_eq!(seen.ok(), "751\n");
}

#[test]
fn get_fills_a_read_only_directory_and_can_do_so_again() {
    let store = Store::new();
    store.write("/dir/file", "first");
    store.run(&["chmod", "555", "/dir", "/dir/file"]).ok();
    store.tapebox(&["get", "/dir", "copy"]).ok();
    store.run(&["truncate", "-s", "3", "/dir/file"]).ok();
    store.tapebox(&["get", "/dir", "copy"]).ok();
    let mode = fs::metadata(store.host("copy")).unwrap().mode();
    set_mode(&store.host("copy"), 0o700);
    assert_eq!(mode & 0o777, 0o555);
    assert_eq!(fs::read(store.host("copy/file")).unwrap(), b"fir");
}

#[test]
fn get_deletes_a_read_only_directory() {
    let store = Store::new();
    store.write("/tree/dir/file", "");
    store.run(&["chmod", "555", "/tree/dir"]).ok();
    store.tapebox(&["get", "/tree", "copy"]).ok();
    store.run(&["rm", "-r", "/tree/dir"]).ok();
    store.tapebox(&["get", "--delete", "/tree", "copy"]).ok();
    assert_eq!(names_in(&store.host("copy")), [""; 0]);
}

#[test]
fn get_links_to_a_file_in_a_closed_directory() {
    let store = Store::new();
    store.write("/tree/closed/file", "");
    store.run(&["ln", "/tree/closed/file", "/tree/twin"]).ok();
    store.run(&["chmod", "600", "/tree/closed"]).ok();
    let outcome = store.tapebox(&["get", "/tree", "copy"]);
    let mode = fs::metadata(store.host("copy/closed")).unwrap().mode();
    set_mode(&store.host("copy/closed"), 0o700);
    outcome.ok();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(fs::metadata(store.host("copy/twin")).unwrap().nlink(), 2);
}

#[test]
fn keeps_times_to_the_nanosecond_even_before_1970() {
    let store = Store::new();
    let span = Duration::new(1_234_567_890, 123_456_789);
    for (name, time) in [
        ("dir/after", UNIX_EPOCH + span),
        ("dir/before", UNIX_EPOCH - span),
        ("dir", UNIX_EPOCH + Duration::from_nanos(1)),
    ] {
        let path = store.host("tree").join(name);
        if !path.exists() {
            store.host_file(&format!("tree/{name}"), "");
        }
        File::open(path).unwrap().set_modified(time).unwrap();
    }
    assert_round_trip(&store, &[]);
    let times = ["times dir/after", "times dir/before"];
    let seen = store.syscalls(&["--root", "/deep/in/store"], &times).ok();
    assert!(seen.contains(" 1234567890123456789\n"), "{seen}");
}

#[test]
fn keeps_symbolic_and_hard_links() {
    let store = Store::new();
    let file = store.host_file("tree/dir/file", "shared");
    hard_link(&file, store.host("tree/second")).unwrap();
    hard_link(&file, store.host("tree/dir/third")).unwrap();
    hard_link(&file, store.host("not-in-the-tree")).unwrap();
    let targets = ["dir/file", "dir/", "missing", "/absolute", "..", "link-5"];
    for (number, target) in targets.into_iter().enumerate() {
        symlink(target, store.host(format!("tree/link-{number}"))).unwrap();
    }
    assert_round_trip(&store, &[]);
    assert_round_trip(&store, &[]);
    let links = store.run(&["stat", "-c", "%h", "/deep/in/store/second"]);
    assert_eq!(links.ok(), "3\n");
}

#[test]
fn keeps_odd_names() {
    let store = Store::new();
    let long = "n".repeat(255);
    for name in [
        " ", "-rf", "...", ".hidden", "a\nb", "a\\b", "'\";--", "%_*?", "1", "01", "1.0", "case",
        "CASE", "\u{e9}", "e\u{301}", "😀", &long,
    ] {
        store.host_file(&format!("tree/{name}/{name}"), name);
    }
    assert_round_trip(&store, &[]);
}

#[test]
fn put_of_a_name_that_is_not_utf8_names_it_and_changes_nothing() {
    let store = Store::new();
    store.write("/kept", "");
    store.host_file("tree/a-good-name", "text");
    fs::write(store.host(OsStr::from_bytes(b"tree/bad\xff")), "").unwrap();
    let before = store.file_tables();
    let outcome = store.tapebox(&["put", "tree", "/tree"]);
    outcome.exits(125).says("tree/bad").says("UTF-8");
    assert_eq!(store.file_tables(), before);
    assert_eq!(store.log().len(), 1);
}

#[test]
fn put_leaves_out_a_pipe_with_a_warning() {
    let store = Store::new();
    store.host_file("tree/file", "");
    Outcome::of(Command::new("mkfifo").arg(store.host("tree/pipe")), b"").ok();
    let outcome = store.tapebox(&["put", "tree", "/tree"]);
    outcome.exits(0).says("tree/pipe");
    assert_eq!(store.run(&["ls", "/tree"]).ok(), "file\n");
}

#[test]
fn put_again_updates_what_has_changed() {
    let store = Store::new();
    let mut contents = noise(1, 3 * CHUNK);
    store.host_file("tree/edited", &contents);
    store.host_file("tree/shrunk", &contents);
    store.host_file("tree/becomes-link", "");
    store.host_file("tree/becomes-directory", "");
    let parted = store.host_file("tree/parted", "both");
    hard_link(&parted, store.host("tree/twin")).unwrap();
    assert_round_trip(&store, &[]);

    contents[CHUNK] ^= 1;
    store.host_file("tree/edited", &contents);
    store.host_file("tree/shrunk", &contents[..CHUNK + 1]);
    for name in ["becomes-link", "becomes-directory", "parted"] {
        fs::remove_file(store.host("tree").join(name)).unwrap();
    }
    symlink("edited", store.host("tree/becomes-link")).unwrap();
    store.host_file("tree/becomes-directory/file", "");
    store.host_file("tree/parted", "alone");
    assert_round_trip(&store, &[]);
}

#[test]
fn put_removes_other_files_only_with_delete() {
    let store = Store::new();
    store.host_file("tree/dir/kept", "");
    store.write("/deep/in/store/dir/extra/file", "");
    store.write("/deep/in/beside", "untouched");
    store.tapebox(&["put", "tree", "/deep/in/store"]).ok();
    assert_eq!(store.read("/deep/in/store/dir/extra/file"), b"");
    assert_round_trip(&store, &["--delete"]);
    assert_eq!(store.read("/deep/in/beside"), b"untouched");
}

#[test]
fn get_removes_other_files_only_with_delete() {
    let store = Store::new();
    store.write("/tree/dir/kept", "new");
    store.host_file("copy/dir/kept", "old");
    let extra = store.host_file("copy/dir/extra/file", "");
    store.tapebox(&["get", "/tree", "copy"]).ok();
    assert!(extra.exists());
    store.tapebox(&["get", "--delete", "/tree", "copy"]).ok();
    assert_eq!(names_in(&store.host("copy/dir")), ["kept"]);
    assert_eq!(fs::read(store.host("copy/dir/kept")).unwrap(), b"new");
}

#[test]
fn a_file_does_not_take_the_place_of_a_full_directory() {
    let store = Store::new();
    store.write("/dir/precious", "in the store");
    let precious = store.host_file("dir/precious", "on the host");
    let put = store.tapebox(&["put", "dir/precious", "/dir"]);
    put.exits(125).says("directory");
    let get = store.tapebox(&["get", "/dir/precious", "dir"]);
    get.exits(125).says("directory");
    assert_eq!(store.read("/dir/precious"), b"in the store");
    assert_eq!(fs::read(precious).unwrap(), b"on the host");
}

#[test]
fn the_store_may_lie_inside_the_tree() {
    let store = Store::new();
    store.host_file("file", "text");
    store.tapebox(&["put", ".", "/all"]).ok();
    assert_eq!(store.run(&["ls", "-A", "/all"]).ok(), "file\n");
    store.assert_unchanged_by(|| {
        store.tapebox(&["get", "--delete", "/all", "."]).ok();
    });
    store.tapebox(&["put", "agent.db", "/itself"]).exits(125);
    store.assert_sound();
}

#[test]
fn a_missing_source_is_named_and_nothing_is_made() {
    let store = Store::new();
    store.assert_unchanged_by(|| {
        let outcome = store.tapebox(&["put", "missing", "/file"]);
        outcome.exits(125).says("missing").says("No such file");
    });
    store.write("/file", "");
    store.assert_unchanged_by(|| {
        let outcome = store.tapebox(&["get", "/missing", "new/file"]);
        outcome.exits(125).says("/missing");
    });
}

#[test]
fn get_reads_missing_chunks_as_zeros() {
    let store = Store::new();
    let mut contents = noise(1, 3 * CHUNK + 9);
    store.write("/sparse", &contents);
    store.execute("DELETE FROM fs_data WHERE chunk_index IN (1, 3)");
    contents[CHUNK..2 * CHUNK].fill(0);
    contents[3 * CHUNK..].fill(0);
    assert!(store.read("/sparse") == contents);
    assert!(store.run(&["cat", "/sparse"]).exits(0).stdout == contents);
}
