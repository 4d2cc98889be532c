//! The command line.

use tapebox_toolkit::Takes::{self, Nothing};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, describe, path, text};

use crate::json::{self, Style};
use crate::value::Value;

const HELP: &str = "\
Usage: jq [OPTION]... FILTER [FILE]...
  or:  jq [OPTION]... FILTER --args [STRING]...
  or:  jq [OPTION]... FILTER --jsonargs [JSON]...
Run FILTER on each JSON value in the FILEs, or in standard input, and print its results.

  -n, --null-input            run once, on null
  -R, --raw-input             read lines of text as strings
  -s, --slurp                 read everything into one array, or with -R one string
      --stream                read [path, leaf] events
  -c, --compact-output        print each result on one line
  -r, --raw-output            print strings without quotes
  -j, --join-output           like -r, without newlines
      --raw-output0           like -r, with NUL in place of newlines
  -a, --ascii-output          escape all that is not ASCII
  -S, --sort-keys             sort the keys of objects
  -C, --color-output          print in color; -M, --monochrome-output undoes it
      --tab, --indent N       indent with tabs, or with N spaces
      --seq                   print the record separator before each result
      --unbuffered            flush after each result
  -f, --from-file             FILTER names a file that holds the filter
      --arg NAME TEXT         set $NAME to a string
      --argjson NAME JSON     set $NAME to a JSON value
      --rawfile NAME FILE     set $NAME to the text of FILE
      --slurpfile NAME FILE   set $NAME to an array of the values in FILE
      --args, --jsonargs      put the operands that follow in $ARGS.positional
  -e, --exit-status           exit with 1 if the last result is false or null, 4 if there is none
  -h, --help                  show this help
  -V, --version               show the version
";

const VERSION: &str = concat!("jq-1.7 (tapebox ", env!("CARGO_PKG_VERSION"), ")\n");

const OPTIONS: &[Spec] = &[
    ("-n --null-input", Nothing),
    ("-R --raw-input", Nothing),
    ("-s --slurp", Nothing),
    ("--stream", Nothing),
    ("-c --compact-output", Nothing),
    ("-r --raw-output", Nothing),
    ("-j --join-output", Nothing),
    ("--raw-output0", Nothing),
    ("-a --ascii-output", Nothing),
    ("-S --sort-keys", Nothing),
    ("-C --color-output", Nothing),
    ("-M --monochrome-output", Nothing),
    ("--tab", Nothing),
    ("--indent", Takes::Value),
    ("--seq", Nothing),
    ("--unbuffered", Nothing),
    ("-f --from-file", Nothing),
    ("--arg", Nothing),
    ("--argjson", Nothing),
    ("--rawfile", Nothing),
    ("--slurpfile", Nothing),
    ("--argfile", Nothing),
    ("--args", Nothing),
    ("--jsonargs", Nothing),
    ("-e --exit-status", Nothing),
    ("-h --help", Nothing),
    ("-V --version", Nothing),
    ("-L --library-path", Takes::Value),
    ("--stream-errors", Nothing),
];

#[derive(Default)]
pub struct Settings {
    pub filter: String,
    pub files: Vec<Vec<u8>>,
    pub named: Vec<(String, Value)>,
    pub positional: Vec<Value>,
    pub null_input: bool,
    pub raw_input: bool,
    pub slurps: bool,
    pub streams: bool,
    pub style: Style,
    pub raw_output: bool,
    /// What comes before and after each result.
    pub prefix: &'static str,
    pub suffix: &'static str,
    pub unbuffered: bool,
    pub exit_status: bool,
}

