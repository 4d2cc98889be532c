//! Wild calls to `wit/sys.wit`, among those to preview 1. It expects to be the tool `bash`: only
//! that has a session, and it starts itself by that name.

use std::io::Write;
use std::sync::OnceLock;

use wild::preview1::{self, FILE, PIPE, dir, fd};
use wild::words::*;
use wild::{Function, Plan, Wild, allocator, functions};

const CHILD: u8 = 2;
const TABLES: &[&[Function]] = &[preview1::FUNCTIONS, FUNCTIONS];

const FUNCTIONS: &[Function] = functions! {
    "tapebox:sys/files@0.1.0" {
        2 "stat" (fd, out) => result;
        2 "stat-at" (dir, path, len, below::<2>, out) => result;
        2 "set-mode" (fd, below::<0o10000>, out) => result;
        2 "set-mode-at" (dir, path, len, below::<0o10000>, out) => result;
        3 "reopen-at" (fd, dir, path, len, out) => result;
        1 "make-fifo-at" (dir, link_path, len, out) => result;
    }
    "tapebox:sys/process@0.1.0" {
        3 "working-directory" (out) => returns;
        3 "identify" (out) => returns;
        1 "set-umask" (below::<0o1000>) => returns;
        2 "pipe" (out) => piped;
        3 "duplicate" (fd, out) => made::<FILE>;
        4 "read-until" (fd, below::<3>, amount, out) => result;
        3 "spawn" (program, len, arguments, len, variables, len, directory, len, descriptors, len, out)
            => made::<CHILD>;
        0 "exec" (program, len, replacing_arguments, len, variables, len, directory, len, descriptors, len)
            -> u32 => failed;
        3 "fork" (entry, closed, len, out) => made::<CHILD>;
        4 "wait" (pid, below::<2>, patience as u64, out) => result;
        3 "kill" (pid, signal, below::<2>, out) => result;
        4 "set-disposition" (signal, below::<3>, out) => result;
        2 "take-signal" () -> u32 => returns;
        1 "take-refusal" (out) => returns;
    }
    "tapebox:sys/session@0.1.0" {
        2 "load" (out) => returns;
        1 "save" (directory, len, buffer, len) => returns;
    }
    "tapebox:sys/keys@0.1.0" {
        2 "get" (key, len, out) => result;
        3 "set" (key, len, json, len, out) => result;
        2 "delete" (key, len, out) => result;
        3 "find" (key, len, out) => result;
    }
    "tapebox:sys/sql@0.1.0" {
        1 "databases" (out) => returns;
        3 "query" (database, len, statement, len, below::<3>, below::<2>, out) => result;
        1 "tables" (database, len, out) => result;
        3 "read" (out) => result;
        1 "last-error" (out) => returns;
    }
};

/// For a forked child, which has its parent's memory.
static FIRST_PLAN: OnceLock<Plan> = OnceLock::new();

fn main() {
    if std::env::args().next().as_deref() == Some("replaced") {
        let exec = FUNCTIONS.iter().find(|function| function.name == "exec");
        exec.unwrap().report('+');
    }
    let plan = FIRST_PLAN.get_or_init(|| Plan::from_arguments(TABLES));
    Wild::new(*plan).run(TABLES);
}

#[unsafe(no_mangle)]
extern "C" fn resume(entry: u32) -> u32 {
    let (seed, steps) = (entry >> 8, entry & 0xff);
    let odds = FIRST_PLAN.get().unwrap().odds;
    Wild::new(Plan { seed, steps, odds }).run(TABLES);
    seed
}

#[unsafe(no_mangle)]
extern "C" fn cabi_realloc(_: u32, _: u32, alignment: u32, size: u32) -> u32 {
    #[link(wasm_import_module = "tapebox:sys/process@0.1.0")]
    unsafe extern "C" {
        #[link_name = "working-directory"]
        fn working_directory(out: &mut [u32; 2]);
    }
    // SAFETY: there is room for a pointer and a length.
    allocator::allocate(alignment, size, || unsafe {
        working_directory(&mut [0; 2])
    })
}

fn failed(_: &mut Wild, _errno: u32) -> bool {
    false
}

