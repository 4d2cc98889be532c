//! `tape_effects`: what runs did outside the store.

use std::fmt;

use rusqlite::params;

use super::{Db, Journal};
use crate::error::Result;

pub(super) const TABLE: (&str, &str) = (
    "tape_effects",
    "run INTEGER NOT NULL, number INTEGER NOT NULL, pid INTEGER, action TEXT NOT NULL, \
     path TEXT NOT NULL, key TEXT, data BLOB, outcome TEXT, message TEXT, \
     PRIMARY KEY (run, number)",
);

/// A change that a run made outside the store, where [`Sandbox::undo`](crate::Sandbox::undo) does
/// not reach.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// The run that made it.
    pub run: u64,
    /// `write`, `create` or `remove` at a provider, or `apply` on the host.
    pub action: String,
    /// The file, as a path of the store.
    pub path: String,
    /// The idempotency key that a provider was given.
    pub key: Option<String>,
    /// False if no answer was recorded, so that the change may or may not have been made.
    pub confirmed: bool,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "run {}: {} {}", self.run, self.action, self.path)?;
        if let Some(key) = &self.key {
            write!(f, " (key {key})")?;
        }
        match self.confirmed {
            true => Ok(()),
            false => f.write_str(", which may or may not have happened"),
        }
    }
}

/// A change that is about to be sent to a provider.
pub(crate) struct Intent<'a> {
    pub pid: u32,
    pub action: &'static str,
    pub path: &'a str,
    pub key: &'a str,
    pub contents: Option<&'a [u8]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Done,
    Refused,
    /// The provider failed, before or after it made the change.
    Unknown,
}

const NEXT_NUMBER: &str = "(SELECT coalesce(max(number), 0) + 1 FROM tape_effects WHERE run = ?1)";

impl Journal<'_> {
    /// Notes that the run has written `path` to the host, or removed it there.
    pub fn note_applied(self, path: &str) -> Result<()> {
        let sql = format!(
            "INSERT INTO tape_effects (run, number, action, path, outcome)
             VALUES (?1, {NEXT_NUMBER}, 'apply', ?2, 'done')"
        );
        self.db.execute(&sql, params![self.run, path]).map(drop)
    }

    pub fn note_intent(self, intent: &Intent) -> Result<()> {
        let saved = intent.contents.map(|bytes| self.db.save_payload(bytes));
        let data = saved.transpose()?.map(|(_, hash)| hash);
        let sql = format!(
            "INSERT INTO tape_effects (run, number, pid, action, path, key, data)
             VALUES (?1, {NEXT_NUMBER}, ?2, ?3, ?4, ?5, ?6)"
        );
        let Intent {
            pid,
            action,
            path,
            key,
            ..
        } = intent;
        let values = params![self.run, pid, action, path, key, data];
        self.db.execute(&sql, values).map(drop)
    }

    /// Notes what came of the last intent.
    pub fn note_outcome(self, outcome: Outcome, message: Option<&str>) -> Result<()> {
        let outcome = match outcome {
            Outcome::Done => Some("done"),
            Outcome::Refused => Some("refused"),
            Outcome::Unknown => None,
        };
        let sql = format!(
            "UPDATE tape_effects SET outcome = ?2, message = ?3
             WHERE run = ?1 AND number = {NEXT_NUMBER} - 1"
        );
        (self.db.execute(&sql, params![self.run, outcome, message])).map(drop)
    }
}

impl Db {
    /// A run's effects in order, without those that were refused.
    pub fn effects_of(&self, run: u64) -> Result<Vec<Effect>> {
        let sql = "SELECT action, path, key, outcome NOT NULL FROM tape_effects
                   WHERE run = ? AND outcome IS NOT 'refused' ORDER BY number";
        self.rows(sql, [run], |row| {
            let (action, path, key, confirmed) = row.try_into()?;
            Ok(Effect {
                run,
                action,
                path,
                key,
                confirmed,
            })
        })
    }
}
