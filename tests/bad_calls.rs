//! Preview 1 calls with pointers and numbers that make no sense: each is an errno and a row.

use crate::support::{Store, module};

const EFAULT: (i32, &str) = (21, "EFAULT");
const EILSEQ: (i32, &str) = (25, "EILSEQ");
const EINVAL: (i32, &str) = (28, "EINVAL");

/// One page of memory, with these at the offsets 0, 8, 16, 24, 32 and 40.
const DATA: &str = r#"
    (data (i32.const 0) "name")
    (data (i32.const 8) "\ff\fe")
    (data (i32.const 16) "a\00b")
    (data (i32.const 24) "\00\00\00\00\04\00\00\00")  (; a buffer of "name" ;)
    (data (i32.const 32) "\ff\ff\00\00\02\00\00\00")  (; one that ends past the memory ;)
    (data (i32.const 40) "\02\00\00\00\ff\ff\ff\ff")  (; one whose end wraps around ;)"#;

/// A module that makes one call and exits with its errno. A number that ends in `L` has 64 bits.
fn caller(call: &str, memory: &str) -> String {
    let (function, arguments) = call.split_once(' ').unwrap();
    let typed = arguments
        .split(' ')
        .map(|word| match word.strip_suffix('L') {
            Some(number) => ("i64 ", format!("(i64.const {number})")),
            None => ("i32 ", format!("(i32.const {word})")),
        });
    let (types, constants): (String, String) = typed.collect();
    module(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "{function}" (func $call (param {types}) (result i32)))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            {memory}
            (func (export "_start") (call $exit (call $call {constants}))))"#
    ))
}

#[track_caller]
fn assert_all_fail((number, name): (i32, &str), calls: &[&str]) {
    let store = Store::new();
    let memory = format!(r#"(memory (export "memory") 1) {DATA}"#);
    for (run, call) in (1..).zip(calls) {
        println!("{call}");
        let outcome = store.run(&[&caller(call, &memory)]);
        assert_eq!(outcome.exits(number).text(), "");
        let rows = store.rows(run);
        let errors: Vec<_> = rows.iter().flat_map(|row| &row.error).collect();
        assert_eq!(errors, [name], "{rows:#?}");
    }
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_dentry"), 0);
    store.assert_sound();
}

#[test]
fn a_pointer_outside_the_memory_is_efault_and_has_no_effect() {
    assert_all_fail(
        EFAULT,
        &[
            "args_sizes_get 65536 0",
            "args_get 0 65535",
            "environ_get 65535 0",
            "clock_time_get 0 0L 65532",
            "clock_res_get 0 -8",
            "random_get 65535 2",
            "random_get 1 -1",
            "fd_write 1 65532 1 100",
            "fd_write 1 32 1 100",
            "fd_write 1 40 1 100",
            "fd_write 1 24 2 100",
            "fd_write 1 24 1 65536",
            "fd_read 0 40 1 100",
            "fd_fdstat_get 1 65528",
            "fd_filestat_get 3 65528",
            "fd_prestat_dir_name 3 65536 1",
            "fd_readdir 3 100 -1 0L 0",
            "path_create_directory 3 65535 2",
            "path_open 3 0 0 4 1 64L 0L 0 65536",
            "path_symlink 65535 2 3 0 4",
            "path_readlink 3 0 4 100 -1 0",
            "poll_oneoff 65520 0 1 0",
            "poll_oneoff 1000 65520 1 0",
        ],
    );
}

#[test]
fn a_number_that_means_nothing_is_einval() {
    assert_all_fail(
        EINVAL,
        &[
            "clock_time_get 99 0L 0",
            "fd_write 1 1000 2000 0",
            "fd_write 1 1000 -1 0",
            "fd_seek 0 0L 3 0",
            "fd_advise 3 0L 0L 6",
            "fd_fdstat_set_flags 1 32",
            "path_create_directory 3 16 3",
            "poll_oneoff 0 0 -1 0",
        ],
    );
}

#[test]
fn a_path_that_is_not_utf8_is_eilseq() {
    assert_all_fail(
        EILSEQ,
        &["path_create_directory 3 8 2", "path_symlink 8 2 3 0 4"],
    );
}

#[test]
fn a_module_without_a_memory_has_only_bad_pointers() {
    let store = Store::new();
    store.run(&[&caller("random_get 0 1", "")]).exits(EFAULT.0);
    store.assert_sound();
}