fn made<const KIND: u8>(wild: &mut Wild, (): ()) -> bool {
    result(wild, ()) && wild.hold_result(KIND, 4)
}

fn piped(wild: &mut Wild, (): ()) -> bool {
    made::<PIPE>(wild, ()) && wild.hold_result(PIPE, 8)
}

/// Each generation does less, so that the family stays small.
fn child_steps(wild: &Wild) -> u32 {
    wild.plan.steps / 12
}

fn entry(wild: &mut Wild) -> Word {
    Some((wild.rng.u32(..) << 8 | child_steps(wild)).into())
}

fn program(wild: &mut Wild) -> Word {
    if wild.one_in(5) {
        path(wild)
    } else {
        wild.text(b"/bin/bash")
    }
}

fn directory(wild: &mut Wild) -> Word {
    if wild.one_in(5) {
        path(wild)
    } else {
        wild.text(b"/")
    }
}

fn arguments(wild: &mut Wild) -> Word {
    arguments_after(wild, b"spawned")
}

fn replacing_arguments(wild: &mut Wild) -> Word {
    arguments_after(wild, b"replaced")
}

fn arguments_after(wild: &mut Wild, name: &[u8]) -> Word {
    let numbers = [wild.rng.u32(..), child_steps(wild), wild.plan.odds];
    let [seed, steps, odds] = numbers.map(|number| {
        let mut digits = [0; 10];
        write!(&mut digits[..], "{number:010}").unwrap();
        digits
    });
    strings(wild, &[name, &seed, &steps, &odds])
}

fn variables(wild: &mut Wild) -> Word {
    let count = wild.rng.usize(..=3);
    strings(wild, &[&b"A=b"[..], b"", b"\xff=\xfe"][..count])
}

fn strings(wild: &mut Wild, strings: &[&[u8]]) -> Word {
    let mut words = [0; 8];
    for (pair, string) in words.chunks_mut(2).zip(strings) {
        pair[0] = wild.text(string)? as u32;
        pair[1] = len(wild)? as u32;
    }
    wild.list(&words[..2 * strings.len()], 2)
}

/// The child keeps standard error, for its reports.
fn descriptors(wild: &mut Wild) -> Word {
    let mut words = [2; 8];
    for passed in words.chunks_mut(2).skip(1) {
        let number = wild.pick(&[0u32, 1, 3, 4, 5, 1023]);
        passed[0] = wild.number(number)? as u32;
        passed[1] = fd(wild)? as u32;
    }
    let count = wild.rng.usize(1..=4);
    wild.list(&words[..2 * count], 2)
}

fn closed(wild: &mut Wild) -> Word {
    let (words, count) = ([fd(wild)? as u32, fd(wild)? as u32], wild.rng.usize(..=2));
    wild.list(&words[..count], 1)
}

fn pid(wild: &mut Wild) -> Word {
    let (child, any) = (wild.held(CHILD).unwrap_or(0), wild.rng.u32(..8));
    let sane = wild.pick(&[child, child, child, child, 0, any]);
    wild.number(sane)
}

fn signal(wild: &mut Wild) -> Word {
    let sane = wild.pick(&[0u32, 9, 10, 13, 15, 17, 18, 19, 63]);
    wild.number(sane)
}

/// Never long, since a child may be waiting too.
fn patience(wild: &mut Wild) -> Word {
    Some(wild.rng.u64(..100_000))
}

fn key(wild: &mut Wild) -> Word {
    if wild.one_in(5) {
        return path(wild);
    }
    let key = wild.pick(&["", "k", "k/1", "k/2"]);
    wild.text(key.as_bytes())
}

fn database(wild: &mut Wild) -> Word {
    let name = wild.pick(&["empty", "empty", "none"]);
    wild.text(name.as_bytes())
}

fn statement(wild: &mut Wild) -> Word {
    let sql = wild.pick(&["SELECT 1, NULL", "SELECT zeroblob(1e5)", "SELECT '\0", ""]);
    wild.text(sql.as_bytes())
}

fn json(wild: &mut Wild) -> Word {
    let json = wild.pick(&["1", "null", r#"{"a":["\u0000"]}"#, "1e999", "[", ""]);
    wild.text(json.as_bytes())
}
