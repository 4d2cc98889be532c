//! `column -t` and `column -J`.

use std::io::{self, Write};

use tapebox_toolkit::{Failure, Stdout};
use unicode_width::UnicodeWidthChar;

use super::width;
use crate::{Outcome, cli, json};

#[derive(Default)]
pub struct Layout {
    separators: Option<String>,
    gap: Option<String>,
    limit: Option<usize>,
    names: String,
    no_headings: bool,
    json: bool,
    table_name: Option<String>,
    right: String,
    hidden: String,
    order: String,
    truncated: String,
    wrapped: String,
}

struct Column {
    /// Which field of a row it shows.
    field: usize,
    width: usize,
    right: bool,
    truncates: bool,
    wraps: bool,
}

type Row<'a> = Vec<&'a str>;

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|item| !item.is_empty())
}

impl Layout {
    pub fn set(&mut self, option: &str, value: String) -> Outcome<()> {
        match option {
            "-s" => self.separators = Some(value),
            "-o" => self.gap = Some(value),
            "-l" if value == "0" => {
                return Err(Failure::new("columns limit must be greater than zero"));
            }
            "-l" => self.limit = Some(cli::number(value.as_bytes(), "columns limit")?),
            "-N" => self.names = value,
            "-d" => self.no_headings = true,
            "-J" => self.json = true,
            "-n" => self.table_name = Some(value),
            "-R" => self.right = value,
            "-H" => self.hidden = value,
            "-O" => self.order = value,
            "-T" => self.truncated = value,
            "-W" => self.wrapped = value,
            _ => return Err(Failure::unsupported(option)),
        }
        Ok(())
    }

    pub fn print(&self, lines: &[String], total_width: usize) -> Outcome<()> {
        let names: Row = items(&self.names).collect();
        let mut rows: Vec<Row> = lines.iter().map(|line| self.split(line)).collect();
        if self.json && names.is_empty() {
            return Err(Failure::new("option --table-columns required for --json"));
        }
        if rows.is_empty() {
            return Ok(());
        }
        let count = rows.iter().map(Vec::len).fold(names.len(), usize::max);
        let mut columns = self.columns(&names, count)?;
        if self.json {
            if columns.iter().any(|column| column.field >= names.len()) {
                let line = rows
                    .iter()
                    .take_while(|row| row.len() <= names.len())
                    .count()
                    + 1;
                let unnamed = names.len() + 1;
                return Err(Failure::new(format_args!(
                    "line {line}: for JSON the name of the column {unnamed} is required"
                )));
            }
            return Ok(self.print_json(&columns, &names, &rows)?);
        }
        if !(self.no_headings || names.is_empty()) {
            rows.insert(0, names.clone());
        }
        for column in &mut columns {
            let cells = rows.iter().filter_map(|row| row.get(column.field));
            column.width = cells.map(|cell| width(cell)).max().unwrap_or(0);
        }
        let gap = self.gap.as_deref().unwrap_or("  ");
        let gaps = width(gap) * columns.len().saturating_sub(1);
        narrow(&mut columns, &names, total_width.saturating_sub(gaps));
        Ok(rows
            .into_iter()
            .try_for_each(|row| print_row(row, &columns, gap))?)
    }

