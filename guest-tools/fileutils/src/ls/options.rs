//! The command line of `ls`, as given. `config` fills in what it leaves open.

use std::io::{self, IsTerminal};

use tapebox_toolkit::{Failure, Glob, GlobOptions, Quoting, quote_value};

use crate::common::console::{self, Result};
use crate::common::options::{Opt, Syntax, choose};
use crate::common::quoting::QUOTING_NAMES;
use crate::common::size::{Scale, parse_count};
use crate::common::time::TimeField;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Long,
    Commas,
    Across,
    Down,
    Lines,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Directory,
    Name,
    Time,
    Size,
    Extension,
    Version,
    Width,
}

/// Which names that start with a dot are listed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dotfiles {
    #[default]
    None,
    Real,
    All,
}

/// Which kinds of file get a mark after their name. Each includes the ones before it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Marks {
    #[default]
    None,
    Directories,
    Kinds,
    Executables,
}

/// Which symbolic links stand for their targets.
#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Never,
    OperandsToDirectories,
    Operands,
    Always,
}

#[derive(Default)]
pub struct Options {
    pub dotfiles: Dotfiles,
    pub hidden: Vec<Glob>,
    pub ignored: Vec<Glob>,
    pub directories_as_files: bool,
    pub recursive: bool,
    pub follow: Option<Follow>,

    pub order: Option<Order>,
    pub reverse: bool,
    pub directories_first: bool,

    pub layout: Option<Layout>,
    pub width: Option<usize>,
    pub tab_size: Option<usize>,
    pub dired: bool,
    pub zero: bool,

    pub inode: bool,
    pub blocks: bool,
    pub no_owner: bool,
    pub no_group: bool,
    pub author: bool,
    pub context: bool,
    pub numeric_owners: bool,
    pub scale: Option<Scale>,
    pub kibibytes: bool,
    pub time: TimeField,
    pub time_style: Option<String>,

    pub marks: Marks,
    pub quoting: Option<Quoting>,
    pub mask_controls: Option<bool>,
    pub color: bool,
    pub hyperlink: bool,
}

