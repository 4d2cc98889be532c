//! What the commands that run another command share.

use std::io;

use tapebox_toolkit::{Failure, describe, quote};

/// The exit status for a command that could not be started.
pub fn status_for(error: &io::Error) -> u8 {
    if error.kind() == io::ErrorKind::NotFound {
        127
    } else {
        126
    }
}

pub fn cannot_run(name: &[u8], error: &io::Error) -> Failure {
    Failure::new(format_args!(
        "failed to run command {}: {}",
        quote(name),
        describe(error)
    ))
    .with_status(status_for(error))
}

/// Without `SIG`. A signal that has no name goes by its number.
pub fn signal_name(signal: u8) -> String {
    let name = usize::from(signal)
        .checked_sub(1)
        .and_then(|index| tapebox_process::SIGNALS.get(index));
    name.map_or_else(|| signal.to_string(), |&name| name.into())
}
