//! Wild calls to WASI preview 2, through its raw imports in the canonical ABI.

use wild::words::*;
use wild::{Function, Plan, Wild, allocator, functions};

const ROOT: u8 = 0;
const FILE: u8 = 1;
const LISTING: u8 = 2;
const INPUT: u8 = 3;
const OUTPUT: u8 = 4;
const ERROR: u8 = 5;
/// A pollable that is soon ready.
const SOON: u8 = 6;
/// A pollable that may never be.
const LATE: u8 = 7;
const TERMINAL_INPUT: u8 = 8;
const TERMINAL_OUTPUT: u8 = 9;
const NETWORK: u8 = 10;

const FUNCTIONS: &[Function] = functions! {
    "wasi:cli/environment@0.2.12" {
        1 "get-arguments" (out) => returns;
        1 "get-environment" (out) => returns;
        1 "initial-cwd" (out) => returns;
    }
    "wasi:cli/exit@0.2.12" {
        0 "exit" (below::<2>) => returns;
        0 "exit-with-code" (below::<3>) => returns;
    }
    "wasi:cli/stdin@0.2.12" { 1 "get-stdin" () -> u32 => gives::<INPUT>; }
    "wasi:cli/stdout@0.2.12" { 1 "get-stdout" () -> u32 => gives::<OUTPUT>; }
    "wasi:cli/stderr@0.2.12" { 1 "get-stderr" () -> u32 => returns; }
    "wasi:cli/terminal-stdin@0.2.12" { 2 "get-terminal-stdin" (out) => may_give::<TERMINAL_INPUT>; }
    "wasi:cli/terminal-stdout@0.2.12" { 1 "get-terminal-stdout" (out) => may_give::<TERMINAL_OUTPUT>; }
    "wasi:cli/terminal-stderr@0.2.12" { 1 "get-terminal-stderr" (out) => may_give::<TERMINAL_OUTPUT>; }
    "wasi:cli/terminal-input@0.2.12" { 2 "[resource-drop]terminal-input" (spent::<TERMINAL_INPUT>) => returns; }
    "wasi:cli/terminal-output@0.2.12" { 2 "[resource-drop]terminal-output" (spent::<TERMINAL_OUTPUT>) => returns; }
    "wasi:clocks/monotonic-clock@0.2.12" {
        1 "now" () -> u64 => returns;
        1 "resolution" () -> u64 => returns;
        1 "subscribe-instant" (amount as u64) -> u32 => gives::<LATE>;
        1 "subscribe-duration" (amount as u64) -> u32 => gives::<LATE>;
    }
    "wasi:clocks/wall-clock@0.2.12" {
        1 "now" (out) => returns;
        1 "resolution" (out) => returns;
    }
    "wasi:random/random@0.2.12" {
        1 "get-random-bytes" (below::<100> as u64, out) => returns;
        1 "get-random-u64" () -> u64 => returns;
    }
    "wasi:random/insecure@0.2.12" {
        1 "get-insecure-random-bytes" (below::<100> as u64, out) => returns;
        1 "get-insecure-random-u64" () -> u64 => returns;
    }
    "wasi:random/insecure-seed@0.2.12" { 1 "insecure-seed" (out) => returns; }
    "wasi:io/error@0.2.12" {
        2 "[method]error.to-debug-string" (own::<ERROR>, out) => returns;
        1 "[resource-drop]error" (spent::<ERROR>) => returns;
    }
    "wasi:io/poll@0.2.12" {
        3 "poll" (pollables, len, out) => returns;
        2 "[method]pollable.ready" (pollable) -> u32 => returns;
        2 "[method]pollable.block" (own::<SOON>) => returns;
        1 "[resource-drop]pollable" (spent::<SOON>) => returns;
    }
    "wasi:io/streams@0.2.12" {
        2 "[method]input-stream.read" (own::<INPUT>, amount as u64, out) => streamed::<4>;
        2 "[method]input-stream.blocking-read" (own::<INPUT>, amount as u64, out) => streamed::<4>;
        2 "[method]input-stream.skip" (own::<INPUT>, amount as u64, out) => streamed::<8>;
        2 "[method]input-stream.blocking-skip" (own::<INPUT>, amount as u64, out) => streamed::<8>;
        2 "[method]input-stream.subscribe" (own::<INPUT>) -> u32 => gives::<SOON>;
        1 "[resource-drop]input-stream" (spent::<INPUT>) => returns;
        1 "[method]output-stream.check-write" (own::<OUTPUT>, out) => streamed::<8>;
        2 "[method]output-stream.write" (own::<OUTPUT>, buffer, len, out) => streamed::<4>;
        2 "[method]output-stream.blocking-write-and-flush" (own::<OUTPUT>, buffer, len, out) => streamed::<4>;
        1 "[method]output-stream.flush" (own::<OUTPUT>, out) => streamed::<4>;
        1 "[method]output-stream.blocking-flush" (own::<OUTPUT>, out) => streamed::<4>;
        2 "[method]output-stream.subscribe" (own::<OUTPUT>) -> u32 => gives::<SOON>;
        1 "[method]output-stream.write-zeroes" (own::<OUTPUT>, below::<5000> as u64, out) => streamed::<4>;
        1 "[method]output-stream.blocking-write-zeroes-and-flush"
            (own::<OUTPUT>, below::<5000> as u64, out) => streamed::<4>;
        2 "[method]output-stream.splice" (own::<OUTPUT>, own::<INPUT>, amount as u64, out) => streamed::<8>;
        2 "[method]output-stream.blocking-splice" (own::<OUTPUT>, own::<INPUT>, amount as u64, out) => streamed::<8>;
        1 "[resource-drop]output-stream" (spent::<OUTPUT>) => returns;
    }
    "wasi:filesystem/preopens@0.2.12" { 6 "get-directories" (out) => gives_root; }
    "wasi:filesystem/types@0.2.12" {
        3 "[method]descriptor.read-via-stream" (file, amount as u64, out) => made::<INPUT>;
        3 "[method]descriptor.write-via-stream" (file, amount as u64, out) => made::<OUTPUT>;
        2 "[method]descriptor.append-via-stream" (file, out) => made::<OUTPUT>;
        1 "[method]descriptor.advise" (file, amount as u64, amount as u64, below::<6>, out) => result;
        1 "[method]descriptor.sync" (file, out) => result;
        1 "[method]descriptor.sync-data" (file, out) => result;
        1 "[method]descriptor.get-flags" (file, out) => result;
        1 "[method]descriptor.get-type" (file, out) => result;
        2 "[method]descriptor.set-size" (file, amount as u64, out) => result;
        1 "[method]descriptor.set-times"
            (file, below::<3>, amount as u64, amount, below::<3>, amount as u64, amount, out) => result;
        2 "[method]descriptor.read" (file, amount as u64, amount as u64, out) => result;
        3 "[method]descriptor.write" (file, buffer, len, amount as u64, out) => result;
        2 "[method]descriptor.read-directory" (dir, out) => made::<LISTING>;
        3 "[method]descriptor.create-directory-at" (dir, dir_path, len, out) => result;
        1 "[method]descriptor.stat" (file, out) => result;
        1 "[method]descriptor.stat-at" (dir, below::<2>, path, len, out) => result;
        2 "[method]descriptor.set-times-at"
            (dir, below::<2>, path, len, below::<3>, amount as u64, amount, below::<3>, amount as u64, amount, out)
            => result;
        3 "[method]descriptor.link-at" (dir, below::<2>, file_path, len, dir, link_path, len, out) => result;
        16 "[method]descriptor.open-at" (dir, below::<2>, file_path, len, creation, below::<64>, out) => made::<FILE>;
        4 "[method]descriptor.readlink-at" (dir, link_path, len, out) => result;
        4 "[method]descriptor.remove-directory-at" (dir, dir_path, len, out) => result;
        3 "[method]descriptor.rename-at" (dir, path, len, dir, spare_path, len, out) => result;
        3 "[method]descriptor.symlink-at" (dir, path, len, link_path, len, out) => result;
        6 "[method]descriptor.unlink-file-at" (dir, spare_path, len, out) => result;
        1 "[method]descriptor.is-same-object" (file, dir) -> u32 => returns;
        1 "[method]descriptor.metadata-hash" (file, out) => result;
        1 "[method]descriptor.metadata-hash-at" (dir, below::<2>, path, len, out) => result;
        2 "[resource-drop]descriptor" (spent::<FILE>) => returns;
        4 "[method]directory-entry-stream.read-directory-entry" (own::<LISTING>, out) => result;
        1 "[resource-drop]directory-entry-stream" (spent::<LISTING>) => returns;
        2 "filesystem-error-code" (own::<ERROR>, out) => returns;
    }
    "wasi:sockets/instance-network@0.2.12" { 1 "instance-network" () -> u32 => gives::<NETWORK>; }
    "wasi:sockets/network@0.2.12" { 1 "[resource-drop]network" (spent::<NETWORK>) => returns; }
    "wasi:sockets/tcp-create-socket@0.2.12" { 1 "create-tcp-socket" (below::<2>, out) => result; }
    "wasi:sockets/udp-create-socket@0.2.12" { 1 "create-udp-socket" (below::<2>, out) => result; }
    // No guest can hold a socket, so one method of each kind stands for the rest.
    "wasi:sockets/tcp@0.2.12" {
        0 "[method]tcp-socket.accept" (below::<40>, out) => result;
        0 "[resource-drop]tcp-socket" (below::<40>) => returns;
    }
    "wasi:sockets/udp@0.2.12" {
        0 "[method]udp-socket.finish-bind" (below::<40>, out) => result;
        0 "[method]incoming-datagram-stream.receive" (below::<40>, amount as u64, out) => result;
        0 "[method]outgoing-datagram-stream.send" (below::<40>, buffer, len, out) => result;
    }
    "wasi:sockets/ip-name-lookup@0.2.12" {
        2 "resolve-addresses" (own::<NETWORK>, path, len, out) => result;
        0 "[method]resolve-address-stream.resolve-next-address" (below::<40>, out) => result;
    }
};