pub const SYNTAX: Syntax<Options> = Syntax {
    synopsis: "[OPTION]... [FILE]...\nList each FILE, or what is in it if it is a directory. The default is the working one.",
    options: &[
        // What to list.
        Opt::flag("-a --all", "list dotfiles, . and ..", |o| {
            o.dotfiles = Dotfiles::All
        }),
        Opt::flag("-A --almost-all", "list dotfiles", |o| {
            o.dotfiles = Dotfiles::Real
        }),
        Opt::flag("-B --ignore-backups", "omit names that end in ~", |o| {
            o.ignored.extend(["*~", ".*~"].map(name_pattern))
        }),
        Opt::value(
            "-I --ignore=PATTERN",
            "omit names that PATTERN matches",
            |o, pattern| {
                o.ignored.push(name_pattern(pattern));
                Ok(())
            },
        ),
        Opt::value(
            "--hide=PATTERN",
            "like -I, unless -a or -A is given",
            |o, pattern| {
                o.hidden.push(name_pattern(pattern));
                Ok(())
            },
        ),
        Opt::flag("-d --directory", "treat directories like files", |o| {
            o.directories_as_files = true
        }),
        Opt::flag("-R --recursive", "list whole trees", |o| o.recursive = true),
        Opt::flag("-L --dereference", "follow all symbolic links", |o| {
            o.follow = Some(Follow::Always)
        }),
        Opt::flag(
            "-H --dereference-command-line",
            "follow links that are operands",
            |o| o.follow = Some(Follow::Operands),
        ),
        Opt::flag(
            "--dereference-command-line-symlink-to-dir",
            "like -H, for directories only",
            |o| o.follow = Some(Follow::OperandsToDirectories),
        ),
        // In what order.
        Opt::flag("-t", "newest first", |o| o.order = Some(Order::Time)),
        Opt::flag("-S", "largest first", |o| o.order = Some(Order::Size)),
        Opt::flag("-X", "by extension", |o| o.order = Some(Order::Extension)),
        Opt::flag("-v", "by version: a9 before a10", |o| {
            o.order = Some(Order::Version)
        }),
        Opt::flag("-U", "unsorted", |o| o.order = Some(Order::Directory)),
        Opt::flag("-f", "-aU, and cancel -l, -s and colors", list_raw),
        Opt::value(
            "--sort=WORD",
            "none, time, size, extension, version or width",
            |o, word| choose("--sort", word, ORDERS).map(|order| o.order = Some(order)),
        ),
        Opt::flag("-r --reverse", "turn the order around", |o| {
            o.reverse = true
        }),
        Opt::flag(
            "--group-directories-first",
            "directories before other files",
            |o| o.directories_first = true,
        ),
        // In what layout.
        Opt::flag("-l", "a table with modes, owners, sizes and times", |o| {
            o.layout = Some(Layout::Long)
        }),
        Opt::flag("-1", "a line for each file", one_per_line),
        Opt::flag("-C", "columns, filled downwards", |o| {
            o.layout = Some(Layout::Down)
        }),
        Opt::flag("-x", "columns, filled across", |o| {
            o.layout = Some(Layout::Across)
        }),
        Opt::flag("-m", "a list with commas", |o| {
            o.layout = Some(Layout::Commas)
        }),
        Opt::value(
            "--format=WORD",
            "long, single-column, vertical, across or commas",
            |o, word| choose("--format", word, LAYOUTS).map(|layout| o.layout = Some(layout)),
        ),
        Opt::value(
            "-w --width=COLUMNS",
            "the width of a line; 0 for endless",
            |o, text| read_count("line width", text).map(|width| o.width = Some(width)),
        ),
        Opt::value(
            "-T --tabsize=COLUMNS",
            "the distance between tab stops; 0 for no tabs",
            |o, text| read_count("tab size", text).map(|size| o.tab_size = Some(size)),
        ),
        Opt::flag(
            "-D --dired",
            "with -l: add the names' offsets, for Emacs",
            |o| o.dired = true,
        ),
        Opt::flag("--zero", "raw names, each ended by NUL", end_with_nul),
        // With which details.
        Opt::flag("-i --inode", "show inode numbers", |o| o.inode = true),
        Opt::flag("-s --size", "show the space that each file takes", |o| {
            o.blocks = true
        }),
        Opt::flag("-g", "-l without owners", |o| {
            (o.layout, o.no_owner) = (Some(Layout::Long), true)
        }),
        Opt::flag("-o", "-l without groups", |o| {
            (o.layout, o.no_group) = (Some(Layout::Long), true)
        }),
        Opt::flag("-n --numeric-uid-gid", "-l with owners as numbers", |o| {
            (o.layout, o.numeric_owners) = (Some(Layout::Long), true)
        }),
        Opt::flag("-G --no-group", "with -l: omit groups", |o| {
            o.no_group = true
        }),
        Opt::flag(
            "--author",
            "with -l: add authors, who are the owners",
            |o| o.author = true,
        ),
        Opt::flag(
            "-Z --context",
            "show security contexts, all unknown: ?",
            |o| o.context = true,
        ),
        Opt::flag("-h --human-readable", "show sizes as in 1.5M", |o| {
            o.scale = Some(Scale::Human { base: 1024 })
        }),
        Opt::flag("--si", "like -h, in powers of 1000", |o| {
            o.scale = Some(Scale::Human { base: 1000 })
        }),
        Opt::value(
            "--block-size=SIZE",
            "show sizes in units of SIZE",
            |o, size| Scale::parse(size).map(|scale| o.scale = Some(scale)),
        ),
        Opt::flag(
            "-k --kibibytes",
            "count space in KiB whatever $BLOCK_SIZE says",
            |o| o.kibibytes = true,
        ),
        Opt::flag("-u", "use access times; without -l, sort by them", |o| {
            o.time = TimeField::Accessed
        }),
        Opt::flag("-c", "use change times; without -l, sort by them", |o| {
            o.time = TimeField::Changed
        }),
        Opt::value("--time=WORD", "atime (-u) or ctime (-c)", read_time_field),
        Opt::value(
            "--time-style=STYLE",
            "full-iso, long-iso, iso, locale or +FORMAT",
            |o, style| {
                o.time_style = Some(style.to_owned());
                Ok(())
            },
        ),
        Opt::flag("--full-time", "-l with times to the nanosecond", |o| {
            (o.layout, o.time_style) = (Some(Layout::Long), Some("full-iso".to_owned()))
        }),
        // How names look.
        Opt::flag("-p", "mark directories with /", |o| {
            o.marks = Marks::Directories
        }),
        Opt::flag(
            "--file-type",
            "-p, and mark links @, pipes | and sockets =",
            |o| o.marks = Marks::Kinds,
        ),
        Opt::optional(
            "-F --classify[=WHEN]",
            "--file-type, and mark executables *",
            |o, when| {
                if applies("--classify", when)? {
                    o.marks = Marks::Executables;
                }
                Ok(())
            },
        ),
        Opt::value(
            "--indicator-style=WORD",
            "none, slash, file-type or classify",
            |o, word| choose("--indicator-style", word, MARKS).map(|marks| o.marks = marks),
        ),
        Opt::flag("-N --literal", "never quote names", |o| {
            o.quoting = Some(Quoting::Literal)
        }),
        Opt::flag(
            "-b --escape",
            "write odd characters with backslashes",
            |o| o.quoting = Some(Quoting::Escape),
        ),
        Opt::flag("-Q --quote-name", "write names as C strings", |o| {
            o.quoting = Some(Quoting::C)
        }),
        Opt::value(
            "--quoting-style=WORD",
            "literal, shell[-escape][-always], c, escape or locale",
            |o, word| {
                choose("--quoting-style", word, QUOTING_NAMES).map(|style| o.quoting = Some(style))
            },
        ),
        Opt::flag(
            "-q --hide-control-chars",
            "write control characters as ?",
            |o| o.mask_controls = Some(true),
        ),
        Opt::flag(
            "--show-control-chars",
            "write control characters unchanged",
            |o| o.mask_controls = Some(false),
        ),
        Opt::optional(
            "--color[=WHEN]",
            "color names, as $LS_COLORS or $TERM allows",
            |o, when| applies("--color", when).map(|on| o.color = on),
        ),
        Opt::optional(
            "--hyperlink[=WHEN]",
            "make names terminal hyperlinks",
            |o, when| applies("--hyperlink", when).map(|on| o.hyperlink = on),
        ),
        Opt::HELP,
        Opt::VERSION,
    ],
    notes: "
WHEN is always (the default), never, or auto: on a terminal.
SIZE is a number, a unit or both: 512, M, 4K (4096), 4kB (4000).
FORMAT is as for date. If it has two lines, the second is for the last six months.
The status is 2 if an operand or option is at fault, and 1 for any other error.
",
};

