//! What our own commands share: parsing, messages and input.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::wasi::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, Parser};
use uucore::display::Quotable;

/// How much to read or write at once. Each call is a row on the tape.
pub const BLOCK_SIZE: usize = 128 << 10;

/// A failure is its message, without the command's name.
pub type Result<T = ()> = std::result::Result<T, String>;

pub trait Context<T> {
    /// Words an I/O error as "`action`: reason".
    fn context<D: Display>(self, action: impl FnOnce() -> D) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context<D: Display>(self, action: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| format!("{}: {}", action(), tapebox_sys::describe(&error)))
    }
}

/// Parses `args` and runs `command`. Bad usage and failures give the status `trouble`.
///
/// If `command` went on after a failure that it gave to [`report`], the status is 1.
pub fn run<T: Parser>(args: Vec<OsString>, trouble: i32, command: fn(T) -> Result) -> i32 {
    // `-h` and `-V` have other meanings in these commands.
    let parser = T::command()
        .args_override_self(true)
        .infer_long_args(true)
        .version(concat!("(tapebox) ", env!("CARGO_PKG_VERSION")))
        .disable_help_flag(true)
        .disable_version_flag(true)
        .arg(
            Arg::new("help")
                .long("help")
                .action(ArgAction::Help)
                .help("Print this text"),
        )
        .arg(
            Arg::new("version")
                .long("version")
                .action(ArgAction::Version)
                .help("Print the version"),
        );
    let outcome = match parser
        .try_get_matches_from(args)
        .and_then(|m| T::from_arg_matches(&m))
    {
        Ok(options) => command(options),
        Err(error) if error.use_stderr() => Err(error
            .to_string()
            .trim_start_matches("error: ")
            .trim_end()
            .to_owned()),
        Err(help) => say(help.to_string().trim_end()),
    };
    match outcome {
        Ok(()) => uucore::error::get_exit_code(),
        Err(message) => {
            warn(message);
            trouble
        }
    }
}

/// Prints a failure that the command goes on after, and makes the exit status 1.
pub fn report<T>(result: Result<T>) -> Option<T> {
    if let Err(message) = &result {
        warn(message);
        uucore::error::set_exit_code(1);
    }
    result.ok()
}

/// Writes a line to standard error, after the command's name.
pub fn warn(message: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "{}: {message}", uucore::util_name());
}

/// Writes a line to standard output.
pub fn say(line: impl Display) -> Result {
    write(format!("{line}\n").as_bytes())
}

/// Writes bytes to standard output.
pub fn write(bytes: &[u8]) -> Result {
    stdout().write_all(bytes).context(|| "write error")
}

/// Standard output, without the line buffer of `io::stdout`.
pub fn stdout() -> ManuallyDrop<File> {
    // SAFETY: standard output stays open, since the file is never dropped.
    ManuallyDrop::new(unsafe { File::from_raw_fd(1) })
}

/// Asks on standard error, and reads a yes or no from standard input.
pub fn confirm(question: impl Display) -> bool {
    let _ = write!(io::stderr(), "{}: {question}? ", uucore::util_name());
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && answer.starts_with(['y', 'Y'])
}

/// A path as messages show it: in quotes that a shell would accept.
pub fn quoted(path: &Path) -> impl Display {
    path.quote()
}

/// A parser for paths that, unlike clap's own, leaves it to the system to refuse an empty one.
pub fn any_path() -> impl clap::builder::TypedValueParser<Value = PathBuf> {
    use clap::builder::{OsStringValueParser, TypedValueParser};
    OsStringValueParser::new().map(PathBuf::from)
}

/// An operand that is open for reading, without a buffer. `-` is standard input.
pub enum Input {
    Standard(ManuallyDrop<File>),
    Named(File),
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Input> {
        if path.as_os_str() == "-" {
            // SAFETY: standard input stays open, since the file is never dropped.
            return Ok(Input::Standard(ManuallyDrop::new(unsafe {
                File::from_raw_fd(0)
            })));
        }
        File::open(path).map(Input::Named)
    }

    pub fn file(&self) -> &File {
        match self {
            Input::Standard(file) => file,
            Input::Named(file) => file,
        }
    }
}

/// All the bytes of an operand.
pub fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    let input = Input::open(path)?;
    let (mut bytes, mut block) = (Vec::new(), vec![0; BLOCK_SIZE]);
    // `read_to_end` would spend calls on the file's size and on small first reads.
    while let length @ 1.. = input.file().read(&mut block)? {
        bytes.extend_from_slice(&block[..length]);
    }
    Ok(bytes)
}

/// The paths in the operand `list`, each ended by NUL.
pub fn read_names(list: &Path) -> Result<Vec<PathBuf>> {
    let names = read_input(list).context(|| format!("cannot read {}", quoted(list)))?;
    Ok(records(&names, 0)
        .map(|name| OsStr::from_bytes(name).into())
        .collect())
}

/// The pieces of `text` that `terminator` ends. The last one may lack it.
pub fn records(text: &[u8], terminator: u8) -> impl Iterator<Item = &[u8]> {
    let records = text.split_inclusive(move |&byte| byte == terminator);
    records.map(move |record| record.strip_suffix(&[terminator]).unwrap_or(record))
}

/// Whether the environment asks for bytes as characters. Any other locale counts as C.UTF-8.
pub fn is_c_locale() -> bool {
    let variables = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter();
    let wanted = variables
        .filter_map(std::env::var_os)
        .find(|locale| !locale.is_empty());
    wanted.is_some_and(|locale| locale == "C" || locale == "POSIX")
}
