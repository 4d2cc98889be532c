//! `dd`: copies and converts data in blocks.
//!
//! A block is a unit of counting here. A large one passes through a small buffer, which bounds
//! memory, and small ones share a read and a write wherever nobody can tell, which spares the tape.

mod convert;
mod files;
mod operands;
mod output;
mod report;

use std::fmt;
use std::io::{self, BufReader, BufWriter, Read, Seek};
use std::time::{Duration, Instant};

use tapebox_toolkit::{Arguments, Failure, quote_label, quote_name};

use crate::common::console::{self, BUFFER_SIZE, Context, Result, explain};
use crate::common::file::is_device;
use convert::Converter;
use files::Stream;
use operands::{Extent, Settings, Verbosity};
use output::Output;
use report::transfer_line;

/// How much is copied between two looks at the clock, for `status=progress`.
const PROGRESS_STEP: u64 = 1 << 20;

#[derive(Clone, Copy, Default)]
struct Blocks {
    full: u64,
    partial: u64,
}

impl Blocks {
    fn count(&mut self, length: u64, block_size: u64) {
        if length == block_size {
            self.full += 1;
        } else if length > 0 {
            self.partial += 1;
        }
    }
}

impl fmt::Display for Blocks {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}+{}", self.full, self.partial)
    }
}

pub fn run(arguments: Arguments) -> Result {
    let settings = &Settings::parse(arguments)?;
    let source = &Stream::input(settings)?;
    let target = &Stream::output(settings)?;

    // Within one file, each block must be read whole, and written before the next is read.
    let overlaps = source.status.is_file() && source.status.is_same_file(&target.status);
    let never_waits = source.status.is_file() || is_device(&source.status);
    // Reading ahead must take nothing from the next reader of a shared stream, and must not add
    // short blocks to a pipe where their number matters.
    let takes_all = settings.count.is_none()
        && settings.input.start.blocks == 0
        && !settings.conversions.has("sync");
    let reads_ahead = !overlaps && (takes_all || (source.is_private() && never_waits));
    let block_size = settings.input.block_size;
    let buffer = allocate(if overlaps {
        block_size
    } else {
        block_size.min(BUFFER_SIZE as u64)
    })?;
    let wanted = settings.count.and_then(|count| count.in_bytes(block_size));
    let read_ahead = wanted.map_or(BUFFER_SIZE, |wanted| {
        wanted.min(BUFFER_SIZE as i64) as usize
    });
    let sparse = settings.conversions.has("sparse")
        && target.status.is_file()
        && !settings.output.flags.has("append");
    let writer = BufWriter::with_capacity(BUFFER_SIZE, target.file());

    let mut dd = Dd {
        settings,
        source,
        target,
        input: BufReader::with_capacity(if reads_ahead { read_ahead } else { 0 }, source.file()),
        // A short read is then no more than the end of our own buffer.
        fills_blocks: (reads_ahead && never_waits) || settings.input.flags.has("fullblock"),
        flushes_blocks: !never_waits || overlaps,
        buffer,
        converter: Converter::new(settings),
        output: Output::new(writer, settings.output.block_size, sparse),
        blocks_read: Blocks::default(),
        short_read: ShortRead::None,
        clock: matches!(
            settings.verbosity,
            Verbosity::Transfer | Verbosity::Progress
        )
        .then(Clock::start),
    };
    dd.skip()?;
    let copied = dd.copy();
    console::report(copied);
    let finished = dd.finish();
    console::report(finished);
    dd.print_statistics();
    Ok(())
}

fn allocate(size: u64) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    let length = usize::try_from(size)
        .ok()
        .filter(|&length| buffer.try_reserve_exact(length).is_ok());
    let exhausted = || {
        Failure::new(format!(
            "memory exhausted by input buffer of size {size} bytes"
        ))
    };
    buffer.resize(length.ok_or_else(exhausted)?, 0);
    Ok(buffer)
}

struct Clock {
    started: Instant,
    next_report: Duration,
    next_look: u64,
    /// The length of the progress line that the cursor is on.
    shown: usize,
}

impl Clock {
    fn start() -> Clock {
        Clock {
            started: Instant::now(),
            next_report: Duration::from_secs(1),
            next_look: PROGRESS_STEP,
            shown: 0,
        }
    }
}

