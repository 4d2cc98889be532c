//! The `key=value` operands of `dd`.

use tapebox_toolkit::{Arguments, Failure, quote_value};

use crate::common::console::{self, Result};
use crate::common::options::{Opt, Syntax};
use crate::common::size::{split_number, unit_factor};

const SYNTAX: Syntax<()> = Syntax {
    synopsis: "[KEY=VALUE]...\nCopy data in blocks, and report how many.",
    options: &[Opt::HELP, Opt::VERSION],
    notes: "
  if=FILE, of=FILE      the input and output, in place of the standard ones
  ibs=N, obs=N, bs=N    the size of input blocks, output blocks or both; 512 by default
  count=N               stop after N input blocks
  skip=N, iseek=N       start N blocks into the input
  seek=N, oseek=N       start N blocks into the output
  cbs=N                 the size of a record, for block and unblock
  status=LEVEL          none, noxfer (no speed) or progress
  conv=WORD,...         lcase, ucase, swab, block, unblock, ascii, ebcdic, ibm: convert
                        sync: pad short input blocks; noerror: pass over unreadable ones
                        notrunc, nocreat, excl, sparse, fsync, fdatasync: for the output
  iflag=WORD,...        fullblock, count_bytes, skip_bytes, directory, nofollow
  oflag=WORD,...        append, seek_bytes, sync, dsync, nofollow

N may have a unit (c 1, w 2, b 512, K 1024, kB 1000, M, MB, G...) and be a product, as
in 2x4K. With a final B, count, skip and seek are in bytes. The flags direct, nocache,
noatime, noctty, binary and text have nothing to act on; nonblock is not supported.
",
};

const CONVERSIONS: &str = "ascii ebcdic ibm block unblock lcase ucase sparse swab sync excl \
    nocreat notrunc noerror fdatasync fsync";

const FLAGS: &str = "append binary direct directory dsync noatime nocache noctty nofollow \
    nonblock sync text fullblock count_bytes skip_bytes seek_bytes";

