//! Settings of the whole process, which a library must leave to its application.

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Must come before any other thread starts or SQLite is used.
pub fn tune() {
    // SAFETY: no handler is installed. A write past `ulimit -f` now fails, as on a full disk.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // SAFETY: this is the only thread, and the option takes one int. SQLite would otherwise take
    // one lock for every allocation of every connection, to count its memory.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}
