//! Corners of WASI preview 1 that a program reaches with well-formed calls.

use crate::support::{Live, Store, guest};

/// Runs the script on a new store, and replays it.
#[track_caller]
fn expect(script: &str) -> Store {
    let store = Store::new();
    store.expect_syscalls(&[], script);
    store.assert_sound();
    store
}

#[test]
fn reads_and_writes_use_every_buffer() {
    expect(
        "open file rwc      -> 4
         write 4 ab  cde f  -> 6
         write 4            -> 0
         pread 4 1 2 0 2 9  -> bc||de|f
         pwrite 4 5 X Y     -> 2
         tell 4             -> 6
         read 4 0           ->
         read 4 9           -> Y
         read 4 9           ->",
    );
}

#[test]
fn an_append_leaves_the_offset_at_the_end() {
    expect(
        "open file rwca  -> 4
         open file w     -> 5
         write 5 12345   -> 5
         write 4 ab      -> 2
         tell 4          -> 7
         flags 4         -> 1
         set-flags 4 0   -> ok
         seek 4 0 start  -> 0
         write 4 X       -> 1
         pread 4 0 9     -> X2345ab",
    );
}

#[test]
fn holes_are_written_out_as_zeros() {
    let store = expect(
        r"open file rwc     -> 4
          pwrite 4 200000 x -> 1
          pread 4 199999 9  -> \x00x
          allocate 4 0 5    -> ok
          fstat 4           -> file size=200001 links=1
          allocate 4 1 300000 -> ok
          fstat 4           -> file size=300001 links=1",
    );
    let stored: u64 = store.value("SELECT sum(length(data)) FROM fs_data");
    assert_eq!(stored, 300_001);
}

#[test]
fn huge_offsets_and_sizes_are_errors() {
    expect(
        "open file rwc                    -> 4
         seek 4 -1 start                  -> EINVAL
         seek 4 9223372036854775807 start -> 9223372036854775807
         seek 4 1 current                 -> EINVAL
         write 4 x                        -> EFBIG
         pread 4 18446744073709551615 1   -> EINVAL
         pwrite 4 18446744073709551615 x  -> EINVAL
         pwrite 4 1000000000000000 x      -> EFBIG
         truncate 4 1000000000000000      -> EFBIG
         truncate 4 18446744073709551615  -> EINVAL
         allocate 4 18446744073709551615 2 -> EFBIG
         fstat 4                          -> file size=0 links=1",
    );
}

#[test]
fn a_descriptor_allows_only_what_it_was_opened_for() {
    expect(
        "open file wc    -> 4
         write 4 text    -> 4
         read 4 1        -> EBADF
         open file r     -> 5
         write 5 x       -> EBADF
         pwrite 5 0 x    -> EBADF
         truncate 5 0    -> EINVAL
         allocate 5 0 99 -> EBADF
         readdir 5 99    -> ENOTDIR
         open 5:below r  -> ENOTDIR
         accept 5        -> ENOTSOCK
         accept 99       -> EBADF
         write 0 x       -> EBADF
         read 1 1        -> EBADF
         seek 1 0 start  -> ESPIPE
         pwrite 1 0 x    -> ESPIPE
         open new rcd    -> EINVAL
         read 5 9        -> text",
    );
}

#[test]
fn a_file_lives_while_it_is_open_and_no_longer() {
    let store = expect(
        "open file rwc     -> 4
         open other rwc    -> 5
         write 5 replaced  -> 8
         rename file other -> ok
         unlink other      -> ok
         write 4 unlinked  -> 8
         fstat 4           -> file size=8 links=0
         pread 4 0 99      -> unlinked
         pread 5 0 99      -> replaced",
    );
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_inode"), 1);
    let steps = ["open file wc", "write 4 x", "unlink file", "trap"];
    store.syscalls(&[], &steps).exits(134);
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_data"), 0);
}

#[test]
fn a_removed_directory_is_empty_and_stays_so() {
    expect(
        "mkdir dir         -> ok
         open dir rd       -> 4
         open file wc      -> 5
         rmdir dir         -> ok
         mkdir dir         -> ok
         mkdir 4:new       -> ENOENT
         open 4:new wc     -> ENOENT
         rename file 4:new -> ENOENT
         readdir 4 999     ->",
    );
}

