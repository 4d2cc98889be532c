//! Arranges the files of one listing in lines, columns or a table.

use tapebox_sys::Status;
use tapebox_toolkit::{FileKind, mode_letters};
use unicode_width::UnicodeWidthChar;

use super::config::{Config, Dates};
use super::entry::Entry;
use super::options::{Layout, Marks};
use super::printer::{Name, Printer};
use super::sort::sort;
use crate::common::file::{allocated_size, is_device, owner_name};
use crate::common::mode::EXECUTE;

const COLUMN_GAP: usize = 2;
const NARROWEST_COLUMN: usize = 1 + COLUMN_GAP;

/// One of the details before a name.
enum Cell {
    Left(String),
    Right(String),
}

impl Cell {
    fn width(&self) -> usize {
        let (Cell::Left(text) | Cell::Right(text)) = self;
        text.len()
    }
}

/// Files that are shown together, in order.
pub struct Listing<'a> {
    pub entries: Vec<Entry>,
    config: &'a Config,
    cell_widths: Vec<usize>,
    indents_unquoted: bool,
}

impl<'a> Listing<'a> {
    pub fn new(config: &'a Config, mut entries: Vec<Entry>) -> Self {
        let indents_unquoted =
            config.aligns_quotes() && entries.iter().any(|entry| entry.label.is_quoted);
        let mut listing = Listing {
            entries: Vec::new(),
            config,
            cell_widths: Vec::new(),
            indents_unquoted,
        };
        if config.layout != Layout::Commas {
            for cells in entries.iter().map(|entry| cells(config, entry)) {
                listing.cell_widths.resize(cells.len(), 0);
                for (width, cell) in listing.cell_widths.iter_mut().zip(cells) {
                    *width = cell.width().max(*width);
                }
            }
        }
        sort(&mut entries, config, |entry| listing.name_width(entry));
        Listing { entries, ..listing }
    }

    pub fn print(&self, printer: &mut Printer) {
        if self.entries.is_empty() {
            return;
        }
        match (&self.config.dates, self.config.layout, self.config.width) {
            (Some(dates), ..) => self
                .entries
                .iter()
                .for_each(|entry| self.print_row(printer, entry, dates)),
            (_, Layout::Commas, _) => self.print_flowing(printer, ","),
            (_, Layout::Down | Layout::Across, None) => self.print_flowing(printer, " "),
            (_, Layout::Down | Layout::Across, Some(width)) => self.print_columns(printer, width),
            (_, Layout::Lines | Layout::Long, _) => {
                for entry in &self.entries {
                    self.print_short(printer, entry, 0);
                    printer.end_line();
                }
            }
        }
    }

    fn print_row(&self, printer: &mut Printer, entry: &Entry, dates: &Dates) {
        let options = &self.config.options;
        let date = entry.status.map_or_else(
            || dates.unknown(),
            |status| dates.format(options.time.of(&status)),
        );
        let details = format!("{}{date} ", self.details(entry));
        printer.start_entry();
        printer.start_line();
        printer.text(&details);
        // GNU looks for a wrapped name as if the line began after the owners.
        let has_owners =
            !options.no_owner || !options.no_group || options.author || options.context;
        let column = match self.cell_widths.last() {
            Some(size_width) if has_owners => size_width + date.len() + 2,
            _ => details.len(),
        };
        let length = printer.name(self.name(entry), column);
        if let Some(target) = &entry.target {
            let status = entry.target_status.as_ref();
            printer.text(" -> ");
            let name = Name {
                label: &self.config.label(target),
                path: &entry.path,
                color: self
                    .config
                    .palette
                    .as_ref()
                    .and_then(|palette| palette.of_target(target, status)),
                aligns_quotes: self.indents_unquoted,
                is_target: true,
            };
            printer.name(name, column + length + " -> ".len());
            printer.text(status.map_or("", |target| {
                mark(options.marks, Some(FileKind::of(target)), status)
            }));
        } else if entry.kind != Some(FileKind::Link) {
            printer.text(self.mark(entry));
        }
        printer.end_line();
    }

    fn print_flowing(&self, printer: &mut Printer, separator: &str) {
        let mut column = 0;
        for (index, entry) in self.entries.iter().enumerate() {
            let width = self.short_width(entry);
            if index > 0 {
                printer.text(separator);
                column += 2;
                if self.config.width.is_none_or(|limit| column + width < limit) {
                    printer.text(" ");
                } else {
                    printer.end_line();
                    column = 0;
                }
            }
            self.print_short(printer, entry, column);
            column += width;
        }
        printer.end_line();
    }

    fn print_columns(&self, printer: &mut Printer, line_width: usize) {
        let widths: Vec<_> = self
            .entries
            .iter()
            .map(|entry| self.short_width(entry))
            .collect();
        let across = self.config.layout == Layout::Across;
        let most = widths.len().min(line_width.div_ceil(NARROWEST_COLUMN));
        let columns = (2..=most)
            .rev()
            .find_map(|count| fit_columns(&widths, count, across, line_width));
        let columns = columns.unwrap_or(vec![0]);
        let rows = widths.len().div_ceil(columns.len());
        for row in 0..rows {
            let (first, step) = if across {
                (row * columns.len(), 1)
            } else {
                (row, rows)
            };
            let (mut cursor, mut start) = (0, 0);
            for (index, column_width) in (first..widths.len()).step_by(step).zip(&columns) {
                printer.advance(cursor, start);
                self.print_short(printer, &self.entries[index], start);
                cursor = start + widths[index];
                start += column_width;
            }
            printer.end_line();
        }
    }

