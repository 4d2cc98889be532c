//! A guest's only way out: it leaves a call here and is suspended until the answer arrives.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;

use super::guest::Snapshot;
use crate::kernel::{
    Answer, Call, Description, Fd, MAX_TRANSFER, Place, Ready, Reply, Subject, Text, Wait,
};
use crate::store::{Data, Entry};
use crate::vfs::{Errno, Stat};

/// After a short write, the next is likely to be short too, and each is copied whole.
const WRITE_AFTER_SHORT: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Mailbox {
    pub call: Option<Call>,
    pub answer: Option<Answer>,
    /// The memory that goes with a call to fork.
    pub snapshot: Option<Snapshot>,
    /// How much of the guest's fuel the run's account has been told of.
    pub fuel_counted: u64,
}

#[derive(Clone, Default)]
pub(super) struct Gate {
    mailbox: Arc<Mutex<Mailbox>>,
    /// How the last call failed, if it did.
    pub last_failure: Option<Errno>,
}

/// Makes a call whose reply must match the pattern. Only a damaged tape gives another.
macro_rules! ask {
    ($gate:expr, $call:expr, $pattern:pat => $value:expr) => {
        match $gate.call($call).await {
            Ok($pattern) => Ok($value),
            Ok(_) => Err($crate::vfs::Errno::Io),
            Err(errno) => Err(errno),
        }
    };
}
pub(super) use ask;

impl Gate {
    pub fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        crate::lock(&self.mailbox)
    }

    pub async fn call(&mut self, call: Call) -> Answer {
        self.mailbox().call = Some(call);
        let answer = poll_fn(|_| {
            self.mailbox()
                .answer
                .take()
                .map_or(Poll::Pending, Poll::Ready)
        })
        .await;
        self.last_failure = answer.as_ref().err().copied();
        answer
    }

    /// Makes a call that only succeeds or fails.
    pub async fn perform(&mut self, call: Call) -> Result<(), Errno> {
        self.call(call).await.map(drop)
    }

    /// Puts a failure on the tape that arose before, or instead of, a call.
    pub async fn refuse(&mut self, name: &'static str, fd: Option<Fd>, errno: Errno) -> Errno {
        self.call(Call::Refused { name, fd, errno })
            .await
            .err()
            .unwrap_or(errno)
    }

    pub async fn data(&mut self, call: Call) -> Result<Data, Errno> {
        ask!(self, call, Reply::Data(data) => data)
    }

    pub async fn strings(&mut self, call: Call) -> Result<Vec<Text>, Errno> {
        ask!(self, call, Reply::Strings(strings) => strings)
    }

    pub async fn path(&mut self, call: Call) -> Result<String, Errno> {
        ask!(self, call, Reply::Path(path) => path)
    }

    pub async fn time(&mut self, call: Call) -> Result<u64, Errno> {
        ask!(self, call, Reply::Time(time) => time)
    }

    pub async fn fd(&mut self, call: Call) -> Result<Fd, Errno> {
        ask!(self, call, Reply::Fd(fd) => fd)
    }

    pub async fn stat(&mut self, subject: Subject) -> Result<Stat, Errno> {
        ask!(self, Call::Stat(subject), Reply::Stat(stat) => stat)
    }

    pub async fn describe(&mut self, fd: Fd) -> Result<Description, Errno> {
        ask!(self, Call::Describe(fd), Reply::Description(description) => description)
    }

    pub async fn entries(&mut self, fd: Fd, cookie: u64, room: usize) -> Result<Vec<Entry>, Errno> {
        ask!(self, Call::ReadDirectory { fd, cookie, room }, Reply::Entries(entries) => entries)
    }

    pub async fn poll(&mut self, waits: Vec<Wait>) -> Result<Vec<Ready>, Errno> {
        let count = waits.len();
        let mut ready = ask!(self, Call::Poll(waits), Reply::Ready(ready) => ready)?;
        ready.retain(|event| event.index < count);
        ready.truncate(count);
        Ok(ready)
    }

    pub async fn write_all(
        &mut self,
        writing: &mut Writing,
        mut bytes: &[u8],
    ) -> Result<(), Errno> {
        while !bytes.is_empty() {
            let part = bytes[..bytes.len().min(writing.most)].to_vec();
            bytes = &bytes[self.write(writing, part).await?..];
        }
        Ok(())
    }

    /// One call of a write that may need several. Returns how much of `bytes` went.
    pub async fn write(&mut self, writing: &mut Writing, bytes: Vec<u8>) -> Result<usize, Errno> {
        let (fd, place, offered) = (writing.fd, writing.place, bytes.len());
        let count = ask!(self, Call::Write { fd, place, bytes }, Reply::Written(count) => count)?;
        if count > offered || (count == 0 && offered > 0) {
            return Err(Errno::Io);
        }
        if let Place::Offset(offset) = &mut writing.place {
            *offset = offset.saturating_add(count as u64);
        }
        if count < offered {
            writing.most = WRITE_AFTER_SHORT;
        }
        Ok(count)
    }
}

/// A write in progress.
pub(super) struct Writing {
    fd: Fd,
    pub place: Place,
    /// How much to offer in the next call.
    pub most: usize,
}

impl Writing {
    pub fn new(fd: Fd, place: Place) -> Self {
        Self {
            fd,
            place,
            most: MAX_TRANSFER,
        }
    }
}
