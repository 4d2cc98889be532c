//! `xargs`: gathers the items of its input into command lines.

mod items;
mod runner;
mod settings;

use tapebox_toolkit::{Arguments, Failure, Input, describe, quote};

use crate::replace_all;
use items::Items;
use runner::Runner;
use settings::{Grouping, Settings};

pub fn run(arguments: Arguments) -> Result<u8, Failure> {
    let Some(settings) = Settings::parse(arguments)? else {
        return Ok(0);
    };
    let input = Input::open(&settings.input).map_err(|error| {
        Failure::new(format_args!(
            "Cannot open input file {}: {}",
            quote(&settings.input),
            describe(&error)
        ))
    })?;
    let mut runner = Runner::new(&settings)?;
    let outcome = match &settings.grouping {
        Grouping::Replace(pattern) => substitute(input, pattern, &settings, &mut runner),
        _ => append(input, &settings, &mut runner),
    };
    let status = runner.finish();
    outcome.map(|()| status)
}

fn size(words: &[Vec<u8>]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}

fn substitute(
    input: Input,
    pattern: &[u8],
    settings: &Settings,
    runner: &mut Runner,
) -> Result<(), Failure> {
    let mut items = Items::new(input, settings, settings.max_bytes);
    while let Some(item) = items.read()? {
        let mut words = settings.command.clone();
        for word in &mut words[1..] {
            *word = replace_all(word, pattern, &item.text);
        }
        if size(&words) > settings.max_bytes {
            return Err(Failure::new("argument list too long"));
        }
        runner.start(words)?;
    }
    Ok(())
}

fn append(input: Input, settings: &Settings, runner: &mut Runner) -> Result<(), Failure> {
    let Some(room) = settings.max_bytes.checked_sub(size(&settings.command)) else {
        return Err(Failure::new(
            "cannot fit single argument within argument list size limit",
        ));
    };
    let must_fit = match settings.grouping {
        Grouping::Lines(_) => true,
        Grouping::Items(_) => settings.exit_if_too_long,
        _ => false,
    };
    let mut items = Items::new(input, settings, room);
    let mut batch = Batch::default();
    loop {
        let item = match items.read() {
            Ok(Some(item)) => item,
            Ok(None) => break,
            Err(failure) => {
                if !(batch.items.is_empty() || must_fit || settings.exit_if_too_long) {
                    batch.run(settings, runner)?;
                }
                return Err(failure);
            }
        };
        if batch.bytes + item.text.len() >= room {
            if must_fit {
                return Err(Failure::new("argument list too long"));
            }
            batch.run(settings, runner)?;
        }
        batch.bytes += item.text.len() + 1;
        batch.lines += usize::from(item.ends_line);
        batch.items.push(item.text);
        if settings.grouping == Grouping::Items(batch.items.len())
            || settings.grouping == Grouping::Lines(batch.lines)
        {
            batch.run(settings, runner)?;
        }
    }
    if !batch.items.is_empty() || (settings.run_if_empty && !runner.has_started()) {
        batch.run(settings, runner)?;
    }
    Ok(())
}

#[derive(Default)]
struct Batch {
    items: Arguments,
    bytes: usize,
    lines: usize,
}

impl Batch {
    fn run(&mut self, settings: &Settings, runner: &mut Runner) -> Result<(), Failure> {
        let items = std::mem::take(self).items;
        runner.start(settings.command.iter().cloned().chain(items).collect())
    }
}
