//! The files and commands that a program reads and writes.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;

use indexmap::IndexMap;
use tapebox_process::{Command, Pid};
use tapebox_toolkit::{Input, Stdout, path};

use crate::ast::Channel;
use crate::reader::Reader;

const BUFFER_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    ReadFile,
    WrittenFile,
    ReadPipe,
    WrittenPipe,
    Coprocess,
}

const ROLES: [Role; 5] = [
    Role::ReadFile,
    Role::WrittenFile,
    Role::ReadPipe,
    Role::WrittenPipe,
    Role::Coprocess,
];

#[derive(Default)]
struct Stream {
    input: Option<Reader>,
    output: Option<BufWriter<File>>,
    child: Option<Pid>,
}

/// Gives the `NAME=value` list for a command that is about to start.
pub type Environment<'a> = &'a dyn Fn() -> Vec<Vec<u8>>;

pub struct Streams {
    /// In order of opening.
    open: IndexMap<(Rc<[u8]>, Role), Stream, foldhash::fast::FixedState>,
    /// Shared by the main loop and `getline < "-"`.
    pub stdin: Reader,
    /// The file that stands in for standard output during an edit in place.
    pub diversion: Option<BufWriter<File>>,
}

fn is_standard(name: &[u8]) -> bool {
    matches!(name, b"-" | b"/dev/stdin" | b"/dev/stdout" | b"/dev/stderr")
}

impl Streams {
    pub fn new() -> Self {
        Self {
            open: IndexMap::default(),
            stdin: Input::stdin().into(),
            diversion: None,
        }
    }

    #[inline]
    pub fn print(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.diversion {
            Some(file) => file.write_all(bytes),
            None => Stdout.write_all(bytes),
        }
    }

    pub fn write(
        &mut self,
        channel: Channel,
        name: &Rc<[u8]>,
        bytes: &[u8],
        environment: Environment,
    ) -> io::Result<()> {
        let role = match (channel, &**name) {
            (Channel::Pipe, _) => Role::WrittenPipe,
            (Channel::Coprocess, _) => Role::Coprocess,
            (_, b"-" | b"/dev/stdout" | b"/dev/fd/1") => return self.print(bytes),
            (_, b"/dev/stderr" | b"/dev/fd/2") => return io::stderr().write_all(bytes),
            _ => Role::WrittenFile,
        };
        let stream = self.stream(name, role, channel == Channel::AppendedFile, environment)?;
        stream
            .output
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(bytes)
    }

    pub fn input(
        &mut self,
        channel: Channel,
        name: &Rc<[u8]>,
        environment: Environment,
    ) -> io::Result<&mut Reader> {
        let role = match (channel, &**name) {
            (Channel::Pipe, _) => Role::ReadPipe,
            (Channel::Coprocess, _) => Role::Coprocess,
            (_, b"-" | b"/dev/stdin") => return Ok(&mut self.stdin),
            _ => Role::ReadFile,
        };
        let stream = self.stream(name, role, false, environment)?;
        stream.output.as_mut().map_or(Ok(()), Write::flush)?;
        Ok(stream.input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?)
    }

    fn stream(
        &mut self,
        name: &Rc<[u8]>,
        role: Role,
        append: bool,
        environment: Environment,
    ) -> io::Result<&mut Stream> {
        let key = (name.clone(), role);
        if let Some(index) = self.open.get_index_of(&key) {
            return Ok(&mut self.open[index]);
        }
        let mut stream = Stream::default();
        match role {
            Role::ReadFile => stream.input = Some(Input::open(name)?.into()),
            Role::WrittenFile => {
                let file = OpenOptions::new()
                    .write(true)
                    .create(true)
                    .append(append)
                    .truncate(!append)
                    .open(path(name))?;
                stream.output = Some(BufWriter::with_capacity(BUFFER_BYTES, file));
            }
            _ => stream = self.start(name, role, environment)?,
        }
        Ok(self.open.entry(key).or_insert(stream))
    }

