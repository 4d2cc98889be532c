//! What runs changed, going back on it, and the store as a whole.

use std::fs::File;
use std::io::{self, ErrorKind, Write};

use axum::Json;
use axum::extract::Query;
use axum::http::{HeaderValue, header};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapebox::{Diff, Error, Selection};

use crate::serve::call::Call;
use crate::serve::failure::{Code, Result};
use crate::serve::reply::{Attachment, Reply, spool};
use crate::values;

/// The runs that the path names. There is at least one.
fn named_runs(call: &Call) -> Result<Selection> {
    let runs = values::runs(&call.parameter).map_err(|hint| Code::InvalidRequest.because(hint))?;
    let selection = Selection::default().ids(runs.ids());
    match call.read(|sandbox| sandbox.runs(&selection.clone().last(1)))?[..] {
        [] => Err(Code::NoSuchRun.because(format!("the store has no run {}", call.parameter))),
        _ => Ok(selection),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiffQuery {
    /// Only changes to this file, or below this directory.
    path: Option<String>,
}

pub fn diff(call: &Call, Query(query): Query<DiffQuery>) -> Result<Attachment> {
    let diff = (query.path.iter()).fold(Diff::new(named_runs(call)?), |diff, path| diff.path(path));
    let room = call.profile.max_output();
    let mut out = Bounded(spool(), room);
    let fits = call.read(|sandbox| match sandbox.diff(&diff, &mut out) {
        Err(Error::Host { cause, .. }) if cause.kind() == ErrorKind::FileTooLarge => Ok(false),
        written => written.map(|()| true),
    })?;
    if !fits {
        return Err(Code::Stopped.because(format!(
            "the patch has more than {room} bytes (max-output); ask for fewer runs or for a path"
        )));
    }
    Reply::spooled(out.0).map(Attachment)
}

/// A writer, and the bytes that it still takes.
struct Bounded<W>(W, u64);

impl<W: Write> Write for Bounded<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1 = (self.1.checked_sub(bytes.len() as u64)).ok_or(ErrorKind::FileTooLarge)?;
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Undone {
    /// The new run, which can be undone in turn.
    run: u64,
    /// The runs that it reverted, oldest first.
    reverted: Vec<u64>,
    /// What those runs did outside the store, which stands.
    effects: Vec<Effect>,
}

#[derive(Serialize, JsonSchema)]
struct Effect {
    run: u64,
    /// `write`, `create` or `remove` at a provider, or `apply` on the host.
    action: String,
    path: String,
    /// The idempotency key that the provider was given.
    key: Option<String>,
    /// False if it may or may not have happened.
    confirmed: bool,
}

pub fn undo(call: &Call, (): ()) -> Result<Json<Undone>> {
    let selection = named_runs(call)?;
    let undone = call.write(|sandbox, _| sandbox.undo(&selection))?;
    let effects = undone.effects.into_iter().map(|effect| Effect {
        run: effect.run,
        action: effect.action,
        path: effect.path,
        key: effect.key,
        confirmed: effect.confirmed,
    });
    Ok(Json(Undone {
        run: undone.run,
        reverted: undone.reverted,
        effects: effects.collect(),
    }))
}

pub fn download(call: &Call, (): ()) -> Result<Attachment> {
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("store.db");
    call.read(|sandbox| sandbox.fork(&copy).map(drop))?;
    let mut reply = Reply::file(File::open(copy)?)?;
    let disposition = format!("attachment; filename=\"{}.db\"", call.store);
    let disposition = HeaderValue::try_from(disposition).expect("a store's name is plain");
    (reply.headers).insert(header::CONTENT_DISPOSITION, disposition);
    Ok(Attachment(reply))
}
