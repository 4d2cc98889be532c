//! Ways around read-only files, and out of a directory.

use std::os::unix::fs::symlink;

use super::scenario;
use crate::support::Store;

#[test]
fn what_is_read_only_cannot_be_truncated_linked_or_renamed() {
    let store = Store::new();
    store.write("/file", "text");
    store.expect_syscalls(
        &[],
        "open file r           -> 4
         truncate 4 0          -> EINVAL
         allocate 4 0 99       -> EBADF
         set-flags 4 1         -> ok
         write 4 x             -> EBADF
         open dev/null w       -> 5
         renumber 4 5          -> ok
         pwrite 5 0 x          -> EBADF
         open bin/cat w        -> EROFS
         open bin/cat rt       -> EROFS
         open bin/cat rct      -> EROFS
         symlink bin/cat alias -> ok
         open alias rt         -> EROFS
         unlink alias          -> ok
         open bin/cat r        -> 4
         truncate 4 0          -> EINVAL
         set-times bin/cat 1 1 5 -> EROFS
         link bin/cat twin     -> EXDEV
         link file bin/cat     -> EEXIST
         rename bin/cat moved  -> EROFS
         rename file bin/cat   -> EROFS
         rename bin moved      -> EBUSY
         unlink bin/cat        -> EROFS",
    );
    scenario(&store, &[], "read-only").ok();
    let names = store.column::<String>("SELECT name FROM fs_dentry");
    assert_eq!(names, ["file"]);
    assert_eq!(store.run(&["cat", "/file"]).ok(), "text");
    store.assert_sound();
}

/// `/jail` and `/jail/inner` each have a link `out` to `/outside`, and a link `chain` to that.
fn jail() -> Store {
    let store = Store::new();
    store.host_file("tree/outside/secret", "hidden");
    store.host_file("tree/jail/inner/file", "");
    for (dir, target) in [("jail", "../outside"), ("jail/inner", "../../outside/")] {
        symlink(target, store.host(format!("tree/{dir}/out"))).unwrap();
        symlink("out/", store.host(format!("tree/{dir}/chain"))).unwrap();
    }
    symlink("/outside", store.host("tree/jail/absolute")).unwrap();
    store.tapebox(&["put", "tree", "/"]).ok();
    store
}

/// What a guest tries from the directory `dir`, which it must not leave.
fn escapes(dir: u32) -> String {
    let through = ["out/", "out//", "out/.", "out/secret", "chain/", "../"].map(|path| {
        format!(
            "open {dir}:{path} r            -> EPERM
             open {dir}:{path} rl           -> EPERM
             open {dir}:{path} rdl          -> EPERM
             stat {dir}:{path}              -> EPERM
             lstat {dir}:{path}             -> EPERM
             readlink {dir}:{path}          -> EPERM
             set-times {dir}:{path} 1 1 5   -> EPERM
             link {dir}:{path} {dir}:new    -> EPERM\n"
        )
    });
    format!(
        "{}open {dir}:out/new wc            -> EPERM
           open {dir}:out/ wc               -> EISDIR
           mkdir {dir}:out/                 -> EEXIST
           rmdir {dir}:out/                 -> ENOTDIR
           unlink {dir}:out/                -> ENOTDIR
           rename {dir}:out/ {dir}:new      -> ENOTDIR
           rename {dir}:chain {dir}:out/new -> EPERM\n",
        through.concat()
    )
}

#[test]
fn a_link_with_a_trailing_slash_leaves_neither_the_root_nor_a_descriptor() {
    let store = jail();
    let before = store.file_tables();
    let confined = ["--root", "/jail"];
    let script = format!("{}open inner rd -> 4\n{}", escapes(3), escapes(4));
    store.expect_syscalls(&confined, &(script + "lstat absolute/ -> ENOENT"));
    scenario(&store, &confined, "escapes").ok();

    // Here the links lead somewhere, but not from these descriptors.
    let script = "lstat jail/out/   -> directory
                  open jail rd      -> 4
                  lstat 4:absolute/ -> EPERM\n";
    store.expect_syscalls(&[], &(script.to_owned() + &escapes(4)));
    assert_eq!(store.file_tables(), before);
    store.assert_sound();
}

#[test]
fn nor_does_it_leave_the_root_under_linuxs_rules() {
    let store = jail();
    for path in ["out/", "inner/chain/", "absolute/", "../outside/"] {
        let outcome = store.run(&["--root", "/jail", "ls", path]);
        outcome.exits(2).says("No such file");
    }
    assert_eq!(store.run(&["ls", "/jail/inner/chain/"]).ok(), "secret\n");
    store.assert_sound();
}
