//! The command line of `du`.

use std::env;
use std::io;

use tapebox_toolkit::{Failure, Glob, GlobOptions, Input, quote_label, quote_value};

use crate::common::console::{self, Result, explain};
use crate::common::options::{Opt, Syntax, choose};
use crate::common::size::{Scale, parse_count, parse_size};
use crate::common::time::{FULL_ISO, LONG_ISO, TimeField, TimeFormat};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Follow {
    #[default]
    Never,
    Operands,
    Always,
}

#[derive(Default)]
pub struct Settings {
    pub all: bool,
    pub apparent: bool,
    pub count_links: bool,
    pub inodes: bool,
    pub null: bool,
    pub one_file_system: bool,
    pub separate_directories: bool,
    pub summarize: bool,
    pub total: bool,
    pub follow: Follow,
    pub max_depth: Option<usize>,
    pub threshold: i128,
    pub scale: Option<Scale>,
    pub time: Option<TimeField>,
    pub time_style: Option<String>,
    pub excluded: Vec<Glob>,
    pub list: Option<String>,
}

const TIME_FIELDS: &[(&str, TimeField)] = &[
    ("atime", TimeField::Accessed),
    ("access", TimeField::Accessed),
    ("use", TimeField::Accessed),
    ("ctime", TimeField::Changed),
    ("status", TimeField::Changed),
];

