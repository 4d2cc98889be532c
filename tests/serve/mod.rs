//! `tapebox serve`, as the real binary on loopback.

mod runs;
mod server;

pub use self::server::{Answer, Client, Server, TOKEN};