/// A short block in the middle of the input makes `count` and `skip` mean less than they seem to.
#[derive(Clone, Copy)]
enum ShortRead {
    None,
    Last(u64),
    Reported,
}

struct Dd<'a> {
    settings: &'a Settings,
    source: &'a Stream,
    target: &'a Stream,
    input: BufReader<&'a std::fs::File>,
    fills_blocks: bool,
    /// Whether the output is brought up to date before each read of the input.
    flushes_blocks: bool,
    buffer: Vec<u8>,
    converter: Converter,
    output: Output<'a>,
    blocks_read: Blocks,
    short_read: ShortRead,
    clock: Option<Clock>,
}

impl Dd<'_> {
    fn skip(&mut self) -> Result {
        let (start, block_size) = (self.settings.input.start, self.settings.input.block_size);
        let label = quote_label(&self.source.name);
        let distance = start.in_bytes(block_size);
        let reached = if distance == Some(0) {
            true
        } else if self.source.status.is_file() {
            let distance = distance.ok_or(io::Error::from_raw_os_error(libc::EOVERFLOW));
            let position =
                distance.and_then(|distance| self.input.seek(io::SeekFrom::Current(distance)));
            position.context(|| format!("{label}: cannot skip"))? <= self.source.status.size
        } else {
            self.discard(start)?
        };
        if !reached && self.settings.verbosity != Verbosity::None {
            console::warn(format!("{label}: cannot skip to specified offset"));
        }
        Ok(())
    }

    /// Reads past `extent`, and tells whether the input was that long.
    fn discard(&mut self, extent: Extent) -> Result<bool> {
        let mut last_is_full = true;
        for size in block_sizes(Some(extent), self.settings.input.block_size) {
            let (length, error) = self.read_block(size, false)?;
            error.map_or(Ok(()), |error| Err(Failure::new(self.read_failure(&error))))?;
            if length == 0 {
                return Ok(false);
            }
            last_is_full = length == size;
        }
        Ok(last_is_full)
    }

    fn copy(&mut self) -> Result {
        let settings = self.settings;
        let block_size = settings.input.block_size;
        let pads = settings.conversions.has("sync");
        for size in block_sizes(settings.count, block_size) {
            let (length, error) = self.read_block(size, true)?;
            match error {
                None if length == 0 => break,
                None => self.blocks_read.count(length, block_size),
                Some(error) => {
                    self.blocks_read.partial += u64::from(length > 0 || pads);
                    self.recover(&error, size - length)?;
                }
            }
            if pads {
                self.pad(block_size - length)?;
            }
            if settings.keeps_blocks {
                self.output.end_block();
            }
            if self.flushes_blocks && self.input.buffer().is_empty() {
                let flushed = self.output.flush();
                self.check_write(flushed)?;
            }
            self.show_progress();
        }
        Ok(())
    }

    /// Reads a block of up to `size` bytes, and with `keep` sends it on. Returns its length, and
    /// the read error that cut it short, if one did.
    fn read_block(&mut self, size: u64, keep: bool) -> Result<(u64, Option<io::Error>)> {
        let mut length = 0;
        while length < size {
            let wanted = (size - length).min(self.buffer.len() as u64) as usize;
            let count = match self.input.read(&mut self.buffer[..wanted]) {
                Ok(count) => count,
                Err(error) => return Ok((length, Some(error))),
            };
            length += count as u64;
            if keep {
                self.send(count)?;
            }
            if count == 0 || (count < wanted && !self.fills_blocks) {
                break;
            }
        }
        self.warn_of_short_read(length, size);
        Ok((length, None))
    }

    fn warn_of_short_read(&mut self, length: u64, size: u64) {
        let settings = self.settings;
        let counts_blocks =
            settings.input.start.blocks > 0 || settings.count.is_some_and(|count| count.blocks > 0);
        if length == 0
            || !counts_blocks
            || !settings.keeps_blocks
            || settings.verbosity == Verbosity::None
        {
            return;
        }
        self.short_read = match self.short_read {
            ShortRead::None if length < size => ShortRead::Last(length),
            ShortRead::Last(bytes) => {
                let plural = if bytes == 1 { "" } else { "s" };
                console::warn(format!(
                    "warning: partial read ({bytes} byte{plural}); suggest iflag=fullblock"
                ));
                ShortRead::Reported
            }
            unchanged => unchanged,
        };
    }

    /// Moves past the `unread` rest of a bad block if `conv=noerror` allows, and there is more.
    fn recover(&mut self, error: &io::Error, unread: u64) -> Result {
        let message = self.read_failure(error);
        let status = self.source.status;
        let recovered = self.settings.conversions.has("noerror")
            && status.is_file()
            && self
                .input
                .stream_position()
                .is_ok_and(|position| position < status.size)
            && self.input.seek_relative(unread.cast_signed()).is_ok();
        if !recovered {
            return Err(Failure::new(message));
        }
        console::warn(message);
        Ok(())
    }

    fn read_failure(&self, error: &io::Error) -> String {
        explain(
            format!("error reading {}", quote_name(&self.source.name)),
            error,
        )
    }

    fn pad(&mut self, mut missing: u64) -> Result {
        while missing > 0 {
            let count = missing.min(self.buffer.len() as u64) as usize;
            self.buffer[..count].fill(self.converter.padding());
            self.send(count)?;
            missing -= count as u64;
        }
        Ok(())
    }

    fn send(&mut self, count: usize) -> Result {
        let written = self
            .converter
            .convert(&mut self.buffer[..count], &mut self.output);
        self.check_write(written)
    }

    fn check_write(&mut self, result: io::Result<()>) -> Result {
        if result.is_err() {
            self.output.abandon();
            // Whatever the converter holds has nowhere to go either.
            self.converter = Converter::new(self.settings);
        }
        result.context(|| format!("error writing {}", quote_name(&self.target.name)))
    }

    fn finish(&mut self) -> Result {
        let written = self
            .converter
            .finish(&mut self.output)
            .and_then(|()| self.output.finish());
        self.check_write(written)?;
        let Settings {
            conversions,
            output,
            ..
        } = self.settings;
        // Nothing is durable before the run commits, so one sync is as good as one for each block.
        let syncs_blocks = output.flags.has_any(&["sync", "dsync"]) && self.target.status.is_file();
        if syncs_blocks || conversions.has_any(&["fsync", "fdatasync"]) {
            let name = quote_name(&self.target.name);
            self.target
                .file()
                .sync_all()
                .context(|| format!("fsync failed for {name}"))?;
        }
        Ok(())
    }

    fn show_progress(&mut self) {
        let (_, bytes) = self.output.progress();
        let is_due = |clock: &&mut Clock| {
            self.settings.verbosity == Verbosity::Progress && bytes >= clock.next_look
        };
        let Some(clock) = self.clock.as_mut().filter(is_due) else {
            return;
        };
        clock.next_look = bytes + PROGRESS_STEP;
        let elapsed = clock.started.elapsed();
        if elapsed >= clock.next_report {
            clock.next_report = elapsed + Duration::from_secs(1);
            let line = transfer_line(bytes, elapsed.as_secs_f64());
            clock.shown = clock.shown.max(line.len());
            console::print_error(&format!("\r{line:<0$}", clock.shown));
        }
    }

    fn print_statistics(&mut self) {
        if self.settings.verbosity == Verbosity::None {
            return;
        }
        let (blocks_written, bytes) = self.output.progress();
        let mut text = format!(
            "{} records in\n{blocks_written} records out\n",
            self.blocks_read
        );
        match self.converter.truncated_records() {
            0 => {}
            1 => text += "1 truncated record\n",
            count => text += &format!("{count} truncated records\n"),
        }
        if let Some(clock) = &self.clock {
            if clock.shown > 0 {
                text.insert(0, '\n');
            }
            text += &(transfer_line(bytes, clock.started.elapsed().as_secs_f64()) + "\n");
        }
        console::print_error(&text);
    }
}

/// The sizes of the reads that make up `extent`, or of endless ones if there is none.
fn block_sizes(extent: Option<Extent>, block_size: u64) -> impl Iterator<Item = u64> {
    let Extent { blocks, bytes } = extent.unwrap_or(Extent {
        blocks: u64::MAX,
        bytes: 0,
    });
    (0..blocks)
        .map(move |_| block_size)
        .chain((bytes > 0).then_some(bytes))
}
