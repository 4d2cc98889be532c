//! Stopping a guest that is suspended inside a call.

use std::io::{self, BufRead, BufReader};
use std::{fs, thread};

use tapebox::{Cancellation, Command, State};

use super::COMPONENT;
use crate::support::{Store, guest, module};

/// Cancels the run once it has printed `lines` lines, with input that never comes.
#[track_caller]
fn cancel(wasm: &str, arguments: &[&str], lines: usize) -> Store {
    let store = Store::new();
    let sandbox = store.sandbox();
    let cancellation = Cancellation::default();
    let ((stdin, _never_written), (printed, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let command = Command::wasm("guest", fs::read(wasm).unwrap()).args(arguments);
    let command = command.stdin(stdin).stdout(stdout);
    let output = thread::scope(|scope| {
        let run = scope.spawn(|| sandbox.run(command.cancellation(&cancellation)));
        assert_eq!(BufReader::new(&printed).lines().take(lines).count(), lines);
        assert!(cancellation.cancel());
        run.join().unwrap().unwrap()
    });
    assert_eq!((output.state, output.exit_code), (State::Stopped, 130));
    store.assert_sound();
    store
}

#[track_caller]
fn assert_only_the_named_file_is_kept(store: &Store) {
    assert_eq!(store.read("/kept"), b"kept");
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_inode"), 2);
}

#[test]
fn in_preview_1() {
    for wait in ["read 0 1", "poll sleep=18446744073709", "spin"] {
        let steps = [
            "open kept wc",
            "write 4 kept",
            "open gone wc",
            "unlink gone",
            wait,
        ];
        assert_only_the_named_file_is_kept(&cancel(&guest("syscalls"), &steps, 4));
    }
}

#[test]
fn in_preview_2() {
    for name in ["hang-in-read", "hang-in-poll"] {
        assert_only_the_named_file_is_kept(&cancel(&COMPONENT, &[name], 1));
    }
}

#[test]
fn in_an_allocator_that_the_host_has_called() {
    for wait in [
        "(drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))",
        "(loop (br 0))",
    ] {
        let wasm = module(&format!(
            r#"(module
                (type $transfer (func (param i32 i32 i32 i32) (result i32)))
                (import "wasi_snapshot_preview1" "fd_read" (func $read (type $transfer)))
                (import "wasi_snapshot_preview1" "fd_write" (func $write (type $transfer)))
                (import "tapebox:sys/process@0.1.0" "working-directory" (func $directory (param i32)))
                (memory (export "memory") 1)
                (data (i32.const 0) "\08\00\00\00\01\00\00\00\n")
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
                    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
                    {wait}
                    unreachable)
                (func (export "_start") (call $directory (i32.const 32))))"#
        ));
        cancel(&wasm, &[], 1);
    }
}
