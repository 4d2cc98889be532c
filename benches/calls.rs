//! One system call in a loop: calls a second, their size on the tape, and the time of their replay.

use std::fs;

use crate::{Bench, report};

const CALLS: u32 = 500_000;
pub const CLOCK: Call = CALL_LOOPS[0];

/// A name for it, and its function, types and arguments.
type Call = (&'static str, &'static str, &'static str, &'static str);

/// Memory has an I/O vector for 16 bytes at 0, the name "file" at 8, a descriptor at 12, and the 16
/// bytes at 16, which start with the loop's counter.
const CALL_LOOPS: [Call; 6] = [
    (
        "clock",
        "clock_time_get",
        "i32 i64 i32",
        "(i32.const 0) (i64.const 0) (i32.const 64)",
    ),
    (
        "random",
        "random_get",
        "i32 i32",
        "(i32.const 64) (i32.const 16)",
    ),
    (
        "stat",
        "path_filestat_get",
        "i32 i32 i32 i32 i32",
        "(i32.const 3) (i32.const 1) (i32.const 8) (i32.const 4) (i32.const 64)",
    ),
    (
        "write to a file",
        "fd_write",
        "i32 i32 i32 i32",
        "(i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 64)",
    ),
    (
        "read from a file",
        "fd_read",
        "i32 i32 i32 i32",
        "(i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 64)",
    ),
    (
        "write to stdout",
        "fd_write",
        "i32 i32 i32 i32",
        "(i32.const 1) (i32.const 0) (i32.const 1) (i32.const 64)",
    ),
];

pub fn measure(bench: &Bench) {
    for call @ (name, ..) in CALL_LOOPS {
        fs::write(bench.0.path().join("loop.wasm"), looping(call, CALLS)).unwrap();
        let before = bench.size();
        let time = bench.median(3, &["run", "--session", name, "loop.wasm"]);
        let bytes = (bench.size() - before) / u64::from(3 * CALLS);
        let replay = bench.once(&["replay", "--all", "--session", name]).time / 3;
        let (rate, ratio) = (
            f64::from(CALLS) / time.as_secs_f64(),
            replay.div_duration_f64(time),
        );
        report(
            name,
            format!("{rate:.0} calls/s, {bytes} bytes a call, replay {ratio:.2}x"),
        );
    }
}

pub fn looping((_, function, types, arguments): Call, count: u32) -> Vec<u8> {
    let text = format!(
        r#"(module
                (import "wasi_snapshot_preview1" "{function}" (func $call (param {types}) (result i32)))
                (import "wasi_snapshot_preview1" "path_open"
                    (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
                (memory (export "memory") 1)
                (data (i32.const 0) "\10\00\00\00\10\00\00\00file")
                (func (export "_start") (local $done i32)
                    (drop (call $open (i32.const 3) (i32.const 1) (i32.const 8) (i32.const 4)
                        (i32.const 1) (i64.const 66) (i64.const 0) (i32.const 0) (i32.const 12)))
                    (loop $again
                        (i32.store (i32.const 16) (local.get $done))
                        (if (call $call {arguments}) (then unreachable))
                        (local.set $done (i32.add (local.get $done) (i32.const 1)))
                        (br_if $again (i32.lt_u (local.get $done) (i32.const {count}))))))"#
    );
    wat::parse_str(text).unwrap()
}
