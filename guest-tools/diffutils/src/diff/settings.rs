//! What the options ask for.

use tapebox_posix_regex::Regex;
use tapebox_toolkit::{Glob, GlobOptions};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Normal,
    Context,
    Unified,
    Ed,
    ForwardEd,
    Rcs,
    Columns,
    Template,
}

/// What happened to a line or a group of lines. It indexes the templates.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unchanged,
    Old,
    New,
    Changed,
}

/// Differences between two lines that do not count.
#[derive(Default, PartialEq)]
pub struct Overlook {
    pub case: bool,
    pub tab_expansion: bool,
    pub trailing_space: bool,
    pub space_change: bool,
    pub all_space: bool,
}

impl Overlook {
    pub fn space_at_end(&self) -> bool {
        self.trailing_space || self.space_change || self.all_space
    }
}

/// It indexes the palette.
#[derive(Clone, Copy)]
pub enum Color {
    Reset,
    Header,
    Added,
    Deleted,
    LineNumber,
}

#[derive(Default)]
pub struct Settings {
    pub format: Format,
    pub context: usize,
    /// How many lines of a common start and end take part in the comparison.
    pub horizon: usize,
    pub minimal: bool,
    pub brief: bool,
    pub report_identical: bool,
    pub always_text: bool,
    pub strip_carriage_returns: bool,
    pub overlook: Overlook,
    pub ignore_blank_lines: bool,
    pub ignored_lines: Vec<Regex>,
    pub function_lines: Vec<Regex>,
    pub labels: Vec<Vec<u8>>,
    pub expand_tabs: bool,
    pub initial_tab: bool,
    pub tab_size: usize,
    pub bare_empty_lines: bool,
    pub width: usize,
    pub left_column: bool,
    pub suppress_common: bool,
    pub palette: Option<[String; 5]>,
    pub line_templates: [Vec<u8>; 3],
    pub group_templates: [Vec<u8>; 4],
    pub recursive: bool,
    pub keep_links: bool,
    /// For each side, whether a missing file is an empty one.
    pub absent_is_empty: [bool; 2],
    pub ignore_name_case: bool,
    pub excluded: Vec<Glob>,
    pub starting_file: Option<Vec<u8>>,
    pub from_file: Option<Vec<u8>>,
    pub to_file: Option<Vec<u8>>,
    /// The options as typed, each after a space, for the line that names a pair of files.
    pub typed: Vec<u8>,
}

impl Settings {
    pub fn exclude(&mut self, pattern: &[u8]) {
        let options = GlobOptions {
            ignore_case: self.ignore_name_case,
            ..GlobOptions::default()
        };
        self.excluded.push(Glob::new(pattern, options));
    }

    /// Whether files differ just when their bytes do.
    pub fn is_exact(&self) -> bool {
        self.overlook == Overlook::default()
            && !self.strip_carriage_returns
            && !self.ignores_lines()
    }

    pub fn ignores_lines(&self) -> bool {
        self.ignore_blank_lines || !self.ignored_lines.is_empty()
    }

    pub fn prints_common_lines(&self) -> bool {
        let unchanged = Kind::Unchanged as usize;
        match (self.format, &self.group_templates[unchanged][..]) {
            _ if self.brief => false,
            (Format::Template, b"%=") => !self.line_templates[unchanged].is_empty(),
            (Format::Template, group) => !group.is_empty(),
            (format, _) => format == Format::Columns && !self.suppress_common,
        }
    }

    /// An ed script cannot say that a last line lacks its newline.
    pub fn completes_last_line(&self) -> bool {
        matches!(self.format, Format::Ed | Format::ForwardEd)
    }
}
