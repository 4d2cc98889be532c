//! Asking the host for more memory, handles or work than it should give.

use std::arch::wasm32::memory_grow;
use std::ptr::with_exposed_provenance;

use wasip2::cli::{stdin, stdout};
use wasip2::clocks::monotonic_clock::subscribe_instant;
use wasip2::filesystem::types::{Descriptor, ErrorCode};
use wasip2::io::poll::poll;
use wasip2::random::random;
use wasip2::sockets::{instance_network, ip_name_lookup};

use crate::{create, open};

const PAGE: usize = 64 << 10;
const HUGE: usize = 120 << 20;
const MAX_POLLABLES: usize = 4096;

/// Zeros that take none of the host's memory until someone copies them.
fn untouched() -> &'static str {
    let start = with_exposed_provenance(memory_grow::<0>(HUGE / PAGE) * PAGE);
    // SAFETY: the pages are new and never freed, and zeros are valid text.
    unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, HUGE)) }
}

/// Ends by waiting for input, so that the host can be measured.
pub fn huge_arguments(root: &Descriptor) {
    let (zeros, too_long) = (untouched(), Err(ErrorCode::NameTooLong));
    assert_eq!(root.create_directory_at(zeros), too_long);
    assert_eq!(root.symlink_at(zeros, "link"), too_long);
    assert_eq!(root.rename_at("link", root, zeros), too_long);
    assert!(
        ip_name_lookup::resolve_addresses(&instance_network::instance_network(), zeros).is_err()
    );

    let null = create(root, "dev/null").unwrap();
    assert_eq!(null.write(zeros.as_bytes(), 0), Ok(HUGE as u64));
    let sink = null.write_via_stream(0).unwrap();
    sink.blocking_write_and_flush(zeros.as_bytes()).unwrap();

    let zero = open(root, "dev/zero").unwrap();
    let source = zero.read_via_stream(0).unwrap();
    assert_eq!(zero.read(u64::MAX, 0).unwrap().0.len(), 1 << 20);
    assert_eq!(source.read(u64::MAX).unwrap().len(), 1 << 20);
    assert_eq!(source.skip(u64::MAX).unwrap(), 1 << 20);
    assert_eq!(sink.splice(&source, u64::MAX).unwrap(), 1 << 20);
    println!("waiting");
    drop(stdin::get_stdin().blocking_read(1));
}

/// Writes that take the host several pieces.
pub fn large_writes(root: &Descriptor) {
    let bytes: Vec<u8> = (0..251).cycle().take(2_500_000).collect();
    let file = create(root, "file").unwrap();
    assert_eq!(file.write(&bytes, 0), Ok(bytes.len() as u64));
    let stream = file.write_via_stream(bytes.len() as u64).unwrap();
    stream.blocking_write_and_flush(&bytes).unwrap();
}

pub fn huge_poll() {
    poll(&vec![&subscribe_instant(0); 1_000_000]);
}

pub fn random_bytes() {
    random::get_random_bytes(60 << 20);
}

pub fn descriptors(root: &Descriptor) {
    let mut held: Vec<_> = std::iter::from_fn(|| open(root, ".").ok()).collect();
    assert_eq!(held.len(), 1020);
    let full = Some(ErrorCode::InsufficientMemory);
    assert_eq!(create(root, "new").err(), full);
    assert_eq!(root.read_directory().err(), full);
    held.pop();
    assert_eq!(open(root, "new").err(), Some(ErrorCode::NoEntry));
    root.read_directory().unwrap();
}

pub fn listings(root: &Descriptor) {
    hoard(|| root.read_directory().unwrap());
}

/// Prints each thousand that it has.
pub fn hoard<T>(make: impl Fn() -> T) {
    for thousands in 1.. {
        (0..1000).for_each(|_| std::mem::forget(make()));
        println!("{thousands}");
    }
}

/// Makes more of each than a guest may hold, but drops them.
pub fn churn(root: &Descriptor) {
    (0..17_000).for_each(|_| drop(subscribe_instant(0)));
    for _ in 0..1100 {
        let file = open(root, ".").unwrap();
        let (stream, listing) = (file.read_via_stream(0), file.read_directory().unwrap());
        drop((file, listing, stream));
    }
}

pub fn polls() {
    let now = subscribe_instant(0);
    println!("{}", poll(&[&now; MAX_POLLABLES]).len());
    poll(&[&now; MAX_POLLABLES + 1]);
}

pub fn endless_polls() {
    let now = subscribe_instant(0);
    loop {
        poll(&[&now; MAX_POLLABLES]);
    }
}

/// These calls never reach the kernel.
pub fn endless_flushes() {
    let output = stdout::get_stdout();
    while output.flush().is_ok() {}
}
