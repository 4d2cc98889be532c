//! `tree`, after version 2.1.

mod filter;
mod print;
mod scan;

use std::fs::File;
use std::io::{BufWriter, Write};

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Stdout, path, text};

use crate::cli::Flags;
use crate::{Outcome, cli};
use filter::Patterns;
use print::Printer;
use scan::Scanner;

const HELP: &str = "\
Usage: tree [OPTION]... [DIRECTORY]...
Lists directories as trees.

What:   -a  hidden files too      -d  directories only     -L N  at most N levels
        -l  follow links          -x  stay on one filesystem
        -P PATTERN  only these files       -I PATTERN  not these (PATTERN may have |)
        --gitignore  --ignore-case  --matchdirs  --prune  --filelimit N
Facts:  -f  whole paths   -F  type marks   -p  modes   -u  owners   -g  groups
        -s  sizes   -h, --si  rounded sizes   --du  sizes with contents
        -D  times   --timefmt FORMAT   --inodes   --device
Order:  -v  by version   -t  by time   -c  by change time   -U  unsorted   -r  reversed
        --dirsfirst  --filesfirst  --sort name|version|size|mtime|ctime
Form:   -i  no lines   --charset ascii   -J  JSON   -Q  quoted names   -q, -N  control characters
        as ? or raw   --metafirst   --noreport   -o FILE
";

const SPECS: &[Spec] = &[
    ("-a", Nothing),
    ("-c", Nothing),
    ("-d", Nothing),
    ("-f", Nothing),
    ("-g", Nothing),
    ("-h", Nothing),
    ("-i", Nothing),
    ("-l", Nothing),
    ("-n", Nothing),
    ("-p", Nothing),
    ("-q", Nothing),
    ("-r", Nothing),
    ("-s", Nothing),
    ("-t", Nothing),
    ("-u", Nothing),
    ("-v", Nothing),
    ("-x", Nothing),
    ("-D", Nothing),
    ("-F", Nothing),
    ("-J", Nothing),
    ("-N", Nothing),
    ("-Q", Nothing),
    ("-U", Nothing),
    ("-L", Value),
    ("-P", Value),
    ("-I", Value),
    ("-o", Value),
    ("--charset", Value),
    ("--filelimit", Value),
    ("--sort", Value),
    ("--timefmt", Value),
    ("--device", Nothing),
    ("--dirsfirst", Nothing),
    ("--du", Nothing),
    ("--filesfirst", Nothing),
    ("--gitignore", Nothing),
    ("--ignore-case", Nothing),
    ("--inodes", Nothing),
    ("--matchdirs", Nothing),
    ("--metafirst", Nothing),
    ("--noreport", Nothing),
    ("--prune", Nothing),
    ("--si", Nothing),
    ("--help", Nothing),
    ("--version", Nothing),
];

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Name,
    Version,
    Size,
    Modified,
    Changed,
    Unsorted,
}

struct Settings {
    flags: Flags,
    order: Order,
    max_depth: usize,
    file_limit: Option<usize>,
    wanted: Patterns,
    unwanted: Patterns,
}

impl Settings {
    fn new(flags: Flags) -> Outcome<Self> {
        let (mut order, mut max_depth, mut file_limit) = (Order::Name, usize::MAX, None);
        let (mut wanted, mut unwanted) = (Patterns::default(), Patterns::default());
        let ignore_case = flags.iter().any(|&(name, _)| name == "--ignore-case");
        for (name, value) in &flags {
            match (*name, &*text(value)) {
                ("--sort", "name") => order = Order::Name,
                ("--sort", "size") => order = Order::Size,
                ("-v", _) | ("--sort", "version") => order = Order::Version,
                ("-t", _) | ("--sort", "mtime") => order = Order::Modified,
                ("-c", _) | ("--sort", "ctime") => order = Order::Changed,
                ("-U", _) | ("--sort", "none") => order = Order::Unsorted,
                ("--sort", other) => {
                    return Err(Failure::new(format_args!(
                        "Sort type '{other}' not valid, should be one of: name,version,size,mtime,ctime"
                    )));
                }
                ("-L", level) => {
                    max_depth = (level.parse().ok().filter(|&level| level > 0))
                        .ok_or_else(|| Failure::new("Invalid level, must be greater than 0."))?;
                }
                ("--filelimit", _) => {
                    file_limit = Some(cli::number(value, name)?).filter(|&limit| limit > 0)
                }
                ("-P", _) => wanted.add(value, ignore_case),
                ("-I", _) => unwanted.add(value, ignore_case),
                _ => {}
            }
        }
        Ok(Self {
            flags,
            order,
            max_depth,
            file_limit,
            wanted,
            unwanted,
        })
    }

    fn value(&self, option: &str) -> Option<&[u8]> {
        self.flags
            .iter()
            .rfind(|(name, _)| *name == option)
            .map(|(_, value)| value.as_slice())
    }

    fn has(&self, option: &str) -> bool {
        self.value(option).is_some()
    }

    fn shows_sizes(&self) -> bool {
        ["-s", "-h", "--si", "--du"]
            .iter()
            .any(|option| self.has(option))
    }

    fn shows_times(&self) -> bool {
        self.has("-D") || self.has("--timefmt")
    }

    /// Whether a directory's listing is not enough.
    fn needs_status(&self) -> bool {
        self.shows_sizes()
            || self.shows_times()
            || matches!(self.order, Order::Size | Order::Modified | Order::Changed)
            || ["-p", "-u", "-g", "-F", "-l", "-x", "--inodes", "--device"]
                .iter()
                .any(|option| self.has(option))
    }
}

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, mut roots) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let settings = Settings::new(flags)?;
    if roots.is_empty() {
        roots.push(b".".to_vec());
    }
    let mut output: Box<dyn Write> = match settings.value("-o") {
        Some(name) => Box::new(BufWriter::new(
            File::create(path(name)).map_err(|error| Failure::io(name, &error))?,
        )),
        None => Box::new(Stdout),
    };
    let mut scanner = Scanner::new(&settings);
    let trees: Vec<_> = roots.into_iter().map(|root| scanner.root(root)).collect();
    Printer::new(&settings, &mut output).print(&trees)?;
    output.flush()?;
    Ok(if scanner.failed { 2 } else { 0 })
}
