//! A run's failed calls, with one entry for all that are alike.

use foldhash::HashMap;
use serde::Serialize;

use super::budget::Share;
use super::call::{Call, Parameters};
use super::text::cost;
use crate::kernel::{Pid, Stream};
use crate::vfs::Errno;

/// What an entry takes in JSON, without its subject.
const ENTRY_BYTES: usize = 128;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Kind {
    call: String,
    errno: String,
    subject: String,
}

#[derive(Serialize)]
struct Failure {
    #[serde(flatten)]
    kind: Kind,
    meaning: &'static str,
    count: u64,
    /// The number of the first such call, and who made it.
    first: u64,
    pid: Pid,
}

#[derive(Default, Serialize)]
pub(super) struct Failures {
    list: Vec<Failure>,
    /// Failed calls of kinds that there was no room for.
    pub left_out: u64,
    #[serde(skip)]
    index: HashMap<Kind, usize>,
}

impl Failures {
    pub fn note(&mut self, call: &Call, share: &mut Share) {
        let Some(errno) = call.error else { return };
        let kind = Kind {
            call: call.name.into(),
            errno: errno.into(),
            subject: subject(&call.parameters),
        };
        if let Some(&index) = self.index.get(&kind) {
            self.list[index].count += 1;
        } else if share.take(ENTRY_BYTES + cost(&kind.subject)) {
            self.index.insert(kind.clone(), self.list.len());
            self.list.push(Failure {
                kind,
                meaning: Errno::named(errno).map_or("", Errno::message),
                count: 1,
                first: call.number,
                pid: call.parameters.pid,
            });
        } else {
            self.left_out += 1;
        }
    }
}

/// What the call was about.
fn subject(parameters: &Parameters) -> String {
    let name = (parameters.path.as_ref())
        .or(parameters.spelling.as_ref())
        .or(parameters.key.as_ref());
    match (name, &parameters.to, parameters.stream, parameters.fd) {
        (Some(from), Some(to), ..) => format!("{from} → {to}"),
        (Some(name), ..) => name.clone(),
        (_, _, Some(Stream::Stdin), _) => "standard input".into(),
        (_, _, Some(Stream::Stdout), _) => "standard output".into(),
        (_, _, Some(Stream::Stderr), _) => "standard error".into(),
        _ if parameters.pipe.is_some() => "a pipe".into(),
        (.., Some(fd)) => format!("descriptor {fd}"),
        _ => String::new(),
    }
}