    fn print_short(&self, printer: &mut Printer, entry: &Entry, column: usize) {
        printer.start_entry();
        printer.text(&self.details(entry));
        printer.name(self.name(entry), column);
        printer.text(self.mark(entry));
    }

    fn short_width(&self, entry: &Entry) -> usize {
        self.details(entry).len() + self.name_width(entry) + self.mark(entry).len()
    }

    fn name_width(&self, entry: &Entry) -> usize {
        display_width(&entry.label.text)
            + usize::from(self.indents_unquoted && !entry.label.is_quoted)
    }

    fn name(&self, entry: &'a Entry) -> Name<'a> {
        Name {
            label: &entry.label,
            path: &entry.path,
            color: self
                .config
                .palette
                .as_ref()
                .and_then(|palette| palette.of_entry(entry)),
            aligns_quotes: self.indents_unquoted,
            is_target: false,
        }
    }

    fn mark(&self, entry: &Entry) -> &'static str {
        mark(self.config.options.marks, entry.kind, entry.status.as_ref())
    }

    /// The cells of `entry`, each padded and followed by a space.
    fn details(&self, entry: &Entry) -> String {
        let widths = self.cell_widths.iter().copied().chain(std::iter::repeat(0));
        let pad = |(cell, width): (Cell, usize)| match cell {
            Cell::Left(text) => format!("{text:<width$} "),
            Cell::Right(text) => format!("{text:>width$} "),
        };
        cells(self.config, entry)
            .into_iter()
            .zip(widths)
            .map(pad)
            .collect()
    }
}

fn cells(config: &Config, entry: &Entry) -> Vec<Cell> {
    let options = &config.options;
    let is_long = config.layout == Layout::Long;
    let unknown = || "?".to_owned();
    let number = |show: &dyn Fn(&Status) -> String| {
        Cell::Right(entry.status.as_ref().map_or_else(unknown, show))
    };
    let owner = |id: fn(&Status) -> u32| match entry.status.as_ref().map(id) {
        None => Cell::Left(unknown()),
        Some(id) => match owner_name(id) {
            Some(name) if !options.numeric_owners => Cell::Left(name.to_owned()),
            _ => Cell::Right(id.to_string()),
        },
    };
    let mut cells = Vec::new();
    cells.extend(
        options
            .inode
            .then(|| number(&|status| status.inode.to_string())),
    );
    cells.extend(
        options
            .blocks
            .then(|| number(&|status| config.block_scale.format(allocated_size(status)))),
    );
    if is_long {
        let no_mode = || match entry.kind {
            Some(FileKind::File) => "-?????????".into(),
            kind => format!("{}?????????", kind.map_or('?', FileKind::letter)),
        };
        cells.push(Cell::Left(
            entry.status.as_ref().map_or_else(no_mode, mode_letters),
        ));
        cells.push(number(&|status| status.links.to_string()));
        cells.extend((!options.no_owner).then(|| owner(|status| status.user)));
        cells.extend((!options.no_group).then(|| owner(|status| status.group)));
        cells.extend(options.author.then(|| owner(|status| status.user)));
    }
    cells.extend(options.context.then(|| Cell::Left(unknown())));
    if is_long {
        cells.push(number(&|status| match is_device(status) {
            // The sandbox's devices have no numbers.
            true => "0, 0".to_owned(),
            false => config.size_scale.format(status.size),
        }));
    }
    cells
}

fn mark(marks: Marks, kind: Option<FileKind>, status: Option<&Status>) -> &'static str {
    let (mark, needed) = match kind {
        Some(FileKind::Directory) => ("/", Marks::Directories),
        Some(FileKind::Link) => ("@", Marks::Kinds),
        Some(FileKind::Fifo) => ("|", Marks::Kinds),
        Some(FileKind::Socket) => ("=", Marks::Kinds),
        Some(FileKind::File) if status.is_some_and(|status| status.mode & EXECUTE != 0) => {
            ("*", Marks::Executables)
        }
        _ => return "",
    };
    if marks >= needed { mark } else { "" }
}

/// The widths, gaps included, of `count` columns that hold items of `widths`, if they fit.
fn fit_columns(
    widths: &[usize],
    count: usize,
    across: bool,
    line_width: usize,
) -> Option<Vec<usize>> {
    let rows = widths.len().div_ceil(count);
    let mut columns = vec![NARROWEST_COLUMN; count];
    let mut total = NARROWEST_COLUMN * count;
    for (index, width) in widths.iter().enumerate() {
        let column = if across { index % count } else { index / rows };
        let needed = if column + 1 == count {
            *width
        } else {
            width + COLUMN_GAP
        };
        if needed > columns[column] {
            total += needed - columns[column];
            columns[column] = needed;
            if total >= line_width {
                return None;
            }
        }
    }
    Some(columns)
}

/// The number of terminal columns that `text` takes.
fn display_width(text: &str) -> usize {
    text.chars().map(|c| c.width().unwrap_or(0)).sum()
}
