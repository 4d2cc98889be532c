//! The routes.

mod files;
mod history;
mod listings;
mod replay;
mod runs;
mod service;
mod tools;

use std::sync::LazyLock;

use axum::http::Method;
use schemars::JsonSchema;
use serde::Serialize;

use super::admission::Lane::{Read, Write};
use super::route::Access::{Admin, Anyone, ChangeAll, SeeAll, Token};
use super::route::Route;

/// A change that was made.
#[derive(Serialize, JsonSchema)]
pub struct Changed {
    /// The run that made it, which can be undone.
    run: u64,
}

#[rustfmt::skip]
pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| vec![
    Route::new("run", Method::POST, "/runs", Token, runs::run,
        "Runs a bash script, and creates the store if need be").on_store(Write).with_key(),

    Route::new("list_files", Method::GET, "/files", Token, files::list,
        "Lists a directory, as a run").on_store(Write),
    Route::new("read_file", Method::GET, "/files/{*path}", Token, files::read,
        "Reads a file, as a run").on_store(Write),
    Route::new("write_file", Method::PUT, "/files/{*path}", Token, files::write,
        "Writes a file, and creates its parents and the store if need be").on_store(Write).with_key(),
    Route::new("remove_file", Method::DELETE, "/files/{*path}", Token, files::remove,
        "Removes a file, a link or an empty directory").on_store(Write).with_key(),

    Route::new("list_tools", Method::GET, "/tools", SeeAll, tools::list,
        "Lists the bundled and added tools").on_store(Read),
    Route::new("add_tool", Method::PUT, "/tools/{tool}", Admin, tools::add,
        "Keeps a wasm program in the store, as a command").on_store(Write),
    Route::new("remove_tool", Method::DELETE, "/tools/{tool}", Admin, tools::remove,
        "Removes an added tool").on_store(Write),

    Route::new("log", Method::GET, "/log", SeeAll, listings::log,
        "Lists the newest runs").on_store(Read),
    Route::new("trace", Method::GET, "/runs/{run}/trace", SeeAll, listings::trace,
        "Lists a run's system calls").on_store(Read),
    Route::new("diff", Method::GET, "/runs/{run}/diff", SeeAll, history::diff,
        "Gives what runs changed, as a patch for git apply").on_store(Read),
    Route::new("undo", Method::POST, "/runs/{run}/undo", ChangeAll, history::undo,
        "Reverts runs, as a new run").on_store(Write),
    Route::new("replay", Method::POST, "/runs/{run}/replay", SeeAll, replay::replay,
        "Executes a run again from its tape alone, and changes nothing").on_store(Read),
    Route::new("download", Method::GET, "/download", SeeAll, history::download,
        "Gives the store as one SQLite file").on_store(Read),

    Route::new("issue_token", Method::POST, "/v1/tokens", Admin, service::issue_token,
        "Issues a token for one store and one profile"),
    Route::new("health", Method::GET, "/health", Anyone, service::health,
        "Says that the server takes requests"),
    Route::new("metrics", Method::GET, "/metrics", Admin, service::metrics,
        "Gives metrics for Prometheus"),
    Route::new("openapi", Method::GET, "/openapi.json", Token, service::openapi,
        "Gives this description"),
]);
