//! `find`: the command line becomes an expression, which a walk applies to each file.

mod clock;
mod entry;
mod exec;
mod expression;
mod listing;
mod parser;
mod primaries;
mod printf;
mod regex;
mod walk;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use tapebox_toolkit::{Arguments, Failure, Input, Stdout, describe, quote, text, warn};

use clock::Clock;
use exec::Exec;
use parser::{Parser, Stop};

const HELP: &str = "\
Usage: find [-H | -L | -P] [PATH...] [EXPRESSION]
Applies EXPRESSION (by default -print) to every file under each PATH (by default .).

Operators:  ( E )   ! E   -not E   E E   E -a E   E -o E   E , E
Options:    -maxdepth N  -mindepth N  -depth  -xdev  -follow  -daystart
            -regextype TYPE  -files0-from FILE  -ignore_readdir_race
Names:      -name GLOB  -path GLOB  -lname GLOB  -regex REGEX
            -iname, -ipath, -ilname and -iregex ignore case
Kinds:      -type [fdlbcps]  -xtype [fdlbcps]  -empty  -size N[cwbkMG]  -fstype TYPE
Times:      -mtime N  -atime N  -ctime N  -mmin N  -amin N  -cmin N  -used N
            -newer FILE  -anewer FILE  -cnewer FILE  -newermt DATE  -newerXY REFERENCE
Access:     -perm [-/]MODE  -readable  -writable  -executable
            -user NAME  -group NAME  -uid N  -gid N  -nouser  -nogroup
Identity:   -samefile FILE  -inum N  -links N  -true  -false
Actions:    -print  -print0  -printf FORMAT  -ls  -delete  -prune  -quit
            -fprint FILE  -fprint0 FILE  -fprintf FILE FORMAT  -fls FILE
            -exec COMMAND ;  -exec COMMAND {} +  -execdir ...  -ok ...  -okdir ...

For a number, +N means more than N and -N less than N.
";

/// Which symbolic links stand for their targets.
#[derive(Clone, Copy, Default, PartialEq)]
enum Follow {
    #[default]
    Never,
    Operands,
    Always,
}

/// The options that govern the whole walk.
#[derive(Default)]
struct Settings {
    follow: Follow,
    min_depth: usize,
    max_depth: Option<usize>,
    contents_first: bool,
    one_device: bool,
    ignore_vanished: bool,
    roots_file: Option<Vec<u8>>,
}

/// What an expression acts on, besides the file.
#[derive(Default)]
struct Context {
    settings: Settings,
    clock: Clock,
    outputs: Outputs,
    execs: Vec<Exec>,
    failed: bool,
    pruned: bool,
    quit: bool,
}

impl Context {
    fn complain(&mut self, message: impl Display) {
        warn(message);
        self.failed = true;
    }

    fn report(&mut self, path: &[u8], error: &io::Error) {
        if !(self.settings.ignore_vanished && error.kind() == io::ErrorKind::NotFound) {
            self.complain(file_failure(path, error).message);
        }
    }
}

/// The files that actions write to. Actions that name the same file share it.
#[derive(Default)]
struct Outputs(Vec<(Vec<u8>, Box<dyn Write>)>);

impl Outputs {
    const STANDARD: &[u8] = b"/dev/stdout";

    fn open(&mut self, name: &[u8]) -> Result<usize, Failure> {
        if let Some(index) = self.0.iter().position(|(known, _)| known == name) {
            return Ok(index);
        }
        let output: Box<dyn Write> = match name {
            Self::STANDARD => Box::new(Stdout),
            b"/dev/stderr" => Box::new(io::stderr()),
            _ => match File::create(tapebox_toolkit::path(name)) {
                Ok(file) => Box::new(BufWriter::with_capacity(64 << 10, file)),
                Err(error) => return Err(file_failure(name, &error)),
            },
        };
        self.0.push((name.to_vec(), output));
        Ok(self.0.len() - 1)
    }

    fn write(&mut self, index: usize, bytes: &[u8]) -> Result<(), Failure> {
        let (name, output) = &mut self.0[index];
        output
            .write_all(bytes)
            .map_err(|error| file_failure(name, &error))
    }

    fn flush(&mut self) -> Result<(), Failure> {
        (self.0.iter_mut()).try_for_each(|(name, output)| {
            output.flush().map_err(|error| file_failure(name, &error))
        })
    }
}

fn file_failure(path: &[u8], error: &io::Error) -> Failure {
    Failure::new(format_args!("{}: {}", quote(path), describe(error)))
}

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let mut context = Context::default();
    let rest = leading_options(&arguments, &mut context.settings)?;
    let root_count = rest
        .iter()
        .take_while(|word| !starts_expression(word))
        .count();
    let (roots, words) = rest.split_at(root_count);
    let expression = match Parser::new(words, &mut context).parse() {
        Ok(expression) => expression,
        Err(Stop::Failed(failure)) => return Err(failure),
        Err(Stop::Version) => return crate::print_version(),
        Err(Stop::Help) => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
    };
    let roots = match (context.settings.roots_file.take(), roots) {
        (None, []) => vec![b".".to_vec()],
        (None, _) => roots.to_vec(),
        (Some(file), []) => read_roots(&file)?,
        (Some(_), [extra, ..]) => {
            warn(format_args!("extra operand {}", quote(extra)));
            return Err(Failure::new(
                "file operands cannot be combined with -files0-from",
            ));
        }
    };
    for root in &roots {
        if !context.quit {
            walk::walk(root, &expression, &mut context)?;
        }
    }
    for exec in &mut context.execs {
        context.failed |= !exec.finish(&mut context.outputs)?;
    }
    context.outputs.flush()?;
    Ok(context.failed.into())
}

fn leading_options<'a>(
    mut rest: &'a [Vec<u8>],
    settings: &mut Settings,
) -> Result<&'a [Vec<u8>], Failure> {
    while let [first, others @ ..] = rest {
        match first.as_slice() {
            b"-H" => settings.follow = Follow::Operands,
            b"-L" => settings.follow = Follow::Always,
            b"-P" => settings.follow = Follow::Never,
            b"-D" => return Err(Failure::unsupported("-D")),
            b"--" => return Ok(others),
            // The level only lets GNU reorder tests that have no effects.
            [b'-', b'O', level @ ..] if text(level).parse::<u16>().is_ok() => {}
            _ => break,
        }
        rest = others;
    }
    Ok(rest)
}

fn starts_expression(word: &[u8]) -> bool {
    matches!(word, [b'-', _, ..] | b"(" | b"!")
}

fn read_roots(name: &[u8]) -> Result<Arguments, Failure> {
    let mut input = Input::open(name).map_err(|error| {
        Failure::new(format_args!(
            "cannot open {} for reading: {}",
            quote(name),
            describe(&error)
        ))
    })?;
    let mut roots = Vec::new();
    while let Some(root) = input.line(0)? {
        roots.push(root.strip_suffix(b"\0").unwrap_or(root).to_vec());
    }
    Ok(roots)
}
