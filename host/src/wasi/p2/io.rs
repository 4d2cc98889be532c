//! `wasi:io`: streams and pollables.

use wasmtime::component::{ComponentType, Linker, Lower, Resource, WasmList};

use super::bounds::{Context, cut_pollables, piece};
use super::{Failure, Handle, functions, interface, nothing, resource, value};
use crate::kernel::{Call, MAX_TRANSFER, MAX_WAITS, Place, Read, Wait};
use crate::vfs::Errno;
use crate::wasi::Process;
use crate::wasi::gate::Writing;

pub(super) struct InputStream {
    pub handle: Handle,
    /// Where a file is read next.
    pub offset: Option<u64>,
}

pub(super) struct OutputStream {
    pub handle: Handle,
    pub place: Place,
}

pub(super) struct Pollable(pub Wait);

pub(super) struct IoError(pub Errno);

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    Failed(Resource<IoError>),
    #[component(name = "closed")]
    Closed,
}

type Input = Resource<InputStream>;
type Output = Resource<OutputStream>;

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut error = interface(linker, "io/error")?;
    resource::<IoError>(&mut error, "error", |_| None)?;
    functions! { error, value, p;
        "[method]error.to-debug-string" (this: Resource<IoError>) => p.resources.get(&this)?.0.message();
    }

    let mut poll = interface(linker, "io/poll")?;
    resource::<Pollable>(&mut poll, "pollable", |_| None)?;
    functions! { poll, value, p;
        "poll" (pollables: WasmList<Resource<Pollable>> as cut_pollables) => p.poll(&pollables, None).await?;
        "[method]pollable.ready" (this: Resource<Pollable>) => p.poll(&[this], Some(Wait::Sleep(0))).await?.contains(&0);
    }
    functions! { poll, nothing, p;
        "[method]pollable.block" (this: Resource<Pollable>) => drop(p.poll(&[this], None).await?);
    }

    let mut streams = interface(linker, "io/streams")?;
    resource::<InputStream>(&mut streams, "input-stream", |stream| Some(stream.handle))?;
    resource::<OutputStream>(&mut streams, "output-stream", |stream| Some(stream.handle))?;
    functions! { streams, value, p;
        "[method]input-stream.subscribe" (this: Input) =>
            p.hold(Pollable(Wait::Read(p.resources.get(&this)?.handle.fd)))?;
        "[method]output-stream.subscribe" (this: Output) =>
            p.hold(Pollable(Wait::Write(p.resources.get(&this)?.handle.fd)))?;
    }
    // A write is complete when it returns, so there is always room and never anything to flush.
    functions! { streams, stream_result, p;
        "[method]input-stream.read" (this: Input, len: u64) => p.read(&this, len, false).await?;
        "[method]input-stream.blocking-read" (this: Input, len: u64) => p.read(&this, len, true).await?;
        "[method]input-stream.skip" (this: Input, len: u64) => p.read(&this, len, false).await?.len() as u64;
        "[method]input-stream.blocking-skip" (this: Input, len: u64) =>
            p.read(&this, len, true).await?.len() as u64;
        "[method]output-stream.check-write" (_this: Output) => MAX_TRANSFER as u64;
        "[method]output-stream.flush" (_this: Output) => ();
        "[method]output-stream.blocking-flush" (_this: Output) => ();
        "[method]output-stream.write-zeroes" (this: Output, len: u64) => p.write(&this, &zeros(len)?).await?;
        "[method]output-stream.blocking-write-zeroes-and-flush" (this: Output, len: u64) =>
            p.write(&this, &zeros(len)?).await?;
        "[method]output-stream.splice" (this: Output, source: Input, len: u64) =>
            p.splice(&this, &source, len, false).await?;
        "[method]output-stream.blocking-splice" (this: Output, source: Input, len: u64) =>
            p.splice(&this, &source, len, true).await?;
    }
    for method in ["write", "blocking-write-and-flush"] {
        let name = format!("[method]output-stream.{method}");
        streams.func_wrap_async(&name, |mut store, (this, bytes): (Output, WasmList<u8>)| {
            Box::new(async move {
                let outcome = write_in_pieces(&mut store, this, bytes).await;
                stream_result(store.data_mut(), outcome)
            })
        })?;
    }
    Ok(())
}