pub const SYNTAX: Syntax<Settings> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nShow the space that each FILE, and each directory in it, takes.",
    options: &[
        Opt::flag("-a --all", "show files as well as directories", |s| {
            s.all = true
        }),
        Opt::flag("--apparent-size", "sum lengths, not whole blocks", |s| {
            s.apparent = true
        }),
        Opt::value(
            "-B --block-size=SIZE",
            "count in units of SIZE",
            |s, size| Scale::parse(size).map(|scale| s.scale = Some(scale)),
        ),
        Opt::flag("-b --bytes", "sum lengths, in bytes", |s| {
            (s.apparent, s.scale) = (true, Some(Scale::of(1)))
        }),
        Opt::flag("-k", "count in KiB", |s| s.scale = Some(Scale::of(1 << 10))),
        Opt::flag("-m", "count in MiB", |s| s.scale = Some(Scale::of(1 << 20))),
        Opt::flag("-l --count-links", "count a file once for each name", |s| {
            s.count_links = true
        }),
        Opt::flag("-L --dereference", "follow all symbolic links", |s| {
            s.follow = Follow::Always
        }),
        Opt::flag(
            "-D --dereference-args",
            "follow links that are operands",
            |s| s.follow = Follow::Operands,
        ),
        Opt::flag("-H", "the same as -D", |s| s.follow = Follow::Operands),
        Opt::value(
            "--exclude=PATTERN",
            "leave out what PATTERN matches",
            |s, pattern| {
                s.excluded.push(path_pattern(pattern));
                Ok(())
            },
        ),
        Opt::value(
            "-X --exclude-from=FILE",
            "read such patterns from FILE",
            read_patterns,
        ),
        Opt::value(
            "--files0-from=FILE",
            "read operands, each ended by NUL, from FILE",
            |s, file| {
                s.list = Some(file.to_owned());
                Ok(())
            },
        ),
        Opt::flag("-h --human-readable", "show sizes as in 1.5M", |s| {
            s.scale = Some(Scale::Human { base: 1024 })
        }),
        Opt::flag("--inodes", "count files, not space", |s| s.inodes = true),
        Opt::flag("--si", "like -h, in powers of 1000", |s| {
            s.scale = Some(Scale::Human { base: 1000 })
        }),
        Opt::value(
            "-d --max-depth=N",
            "show nothing more than N levels down",
            |s, depth| {
                let invalid =
                    || Failure::usage(format!("invalid maximum depth {}", quote_value(depth)));
                s.max_depth = Some(parse_count(depth).ok_or_else(invalid)?);
                Ok(())
            },
        ),
        Opt::flag("-0 --null", "end lines with NUL", |s| s.null = true),
        Opt::flag(
            "-P --no-dereference",
            "follow no links (the default)",
            |s| s.follow = Follow::Never,
        ),
        Opt::flag("-x --one-file-system", "stay out of other mounts", |s| {
            s.one_file_system = true
        }),
        Opt::flag(
            "-S --separate-dirs",
            "leave subdirectories out of each sum",
            |s| s.separate_directories = true,
        ),
        Opt::flag("-s --summarize", "show the operands alone", |s| {
            s.summarize = true
        }),
        Opt::flag("-c --total", "end with the sum of everything", |s| {
            s.total = true
        }),
        Opt::value(
            "-t --threshold=SIZE",
            "show sums from SIZE up, or from -SIZE down",
            read_threshold,
        ),
        Opt::optional(
            "--time[=WORD]",
            "show the latest modification, atime or ctime",
            |s, word| {
                let field = word
                    .map(|word| choose("--time", word, TIME_FIELDS))
                    .transpose()?;
                s.time = Some(field.unwrap_or_default());
                Ok(())
            },
        ),
        Opt::value(
            "--time-style=STYLE",
            "full-iso, long-iso, iso or +FORMAT",
            |s, style| {
                s.time_style = Some(style.to_owned());
                Ok(())
            },
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "
SIZE is a number, a unit or both: 512, M, 4K (4096), 4kB (4000). The default is 1K.
Space is counted as if files lay in 4 KiB blocks, without holes.
",
};

fn path_pattern(text: &str) -> Glob {
    Glob::new(text.as_bytes(), GlobOptions::default())
}

fn read_patterns(settings: &mut Settings, file: &str) -> Result {
    let text = Input::open(file.as_bytes()).and_then(io::read_to_string);
    let text = text.map_err(|error| Failure::usage(explain(quote_label(file), &error)))?;
    let patterns = text
        .lines()
        .map(str::trim_ascii_end)
        .filter(|line| !line.is_empty());
    settings.excluded.extend(patterns.map(path_pattern));
    Ok(())
}

fn read_threshold(settings: &mut Settings, text: &str) -> Result {
    let (sign, size) = text.strip_prefix('-').map_or((1, text), |size| (-1, size));
    let size = parse_size(size, "km").map_err(|error| error.in_option("--threshold", text))?;
    if (sign, size) == (-1, 0) {
        return Err(Failure::new("invalid --threshold argument '-0'"));
    }
    settings.threshold = sign * i128::from(size);
    Ok(())
}

impl Settings {
    pub fn resolve_conflicts(&mut self) -> Result {
        if self.summarize {
            if self.all {
                return Err(Failure::usage("cannot both summarize and show all entries"));
            }
            match self.max_depth.replace(0) {
                None => {}
                Some(0) => console::warn("warning: summarizing is the same as using --max-depth=0"),
                Some(depth) => {
                    return Err(Failure::usage(format!(
                        "warning: summarizing conflicts with --max-depth={depth}"
                    )));
                }
            }
        }
        if self.inodes && self.apparent {
            console::warn("warning: options --apparent-size and -b are ineffective with --inodes");
        }
        Ok(())
    }

    pub fn effective_scale(&self) -> Scale {
        let scale = (self.scale.clone())
            .or_else(|| Scale::from_environment(&["DU_BLOCK_SIZE", "BLOCK_SIZE", "BLOCKSIZE"]))
            .unwrap_or_else(Scale::standard);
        match scale {
            Scale::Fixed { .. } if self.inodes => Scale::of(1),
            scale => scale,
        }
    }

    pub fn time_format(&self) -> Result<TimeFormat> {
        // The variable is shared with `ls`, which knows more styles.
        let variable = env::var("TIME_STYLE")
            .ok()
            .filter(|style| style != "locale");
        let inherited = variable
            .as_deref()
            .and_then(|style| style.trim_start_matches("posix-").lines().next());
        let style = self
            .time_style
            .as_deref()
            .or(inherited)
            .unwrap_or("long-iso");
        let named = [
            ("full-iso", FULL_ISO),
            ("long-iso", LONG_ISO),
            ("iso", "%Y-%m-%d"),
        ];
        TimeFormat::new(match style.strip_prefix('+') {
            Some(format) => format,
            None => choose("time style", style, &named)?,
        })
    }

    /// A pattern may match the whole path or any number of its last components.
    pub fn excludes(&self, path: &str) -> bool {
        let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let mut tails = tails.filter(|tail| !tail.starts_with('/')).chain([path]);
        tails.any(|tail| {
            self.excluded
                .iter()
                .any(|pattern| pattern.matches(tail.as_bytes()))
        })
    }
}
