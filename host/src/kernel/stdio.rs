//! The run's standard streams. Threads move their bytes, so that a slow peer on the host holds up
//! neither the other processes nor the time limit.

use std::io::{self, ErrorKind, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use super::{Budget, Stream};
use crate::store::Data;
use crate::vfs::Errno;

pub(crate) type Source = Box<dyn Read + Send>;
pub(crate) type Sink = Box<dyn Write + Send>;

const READ_BYTES: usize = 64 << 10;
/// Writers wait while this much is undelivered.
const BACKLOG_BYTES: usize = 256 << 10;
/// After a small delivery, the time for more writes to gather. Waking the thread for each would
/// cost more than the call itself.
const GATHER: Duration = Duration::from_micros(500);
const POLL: Duration = Duration::from_millis(20);

pub(crate) struct Stdio {
    input: Option<Input>,
    /// Standard output and error, until the first write starts their thread.
    sinks: Option<[Sink; 2]>,
    output: Arc<Output>,
    terminals: [bool; 3],
    /// For each sink, whether it keeps its bytes in memory, and how many it has been given.
    is_captured: [bool; 2],
    written: [u64; 2],
}

impl Stdio {
    pub fn new(
        source: Option<Source>,
        sinks: [Sink; 2],
        is_captured: [bool; 2],
        terminals: [bool; 3],
    ) -> Self {
        Self {
            input: source.map(Input::new),
            sinks: Some(sinks),
            output: Arc::default(),
            terminals,
            is_captured,
            written: [0; 2],
        }
    }

    pub(super) fn has_input(&self) -> bool {
        self.input.is_some()
    }

    pub(super) fn is_terminal(&self, stream: Stream) -> bool {
        self.terminals[stream as usize]
    }

    /// How much input is at hand, which is 0 at its end, or none until more arrives.
    pub(super) fn unread(&mut self) -> Option<usize> {
        self.input.as_mut().map_or(Some(0), Input::unread)
    }

    /// None until input arrives.
    pub(super) fn read(&mut self, len: usize, until: Option<u8>) -> Result<Option<Data>, Errno> {
        let (Some(_), Some(input)) = (self.unread(), &mut self.input) else {
            return Ok(None);
        };
        if let Some(errno) = input.failure {
            return Err(errno);
        }
        // Ctrl-D ends one read of a terminal, not all.
        input.at_end &= !self.terminals[Stream::Stdin as usize];
        let wanted = until.map_or(len, |delimiter| input.unread.length_through(delimiter));
        Ok(Some(input.unread.take(len.min(wanted))))
    }

    pub(super) fn has_room(&self) -> bool {
        self.output.lock().has_room()
    }

    pub fn written(&self) -> u64 {
        self.written.iter().sum()
    }

    /// How much more may be written to the stream.
    pub(super) fn allowance(&self, stream: Stream, budget: &Budget) -> u64 {
        let left = budget.output - self.written();
        match self.is_captured {
            [true, true] => left.min(budget.captured - self.written()),
            _ => match usize::from(stream == Stream::Stderr) {
                sink if self.is_captured[sink] => left.min(budget.captured - self.written[sink]),
                _ => left,
            },
        }
    }

    /// Takes all the bytes, or returns false if it can take none yet.
    pub(super) fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<bool, Errno> {
        let sink = usize::from(stream == Stream::Stderr);
        // Memory is no slow peer.
        if let ([true, true], Some(sinks)) = (self.is_captured, &mut self.sinks) {
            (sinks[sink].write_all(bytes)).map_err(|error| errno_for(&error))?;
            self.written[sink] += bytes.len() as u64;
            return Ok(true);
        }
        let mut queue = self.output.lock();
        if let Some(sinks) = self.sinks.take() {
            let (output, scheduler) = (self.output.clone(), thread::current());
            let deliver = move || output.deliver(sinks, &scheduler);
            if let Err(error) = thread::Builder::new().spawn(deliver) {
                queue.failures = [Some(error.kind().into()), Some(error)];
            }
        }
        if let Some(error) = &queue.failures[sink] {
            return Err(errno_for(error));
        }
        if !queue.has_room() {
            return Ok(false);
        }
        match queue.segments.last_mut() {
            Some((last, pending)) if *last == sink => pending.extend_from_slice(bytes),
            _ => queue.segments.push((sink, bytes.to_vec())),
        }
        queue.backlog += bytes.len();
        self.written[sink] += bytes.len() as u64;
        if std::mem::take(&mut queue.is_idle) || queue.backlog >= READ_BYTES {
            self.output.changed.notify_all();
        }
        Ok(true)
    }

    /// Waits until all output is delivered, or `gives_up`. Returns whether it was.
    pub fn finish(self, gives_up: impl Fn() -> bool) -> io::Result<bool> {
        let mut queue = self.output.lock();
        queue.is_closed = true;
        self.output.changed.notify_all();
        while queue.backlog > 0 && !gives_up() {
            let waited = self.output.changed.wait_timeout(queue, POLL);
            (queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        let mut failures = queue.failures.iter_mut().filter_map(Option::take);
        // A reader that has left wants no more, and no complaint.
        match failures.find(|error| error.kind() != ErrorKind::BrokenPipe) {
            Some(error) => Err(error),
            None => Ok(queue.backlog == 0),
        }
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.output.lock().is_closed = true;
        self.output.changed.notify_all();
    }
}

fn errno_for(error: &io::Error) -> Errno {
    match error.kind() {
        ErrorKind::BrokenPipe => Errno::BrokenPipe,
        ErrorKind::StorageFull => Errno::NoSpace,
        ErrorKind::IsADirectory => Errno::IsDirectory,
        _ => Errno::Io,
    }
}

/// The channels to the thread that reads: one for requests, and one for a block in answer to each.
type Reader = (Sender<()>, Receiver<io::Result<Vec<u8>>>);

/// Reads only when a guest asks, so that a run that ignores its input leaves it for the next reader.
struct Input {
    /// Until the first request starts the thread.
    source: Option<Source>,
    reader: Option<Reader>,
    is_requested: bool,
    unread: Data,
    at_end: bool,
    failure: Option<Errno>,
}

impl Input {
    fn new(source: Source) -> Self {
        Self {
            source: Some(source),
            reader: None,
            is_requested: false,
            unread: Data::default(),
            at_end: false,
            failure: None,
        }
    }

    fn unread(&mut self) -> Option<usize> {
        if self.unread.is_empty() && !self.at_end {
            if let Some(source) = self.source.take() {
                self.reader = Some(start_reader(source));
            }
            let (requests, blocks) = self.reader.as_ref()?;
            if !std::mem::replace(&mut self.is_requested, true) {
                // If the thread is gone, the receiver below says so.
                let _ = requests.send(());
            }
            match blocks.try_recv() {
                Err(TryRecvError::Empty) => return None,
                Ok(Ok(bytes)) => self.unread = Data::new(bytes),
                Ok(Err(error)) => self.failure = Some(errno_for(&error)),
                Err(TryRecvError::Disconnected) => self.failure = Some(Errno::Io),
            }
            (self.is_requested, self.at_end) = (false, self.unread.is_empty());
        }
        Some(self.unread.len)
    }
}

fn start_reader(mut source: Source) -> Reader {
    let (requests, requested) = mpsc::channel();
    let (filled, blocks) = mpsc::channel();
    let scheduler = thread::current();
    // Without the thread, `filled` is dropped, which fails the read.
    let _ = thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        for () in requested {
            let block = loop {
                match source.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    outcome => break outcome.map(|count| buffer[..count].to_vec()),
                }
            };
            // The run may have ended meanwhile.
            let _ = filled.send(block);
            scheduler.unpark();
        }
    });
    (requests, blocks)
}

