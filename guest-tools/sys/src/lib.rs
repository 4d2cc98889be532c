//! The guest's side of `wit/sys.wit`: file modes, owners and the working directory.
//!
//! Every host call is a row on the tape, so each function here makes at most one.
//!
//! The crate also replaces some of wasi-libc, so that `std::fs` sees and sets real modes. A binary
//! turns that on with the link arguments that `build.rs` describes.
//!
//! ```no_run
//! tapebox_sys::enter_working_directory();
//! let mode = tapebox_sys::status("build.sh")?.mode;
//! tapebox_sys::set_mode("build.sh", mode | 0o111)?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod allocator;
mod directory;
mod errors;
mod files;
mod shims;

mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "tool",
        additional_derives: [PartialEq, Eq, PartialOrd, Ord],
    });
}

pub use bindings::tapebox::sys::files::{Status, Time};
pub use directory::enter_working_directory;
pub use errors::describe;
pub use files::{
    is_read_only, link_status, make_fifo, reopen, set_mode, set_mode_of, status, status_of,
};

/// The permission bits that new files and directories leave out, as they were when first asked for.
pub fn umask() -> u32 {
    static UMASK: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
    *UMASK.get_or_init(|| bindings::tapebox::sys::process::identify().umask)
}

/// The descriptor at which the host preopens `/`.
const ROOT: u32 = 3;
