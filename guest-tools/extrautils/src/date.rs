//! `date`.

use tapebox_fileutils::common::console::{self, Context, Result};
use tapebox_fileutils::common::options::{Opt, Syntax, choose};
use tapebox_sys::Time;
use tapebox_toolkit::{Arguments, Failure, Input, path, quote, quote_label, text};
use tapebox_zone::{format_date, now, parse_date};

#[derive(Default)]
struct Options {
    date: Option<Vec<u8>>,
    list: Option<Vec<u8>>,
    reference: Option<Vec<u8>>,
    formats: Vec<Vec<u8>>,
    utc: bool,
    debug: bool,
}

const ISO_8601: &[(&str, &str)] = &[
    ("hours", "%Y-%m-%dT%H%:z"),
    ("minutes", "%Y-%m-%dT%H:%M%:z"),
    ("date", "%Y-%m-%d"),
    ("seconds", "%Y-%m-%dT%H:%M:%S%:z"),
    ("ns", "%Y-%m-%dT%H:%M:%S,%N%:z"),
];

const RFC_3339: &[(&str, &str)] = &[
    ("date", "%Y-%m-%d"),
    ("seconds", "%Y-%m-%d %H:%M:%S%:z"),
    ("ns", "%Y-%m-%d %H:%M:%S.%N%:z"),
];

const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [+FORMAT]\nWrite the time, in the zone that TZ names.",
    options: &[
        Opt::bytes("-d --date=DATE", "that time instead of now", |s, date| {
            s.date = Some(date.strip_prefix(b"=").unwrap_or(&date).into());
            Ok(())
        }),
        Opt::bytes("-f --file=FILE", "the DATE on each line", |s, list| {
            s.list = Some(list);
            Ok(())
        }),
        Opt::bytes(
            "-r --reference=FILE",
            "when FILE was modified",
            |s, name| {
                s.reference = Some(name);
                Ok(())
            },
        ),
        Opt::flag("--debug", "say how each DATE was read", |s| s.debug = true),
        Opt::optional(
            "--iso-8601[=UNIT]",
            "or -I[UNIT]: down to date, hours, minutes, seconds or ns",
            |s, unit| s.add_format(choose("--iso-8601", unit.unwrap_or("date"), ISO_8601)?),
        ),
        Opt::value(
            "--rfc-3339=UNIT",
            "down to date, seconds or ns",
            |s, unit| s.add_format(choose("--rfc-3339", unit, RFC_3339)?),
        ),
        Opt::flag(
            "-R --rfc-email --rfc-822 --rfc-2822",
            "as in an email",
            |s| s.formats.push("%a, %d %b %Y %H:%M:%S %z".into()),
        ),
        Opt::flag("-u --utc --universal --uct", "in UTC", |s| s.utc = true),
        Opt::unsupported("-s --set=DATE", "the clock is the host's"),
        Opt::unsupported("--resolution", "the clock is the host's"),
        Opt::HELP.spelled("-h --help"),
        Opt::VERSION.spelled("-V --version"),
    ],
    notes: "
DATE is, for example, '2024-05-15 10:00 +0200', 'next friday', '3 days ago' or @1700000000.

FORMAT has strftime's directives, such as:
  %F 2024-05-15   %T 10:00:00   %Y year    %m month    %d day       %j day of the year
  %H hour         %M minute     %S second  %N nanoseconds           %s seconds since 1970
  %a Wed          %A Wednesday  %b Jan     %B January  %u weekday   %V ISO week
  %Z CEST         %z +0200      %:z +02:00 %q quarter  %% a percent sign
After %, - drops the padding, _ pads with spaces, ^ gives capitals, and a number is the width.
",
};

impl Options {
    fn add_format(&mut self, format: &str) -> Result {
        self.formats.push(format.into());
        Ok(())
    }

    fn parse(arguments: Arguments) -> Result<Self> {
        let mut options = Self::default();
        let operands = SYNTAX.parse_paths(&[], with_long_iso(arguments), &mut options)?;
        let sources = [&options.date, &options.list, &options.reference];
        if sources.into_iter().flatten().count() > 1 {
            return Err(Failure::usage(
                "the options to specify dates for printing are mutually exclusive",
            ));
        }
        let operands = operands
            .iter()
            .map(|word| word.as_os_str().as_encoded_bytes());
        match operands.collect::<Vec<_>>()[..] {
            [] => {}
            [[b'+', format @ ..]] => options.formats.push(format.into()),
            [other] => {
                return Err(Failure::usage(format_args!(
                    "the argument {} lacks a leading '+', and the clock cannot be set",
                    quote(other)
                )));
            }
            [_, extra, ..] => {
                return Err(Failure::usage(format_args!(
                    "extra operand {}",
                    quote(extra)
                )));
            }
        }
        options.formats.dedup();
        if options.formats.len() > 1 {
            return Err(Failure::new("multiple output formats specified"));
        }
        Ok(options)
    }
}

/// Respells `-Iseconds` and `-uI`: in a table of options, only long ones have an optional value.
/// Unlike in GNU, the unit may also be the next word.
fn with_long_iso(arguments: Arguments) -> Arguments {
    let mut respelled = Arguments::new();
    for word in arguments {
        if let Some(last) = respelled.last_mut()
            && last.starts_with(b"--i")
            && b"--iso-8601".starts_with(last)
            && word.first().is_some_and(u8::is_ascii_alphabetic)
        {
            last.extend([b"=", &word[..]].concat());
            continue;
        }
        let flags = word.iter().skip(1).take_while(|flag| b"uR".contains(flag));
        match word.split_at_checked(1 + flags.count()) {
            Some((flags @ [b'-', ..], [b'I', b'=', unit @ ..] | [b'I', unit @ ..])) => {
                respelled.extend((flags != b"-").then(|| flags.into()));
                let equals: &[u8] = if unit.is_empty() { b"" } else { b"=" };
                respelled.push([b"--iso-8601", equals, unit].concat());
            }
            _ => respelled.push(word),
        }
    }
    respelled
}

pub fn run(arguments: Arguments) -> Result {
    let mut options = Options::parse(arguments)?;
    let zone = match options.utc {
        true => tapebox_zone::named(b"UTC"),
        false => tapebox_zone::local(),
    };
    let format = (options.formats.pop()).unwrap_or_else(|| "%a %b %e %H:%M:%S %Z %Y".into());
    let show = |time: Time| {
        console::write(&format_date(time, &zone, &format)?)?;
        console::write(b"\n")
    };
    let read = |date: &[u8], now: Time| -> Result<Time> {
        let invalid = || Failure::new(format_args!("invalid date {}", quote(date)));
        let time = parse_date(date, now, &zone).ok_or_else(invalid)?;
        if options.debug {
            let meaning = format_date(time, &zone, b"%F %T.%N %:z (@%s)")?;
            console::warn(format_args!("{} is {}", quote(date), text(&meaning)));
        }
        Ok(time)
    };
    if let Some(list) = &options.list {
        let label = || quote_label(&text(list));
        let (mut input, now) = (Input::open(list).context(label)?, now());
        while let Some(line) = input.line(b'\n').context(label)? {
            let date = line.strip_suffix(b"\n").unwrap_or(line);
            console::report(read(date, now)).map_or(Ok(()), show)?;
        }
        return Ok(());
    }
    show(match (&options.date, &options.reference) {
        (Some(date), _) => read(date, now())?,
        (_, Some(name)) => {
            let status = tapebox_sys::status(path(name));
            status.context(|| quote_label(&text(name)))?.modified
        }
        _ => now(),
    })
}
