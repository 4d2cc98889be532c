//! `tapebox mcp`, and the commands on single files that it is built on.

mod single_files;
