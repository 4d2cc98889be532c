//! What the parsers of the shell, awk and sed take from `tapebox-toolkit`, which builds only for
//! WASI. Here messages are put together and then go nowhere.

#[path = "../../guest-tools/toolkit/src/escapes.rs"]
mod escapes;
#[path = "../../guest-tools/toolkit/src/scan.rs"]
mod scan;

use std::borrow::Cow;
use std::fmt::Display;
use std::hint::black_box;
use std::sync::OnceLock;

pub use escapes::*;
pub use scan::*;

pub struct Failure(pub String);

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(what)
    }

    #[must_use]
    pub fn with_status(self, _: u8) -> Self {
        self
    }
}

pub fn tool_name() -> &'static str {
    "fuzz"
}

pub fn warn(message: impl Display) {
    black_box(message.to_string());
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// As if the stack had a guest's 2 MiB at the first call.
pub fn stack_left() -> usize {
    static START: OnceLock<usize> = OnceLock::new();
    let marker = 0u8;
    let position = (&raw const marker).addr();
    (2usize << 20).saturating_sub(START.get_or_init(|| position).abs_diff(position))
}