async fn write_in_pieces(
    store: &mut Context<'_>,
    stream: Output,
    bytes: WasmList<u8>,
) -> Result<(), Failure> {
    for start in (0..bytes.len()).step_by(MAX_TRANSFER) {
        let piece = piece(store, &bytes, start, MAX_TRANSFER);
        store.data_mut().write(&stream, &piece).await?;
    }
    Ok(())
}

fn stream_result<T>(
    process: &mut Process,
    outcome: Result<T, Failure>,
) -> wasmtime::Result<(Result<T, StreamError>,)> {
    Ok((match outcome {
        Ok(value) => Ok(value),
        Err(Failure::Closed | Failure::Guest(Errno::BrokenPipe)) => Err(StreamError::Closed),
        Err(Failure::Guest(errno)) => {
            let error = process.hold(IoError(errno)).map_err(Failure::into_trap)?;
            Err(StreamError::Failed(error))
        }
        Err(Failure::Trap(error)) => return Err(error),
    },))
}

fn zeros(len: u64) -> Result<Vec<u8>, Failure> {
    if len > MAX_TRANSFER as u64 {
        return Err(Failure::trap(
            "a write of zeroes exceeds what check-write permits",
        ));
    }
    Ok(vec![0; len as usize])
}

/// How much of a guest's request one call serves.
pub(super) fn capped(len: u64) -> usize {
    len.min(MAX_TRANSFER as u64) as usize
}

impl Process {
    /// Returns the indexes of those that are ready.
    async fn poll(
        &mut self,
        pollables: &[Resource<Pollable>],
        also: Option<Wait>,
    ) -> Result<Vec<u32>, Failure> {
        if pollables.len() > MAX_WAITS {
            self.gate.refuse("sys.poll", None, Errno::Invalid).await;
            return Err(Failure::trap(&format!(
                "one poll may wait for at most {MAX_WAITS} pollables"
            )));
        }
        let wait = |pollable| Ok::<_, Failure>(self.resources.get::<Pollable>(pollable)?.0);
        let waits = pollables
            .iter()
            .map(wait)
            .chain(also.map(Ok))
            .collect::<Result<_, _>>()?;
        Ok(self
            .gate
            .poll(waits)
            .await?
            .iter()
            .map(|ready| ready.index as u32)
            .collect())
    }

    async fn read(&mut self, stream: &Input, len: u64, waits: bool) -> Result<Vec<u8>, Failure> {
        let InputStream { handle, offset } = self.resources.get_mut(stream)?;
        let read = Read {
            fd: handle.fd,
            len: capped(len),
            offset: *offset,
            until: None,
            nonblocking: !waits,
        };
        let mut data = self.gate.data(Call::Read(read)).await;
        // What was opened by a path such as /dev/stdin may be a pipe, which has no offsets.
        if matches!(data, Err(Errno::IllegalSeek)) {
            *offset = None;
            data = self
                .gate
                .data(Call::Read(Read {
                    offset: None,
                    ..read
                }))
                .await;
        }
        match data {
            Err(Errno::Again) => Ok(Vec::new()),
            Ok(data) if data.is_empty() && len > 0 => Err(Failure::Closed),
            data => {
                let bytes = data?.to_vec();
                *offset = offset.map(|offset| offset.saturating_add(bytes.len() as u64));
                Ok(bytes)
            }
        }
    }

    async fn write(&mut self, stream: &Output, bytes: &[u8]) -> Result<(), Failure> {
        let OutputStream { handle, place } = self.resources.get_mut(stream)?;
        let mut writing = Writing::new(handle.fd, *place);
        let mut written = self.gate.write_all(&mut writing, bytes).await;
        if written == Err(Errno::IllegalSeek) {
            writing.place = Place::Position;
            written = self.gate.write_all(&mut writing, bytes).await;
        }
        *place = writing.place;
        Ok(written?)
    }

    async fn splice(
        &mut self,
        stream: &Output,
        source: &Input,
        len: u64,
        waits: bool,
    ) -> Result<u64, Failure> {
        let bytes = self.read(source, len, waits).await?;
        self.write(stream, &bytes).await?;
        Ok(bytes.len() as u64)
    }
}
