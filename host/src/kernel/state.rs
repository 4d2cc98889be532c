//! What outlasts a run besides files: keys, and a session's shell state.

use serde::de::IgnoredAny;

use super::growth::ELEMENT_BYTES;
use super::{FIRST_PID, Holder, Kernel, Reply, Text};
use crate::error::Result;
use crate::store::{Data, Db};
use crate::vfs::{Errno, Fallible, require};

/// What the last shell of a session left behind.
#[derive(Default)]
pub(crate) struct Session {
    pub directory: Option<String>,
    state: Vec<u8>,
    /// The variables that this run was given explicitly.
    pub overrides: Vec<Text>,
}

impl Session {
    pub fn load(db: &Db, name: &str) -> Result<Self> {
        let Some(hash) = db.shell_state(name)? else {
            return Ok(Self::default());
        };
        let saved = db.load_payload_by_hash(&hash)?;
        let mut parts = saved.splitn(2, |&byte| byte == 0);
        Ok(Self {
            directory: parts
                .next()
                .map(|path| String::from_utf8_lossy(path).into_owned()),
            state: parts.next().unwrap_or_default().to_vec(),
            overrides: Vec::new(),
        })
    }
}

/// Deeper JSON is more than SQLite's JSON functions take.
const MAX_JSON_DEPTH: usize = 1000;
/// The journal has a value as a string in JSON, where one byte may become six.
const JSON_ESCAPE: u64 = 6;

pub(crate) fn check_json(text: &str) -> Result<(), String> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| error.to_string())?;
    let (mut bytes, mut depth, mut in_string) = (text.bytes(), 0, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        if depth > MAX_JSON_DEPTH {
            return Err(format!("it is nested more than {MAX_JSON_DEPTH} deep"));
        }
    }
    Ok(())
}

impl Kernel<'_> {
    fn own_session(&self) -> Option<&Session> {
        self.session
            .as_ref()
            .filter(|_| self.current.pid == FIRST_PID)
    }

    pub(super) fn load_session(&self) -> Reply {
        let state = |session: &Session| Reply::Data(Data::new(session.state.clone()));
        self.own_session().map_or(Reply::Done, state)
    }

    pub(super) fn session_overrides(&self) -> Reply {
        Reply::Strings(
            self.own_session()
                .map_or_else(Vec::new, |session| session.overrides.clone()),
        )
    }

    pub(super) fn save_session(&mut self, directory: &str, state: &[u8]) -> Fallible<()> {
        if self.own_session().is_none() {
            return Ok(());
        }
        require(!directory.contains('\0'), Errno::Invalid)?;
        self.require_store(state.len() as u64)?;
        self.growth.add(state.len() as u64);
        let db = self.journal.db;
        let (_, hash) = db.save_payload(&[directory.as_bytes(), b"\0", state].concat())?;
        db.set_shell_state(self.journal.run, &hash)?;
        Ok(())
    }

    /// Keys belong to the whole store, so only a run that sees all of it has them.
    fn require_keys(&self) -> Result<(), Errno> {
        require(
            self.has_files && self.vfs.root().path.is_empty(),
            Errno::Access,
        )
    }

    pub(super) fn get_key(&self, key: &str) -> Fallible<Reply> {
        self.require_keys()?;
        let value = self.journal.db.key(key)?.ok_or(Errno::NoEntry)?;
        Ok(Reply::Data(Data::new(value.into_bytes())))
    }

    pub(super) fn set_key(&mut self, key: &str, value: Option<&str>) -> Fallible<()> {
        self.require_keys()?;
        require(
            value.is_none_or(|json| check_json(json).is_ok()),
            Errno::Invalid,
        )?;
        let old = self.journal.db.key(key)?.map_or(0, |old| old.len());
        let bytes = (2 * key.len() + old + value.map_or(0, str::len)) as u64;
        self.require_store(bytes)?;
        self.growth.add(JSON_ESCAPE * bytes);
        let existed = self.journal.set_value(key, value)?;
        Ok(require(existed || value.is_some(), Errno::NoEntry)?)
    }

    pub(super) fn find_keys(&self, prefix: &str) -> Fallible<Reply> {
        self.require_keys()?;
        let room = self.account.room(Holder::Host);
        let keys = self.journal.db.key_names(prefix, 2 * ELEMENT_BYTES, room)?;
        let keys = keys.ok_or_else(|| self.out_of_memory())?.into_iter();
        Ok(Reply::Strings(keys.map(|key| Text(key.into())).collect()))
    }
}