pub enum Request {
    Run(Settings),
    Show(&'static str),
}

pub fn parse(arguments: Arguments) -> Result<Request, Failure> {
    let mut settings = Settings {
        suffix: "\n",
        ..Settings::default()
    };
    settings.style.indent = "  ".into();
    let (mut from_file, mut monochrome) = (false, false);
    // Where `--args` and `--jsonargs` stood among the operands.
    let mut switches = Vec::new();
    let mut options = Options::new(
        arguments.into_iter().map(disguise_negation).collect(),
        OPTIONS,
    );
    while let Some(given) = options.next().transpose()? {
        match given.name {
            "-n" => settings.null_input = true,
            "-R" => settings.raw_input = true,
            "-s" => settings.slurps = true,
            "--stream" => settings.streams = true,
            "-c" => settings.style.indent.clear(),
            "-r" => settings.raw_output = true,
            "-j" => (settings.raw_output, settings.suffix) = (true, ""),
            "--raw-output0" => (settings.raw_output, settings.suffix) = (true, "\0"),
            "-a" => settings.style.ascii_only = true,
            "-S" => settings.style.sorts_keys = true,
            "-C" => settings.style.colored = true,
            "-M" => monochrome = true,
            "--tab" => settings.style.indent = "\t".into(),
            "--indent" => {
                settings.style.indent = indent(&undisguised(given.value.unwrap_or_default()))?
            }
            "--seq" => settings.prefix = "\x1e",
            "--unbuffered" => settings.unbuffered = true,
            "-f" => from_file = true,
            "-e" => settings.exit_status = true,
            "-h" => return Ok(Request::Show(HELP)),
            "-V" => return Ok(Request::Show(VERSION)),
            "--args" | "--jsonargs" => switches.push((options.operands.len(), given.name)),
            "-L" | "--stream-errors" => return Err(Failure::unsupported(given.name)),
            option => {
                let Some((name, value)) = options.next_argument().zip(options.next_argument())
                else {
                    return Err(Failure::usage(format_args!(
                        "{option} takes two parameters (e.g. {option} varname value)"
                    )));
                };
                let name = text(&undisguised(name)).into_owned();
                let value = variable(option, &name, &undisguised(value))?;
                if settings.named.iter().all(|(other, _)| *other != name) {
                    settings.named.push((name, value));
                }
            }
        }
    }
    settings.style.colored &= !monochrome;
    let mut operands = options.operands.into_iter().map(undisguised).enumerate();
    settings.filter = match operands.next() {
        Some((_, file)) if from_file => text(&read(&file).map_err(Failure::new)?).into(),
        Some((_, filter)) => text(&filter).into(),
        None if from_file => return Err(Failure::usage("-f needs the name of a file")),
        None => ".".into(),
    };
    for (at, operand) in operands {
        match switches.iter().rfind(|(start, _)| *start <= at) {
            Some((_, option)) => settings.positional.push(variable(option, "", &operand)?),
            None => settings.files.push(operand),
        }
    }
    Ok(Request::Run(settings))
}

/// `-1` and `-.price` are operands. A NUL, which no argument holds, hides them from the option parser.
fn disguise_negation(mut argument: Vec<u8>) -> Vec<u8> {
    if matches!(argument[..], [b'-', second, ..] if second != b'-' && !second.is_ascii_alphabetic())
    {
        argument.insert(0, 0);
    }
    argument
}

fn undisguised(mut argument: Vec<u8>) -> Vec<u8> {
    argument.retain(|&byte| byte != 0);
    argument
}

fn indent(width: &[u8]) -> Result<String, Failure> {
    match text(width).parse() {
        Ok(-1) => Ok("\t".into()),
        Ok(width @ 0..=7isize) => Ok(" ".repeat(width as usize)),
        _ => Err(Failure::usage("--indent takes a number between -1 and 7")),
    }
}

fn read(file: &[u8]) -> Result<Vec<u8>, String> {
    std::fs::read(path(file))
        .map_err(|error| format!("Could not open {}: {}", text(file), describe(&error)))
}

fn variable(option: &str, name: &str, given: &[u8]) -> Result<Value, Failure> {
    let from_file = match option {
        "--arg" | "--args" => return Ok(text(given).as_ref().into()),
        "--argjson" | "--jsonargs" => {
            return json::parse_one(given)
                .map_err(|_| Failure::usage(format_args!("invalid JSON text passed to {option}")));
        }
        "--rawfile" => read(given).map(|bytes| text(&bytes).as_ref().into()),
        _ => read(given)
            .and_then(|bytes| json::parse_all(&bytes))
            .map(|mut values| {
                if option == "--argfile" && values.len() == 1 {
                    values.remove(0)
                } else {
                    values.into()
                }
            }),
    };
    from_file.map_err(|message| {
        Failure::new(format_args!(
            "Bad JSON in {option} {name} {}: {message}",
            text(given)
        ))
    })
}
