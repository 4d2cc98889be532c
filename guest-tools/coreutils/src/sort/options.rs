//! The command line of `sort`.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

/// Write the lines of all FILEs, in order, to standard output.
#[derive(Parser)]
#[command(name = "sort")]
pub struct Options {
    /// Skip blanks at the start of a key
    #[arg(short = 'b', long)]
    ignore_leading_blanks: bool,
    /// Compare only letters, digits and blanks
    #[arg(short, long)]
    dictionary_order: bool,
    /// Treat lower case as upper case
    #[arg(short = 'f', long)]
    ignore_case: bool,
    /// Compare floating-point numbers, such as 1e3
    #[arg(short, long)]
    general_numeric_sort: bool,
    /// Compare sizes, such as 2K and 1G
    #[arg(short, long)]
    human_numeric_sort: bool,
    /// Compare only printable ASCII
    #[arg(short, long)]
    ignore_nonprinting: bool,
    /// Compare English month names
    #[arg(short = 'M', long)]
    month_sort: bool,
    /// Compare decimal numbers
    #[arg(short, long)]
    numeric_sort: bool,
    /// Shuffle, keeping equal keys together
    #[arg(short = 'R', long)]
    random_sort: bool,
    /// Put the greatest first
    #[arg(short, long)]
    pub reverse: bool,
    /// Compare version numbers within text
    #[arg(short = 'V', long)]
    version_sort: bool,
    /// Choose the comparison by name
    #[arg(long, value_name = "WORD")]
    sort: Vec<Comparison>,

    /// Only report the first line that is out of order
    #[arg(short = 'c', conflicts_with = "check_quietly")]
    check_aloud: bool,
    /// Like -c, but answer by the exit status alone
    #[arg(short = 'C')]
    check_quietly: bool,
    /// The same as -c or -C
    #[arg(long, require_equals = true, num_args = 0..=1, default_missing_value = "diagnose-first")]
    check: Option<Check>,
    /// Read the names of the inputs from FILE, each ended by NUL
    #[arg(long, value_name = "FILE", conflicts_with = "files")]
    pub files0_from: Option<PathBuf>,
    /// Compare by FIELD[.BYTE][LETTERS][,FIELD[.BYTE][LETTERS]]; LETTERS are from bdfghiMnRrV
    #[arg(short, long = "key", value_name = "KEY")]
    pub keys: Vec<String>,
    /// Interleave inputs that are sorted already
    #[arg(short, long)]
    pub merge: bool,
    /// Write to FILE, which may be one of the inputs
    #[arg(short, long, value_name = "FILE", allow_hyphen_values = true)]
    pub output: Option<PathBuf>,
    /// Leave lines with equal keys in their input order
    #[arg(short, long)]
    pub stable: bool,
    /// End fields at BYTE instead of at blanks
    #[arg(short = 't', long, value_name = "BYTE", value_parser = separator, allow_hyphen_values = true)]
    pub field_separator: Option<u8>,
    /// Keep only the first of the lines with equal keys
    #[arg(short, long)]
    pub unique: bool,
    /// End lines with NUL
    #[arg(short, long)]
    pub zero_terminated: bool,

    /// No effect: sorting happens in memory, on one thread
    #[arg(short = 'S', long, visible_short_alias = 'T', value_name = "VALUE")]
    #[arg(visible_aliases = ["temporary-directory", "parallel", "batch-size", "compress-program"])]
    buffer_size: Vec<String>,

    /// The inputs; - or none is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Comparison {
    GeneralNumeric,
    HumanNumeric,
    Month,
    Numeric,
    Random,
    Version,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Check {
    DiagnoseFirst,
    #[value(alias = "silent")]
    Quiet,
}

impl Options {
    /// The options that keys inherit, as the letters that a key would spell them with.
    pub fn letters(&self) -> String {
        let named = |comparison| self.sort.contains(&comparison);
        let letters = [
            ('b', self.ignore_leading_blanks),
            ('d', self.dictionary_order),
            ('f', self.ignore_case),
            (
                'g',
                self.general_numeric_sort || named(Comparison::GeneralNumeric),
            ),
            (
                'h',
                self.human_numeric_sort || named(Comparison::HumanNumeric),
            ),
            ('i', self.ignore_nonprinting),
            ('M', self.month_sort || named(Comparison::Month)),
            ('n', self.numeric_sort || named(Comparison::Numeric)),
            ('R', self.random_sort || named(Comparison::Random)),
            ('r', self.reverse),
            ('V', self.version_sort || named(Comparison::Version)),
        ];
        letters
            .iter()
            .filter(|(_, given)| *given)
            .map(|(letter, _)| letter)
            .collect()
    }

    pub fn check(&self) -> Option<Check> {
        let aloud = self.check_aloud.then_some(Check::DiagnoseFirst);
        self.check
            .or(aloud)
            .or(self.check_quietly.then_some(Check::Quiet))
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        [byte] => Ok(*byte),
        br"\0" => Ok(0),
        _ => Err("the separator must be one byte"),
    }
}
