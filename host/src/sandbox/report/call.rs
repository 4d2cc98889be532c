//! A row of the tape, read for the few fields that the report shows.

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::kernel::{Fd, Pid, Stream, Text};
use crate::store::Row;
use crate::tape::CALL_PREFIX;

pub(super) struct Call<'a> {
    /// Its place in the run, from 1, as `trace` numbers it.
    pub number: u64,
    /// Without `sys.`.
    pub name: &'a str,
    pub parameters: Parameters,
    pub error: Option<&'a str>,
    result: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    pub pid: Pid,
    pub fd: Option<Fd>,
    pub path: Option<String>,
    pub to: Option<String>,
    #[serde(rename = "as")]
    pub spelling: Option<String>,
    #[serde(alias = "prefix")]
    pub key: Option<String>,
    pub flags: String,
    pub stream: Option<Stream>,
    pub pipe: Option<u64>,
    pub argv: Vec<Text>,
    pub cause: String,
    #[serde(alias = "signal")]
    pub code: u32,
}

impl<'a> Call<'a> {
    pub fn read(number: u64, row: &Row<'a>) -> Result<Self> {
        Ok(Self {
            number,
            name: row.name.strip_prefix(CALL_PREFIX).unwrap_or(row.name),
            parameters: parse(row.parameters.unwrap_or_default())?,
            error: row.error,
            result: row.result.unwrap_or_default(),
        })
    }

    pub fn result<T: Deserialize<'a>>(&self) -> Result<T> {
        parse(self.result)
    }

    /// How many bytes a `read` or `write` moved, and 0 for any other call.
    pub fn bytes(&self) -> Result<u64> {
        #[derive(Deserialize)]
        struct Moved {
            #[serde(alias = "written")]
            len: u64,
        }
        match (self.name, self.error) {
            ("read" | "write", None) => self.result().map(|moved: Moved| moved.len),
            _ => Ok(0),
        }
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::damaged(format!("a call cannot be read: {error}")))
}
