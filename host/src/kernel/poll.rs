//! Waiting for clocks and descriptors.

use std::time::{Duration, Instant};

use super::descriptors::Object;
use super::{Attempt, Blocked, Fd, Kernel, MAX_TRANSFER, Ready, Reply, Wait};
use crate::error::Result;
use crate::vfs::{Errno, require};

impl Kernel<'_> {
    pub(super) fn poll(&mut self, waits: &[Wait], since: Instant) -> Attempt {
        require(!waits.is_empty(), Errno::Invalid)?;
        let mut ready = Vec::new();
        let mut blocked = Blocked::default();
        for (index, &wait) in waits.iter().enumerate() {
            let outcome = match wait {
                Wait::Sleep(nanoseconds) => after(since, nanoseconds).map(|()| Ready::default()),
                Wait::Until(clock, time) => match time.saturating_sub(self.time(clock)) {
                    0 => Ok(Ready::default()),
                    left => Err(blocked_for(Instant::now(), left)),
                },
                Wait::Read(fd) => self.readiness(fd, true)?,
                Wait::Write(fd) => self.readiness(fd, false)?,
            };
            match outcome {
                Ok(event) => ready.push(Ready { index, ..event }),
                Err(reason) => blocked = blocked.or(reason),
            }
        }
        Ok(if ready.is_empty() {
            Err(blocked)
        } else {
            Ok(Reply::Ready(ready))
        })
    }

    fn readiness(&mut self, fd: Fd, reads: bool) -> Result<Result<Ready, Blocked>> {
        let open = self
            .current
            .descriptors
            .get(fd)
            .ok()
            .map(|shared| shared.borrow());
        let Some(open) = open.filter(|open| if reads { open.read } else { open.write }) else {
            return Ok(Ok(Ready {
                invalid: true,
                ..Ready::default()
            }));
        };
        let ready = |bytes: usize, hangup| Ready {
            bytes: bytes as u64,
            hangup,
            ..Ready::default()
        };
        Ok(match &open.object {
            Object::File(file) if reads => {
                let left = self
                    .vfs
                    .inode(file.node)?
                    .size
                    .saturating_sub(open.position);
                Ok(ready(left as usize, false))
            }
            Object::Stream(_) if reads => {
                let unread = self.stdio.unread().ok_or(Blocked::ON_HOST);
                unread.map(|bytes| ready(bytes, bytes == 0))
            }
            Object::Stream(_) if !self.stdio.has_room() => Err(Blocked::ON_HOST),
            Object::Pipe(pipe) => {
                let pipe = pipe.borrow();
                let (bytes, hangup) = match reads {
                    true => (pipe.unread(), !pipe.has_writer()),
                    false => (pipe.room_for(MAX_TRANSFER).unwrap_or(0), !pipe.has_reader()),
                };
                (bytes > 0 || hangup)
                    .then(|| ready(bytes, hangup))
                    .ok_or(Blocked::default())
            }
            _ => Ok(ready(0, false)),
        })
    }
}

/// Succeeds once `nanoseconds` have passed since `start`.
pub(super) fn after(start: Instant, nanoseconds: u64) -> Result<(), Blocked> {
    if start.elapsed() >= Duration::from_nanos(nanoseconds) {
        return Ok(());
    }
    Err(blocked_for(start, nanoseconds))
}

fn blocked_for(start: Instant, nanoseconds: u64) -> Blocked {
    Blocked {
        // 584 years at most, which an `Instant` can hold.
        until: start.checked_add(Duration::from_nanos(nanoseconds)),
        on_host: false,
    }
}
