//! What `ls` does, given its options, its name, the environment and the terminal.

use std::cell::{LazyCell, OnceCell};
use std::env;
use std::io::{self, IsTerminal};

use jiff::Timestamp;
use tapebox_sys::Time;
use tapebox_toolkit::{Failure, Glob, Quoting, is_printable, quote_value};

use super::color::Palette;
use super::options::{Dotfiles, Follow, Layout, Marks, Options, Order};
use crate::common::console::{self, Result};
use crate::common::options::choose;
use crate::common::quoting::quoting_from_environment;
use crate::common::size::{Scale, parse_count};
use crate::common::time::{FULL_ISO, LONG_ISO, TimeField, TimeFormat};

pub struct Config {
    pub options: Options,
    pub layout: Layout,
    pub order: Order,
    pub follow: Follow,
    /// `None` for endless lines.
    pub width: Option<usize>,
    pub tab_size: usize,
    pub size_scale: Scale,
    pub block_scale: Scale,
    /// Only the long layout has dates.
    pub dates: Option<Dates>,
    pub quoting: Quoting,
    pub palette: Option<Palette>,
    pub dired: bool,
    mask_controls: bool,
}

impl Config {
    /// `dir` and `vdir` have a `fixed_layout`, and look the same on a terminal as elsewhere.
    pub fn new(options: Options, fixed_layout: Option<Layout>) -> Result<Config> {
        let interactive = LazyCell::new(|| fixed_layout.is_none() && io::stdout().is_terminal());
        let layout = (options.layout.or(fixed_layout)).unwrap_or_else(|| {
            if *interactive {
                Layout::Down
            } else {
                Layout::Lines
            }
        });
        let quoting = (options.quoting.or_else(quoting_from_environment))
            .or(fixed_layout.map(|_| Quoting::Escape))
            .unwrap_or_else(|| {
                if *interactive {
                    Quoting::ShellEscape
                } else {
                    Quoting::Literal
                }
            });
        let is_long = layout == Layout::Long;
        let order = options.order.unwrap_or(match options.time {
            TimeField::Accessed | TimeField::Changed if !is_long => Order::Time,
            _ => Order::Name,
        });
        let shows_links =
            is_long || options.directories_as_files || options.marks == Marks::Executables;
        let follow = options.follow.unwrap_or(if shows_links {
            Follow::Never
        } else {
            Follow::OperandsToDirectories
        });
        let dired = options.dired && is_long && !options.hyperlink;
        if dired && options.zero {
            return Err(Failure::new("--dired and --zero are incompatible"));
        }

        let fills_lines = !matches!(layout, Layout::Long | Layout::Lines);
        let setting = |used: bool, name, what| used.then(|| count_from_environment(name, what))?;
        let width = options
            .width
            .or_else(|| setting(fills_lines || options.color, "COLUMNS", "width"));
        let tab_size = options
            .tab_size
            .or_else(|| setting(fills_lines, "TABSIZE", "tab size"));
        let palette = options.color.then(Palette::from_environment).flatten();
        let (size_scale, block_scale) = scales(&options);
        Ok(Config {
            layout,
            order,
            follow,
            width: Some(width.unwrap_or(80)).filter(|width| !matches!(*width, 0 | usize::MAX)),
            // Some terminals mishandle tabs among color codes.
            tab_size: if palette.is_some() {
                0
            } else {
                tab_size.unwrap_or(8)
            },
            size_scale,
            block_scale,
            dates: is_long.then(|| Dates::new(&options)).transpose()?,
            quoting,
            palette,
            dired,
            mask_controls: options.mask_controls.unwrap_or_else(|| *interactive),
            options,
        })
    }

    /// Whether a directory's entry is listed.
    pub fn lists(&self, name: &str) -> bool {
        let matches = |patterns: &[Glob]| {
            patterns
                .iter()
                .any(|pattern| pattern.matches(name.as_bytes()))
        };
        let Options {
            dotfiles,
            hidden,
            ignored,
            ..
        } = &self.options;
        let is_hidden = *dotfiles == Dotfiles::None && (name.starts_with('.') || matches(hidden));
        !is_hidden && !matches(ignored)
    }

    /// Whether names without quotes are indented to line up with those that have them.
    pub fn aligns_quotes(&self) -> bool {
        let has_columns =
            matches!(self.layout, Layout::Down | Layout::Across) && self.width.is_some();
        self.quoting.quotes_on_demand() && (has_columns || self.layout == Layout::Long)
    }

