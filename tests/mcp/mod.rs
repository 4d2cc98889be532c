//! `tapebox mcp` under the official Python client, and the commands on single files beneath it.

mod client;
mod files;
mod history;
mod lifetime;
mod output;
mod shell;
mod single_files;
mod surroundings;
