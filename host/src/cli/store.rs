//! The commands that work on a store without running wasm.

use std::io;
use std::path::PathBuf;

use anyhow::Context;
use indicatif::BinaryBytes;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tapebox::{Copied, Sandbox, SqlValue, Transfer};

use crate::arguments::{KvAction, ToolAction};
use crate::console::{self, Listing, count};
use crate::run::read_program;

/// The answer "no", as distinct from a failure.
const NO: u8 = 1;

fn transfer(host: PathBuf, path: String, delete: bool) -> Transfer {
    let transfer = Transfer::new(host, path);
    if delete { transfer.delete() } else { transfer }
}

pub fn put(sandbox: &Sandbox, host: PathBuf, path: String, delete: bool) -> anyhow::Result<u8> {
    Ok(summarize(sandbox.put(&transfer(host, path, delete))?))
}

pub fn get(sandbox: &Sandbox, host: PathBuf, path: String, delete: bool) -> anyhow::Result<u8> {
    Ok(summarize(sandbox.get(&transfer(host, path, delete))?))
}

fn summarize(copied: Copied) -> u8 {
    if io::IsTerminal::is_terminal(&io::stderr()) {
        console::say(format_args!(
            "copied {}, {}",
            count(copied.files, "file"),
            BinaryBytes(copied.bytes)
        ));
    }
    0
}

pub fn tool(sandbox: &Sandbox, action: ToolAction) -> anyhow::Result<u8> {
    match action {
        ToolAction::Add { name, file } => sandbox.add_tool(&name, &read_program(&file)?)?,
        ToolAction::Remove { name } => sandbox.remove_tool(&name)?,
        ToolAction::List { all, json } => {
            let tools = sandbox
                .tools()?
                .into_iter()
                .filter(|tool| all || !tool.bundled);
            return Listing::new().all(tools.map(|tool| {
                match json {
                    true => {
                        json!({ "name": tool.name, "hash": tool.hash, "bundled": tool.bundled })
                            .to_string()
                    }
                    false => tool.name,
                }
            }));
        }
    };
    Ok(0)
}

pub fn kv(sandbox: &Sandbox, action: KvAction) -> anyhow::Result<u8> {
    let missing = |key| {
        console::say(format_args!("there is no key {key:?}"));
        Ok(NO)
    };
    let mut listing = Listing::new();
    match action {
        KvAction::Get { key } => match sandbox.kv_get(&key)? {
            Some(value) => drop(listing.data(&value)),
            None => return missing(key),
        },
        KvAction::Set { key, value } => {
            let value = if value == "-" {
                io::read_to_string(io::stdin())?
            } else {
                value
            };
            sandbox.kv_set(&key, value.trim_start_matches('\u{feff}').trim_ascii())?;
        }
        KvAction::Delete { key } if sandbox.kv_delete(&key)?.is_none() => return missing(key),
        KvAction::Delete { .. } => {}
        KvAction::List { prefix, json } => {
            let pairs = sandbox.kv_list(&prefix)?;
            for (key, value) in pairs.iter().filter(|_| json) {
                serde_json::from_str::<&RawValue>(value)
                    .with_context(|| format!("the value of the key {key:?} is not JSON"))?;
            }
            // The value stays text, since parsing it would round its large numbers.
            return listing.all(pairs.into_iter().map(|(key, value)| match json {
                true => format!(
                    r#"{{"key":{},"value":{}}}"#,
                    json!(key),
                    value.replace(['\n', '\r', '\t'], " ")
                ),
                false => key,
            }));
        }
    }
    listing.finish()
}

pub fn sql(sandbox: &Sandbox, query: &str, mut header: bool, json: bool) -> anyhow::Result<u8> {
    let mut listing = Listing::new();
    sandbox.sql(query, |columns, values| {
        let values = values.iter().map(as_json);
        if json {
            // Not a map, which would lose columns that share a name.
            let fields: Vec<_> = columns
                .iter()
                .zip(values)
                .map(|(name, value)| format!("{}:{value}", json!(name)))
                .collect();
            return listing.line(format_args!("{{{}}}", fields.join(",")));
        }
        if std::mem::take(&mut header) {
            listing.data(&columns.join("|"))?;
        }
        let texts = values.map(|value| match value {
            Value::Null => String::new(),
            Value::String(text) => text,
            number => number.to_string(),
        });
        listing.data(&texts.collect::<Vec<_>>().join("|"))
    })?;
    listing.finish()
}

fn as_json(value: &SqlValue) -> Value {
    match value {
        SqlValue::Integer(number) => json!(number),
        SqlValue::Real(number) if number.is_finite() => json!(number),
        SqlValue::Real(infinite) => json!(infinite.to_string()),
        SqlValue::Text(text) => json!(text),
        SqlValue::Blob(bytes) => json!(hex::encode(bytes)),
        _ => Value::Null,
    }
}

pub fn check(sandbox: &Sandbox) -> anyhow::Result<u8> {
    let report = sandbox.check()?;
    if !report.problems.is_empty() {
        // A reader that leaves early must not turn the status into success.
        let _ = Listing::new().all(&report.problems);
        console::say(format_args!(
            "the store has {}",
            count(report.problems.len() as u64, "problem")
        ));
        return Ok(NO);
    }
    let counts = [
        (report.runs, "run"),
        (report.calls, "call"),
        (report.payloads, "payload"),
    ];
    let summary = format!(
        "ok: {}",
        counts.map(|(number, noun)| count(number, noun)).join(", ")
    );
    Listing::new().all(
        [summary]
            .into_iter()
            .chain(report.head.map(|head| format!("head: {head}"))),
    )
}
