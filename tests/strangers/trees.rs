//! Rows that are no tree of files, and trees that are merely extreme.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::process::Command;

use super::{altered, confined, try_everything};
use crate::support::{Outcome, Store, names_in, noise};

/// Every tool that walks the tree is stopped, and so changes nothing.
#[track_caller]
fn assert_stops_walks(sql: &str, cause: &str) {
    let store = altered(sql);
    let before = store.file_tables();
    store.host_file("source/file", "");
    for command in [
        &["run", "find", "/top", "-ls"][..],
        &["run", "ls", "-lR", "/top"],
        &["run", "du", "/top"],
        &["run", "rm", "-r", "/top"],
        &["run", "mv", "/top", "/longer"],
        &["get", "/top", "copy"],
        &["put", "--delete", "source", "/top"],
    ] {
        let outcome = confined(&store, command);
        // Whatever removes a directory finds its second name leading nowhere.
        let is_named = [cause, "is missing"].map(|words| outcome.stderr.contains(words));
        assert!(is_named.contains(&true), "{command:?} {outcome}");
        outcome.exits(125).says("damaged");
        assert_eq!(store.file_tables(), before);
    }
    try_everything(&altered(sql))[0].exits(1);
}

fn entry(dir: &str, name: &str, ino: &str) -> String {
    format!("INSERT INTO fs_dentry (parent_ino, name, ino) VALUES ({dir}, {name}, {ino});")
}

#[test]
fn a_directory_inside_itself() {
    assert_stops_walks(&entry("@inner", "'again'", "@dir"), "another place");
}

#[test]
fn the_root_inside_a_directory() {
    assert_stops_walks(&entry("@inner", "'again'", "1"), "another place");
}

/// A walk that trusted them would visit 2^60 directories.
#[test]
fn directories_with_two_names_each() {
    let mut sql = entry("@inner", "'a'", "100");
    for ino in 100..160 {
        let (dir, child) = (ino.to_string(), (ino + 1).to_string());
        sql += &(entry(&dir, "'a'", &child) + &entry(&dir, "'b'", &child));
    }
    sql += "INSERT INTO fs_inode (ino, mode, nlink, atime, mtime, ctime)
            SELECT DISTINCT ino, 0x41ed, 1, 0, 0, 0 FROM fs_dentry WHERE ino >= 100";
    assert_stops_walks(&sql, "another place");
}

#[test]
fn a_name_that_leads_out_of_its_directory() {
    assert_stops_walks(&entry("@inner", "'..'", "@small"), "impossible name");
}

#[test]
fn other_impossible_names() {
    for name in [
        "''",
        "'.'",
        "'../small'",
        "'/'",
        "'a' || char(0) || 'b'",
        "x'61'",
    ] {
        let store = altered(&entry("@inner", name, "@small"));
        let outcome = confined(&store, &["run", "rm", "-r", "/top/dir/inner"]);
        outcome.exits(125).says("damaged");
        let store = altered(&format!("UPDATE tape_tools SET name = {name}"));
        let outcome = confined(&store, &["run", "ls", "/bin"]);
        outcome.exits(125).says("damaged");
        confined(&store, &["check"]).exits(1);
    }
}

#[test]
fn reading_a_file_that_has_no_link_count_does_not_destroy_it() {
    let store = altered("UPDATE fs_inode SET nlink = 0 WHERE ino = @large");
    let before = store.file_tables();
    let outcome = confined(&store, &["run", "cat", "/top/dir/large"]);
    outcome.exits(125).says("link count");
    assert_eq!(store.file_tables(), before);
}

#[test]
fn get_does_not_multiply_a_file_by_its_names() {
    let store = altered(&entry("@top", "'copy'", "@large"));
    let outcome = confined(&store, &["get", "/", "copy"]);
    outcome.exits(125).says("link count");
}

#[test]
fn impossible_sizes() {
    for size in [
        "-1",
        "1 << 62",
        "9223372036854775807",
        "1.5",
        "'large'",
        "size - 1",
        "0",
    ] {
        let store = altered(&format!(
            "UPDATE fs_inode SET size = {size} WHERE ino = @small"
        ));
        for command in [&["run", "cat", "/top/twin"], &["get", "/top/twin", "copy"]] {
            confined(&store, command).exits(125).says("damaged");
        }
        assert_eq!(names_in(&store.host("")), ["agent.db"]);
        assert!(
            confined(&store, &["check"])
                .exits(1)
                .text()
                .contains("size")
        );
    }
}

/// As the Rust SDK's `truncate` and `pwrite` leave it.
const SPARSE: &str = "UPDATE fs_inode SET size = 1 << 40, ctime = ctime + 1 WHERE ino = @small;
                      INSERT INTO fs_data VALUES (@small, 1000, CAST('later' AS BLOB))";

#[test]
fn a_sparse_file_stays_sparse_and_is_no_damage() {
    let store = altered(SPARSE);
    confined(&store, &["get", "/top/twin", "copy"]).ok();
    let copy = File::open(store.host("copy")).unwrap();
    assert_eq!(copy.metadata().unwrap().len(), 1 << 40);
    assert!(copy.metadata().unwrap().blocks() < 1000);
    for (offset, expected) in [(0, b"text\n\0\0"), (65_535_999, b"\0later\0")] {
        let mut bytes = [1; 7];
        copy.read_exact_at(&mut bytes, offset).unwrap();
        assert_eq!(&bytes, expected);
    }
    let script = "chmod 600 /top/twin; echo end >>/top/twin; tail -c 6 /top/twin";
    assert_eq!(confined(&store, &["sh", "-c", script]).ok(), "\0\0end\n");
    store.assert_sound();
}

