//! Single files. Each request is a run, so it is on the tape and under the profile's rules.

use std::convert::identity;
use std::io::Cursor;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapebox::{Command, Output};

use super::Changed;
use crate::serve::call::{Call, QUOTA};
use crate::serve::failure::{Code, Failure, Result};
use crate::serve::reply::{Attachment, RUN_HEADER, Reply};

/// Makes the run, and fails unless it did its work.
fn perform(call: &Call, path: &str, make: impl FnMut() -> Command) -> Result<Output> {
    let (output, limit) = call.run(make, identity)?;
    let failure = match (limit, &output.reason, output.check_file(path)) {
        (_, _, Ok(())) => return Ok(output),
        (Some(QUOTA), ..) => Code::QuotaExceeded.because("the store's quota has no room for this"),
        (_, Some(reason), _) => Code::Stopped.because(format!("{path}: the run {reason}")),
        (_, _, Err(error)) => Failure::from(error),
    };
    Err(failure.in_run(output.run))
}

fn path_of(call: &Call) -> String {
    format!("/{}", call.parameter)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Part {
    /// Bytes to skip.
    #[serde(default)]
    offset: u64,
    /// Bytes to read at most. A file larger than the profile's `max-output` is read in parts.
    length: Option<u64>,
}

pub fn read(call: &Call, Query(Part { offset, length }): Query<Part>) -> Result<Attachment> {
    call.require_store()?;
    let path = path_of(call);
    let output = perform(call, &path, || match length {
        Some(length) => Command::read_file(&path, offset..offset.saturating_add(length)),
        None => Command::read_file(&path, offset..),
    })?;
    let mut reply = Reply::bytes(output.stdout)?;
    reply.headers.insert(RUN_HEADER, output.run.into());
    Ok(Attachment(reply))
}

pub fn write(call: &Call, contents: Bytes) -> Result<Json<Changed>> {
    let path = path_of(call);
    let command = || Command::write_file(&path, []).stdin(Cursor::new(contents.clone()));
    let run = perform(call, &path, command)?.run;
    Ok(Json(Changed { run }))
}

pub fn remove(call: &Call, (): ()) -> Result<Json<Changed>> {
    call.require_store()?;
    let path = path_of(call);
    let run = perform(call, &path, || Command::remove_file(&path))?.run;
    Ok(Json(Changed { run }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Directory {
    /// The directory: `/` by default.
    #[serde(default)]
    path: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    /// The run that made the list.
    run: u64,
    /// By name.
    entries: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    name: String,
    kind: Kind,
    size: u64,
    /// The permission bits.
    mode: u32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    File,
    Directory,
    Link,
    Other,
}

pub fn list(call: &Call, Query(directory): Query<Directory>) -> Result<Json<Listing>> {
    call.require_store()?;
    let path = format!("/{}", directory.path.trim_start_matches('/'));
    let output = perform(call, &path, || Command::list_directory(&path))?;
    let entries = output.entries(&path)?.into_iter().map(|entry| Entry {
        kind: match () {
            () if entry.is_file() => Kind::File,
            () if entry.is_directory() => Kind::Directory,
            () if entry.is_link() => Kind::Link,
            () => Kind::Other,
        },
        size: entry.size,
        mode: entry.mode & 0o7777,
        name: entry.name,
    });
    Ok(Json(Listing {
        run: output.run,
        entries: entries.collect(),
    }))
}
