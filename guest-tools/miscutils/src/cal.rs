//! `cal`, after Debian's, which comes from FreeBSD.

use std::io::Write;

use tapebox_toolkit::Takes::{Nothing, Value};
use tapebox_toolkit::{Arguments, Failure, Options, Spec, Stdout, text};
use tapebox_zone::MONTHS;

use crate::{Outcome, cli};

const HELP: &str = "\
Usage: cal [OPTION]... [[MONTH] YEAR]
Prints a calendar, by default of this month. It is Julian until September 1752.

  -y        the whole year       -m MONTH  that month
  -3        and its neighbours   -A N, -B N  and N months after, or before
  -j        days of the year     -d YYYY-MM  as if that were the present
";

const SPECS: &[Spec] = &[
    ("-1", Nothing),
    ("-3", Nothing),
    ("-h", Nothing),
    ("-j", Nothing),
    ("-y", Nothing),
    ("-m", Value),
    ("-A", Value),
    ("-B", Value),
    ("-d", Value),
    ("--help", Nothing),
    ("--version", Nothing),
];

/// The year whose September went from the 2nd to the 14th.
const REFORM: usize = 1752;

pub fn run(arguments: Arguments) -> Outcome {
    let (flags, operands) = cli::parse(Options::new(arguments, SPECS), HELP)?;
    let today = jiff::Timestamp::now().to_zoned(tapebox_zone::local());
    let (mut year, mut month) = (today.year() as usize, today.month() as usize - 1);
    let (mut before, mut after, mut ordinal) = (0_u16, 0_u16, false);
    let mut whole_year = operands.len() == 1 && !flags.iter().any(|&(name, _)| name == "-m");
    for (name, value) in &flags {
        match *name {
            "-1" => (before, after) = (0, 0),
            "-3" => (before, after) = (1, 1),
            "-A" => after = cli::number(value, name)?,
            "-B" => before = cli::number(value, name)?,
            "-j" => ordinal = true,
            "-y" => whole_year = true,
            "-m" => month = month_named(&text(value))?,
            "-d" => {
                let value = text(value);
                let (first, second) = value.split_once('-').unwrap_or((&value, ""));
                (year, month) = (year_named(first)?, month_named(second)?);
            }
            // Today is never highlighted.
            _ => {}
        }
    }
    match &operands[..] {
        [] => {}
        [only] => year = year_named(&text(only))?,
        [first, second] => (month, year) = (month_named(&text(first))?, year_named(&text(second))?),
        _ => return Err(Failure::usage("too many operands")),
    }
    let (first, last) = if whole_year { (0, 11) } else { (month, month) };
    let first = (year * 12 + first).saturating_sub(before.into()).max(12);
    let months: Vec<usize> = (first..=year * 12 + last + usize::from(after)).collect();
    print(&months, ordinal).map(|()| 0)
}

fn year_named(word: &str) -> Outcome<usize> {
    (word.parse().ok().filter(|year| (1..=9999).contains(year)))
        .ok_or_else(|| Failure::new(format_args!("year `{word}' not in range 1..9999")))
}

/// January is 0.
fn month_named(word: &str) -> Outcome<usize> {
    let by_name = || {
        MONTHS.iter().position(|name| {
            word.get(..3)
                .is_some_and(|start| name[..3].eq_ignore_ascii_case(start))
        })
    };
    (word
        .parse::<usize>()
        .ok()
        .and_then(|number| number.checked_sub(1))
        .filter(|&month| month < 12)
        .or_else(by_name))
    .ok_or_else(|| {
        Failure::new(format_args!(
            "{word} is neither a month number (1..12) nor a name"
        ))
    })
}

/// `months` count from the start of the year 0.
fn print(months: &[usize], ordinal: bool) -> Outcome<()> {
    let (cell, abreast) = if ordinal { (4, 2) } else { (3, 3) };
    let width = 7 * cell - 1;
    let year_headings = months.len() >= abreast && months[0].is_multiple_of(abreast);
    for (index, row) in months.chunks(abreast).enumerate() {
        if index > 0 {
            writeln!(Stdout)?;
        }
        if year_headings && (index == 0 || row[0].is_multiple_of(12)) {
            writeln!(
                Stdout,
                "{}",
                format!("{:^1$}", row[0] / 12, abreast * width).trim_end()
            )?;
        }
        let pages: Vec<Vec<String>> = row
            .iter()
            .map(|month| page(month / 12, month % 12, !year_headings, ordinal))
            .collect();
        for line in 0..pages[0].len() {
            let parts: String = pages
                .iter()
                .map(|page| format!("{:^width$}  ", page[line]))
                .collect();
            writeln!(Stdout, "{parts}")?;
        }
    }
    Ok(())
}

fn page(year: usize, month: usize, with_year: bool, ordinal: bool) -> Vec<String> {
    let earlier: usize = (0..month).map(|month| days(year, month).count()).sum();
    let leap_years = (1..year).filter(|&year| is_leap(year)).count();
    let elapsed = (year - 1) * 365 + leap_years + earlier - if year > REFORM { 11 } else { 0 };
    // The first day of the year 1 was a Saturday.
    let mut cells = ["Su", "Mo", "Tu", "We", "Th", "Fr", "Sa"]
        .map(String::from)
        .to_vec();
    cells.resize(7 + (elapsed + 6) % 7, String::new());
    cells.extend(
        days(year, month)
            .zip(earlier + 1..)
            .map(|(day, of_year)| if ordinal { of_year } else { day }.to_string()),
    );
    cells.resize(7 * 7, String::new());
    let width = if ordinal { 3 } else { 2 };
    let week = |cells: &[String]| {
        cells
            .iter()
            .map(|cell| format!("{cell:>width$}"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let title = if with_year {
        format!("{} {year}", MONTHS[month])
    } else {
        MONTHS[month].into()
    };
    std::iter::once(title)
        .chain(cells.chunks(7).map(week))
        .collect()
}

fn is_leap(year: usize) -> bool {
    year.is_multiple_of(4)
        && (year <= REFORM || !year.is_multiple_of(100) || year.is_multiple_of(400))
}

fn days(year: usize, month: usize) -> impl Iterator<Item = usize> {
    let count = match month {
        1 => 28 + usize::from(is_leap(year)),
        3 | 5 | 8 | 10 => 30,
        _ => 31,
    };
    (1..=count).filter(move |day| (year, month) != (REFORM, 8) || !(3..14).contains(day))
}
