//! A mount's reasons for refusing a call.
//!
//! The host would write them to its descriptor 2, but only the shell knows where the script's is.

use std::cell::RefCell;
use std::rc::Rc;

use crate::descriptors::File;
use crate::text::Bytes;

thread_local! {
    /// A file is closed by being dropped, where there is no shell at hand.
    static UNREPORTED: RefCell<Bytes> = const { RefCell::new(Vec::new()) };
}

/// Call this straight after the call that failed.
pub fn collect() {
    UNREPORTED.with_borrow_mut(|text| text.extend(tapebox_process::take_refusal()));
}

/// Writes what has been collected, and returns whether there was anything.
pub fn report(errors: impl FnOnce() -> Option<Rc<File>>) -> bool {
    if UNREPORTED.with_borrow(Vec::is_empty) {
        return false;
    }
    let text = UNREPORTED.take();
    if let Some(errors) = errors() {
        // The status still tells.
        let _ = errors.write(&text);
    }
    true
}