/// The words given to `conv`, `iflag` or `oflag`.
#[derive(Default)]
pub struct Words(Vec<&'static str>);

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    fn add(&mut self, list: &str, known: &'static str, what: &str) -> Result {
        for word in list.split(',') {
            let found = known.split(' ').find(|name| *name == word);
            self.0.push(found.ok_or_else(|| invalid(what, word))?);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Verbosity {
    None,
    Records,
    #[default]
    Transfer,
    Progress,
}

/// A distance in the input or output.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub blocks: u64,
    /// What is left over after the blocks.
    pub bytes: u64,
}

impl Extent {
    /// The length, unless it is beyond the largest file.
    pub fn in_bytes(self, block_size: u64) -> Option<i64> {
        self.blocks
            .checked_mul(block_size)?
            .checked_add(self.bytes)?
            .try_into()
            .ok()
    }
}

/// The input's or the output's share of the operands.
#[derive(Default)]
pub struct Side {
    pub path: Option<String>,
    pub block_size: u64,
    pub start: Extent,
    pub flags: Words,
}

#[derive(Default)]
pub struct Settings {
    pub input: Side,
    pub output: Side,
    pub count: Option<Extent>,
    pub conversions: Words,
    pub record_size: Option<u64>,
    /// Whether each input block, even a short one, becomes one output block.
    pub keeps_blocks: bool,
    pub verbosity: Verbosity,
}

impl Settings {
    pub fn parse(arguments: Arguments) -> Result<Settings> {
        let mut settings = Settings::default();
        let (mut both_sizes, mut input_size, mut output_size) = (None, 512, 512);
        let (mut count, mut skip, mut seek) = (None, Number::default(), Number::default());
        for operand in SYNTAX.parse(arguments, &mut ())? {
            let unrecognized =
                || Failure::usage(format!("unrecognized operand {}", quote_value(&operand)));
            let (key, value) = operand.split_once('=').ok_or_else(unrecognized)?;
            match key {
                "if" => settings.input.path = Some(value.to_owned()),
                "of" => settings.output.path = Some(value.to_owned()),
                "conv" => settings.conversions.add(value, CONVERSIONS, "conversion")?,
                "iflag" => settings.input.flags.add(value, FLAGS, "input flag")?,
                "oflag" => settings.output.flags.add(value, FLAGS, "output flag")?,
                "status" => settings.verbosity = parse_verbosity(value)?,
                "bs" => both_sizes = Some(Number::parse(value, 1)?.value),
                "ibs" => input_size = Number::parse(value, 1)?.value,
                "obs" => output_size = Number::parse(value, 1)?.value,
                "cbs" => settings.record_size = Some(Number::parse(value, 1)?.value),
                "count" => count = Some(Number::parse(value, 0)?),
                "skip" | "iseek" => skip = Number::parse(value, 0)?,
                "seek" | "oseek" => seek = Number::parse(value, 0)?,
                _ => return Err(unrecognized()),
            }
        }
        let (input, output) = (&mut settings.input, &mut settings.output);
        input.block_size = both_sizes.unwrap_or(input_size);
        output.block_size = both_sizes.unwrap_or(output_size);
        input.start = skip.extent(input, "skip_bytes");
        output.start = seek.extent(output, "seek_bytes");
        settings.count = count.map(|count| count.extent(input, "count_bytes"));
        let changes_data = settings.conversions.has_any(&[
            "ascii", "ebcdic", "ibm", "block", "unblock", "lcase", "ucase", "swab",
        ]);
        settings.keeps_blocks = both_sizes.is_some() && !changes_data;
        settings.check()?;
        if settings.output.path.is_some()
            && settings.output.flags.has("append")
            && !settings.conversions.has("notrunc")
        {
            console::warn("you probably want conv=notrunc with oflag=append");
        }
        Ok(settings)
    }

    /// The size of the records that lines are padded to, if they are.
    pub fn blocks_to(&self) -> Option<u64> {
        self.record_size
            .filter(|_| self.conversions.has_any(&["block", "ebcdic", "ibm"]))
    }

    /// The size of the records that are turned into lines, if they are.
    pub fn unblocks_from(&self) -> Option<u64> {
        self.record_size
            .filter(|_| self.conversions.has_any(&["unblock", "ascii"]))
    }

    fn check(&self) -> Result {
        let sides = [&self.input.flags, &self.output.flags];
        if self.output.flags.has("fullblock") {
            return Err(invalid("output flag", "fullblock"));
        }
        if sides.iter().any(|flags| flags.has("nonblock")) {
            return Err(console::unsupported(
                "nonblock",
                "reads and writes always wait",
            ));
        }
        let count = |words: &[&str]| {
            words
                .iter()
                .filter(|word| self.conversions.has(word))
                .count()
        };
        let conflicts = [
            (
                count(&["ascii", "ebcdic", "ibm"]) > 1,
                "any two of {ascii,ebcdic,ibm}",
            ),
            (
                self.blocks_to().and(self.unblocks_from()).is_some(),
                "block and unblock",
            ),
            (count(&["lcase", "ucase"]) > 1, "lcase and ucase"),
            (count(&["excl", "nocreat"]) > 1, "excl and nocreat"),
            (
                sides
                    .iter()
                    .any(|flags| flags.has("direct") && flags.has("nocache")),
                "direct and nocache",
            ),
        ];
        match conflicts.iter().find(|(found, _)| *found) {
            Some((_, which)) => Err(Failure::new(format!("cannot combine {which}"))),
            None => Ok(()),
        }
    }
}

fn invalid(what: &str, word: &str) -> Failure {
    Failure::usage(format!("invalid {what}: {}", quote_value(word)))
}

fn parse_verbosity(list: &str) -> Result<Verbosity> {
    list.split(',')
        .try_fold(Verbosity::default(), |_, word| match word {
            "none" => Ok(Verbosity::None),
            "noxfer" => Ok(Verbosity::Records),
            "progress" => Ok(Verbosity::Progress),
            _ => Err(invalid("status level", word)),
        })
}

#[derive(Clone, Copy, Default)]
struct Number {
    value: u64,
    counts_bytes: bool,
}

impl Number {
    fn parse(text: &str, minimum: u128) -> Result<Number> {
        let message = format!("invalid number: {}", quote_value(text));
        let product = text.split('x').try_fold(1, |product, factor| {
            Some(parse_factor(factor)?.saturating_mul(product))
        });
        if product.is_some() && text.starts_with("0x") {
            console::warn("warning: ‘0x’ is a zero multiplier; use ‘00x’ if that is intended");
        }
        match product
            .filter(|product| *product >= minimum)
            .map(i64::try_from)
        {
            None => Err(Failure::new(message)),
            Some(Err(_)) => Err(Failure::new(
                message + ": Value too large for defined data type",
            )),
            Some(Ok(value)) => Ok(Number {
                value: value.unsigned_abs(),
                counts_bytes: text.contains('B'),
            }),
        }
    }

    fn extent(self, side: &Side, bytes_flag: &str) -> Extent {
        if self.counts_bytes || side.flags.has(bytes_flag) {
            Extent {
                blocks: self.value / side.block_size,
                bytes: self.value % side.block_size,
            }
        } else {
            Extent {
                blocks: self.value,
                bytes: 0,
            }
        }
    }
}

fn parse_factor(text: &str) -> Option<u128> {
    let (number, unit) = split_number(text, 10);
    let factor = match unit {
        "" | "B" => return number,
        "c" => 1,
        "w" => 2,
        "b" => 512,
        _ => unit_factor(unit, "k")?,
    };
    Some(number.unwrap_or(1).saturating_mul(factor))
}
