//! Naming a host directory, in a flag and in a file.

use super::with;
use crate::support::Store;

#[test]
fn a_host_path_may_contain_colons() {
    let store = Store::new();
    store.host_file("12:30:/a:ro/file", "found\n");
    let read = store.run(&["--mount", "12:30:/a:ro:/m", "cat", "/m/file"]);
    assert_eq!(read.ok(), "found\n");
    let write = store.run(&["--mount", "12:30:/a:ro:/m:ro", "touch", "/m/file"]);
    write.exits(1).says("Read-only file system");
}

#[test]
fn a_mount_needs_a_host_and_an_absolute_path() {
    let store = Store::new();
    for mount in [".", ".:m", ":/m", ".:", ".:ro", ".:/m:rw", ".:/m:"] {
        let outcome = store.run(&["--mount", mount, "true"]);
        outcome.exits(125).says("expected HOST:PATH");
    }
}

#[test]
fn host_paths_are_relative_to_the_file_or_for_flags_to_the_directory() {
    let store = Store::new();
    store.host_file("project/data/file", "beside the file\n");
    store.host_file("data/file", "here\n");
    store.host_file("project/agent.toml", "mount = 'data:/a'");
    let options = ["--config", "project/agent.toml", "--mount", "data:/b"];
    let both = store.run(&[&options[..], &["cat", "/a/file", "/b/file"]].concat());
    assert_eq!(both.ok(), "beside the file\nhere\n");
}

#[test]
fn the_config_file_is_hidden_where_it_is_mounted() {
    let store = Store::new();
    store.host_file("notes", "");
    let script = "ls /a /b; cat /a/agent.toml || echo x > /b/agent.toml";
    for options in [
        &["--mount", ".:/b"][..],
        &["--mount", ".:/b", "--root", "/"],
    ] {
        let outcome = with(&store, "mount = '.:/a'", options, script);
        (outcome.exits(1).says("No such file")).says("Permission denied");
        assert_eq!(outcome.text(), "/a:\nnotes\n\n/b:\nnotes\n");
    }
}