    fn start(&mut self, script: &[u8], role: Role, environment: Environment) -> io::Result<Stream> {
        let mut stream = Stream::default();
        let mut child_ends = Vec::new();
        if role == Role::WrittenPipe {
            self.flush_all()?;
        }
        if role != Role::ReadPipe {
            let (reader, writer) = tapebox_process::pipe()?;
            stream.output = Some(BufWriter::with_capacity(BUFFER_BYTES, writer));
            child_ends.push((0, reader));
        }
        if role != Role::WrittenPipe {
            let (reader, writer) = tapebox_process::pipe()?;
            stream.input = Some(Input::from(reader).into());
            child_ends.push((1, writer));
        }
        let descriptors = child_ends
            .iter()
            .map(|(number, file)| (*number, file.as_raw_fd()));
        stream.child = Some(self.spawn(script, descriptors, environment)?);
        Ok(stream)
    }

    fn spawn(
        &self,
        script: &[u8],
        descriptors: impl Iterator<Item = (u32, RawFd)>,
        environment: Environment,
    ) -> io::Result<Pid> {
        let mut command = Command::new([b"sh", b"-c", script]);
        command.name = b"/bin/sh".into();
        command.program.environment = environment();
        let diverted = self
            .diversion
            .iter()
            .map(|file| (1, file.get_ref().as_raw_fd()));
        diverted
            .chain(descriptors)
            .fold(command, |command, (number, file)| {
                command.descriptor(number, file)
            })
            .spawn()
    }

    pub fn system(&mut self, script: &[u8], environment: Environment) -> io::Result<i32> {
        self.flush_all()?;
        wait(self.spawn(script, std::iter::empty(), environment)?)
    }

    fn flush_standard(&mut self) -> io::Result<()> {
        self.diversion
            .as_mut()
            .map_or_else(|| Stdout.flush(), Write::flush)
    }

    pub fn flush_all(&mut self) -> io::Result<()> {
        self.flush_standard()?;
        self.open
            .values_mut()
            .filter_map(|stream| stream.output.as_mut())
            .try_for_each(Write::flush)
    }

    /// The position of the newest stream with this name.
    fn find(&self, name: &Rc<[u8]>) -> Option<usize> {
        ROLES
            .iter()
            .filter_map(|&role| self.open.get_index_of(&(name.clone(), role)))
            .max()
    }

    /// False if no output of that name is open.
    pub fn flush(&mut self, name: &Rc<[u8]>) -> io::Result<bool> {
        match self
            .find(name)
            .and_then(|index| self.open[index].output.as_mut())
        {
            Some(output) => output.flush().map(|()| true),
            None if is_standard(name) => self.flush_standard().map(|()| true),
            None => Ok(false),
        }
    }

    /// Returns a command's status or else 0, and None if nothing of that name is open.
    pub fn close(&mut self, name: &Rc<[u8]>) -> io::Result<Option<i32>> {
        let Some((_, stream)) = self
            .find(name)
            .and_then(|index| self.open.shift_remove_index(index))
        else {
            return if is_standard(name) {
                self.flush_standard().map(|()| Some(0))
            } else {
                Ok(None)
            };
        };
        if stream.child.is_some() {
            self.flush_standard()?;
        }
        stream.close().map(Some)
    }

    /// Closes one end of a coprocess.
    pub fn close_end(&mut self, name: &Rc<[u8]>, is_output: bool) -> io::Result<Option<i32>> {
        match self.open.get_mut(&(name.clone(), Role::Coprocess)) {
            Some(Stream {
                input: Some(_),
                output: output @ Some(_),
                ..
            }) if is_output => {
                output.take().map_or(Ok(()), |mut output| output.flush())?;
            }
            Some(Stream {
                input: input @ Some(_),
                output: Some(_),
                ..
            }) => *input = None,
            _ => return self.close(name),
        }
        Ok(Some(0))
    }

    /// As in gawk, what commands write on closing comes before what standard output still holds.
    pub fn close_all(&mut self) -> io::Result<()> {
        while let Some((_, stream)) = self.open.pop() {
            stream.close()?;
        }
        self.flush_standard()
    }
}

impl Stream {
    fn close(self) -> io::Result<i32> {
        self.output.map_or(Ok(()), |mut output| output.flush())?;
        drop(self.input);
        self.child.map_or(Ok(0), wait)
    }
}

fn wait(child: Pid) -> io::Result<i32> {
    let ending = tapebox_process::wait_for(child)?;
    Ok(if ending.signal == 0 {
        ending.status.into()
    } else {
        256 + i32::from(ending.signal)
    })
}