#[test]
fn no_command_goes_through_the_holes_of_a_sparse_file() {
    try_everything(&altered(SPARSE))[0].ok();
}

#[test]
fn a_file_that_only_tapebox_wrote_has_no_holes() {
    for sql in [
        "UPDATE fs_inode SET size = 1 << 40 WHERE ino = @large",
        "DELETE FROM fs_data WHERE ino = @large AND chunk_index = 0",
        "UPDATE fs_data SET data = x'00' WHERE ino = @small",
    ] {
        let outcomes = try_everything(&altered(sql));
        assert!(outcomes[0].exits(1).text().contains("its chunks hold"));
    }
}

#[test]
fn a_payload_that_unpacks_to_far_more_than_it_may() {
    // A frame of blocks that each repeat one byte 128 Ki times: 64 GiB in all.
    let bomb = [
        &b"\x28\xb5\x2f\xfd\x00\x38"[..],
        &b"\x02\x00\x10\x00".repeat(1 << 19),
    ]
    .concat();
    for size in ["size", "1 << 36"] {
        let store = altered("");
        let sql = format!("UPDATE tape_payloads SET data = ?, size = {size} WHERE size < 99999");
        store.connect().execute(&sql, [&bomb]).unwrap();
        try_everything(&store)[0].exits(1);
    }
}

#[test]
fn missing_payloads() {
    let outcomes = try_everything(&altered("DELETE FROM tape_payloads"));
    assert!(outcomes[0].exits(1).text().contains("is missing"));
}

/// Each page of the chain lists the next 400 times, and the last lists the table's one real page.
fn with_endless_table(table: &str) -> Store {
    let store = altered("");
    let root: usize = store.value(&format!(
        "SELECT rootpage FROM sqlite_schema WHERE name = '{table}'"
    ));
    let mut file = fs::read(store.path()).unwrap();
    let leaf = file[(root - 1) * 4096..][..4096].to_vec();
    let interior = |child: usize| {
        let (mut page, child) = (vec![0; 4096], (child as u32).to_be_bytes());
        page[..12].copy_from_slice(&[[5, 0, 0, 1], [144, 15, 251, 0], child].concat());
        page[12..812].copy_from_slice(&[15, 251].repeat(400));
        page[4091..].copy_from_slice(&[&child[..], &[9]].concat());
        page
    };
    let pages = file.len() / 4096;
    file[(root - 1) * 4096..][..4096].copy_from_slice(&interior(pages + 1));
    file.extend((pages + 2..pages + 7).flat_map(interior).chain(leaf));
    file[28..32].copy_from_slice(&(pages as u32 + 6).to_be_bytes());
    fs::write(store.path(), file).unwrap();
    store
}

#[test]
fn a_table_whose_pages_repeat_without_end() {
    let store = with_endless_table("tape_runs");
    confined(&store, &["log"]).exits(125).says("damaged");
    confined(&store, &["check"]).exits(1);
    // A writer looks over what an outsider has changed.
    let outcome = confined(&with_endless_table("fs_inode"), &["run", "true"]);
    outcome.exits(125).says("far more work");
}

#[test]
fn the_users_own_sql_may_take_any_effort() {
    let store = Store::new();
    store.write("/file", "");
    let count = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3e6)
                 SELECT count(*) FROM n";
    assert_eq!(store.tapebox(&["sql", count]).ok(), "3000000\n");
}

#[test]
fn a_tree_of_the_greatest_depth_is_copied_and_deleted() {
    let (store, deep) = (Store::new(), "/d".repeat(2040));
    store.run(&["mkdir", "-p", &deep]).ok();
    store.write(&format!("{deep}/file"), noise(1, 10));
    store.run(&["ln", &format!("{deep}/file"), "/d/twin"]).ok();
    confined(&store, &["get", "/d", "copy"]).ok();
    let mut find = Command::new("find");
    find.arg(store.host("copy"))
        .args(["-type", "f", "-printf", "%d %n\\n"]);
    let mut found: Vec<_> = Outcome::of(&mut find, b"")
        .ok()
        .lines()
        .map(String::from)
        .collect();
    found.sort();
    assert_eq!(found, ["1 2", "2040 2"]);
    store.write("/flat/only", "");
    confined(&store, &["get", "--delete", "/flat", "copy"]).ok();
    assert_eq!(names_in(&store.host("copy")), ["only"]);
}

#[test]
fn moving_a_directory_cannot_put_a_file_out_of_reach() {
    let store = Store::new();
    let deep = format!("/a{}", format!("/{}", "x".repeat(254)).repeat(16));
    store.write(&format!("{deep}/ten-letter"), "kept");
    store.run(&["mv", "/a", "/abc"]).ok();
    let refused = store.run(&["mv", "/abc", "/abcd"]);
    refused.exits(1).says("File name too long");
    store.tapebox(&["get", "/", "copy"]).ok();
    store.run(&["rm", "-r", "/abc"]).ok();
    store.assert_sound();
}