/// One queue for both streams keeps their order.
#[derive(Default)]
struct Output {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Each the index of a sink, and bytes for it.
    segments: Vec<(usize, Vec<u8>)>,
    /// Bytes queued or being written.
    backlog: usize,
    failures: [Option<io::Error>; 2],
    /// The thread sleeps until it is told of more.
    is_idle: bool,
    is_closed: bool,
}

impl Queue {
    fn has_room(&self) -> bool {
        self.backlog < BACKLOG_BYTES
    }
}

impl Output {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        crate::lock(&self.queue)
    }

    fn deliver(&self, mut sinks: [Sink; 2], scheduler: &Thread) {
        while let Some(segments) = self.next_segments() {
            for (sink, bytes) in segments {
                let write = || (sinks[sink].write_all(&bytes)).and_then(|()| sinks[sink].flush());
                // The run would otherwise wait for this thread for ever.
                let outcome = panic::catch_unwind(AssertUnwindSafe(write))
                    .unwrap_or_else(|_| Err(io::Error::other("the sink panicked")));
                let mut queue = self.lock();
                queue.backlog -= bytes.len();
                if let Err(error) = outcome {
                    queue.failures[sink] = Some(error);
                }
            }
            self.changed.notify_all();
            scheduler.unpark();
        }
    }

    /// None once the run has ended and nothing is left.
    fn next_segments(&self) -> Option<Vec<(usize, Vec<u8>)>> {
        let mut queue = self.lock();
        if queue.segments.is_empty() && !queue.is_closed {
            (queue, _) = self
                .changed
                .wait_timeout(queue, GATHER)
                .unwrap_or_else(PoisonError::into_inner);
        }
        while queue.segments.is_empty() && !queue.is_closed {
            queue.is_idle = true;
            queue = self
                .changed
                .wait(queue)
                .unwrap_or_else(PoisonError::into_inner);
        }
        Some(std::mem::take(&mut queue.segments)).filter(|segments| !segments.is_empty())
    }
}