fn main() {
    let plan = Plan::from_arguments(&[FUNCTIONS]);
    Wild::new(plan).run(&[FUNCTIONS]);
}

#[unsafe(no_mangle)]
extern "C" fn cabi_realloc(_: u32, _: u32, alignment: u32, size: u32) -> u32 {
    // Using `wasip2` also gives the linker the types of the imports.
    allocator::allocate(alignment, size, || drop(wasip2::cli::stdin::get_stdin()))
}

/// A handle of this kind. A wild one may be of another kind, dropped, or never given out.
fn own<const KIND: u8>(wild: &mut Wild) -> Word {
    let sane = wild.held(KIND)?;
    if wild.is_wild() {
        return Some(wild.rng.u64(..40));
    }
    wild.number(sane)
}

fn spent<const KIND: u8>(wild: &mut Wild) -> Word {
    own::<KIND>(wild).inspect(|&handle| wild.forget(handle as u32))
}

fn file(wild: &mut Wild) -> Word {
    if wild.one_in(12) {
        own::<ROOT>(wild)
    } else {
        own::<FILE>(wild)
    }
}

fn dir(wild: &mut Wild) -> Word {
    if wild.one_in(6) {
        own::<FILE>(wild)
    } else {
        own::<ROOT>(wild)
    }
}

