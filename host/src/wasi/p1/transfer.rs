//! Reads and writes, through a guest's lists of buffers.

use std::collections::VecDeque;
use std::ops::Range;

use super::Outcome;
use crate::kernel::{Call, Fd, MAX_TRANSFER, Place, Read};
use crate::vfs::{Errno, require};
use crate::wasi::caller::Caller;
use crate::wasi::gate::Writing;

/// Linux's limits on a list of buffers, and on what one call moves.
const MAX_BUFFERS: u32 = 1024;
const MAX_TOTAL: usize = 0x7fff_f000;

/// The parts of a guest's buffers that have yet to be moved.
struct Buffers {
    spans: VecDeque<Range<usize>>,
    left: usize,
}

impl Buffers {
    fn new(caller: &Caller, vectors: u32, count: u32) -> Result<Self, Errno> {
        require(count <= MAX_BUFFERS, Errno::Invalid)?;
        let vectors = caller.pairs(vectors, count)?.filter(|&(_, len)| len > 0);
        let spans: VecDeque<_> = vectors
            .map(|(start, len)| caller.span(start, len))
            .collect::<Result<_, _>>()?;
        let left = spans.iter().map(Range::len).sum::<usize>().min(MAX_TOTAL);
        Ok(Self { spans, left })
    }

    fn gather(&self, caller: &Caller, most: usize) -> Vec<u8> {
        let wanted = self.left.min(most);
        let mut bytes = Vec::with_capacity(wanted);
        for span in &self.spans {
            let buffer = &caller.memory()[span.clone()];
            bytes.extend_from_slice(&buffer[..buffer.len().min(wanted - bytes.len())]);
        }
        bytes
    }

    fn scatter(&mut self, caller: &mut Caller, mut bytes: &[u8]) {
        while let Some(span) = self.spans.front().filter(|_| !bytes.is_empty()) {
            let count = caller.fill(span.clone(), bytes);
            bytes = &bytes[count..];
            self.advance(count);
        }
    }

    fn advance(&mut self, mut count: usize) {
        self.left = self.left.saturating_sub(count);
        while let Some(span) = self.spans.front_mut() {
            if count < span.len() {
                span.start += count;
                return;
            }
            count -= span.len();
            self.spans.pop_front();
        }
    }
}

pub(super) async fn fd_read(
    caller: &mut Caller<'_>,
    fd: Fd,
    vectors: u32,
    count: u32,
    out: u32,
) -> Outcome {
    read(caller, fd, Buffers::new(caller, vectors, count)?, None, out).await
}

pub(super) async fn fd_pread(
    caller: &mut Caller<'_>,
    fd: Fd,
    vectors: u32,
    count: u32,
    offset: u64,
    out: u32,
) -> Outcome {
    read(
        caller,
        fd,
        Buffers::new(caller, vectors, count)?,
        Some(offset),
        out,
    )
    .await
}

pub(super) async fn fd_write(
    caller: &mut Caller<'_>,
    fd: Fd,
    vectors: u32,
    count: u32,
    out: u32,
) -> Outcome {
    write(
        caller,
        fd,
        Buffers::new(caller, vectors, count)?,
        Place::Position,
        out,
    )
    .await
}

pub(super) async fn fd_pwrite(
    caller: &mut Caller<'_>,
    fd: Fd,
    vectors: u32,
    count: u32,
    offset: u64,
    out: u32,
) -> Outcome {
    write(
        caller,
        fd,
        Buffers::new(caller, vectors, count)?,
        Place::Offset(offset),
        out,
    )
    .await
}

/// Programs expect a file to fill their buffer, however large. Only a file or a device gives a
/// whole `MAX_TRANSFER`, and neither makes the next call wait.
async fn read(
    caller: &mut Caller<'_>,
    fd: Fd,
    mut buffers: Buffers,
    offset: Option<u64>,
    out: u32,
) -> Outcome {
    let out = caller.span(out, 4u32)?;
    let total = buffers.left;
    loop {
        let offset = offset.map(|offset| offset.saturating_add((total - buffers.left) as u64));
        let read = Read {
            fd,
            len: buffers.left.min(MAX_TRANSFER),
            offset,
            ..Read::default()
        };
        let data = caller.gate().data(Call::Read(read)).await?;
        data.slices()
            .for_each(|slice| buffers.scatter(caller, slice));
        if data.len < MAX_TRANSFER || buffers.left == 0 {
            caller.fill(out, &(total - buffers.left).to_le_bytes());
            return Ok(());
        }
    }
}

/// As on Linux, a write goes on until all is written, and an error after some of it is a short count.
async fn write(
    caller: &mut Caller<'_>,
    fd: Fd,
    mut buffers: Buffers,
    place: Place,
    out: u32,
) -> Outcome {
    let out = caller.span(out, 4u32)?;
    let (total, mut writing) = (buffers.left, Writing::new(fd, place));
    loop {
        let bytes = buffers.gather(caller, writing.most);
        match caller.gate().write(&mut writing, bytes).await {
            Ok(count) => buffers.advance(count),
            Err(errno) if buffers.left == total => return Err(errno),
            Err(_) => break,
        }
        if buffers.left == 0 {
            break;
        }
    }
    caller.fill(out, &(total - buffers.left).to_le_bytes());
    Ok(())
}
