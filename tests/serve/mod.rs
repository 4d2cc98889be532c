//! `tapebox serve`, as the real binary on loopback.

mod description;
mod files;
mod guards;
mod history;
mod load;
mod profiles;
mod runs;
mod server;
mod tokens;

pub use self::server::{Answer, Client, Server, TOKEN};