fn pollable(wild: &mut Wild) -> Word {
    own::<LATE>(wild)
        .filter(|_| wild.one_in(2))
        .or_else(|| own::<SOON>(wild))
}

/// The first is soon ready, so that the wait ends.
fn pollables(wild: &mut Wild) -> Word {
    let handles = [own::<SOON>(wild)?, pollable(wild)?, pollable(wild)?];
    let count = wild.rng.usize(1..=3);
    wild.list(&handles.map(|handle| handle as u32)[..count], 1)
}

fn gives<const KIND: u8>(wild: &mut Wild, handle: u32) -> bool {
    wild.hold(KIND, handle);
    true
}

fn may_give<const KIND: u8>(wild: &mut Wild, (): ()) -> bool {
    wild.result_byte(0) == Some(1) && wild.hold_result(KIND, 4)
}

fn made<const KIND: u8>(wild: &mut Wild, (): ()) -> bool {
    result(wild, ()) && wild.hold_result(KIND, 4)
}

fn gives_root(wild: &mut Wild, (): ()) -> bool {
    let list = wild
        .result_word(0)
        .filter(|_| wild.result_word(4) == Some(1));
    let root = list.and_then(|list| wild.arena.word(list));
    root.is_some_and(|root| gives::<ROOT>(wild, root))
}

/// Judges a result whose payload, which may be a `stream-error`, starts at `AT`.
fn streamed<const AT: u32>(wild: &mut Wild, (): ()) -> bool {
    let succeeded = result(wild, ());
    if !succeeded && wild.result_byte(AT) == Some(0) {
        wild.hold_result(ERROR, AT + 4);
    }
    succeeded
}
