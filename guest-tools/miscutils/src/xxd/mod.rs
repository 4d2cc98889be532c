//! `xxd`, after Vim's.

mod dump;
mod revert;

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tapebox_toolkit::{Arguments, Failure, Input, Stdout, path, text};

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: xxd [OPTION]... [INPUT [OUTPUT]]
Makes a hex dump, or with -r turns one back into bytes.

  -p         plain hex digits          -i         a C array
  -b         binary digits             -e         little-endian groups
  -c N       N bytes to a line         -g N       N bytes to a group
  -s [-]N    start at byte N           -l N       stop after N bytes
  -o N       add N to the offsets      -d         decimal offsets
  -u         upper-case digits         -a         one * for a run of zero lines
  -n NAME    the name of the C array   -C         that name in capitals
  -r         revert a dump; OUTPUT is patched, not truncated
";

const MAX_COLUMNS: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
enum Style {
    #[default]
    Normal,
    Bits,
    LittleEndian,
    Plain,
    Include,
}

#[derive(Default)]
struct Settings {
    style: Style,
    columns: Option<usize>,
    group: Option<usize>,
    seek: i64,
    length: Option<u64>,
    added_offset: u64,
    name: Option<Vec<u8>>,
    autoskip: bool,
    capitalize: bool,
    decimal: bool,
    upper: bool,
    revert: bool,
}

impl Settings {
    /// Zero for a plain dump on one line.
    fn columns(&self) -> usize {
        match (self.columns, self.style) {
            (Some(columns), style) if columns > 0 || style == Style::Plain => columns,
            (_, Style::Plain) => 30,
            (_, Style::Include) => 12,
            (_, Style::Bits) => 6,
            _ => 16,
        }
    }
}

pub fn run(arguments: Arguments) -> Outcome {
    let (mut settings, operands) = parse(arguments)?;
    if operands.len() > 2 {
        return Err(Failure::usage("too many operands"));
    }
    let [source, target] = [0, 1].map(|index| operands.get(index).filter(|name| *name != b"-"));
    if settings.columns() > MAX_COLUMNS && !matches!(settings.style, Style::Plain | Style::Include)
    {
        return Err(Failure::new(format_args!(
            "invalid number of columns (max. {MAX_COLUMNS})."
        )));
    }
    let open = |name: &Vec<u8>| {
        File::open(path(name)).map_err(|error| Failure::io(name, &error).with_status(2))
    };
    let file = source.map(open).transpose()?;
    let create = |name: &Vec<u8>| {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(!settings.revert)
            .open(path(name));
        file.map(|file| BufWriter::with_capacity(64 << 10, file))
            .map_err(|error| Failure::io(name, &error).with_status(3))
    };
    let mut output = target.map(create).transpose()?;
    if settings.revert {
        revert::revert(
            file.map_or_else(Input::stdin, Input::from),
            output.as_mut(),
            &settings,
        )?;
    } else {
        settings.name = settings.name.or(source.cloned());
        let (input, start) = seek(file, settings.seek)
            .map_err(|_| Failure::new("Sorry, cannot seek.").with_status(4))?;
        let input = input.take(settings.length.unwrap_or(u64::MAX));
        let sink: &mut dyn Write = match &mut output {
            Some(file) => file,
            None => &mut Stdout,
        };
        dump::dump(input, sink, start, &settings).map_err(|failure| Failure {
            status: failure.status.or(Some(2)),
            ..failure
        })?;
    }
    output.as_mut().map(Write::flush).transpose()?;
    Ok(0)
}

/// Returns the input and its position. A negative `offset` counts from the end.
fn seek(mut file: Option<File>, offset: i64) -> io::Result<(Input, u64)> {
    if offset < 0 && file.is_none() {
        file = Some(tapebox_process::duplicate(0)?);
    }
    let distance = offset.unsigned_abs();
    let sought = match &mut file {
        Some(file) if offset < 0 => Some(file.seek(SeekFrom::End(offset))?),
        Some(file) if offset > 0 => file.seek(SeekFrom::Start(distance)).ok(),
        _ => None,
    };
    let mut input = file.map_or_else(Input::stdin, Input::from);
    if sought.is_none() && io::copy(&mut (&mut input).take(distance), &mut io::sink())? < distance {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((input, sought.unwrap_or(distance)))
}

/// An option is known by its first letter: `-p`, `-ps` and `--plain` are the same.
fn parse(arguments: Arguments) -> Outcome<(Settings, Arguments)> {
    let mut settings = Settings::default();
    let mut rest = arguments.into_iter().peekable();
    while let Some(word) = rest.next_if(|word| matches!(word[..], [b'-', _, ..])) {
        let word = text(&word);
        let option = word.strip_prefix("--").unwrap_or(&word[1..]);
        let Some(letter) = option.chars().next() else {
            break;
        };
        let mut value = |long_names: &[&str]| match &option[1..] {
            attached
                if !attached.is_empty()
                    && !long_names.iter().any(|name| option.starts_with(name)) =>
            {
                Ok(attached.into())
            }
            _ => rest
                .next()
                .ok_or_else(|| Failure::usage(format_args!("option {word} needs a value"))),
        };
        match letter {
            'a' => settings.autoskip = true,
            'b' => settings.style = Style::Bits,
            'e' => settings.style = Style::LittleEndian,
            'p' => settings.style = Style::Plain,
            'i' => settings.style = Style::Include,
            'C' => settings.capitalize = true,
            'c' if option == "capitalize" => settings.capitalize = true,
            'd' => settings.decimal = true,
            'u' => settings.upper = true,
            'r' => settings.revert = true,
            'c' => settings.columns = Some(number(&value(&["cols"])?)?),
            'g' => settings.group = Some(number(&value(&["group"])?)?),
            'l' => settings.length = u64::try_from(number::<i64>(&value(&["len"])?)?).ok(),
            'o' => settings.added_offset = number::<i64>(&value(&["offset"])?)?.cast_unsigned(),
            's' => settings.seek = number(&value(&["seek", "skip"])?)?,
            'n' => settings.name = Some(value(&["name"])?),
            'h' => cli::answer(b"--help", HELP)?,
            'v' => cli::answer(b"--version", HELP)?,
            'E' | 'R' => return Err(Failure::unsupported(word)),
            _ => return Err(Failure::usage(format_args!("unknown option {word}"))),
        }
    }
    Ok((settings, rest.collect()))
}

fn number<T: TryFrom<i128>>(written: &[u8]) -> Outcome<T> {
    let written = text(written);
    let unsigned = written.trim_start_matches('+');
    let (sign, digits) = unsigned
        .strip_prefix('-')
        .map_or((1, unsigned), |digits| (-1, digits));
    (cli::c_number(digits).and_then(|magnitude| T::try_from(sign * i128::from(magnitude)).ok()))
        .ok_or_else(|| Failure::usage(format_args!("invalid number '{written}'")))
}
