//! A sandbox for AI agents' tools that lives in one SQLite file.
//!
//! WASI programs, a bash and its usual tools run on files kept in the AgentFS format. Every system
//! call is a row of `tool_calls`, and any run can be replayed from those rows alone.
//!
//! ```
//! use tapebox::{Command, Replay, Runtime, Sandbox, Verdict};
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("agent.db");
//! let sandbox = Sandbox::new(&Runtime::new()?, path);
//! let output = sandbox.run(Command::new("sort").stdin(&b"pear\napple\n"[..]))?;
//! assert_eq!(output.stdout, b"apple\npear\n");
//!
//! let verdict = sandbox.replay(Replay::new(output.run))?;
//! assert!(matches!(verdict, Verdict::Identical { .. }));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A process makes one [`Runtime`], which holds the compiled tools, and a [`Sandbox`] for each store.
//! A [`Command`] says what to run, with its streams, [`Limits`] and [`Mount`]s.
//!
//! - With no disk: [`Sandbox::in_memory`], [`Sandbox::to_bytes`] and [`Sandbox::from_bytes`].
//! - From async code: [`Sandbox::run_async`]. Every other operation blocks.
//! - For a cold start that compiles nothing: [`Precompile`] and [`Runtime::precompiled`].
//!
//! # Features
//!
//! On by default are `postgres` for PostgreSQL, `http-providers` for providers that speak HTTP,
//! `s3` for stores in a bucket, and `mcp` and `serve` for the servers of the `tapebox` command.
//! `mimalloc`, another allocator for the command, is off.

// From the top layer down. Each uses only those after it.
#[cfg(feature = "s3")]
mod bucket;

mod sandbox;

mod database;
mod provider;

mod mount;

mod machine;

mod runtime;

mod wasi;

mod tape;

mod kernel;

mod vfs;

mod store;

mod error;
mod event;
mod file_id;
mod plumbing;

use plumbing::{is_default, lock, to_json};

#[cfg(feature = "s3")]
pub use bucket::{Bucket, BucketOptions};
pub use database::{Column, Database, Table};
pub use error::{Error, Result};
pub use event::Event;
pub use machine::{Cancellation, Difference, Limit, Limits, Verdict};
pub use mount::Mount;
#[cfg(feature = "http-providers")]
pub use provider::HttpProvider;
pub use provider::{Attributes, ComponentProvider, NewEntry, Provider, ProviderLimits, Refusal};
pub use runtime::Runtime;
pub use sandbox::{
    Archived, Change, ChangeKind, Checked, Collected, Command, Copied, Diff, DirectoryEntry,
    Exported, FileUse, Output, Overlay, Precompile, Replay, Reported, RunInfo, Running, Sandbox,
    Settled, Tool, ToolCall, Transfer, Undone,
};
pub use store::effects::Effect;
pub use store::history::PathWrite;
pub use store::upkeep::ArchivePolicy;
pub use store::{Pool, Selection, SqlValue, State};