    fn split<'a>(&self, line: &'a str) -> Row<'a> {
        let limit = self.limit.unwrap_or(usize::MAX);
        if let Some(separators) = &self.separators {
            return line
                .splitn(limit, |character| separators.contains(character))
                .collect();
        }
        let blanks = [' ', '\t'];
        let mut row = Row::new();
        let mut rest = line.trim_start_matches(blanks);
        while !rest.is_empty() {
            let (cell, after) = rest
                .split_once(blanks)
                .filter(|_| row.len() + 1 < limit)
                .unwrap_or((rest, ""));
            row.push(cell);
            rest = after.trim_start_matches(blanks);
        }
        row
    }

    /// The visible columns, in order, without their widths.
    fn columns(&self, names: &[&str], count: usize) -> Outcome<Vec<Column>> {
        let select = |list: &str| -> Outcome<Vec<usize>> {
            let mut fields = Vec::new();
            for item in items(list) {
                match (
                    item.parse::<usize>(),
                    names.iter().position(|&name| name == item),
                ) {
                    (Ok(0), _) => fields.extend(0..count),
                    (Ok(number), _) => fields.push(number - 1),
                    (_, Some(field)) => fields.push(field),
                    _ if item == "-" => fields.extend(names.len()..count),
                    _ => return Err(Failure::new(format_args!("undefined column name '{item}'"))),
                }
            }
            Ok(fields)
        };
        let (hidden, right, order) = (
            select(&self.hidden)?,
            select(&self.right)?,
            select(&self.order)?,
        );
        let (truncated, wrapped) = (select(&self.truncated)?, select(&self.wrapped)?);
        let mut fields: Vec<usize> = (0..count).filter(|field| !hidden.contains(field)).collect();
        fields.sort_by_key(|field| {
            order
                .iter()
                .position(|first| first == field)
                .unwrap_or(usize::MAX)
        });
        let column = |field| Column {
            field,
            width: 0,
            right: right.contains(&field),
            truncates: truncated.contains(&field),
            wraps: wrapped.contains(&field),
        };
        Ok(fields.into_iter().map(column).collect())
    }

    fn print_json(&self, columns: &[Column], names: &[&str], rows: &[Row]) -> io::Result<()> {
        let key = |name: &str| json::string(&name.to_ascii_lowercase());
        write!(
            Stdout,
            "{{\n   {}: [\n      ",
            key(self.table_name.as_deref().unwrap_or("table"))
        )?;
        for (index, row) in rows.iter().enumerate() {
            let member = |column: &Column| {
                let cell = row.get(column.field).filter(|cell| !cell.is_empty());
                let value = cell.map_or("null".into(), |cell| json::string(cell));
                format!("         {}: {value}", key(names[column.field]))
            };
            let members: Vec<String> = columns.iter().map(member).collect();
            write!(
                Stdout,
                "{}{{\n{}\n      }}",
                if index > 0 { "," } else { "" },
                members.join(",\n")
            )?;
        }
        Stdout.write_all(b"\n   ]\n}\n")
    }
}

/// Takes from the columns that may shrink, in turn, until all fit in `room`.
fn narrow(columns: &mut [Column], names: &[&str], room: usize) {
    let mut excess = columns
        .iter()
        .map(|column| column.width)
        .sum::<usize>()
        .saturating_sub(room);
    loop {
        let before = excess;
        for column in columns
            .iter_mut()
            .filter(|column| column.truncates || column.wraps)
        {
            let least = names.get(column.field).map_or(1, |name| width(name));
            if excess > 0 && column.width > least {
                column.width -= 1;
                excess -= 1;
            }
        }
        if excess == before {
            return;
        }
    }
}

/// Prints as many lines as the wrapped cells need.
fn print_row(mut row: Row, columns: &[Column], gap: &str) -> io::Result<()> {
    loop {
        let mut line = String::new();
        let mut continues = false;
        for (index, column) in columns.iter().enumerate() {
            let mut cell = row
                .get_mut(column.field)
                .map(std::mem::take)
                .unwrap_or_default();
            if (column.truncates || column.wraps) && width(cell) > column.width {
                let rest;
                (cell, rest) = split_at_width(cell, column.width);
                if column.wraps {
                    row[column.field] = rest;
                    continues |= !rest.is_empty();
                }
            }
            let padding = std::iter::repeat_n(' ', column.width.saturating_sub(width(cell)));
            let is_last = index + 1 == columns.len();
            match (column.right && !cell.is_empty(), is_last) {
                (true, _) => line.extend(padding.chain(cell.chars())),
                (false, false) => line.extend(cell.chars().chain(padding)),
                (false, true) => line += cell,
            }
            line += if is_last { "\n" } else { gap };
        }
        Stdout.write_all(line.as_bytes())?;
        if !continues {
            return Ok(());
        }
    }
}

/// The first part has at least one character.
fn split_at_width(cell: &str, room: usize) -> (&str, &str) {
    let mut used = 0;
    let overflow = cell.char_indices().find(|&(at, character)| {
        used += character.width().unwrap_or(0);
        at > 0 && used > room
    });
    cell.split_at(overflow.map_or(cell.len(), |(at, _)| at))
}