    pub fn line_end(&self) -> &'static str {
        if self.options.zero { "\0" } else { "\n" }
    }

    /// A file's name as it is shown.
    pub fn label(&self, name: &str) -> Label {
        // A name must not seem to end in a mark.
        let marks = match self.options.marks {
            Marks::None | Marks::Directories => "",
            Marks::Kinds => "*=>@|",
            Marks::Executables => "=>@|",
        };
        match self.quoting {
            Quoting::Escape => self.label_with(name, &format!(" {marks}")),
            _ => self.label_with(name, marks),
        }
    }

    /// A directory's name as it is shown above its entries.
    pub fn heading(&self, path: &str) -> Label {
        self.label_with(path, ":")
    }

    fn label_with(&self, name: &str, reserved: &str) -> Label {
        let mut text = self.quoting.apply(name, reserved);
        let is_quoted = text != name;
        if self.mask_controls {
            text = text.replace(|c| !is_printable(c), "?");
        }
        Label { text, is_quoted }
    }
}

pub struct Label {
    pub text: String,
    pub is_quoted: bool,
}

fn count_from_environment(name: &str, what: &str) -> Option<usize> {
    let text = env::var(name).ok().filter(|text| !text.is_empty())?;
    let count = parse_count(&text);
    if count.is_none() {
        console::warn(format!(
            "ignoring invalid {what} in environment variable {name}: {}",
            quote_value(&text)
        ));
    }
    count
}

/// The scales for lengths and for disk usage.
fn scales(options: &Options) -> (Scale, Scale) {
    if let Some(scale) = &options.scale {
        return (scale.clone(), scale.clone());
    }
    let lengths = Scale::from_environment(&["LS_BLOCK_SIZE", "BLOCK_SIZE"]);
    let usage = (options.kibibytes.then_some(Scale::of(1024)))
        .or_else(|| lengths.clone())
        .or_else(|| Scale::from_environment(&["BLOCKSIZE"]));
    (
        lengths.unwrap_or(Scale::of(1)),
        usage.unwrap_or_else(Scale::standard),
    )
}

/// The date column, which can look different for the last six months.
pub struct Dates {
    old: TimeFormat,
    recent: Option<TimeFormat>,
    now: OnceCell<Time>,
}

const HALF_A_YEAR: i64 = 31_556_952 / 2;

impl Dates {
    fn new(options: &Options) -> Result<Dates> {
        let style = options
            .time_style
            .clone()
            .or_else(|| env::var("TIME_STYLE").ok());
        let style = style
            .as_deref()
            .unwrap_or("locale")
            .trim_start_matches("posix-");
        let named = [
            ("full-iso", FULL_ISO),
            ("long-iso", LONG_ISO),
            ("iso", "%Y-%m-%d \n%m-%d %H:%M"),
            ("locale", "%b %e  %Y\n%b %e %H:%M"),
        ];
        let formats = match style.strip_prefix('+') {
            Some(formats) => formats,
            None => choose("time style", style, &named).map_err(|_| unknown_style(style))?,
        };
        let (old, recent) = match formats.split('\n').collect::<Vec<_>>()[..] {
            [only] => (only, None),
            [old, recent] => (old, Some(TimeFormat::new(recent)?)),
            _ => {
                return Err(Failure::new(format!(
                    "invalid time style format {}",
                    quote_value(formats)
                )));
            }
        };
        Ok(Dates {
            old: TimeFormat::new(old)?,
            recent,
            now: OnceCell::new(),
        })
    }

    pub fn format(&self, time: Time) -> String {
        let format = self.recent.as_ref().filter(|_| self.is_recent(time));
        format.unwrap_or(&self.old).format(time)
    }

    fn is_recent(&self, time: Time) -> bool {
        let mut now = *self.now.get_or_init(read_clock);
        if time > now {
            // The file may have changed since the listing began.
            now = read_clock();
        }
        time <= now
            && time
                > Time {
                    seconds: now.seconds - HALF_A_YEAR,
                    ..now
                }
    }

    /// What stands for a time that could not be read.
    pub fn unknown(&self) -> String {
        let epoch = self.old.format(Time {
            seconds: 0,
            nanoseconds: 0,
        });
        " ".repeat(epoch.chars().count().saturating_sub(1)) + "?"
    }
}

fn read_clock() -> Time {
    let now = Timestamp::now();
    Time {
        seconds: now.as_second(),
        nanoseconds: now.subsec_nanosecond().unsigned_abs(),
    }
}

fn unknown_style(style: &str) -> Failure {
    let valid =
        ["full-iso", "long-iso", "iso", "locale"].map(|name| format!("  - [posix-]{name}\n"));
    Failure::usage(format!(
        "invalid argument {} for ‘time style’\nValid arguments are:\n{}  - +FORMAT, as for date",
        quote_value(style),
        valid.concat(),
    ))
}