#[test]
fn renumber_moves_a_descriptor_and_closes_the_other() {
    expect(
        "open a rwc    -> 4
         open b rwc    -> 5
         write 4 in-a  -> 4
         renumber 4 4  -> ok
         renumber 4 99 -> EBADF
         renumber 99 4 -> EBADF
         renumber 4 5  -> ok
         close 4       -> EBADF
         pread 5 0 9   -> in-a
         open . rd     -> 4
         renumber 3 5  -> ok
         stat a        -> EBADF
         stat 5:a      -> file size=4 links=1",
    );
}

#[test]
fn descriptors_run_out_and_can_be_used_again() {
    let store = Store::new();
    let mut steps = vec!["open . rd"; 5000];
    steps.extend(["open new wc", "stat new", "close 7", "open . rd"]);
    let results = store.syscalls(&[], &steps).ok();
    assert!(results.ends_with("EMFILE\nEMFILE\nENOENT\nok\n7\n"));
}

#[test]
fn no_path_leaves_its_descriptor() {
    expect(
        "mkdir dir            -> ok
         open file wc         -> 4
         open dir rd          -> 5
         symlink ../file 5:up -> ok
         stat dir/up          -> file size=0 links=1
         stat 5:up            -> EPERM
         stat 5:../file       -> EPERM
         stat 5:../dir        -> EPERM
         stat /file           -> EPERM
         stat ..              -> EPERM
         symlink /file link   -> EPERM
         lstat link           -> ENOENT",
    );
}

#[test]
fn paths_have_linuxs_limits() {
    let (name, dots) = ("n".repeat(255), "./".repeat(2047));
    expect(&format!(
        "mkdir {name}    -> ok
         mkdir {name}n   -> ENAMETOOLONG
         stat {dots}.    -> directory
         stat {dots}./   -> ENAMETOOLONG
         stat            -> ENOENT
         symlink  link   -> ENOENT"
    ));
}

#[test]
fn forty_links_are_followed_and_no_more() {
    let chain: String = (1..=41)
        .map(|number| format!("symlink {} {number} -> ok\n", number - 1))
        .collect();
    expect(&format!(
        "mkdir 0 -> ok \n {chain} stat 40 -> directory \n stat 41 -> ELOOP"
    ));
}

#[test]
fn readlink_fills_a_short_buffer() {
    expect(
        "symlink target link -> ok
         readlink link       -> target
         readlink link 3     -> tar
         lstat link          -> link size=6",
    );
}

#[test]
fn readdir_resumes_whatever_the_size_of_the_buffer() {
    let names: Vec<_> = (1..=20).map(|len| "n".repeat(len)).collect();
    let mut script = String::from("mkdir dir -> ok \n open dir rd -> 4 \n");
    for name in &names {
        script += &format!("mkdir dir/{name} -> ok\n");
    }
    for room in (44..100).chain([4096]) {
        script += &format!("readdir 4 {room} -> . .. {}\n", names.join(" "));
    }
    expect(&script);
}

#[test]
fn times_keep_their_nanoseconds_up_to_the_largest() {
    expect(
        "open file wc -> 4
         set-times file 1000000001 18446744073709551615 5 -> ok
         times file -> 1000000001 18446744073709551615
         set-times file 7 8 4 -> ok
         times file -> 1000000001 8
         set-times file 7 9 0 -> ok
         set-times file 7 9 3 -> EINVAL
         set-times file 7 9 12 -> EINVAL
         times file -> 1000000001 8",
    );
}

#[test]
fn the_clocks_tell_the_time_and_a_sleep_advances_them() {
    let store = Store::new();
    let steps = ["clock", "monotonic", "poll sleep=1", "monotonic"];
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let (before, results, after) = (now(), store.syscalls(&[], &steps).ok(), now());
    let times: Vec<u128> = results.lines().flat_map(str::parse).collect();
    assert!((before..=after).contains(&times[0]), "{results}");
    assert!(times[1] < times[2], "{results}");
}

#[test]
fn poll_reports_what_is_ready() {
    expect(
        "poll                               -> EINVAL
         poll sleep=3600000 sleep=1         -> sleep=1
         open file rwc                      -> 4
         poll sleep=3600000 read=4 write=4  -> read=4 write=4
         poll sleep=3600000 write=1         -> write=1
         poll sleep=3600000 read=0          -> read=0
         poll read=99                       -> EBADF",
    );
}

#[test]
fn poll_waits_for_standard_input() {
    let store = Store::new();
    let steps = ["poll read=0 sleep=1", "poll read=0", "read 0 99"];
    let mut run = Live::start(store.command(&["run", &guest("syscalls")]).args(steps));
    run.expect("sleep=1");
    run.send("typed");
    assert_eq!(run.wait().ok(), "read=0\ntyped\n");
    store.assert_sound();
}