const ORDERS: &[(&str, Order)] = &[
    ("none", Order::Directory),
    ("time", Order::Time),
    ("size", Order::Size),
    ("extension", Order::Extension),
    ("version", Order::Version),
    ("width", Order::Width),
];

const LAYOUTS: &[(&str, Layout)] = &[
    ("verbose", Layout::Long),
    ("long", Layout::Long),
    ("commas", Layout::Commas),
    ("horizontal", Layout::Across),
    ("across", Layout::Across),
    ("vertical", Layout::Down),
    ("single-column", Layout::Lines),
];

const MARKS: &[(&str, Marks)] = &[
    ("none", Marks::None),
    ("slash", Marks::Directories),
    ("file-type", Marks::Kinds),
    ("classify", Marks::Executables),
];

fn name_pattern(text: &str) -> Glob {
    let options = GlobOptions {
        literal_leading_dot: true,
        ..GlobOptions::default()
    };
    Glob::new(text.as_bytes(), options)
}

fn one_per_line(options: &mut Options) {
    if options.layout != Some(Layout::Long) {
        options.layout = Some(Layout::Lines);
    }
}

fn end_with_nul(options: &mut Options) {
    one_per_line(options);
    options.zero = true;
    options.color = false;
    options.mask_controls = Some(false);
    options.quoting = Some(Quoting::Literal);
}

fn list_raw(options: &mut Options) {
    options.dotfiles = Dotfiles::All;
    options.order = Some(Order::Directory);
    options.layout.take_if(|layout| *layout == Layout::Long);
    options.blocks = false;
    options.color = false;
    options.hyperlink = false;
}

fn read_count(what: &str, text: &str) -> Result<usize> {
    parse_count(text).ok_or_else(|| Failure::new(format!("invalid {what}: {}", quote_value(text))))
}

fn read_time_field(options: &mut Options, word: &str) -> Result {
    let fields = [
        ("atime", Some(TimeField::Accessed)),
        ("access", Some(TimeField::Accessed)),
        ("use", Some(TimeField::Accessed)),
        ("ctime", Some(TimeField::Changed)),
        ("status", Some(TimeField::Changed)),
        ("birth", None),
        ("creation", None),
    ];
    options.time = choose("--time", word, &fields)?
        .ok_or_else(|| console::unsupported("--time=birth", "the store keeps no birth times"))?;
    Ok(())
}

/// Whether a feature is on that `option` asks for `when`.
fn applies(option: &str, when: Option<&str>) -> Result<bool> {
    let words = [
        ("always", Some(true)),
        ("yes", Some(true)),
        ("force", Some(true)),
        ("never", Some(false)),
        ("no", Some(false)),
        ("none", Some(false)),
        ("auto", None),
        ("tty", None),
        ("if-tty", None),
    ];
    Ok(choose(option, when.unwrap_or("always"), &words)?
        .unwrap_or_else(|| io::stdout().is_terminal()))
}
