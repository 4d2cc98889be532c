//! `env`, after GNU coreutils.

mod split;

use std::io::{self, Write};

use tapebox_process::{Command, Disposition, signal_named};
use tapebox_toolkit::Takes::{Nothing, OptionalValue, Value};
use tapebox_toolkit::{
    Arguments, Failure, Options, Spec, Stdout, describe, path, quote, text, warn,
};

use crate::{Outcome, cli, launch};

const HELP: &str = "\
Usage: env [OPTION]... [-] [NAME=VALUE]... [COMMAND [ARGUMENT]...]
Runs COMMAND in a changed environment, or prints that environment.

  -i, --ignore-environment  start with no variables; so does -
  -u, --unset=NAME          remove a variable
  -C, --chdir=DIR           run COMMAND in DIR
  -a, --argv0=NAME          give COMMAND another name for itself
  -S, --split-string=TEXT   split TEXT into arguments, for #! lines
  -0, --null                end each printed variable with NUL
  -v, --debug               report each step
      --default-signal[=SIGNALS], --ignore-signal[=SIGNALS]
      --list-signal-handling

Exit status: 125 if env itself failed, 126 if COMMAND cannot run, 127 if it was not found.
";

const SPECS: &[Spec] = &[
    ("-i --ignore-environment", Nothing),
    ("-u --unset", Value),
    ("-C --chdir", Value),
    ("-a --argv0", Value),
    ("-S --split-string", Value),
    ("-0 --null", Nothing),
    ("-v --debug", Nothing),
    ("--default-signal", OptionalValue),
    ("--ignore-signal", OptionalValue),
    ("--block-signal", OptionalValue),
    ("--list-signal-handling", Nothing),
    ("--help", Nothing),
    ("--version", Nothing),
];

/// A variable that `-S` expands may hold another `-S`.
const MAX_SPLITS: usize = 100;

#[derive(Default)]
struct Settings {
    clear: bool,
    unset: Arguments,
    directory: Option<Vec<u8>>,
    own_name: Option<Vec<u8>>,
    null: bool,
    debug: bool,
    list_signals: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (mut settings, mut operands) = parse(arguments)?;
    if operands.first().is_some_and(|first| first == b"-") {
        settings.clear = true;
        operands.remove(0);
    }
    let assignment_count = operands
        .iter()
        .take_while(|word| word.contains(&b'='))
        .count();
    let mut command = Command::new(operands.split_off(assignment_count));
    settings.edit(&mut command.program.environment, operands)?;
    if !command.program.arguments.is_empty() {
        return settings.execute(command);
    }
    if settings.directory.is_some() {
        return Err(Failure::usage("must specify command with --chdir (-C)"));
    }
    for variable in &command.program.environment {
        Stdout.write_all(variable)?;
        Stdout.write_all(if settings.null { b"\0" } else { b"\n" })?;
    }
    Ok(0)
}

fn parse(arguments: Arguments) -> Outcome<(Settings, Arguments)> {
    let mut settings = Settings::default();
    let mut options = Options::new(arguments, SPECS).stop_at_operand();
    let mut splits = 0;
    while let Some(option) = options.next().transpose()? {
        match option.name {
            "-i" => settings.clear = true,
            "-u" => settings.unset.extend(option.value),
            "-C" => settings.directory = option.value,
            "-a" => settings.own_name = option.value,
            "-0" => settings.null = true,
            "-v" => settings.debug = true,
            "-S" if splits == MAX_SPLITS => return Err(Failure::new("-S is nested too deeply")),
            "-S" => {
                splits += 1;
                let mut words = split::words(&option.value.unwrap_or_default())?;
                words.extend(std::iter::from_fn(|| options.next_argument()));
                options = Options::new(words, SPECS).stop_at_operand();
            }
            "--default-signal" => set_signals(option.value, Disposition::Default)?,
            "--ignore-signal" => set_signals(option.value, Disposition::Ignore)?,
            "--block-signal" => return Err(Failure::unsupported("blocking signals")),
            "--list-signal-handling" => settings.list_signals = true,
            name => cli::answer(name.as_bytes(), HELP)?,
        }
    }
    Ok((settings, options.operands))
}

fn set_signals(list: Option<Vec<u8>>, disposition: Disposition) -> Outcome<()> {
    let Some(list) = list else {
        // KILL and STOP cannot be changed.
        let mut changeable = (1..32).filter(|signal| !matches!(signal, 9 | 19));
        return Ok(changeable
            .try_for_each(|signal| tapebox_process::set_disposition(signal, disposition))?);
    };
    for name in text(&list).split(',').filter(|name| !name.is_empty()) {
        let signal = (signal_named(name).filter(|&signal| signal != 0)).ok_or_else(|| {
            Failure::usage(format_args!("{}: invalid signal", quote(name.as_bytes())))
        })?;
        tapebox_process::set_disposition(signal, disposition).map_err(|error| {
            Failure::io(
                format!("failed to set signal action for signal {signal}"),
                &error,
            )
        })?;
    }
    Ok(())
}

fn name_of(variable: &[u8]) -> &[u8] {
    variable
        .split(|&byte| byte == b'=')
        .next()
        .unwrap_or_default()
}

impl Settings {
    fn trace(&self, step: std::fmt::Arguments) -> io::Result<()> {
        if self.debug {
            io::stderr().write_all(format!("{step}\n").as_bytes())
        } else {
            Ok(())
        }
    }

    fn edit(&self, environment: &mut Arguments, assignments: Arguments) -> Outcome<()> {
        if self.clear {
            self.trace(format_args!("cleaning environ"))?;
            environment.clear();
        }
        for name in self.unset.iter().filter(|_| !self.clear) {
            self.trace(format_args!("unset:    {}", text(name)))?;
            if name.is_empty() || name.contains(&b'=') {
                return Err(Failure::new(format_args!(
                    "cannot unset {}: Invalid argument",
                    quote(name)
                )));
            }
            environment.retain(|variable| name_of(variable) != name);
        }
        for assignment in assignments {
            self.trace(format_args!("setenv:   {}", text(&assignment)))?;
            match environment
                .iter_mut()
                .find(|variable| name_of(variable) == name_of(&assignment))
            {
                Some(variable) => *variable = assignment,
                None => environment.push(assignment),
            }
        }
        Ok(())
    }

    fn execute(&self, mut command: Command) -> Outcome {
        if self.null {
            return Err(Failure::usage("cannot specify --null (-0) with command"));
        }
        if self.list_signals {
            let ignored = tapebox_process::identify().ignored_signals;
            for signal in (1..32).filter(|signal| (ignored >> signal) & 1 != 0) {
                writeln!(
                    io::stderr(),
                    "{:10} ({signal:2}): IGNORE",
                    launch::signal_name(signal)
                )?;
            }
        }
        if let Some(directory) = &self.directory {
            self.trace(format_args!("chdir:    '{}'", text(directory)))?;
            std::env::set_current_dir(path(directory)).map_err(|error| {
                Failure::io(
                    format!("cannot change directory to '{}'", text(directory)),
                    &error,
                )
            })?;
            command = command.directory(path(directory));
        }
        let name = command.name.clone();
        if let Some(own_name) = &self.own_name {
            command.program.arguments[0].clone_from(own_name);
        }
        self.trace(format_args!("executing: {}", text(&name)))?;
        for (index, argument) in command.program.arguments.iter().enumerate() {
            self.trace(format_args!("   arg[{index}]= {}", quote(argument)))?;
        }
        let error = command.exec();
        let status = launch::status_for(&error);
        warn(format_args!("{}: {}", quote(&name), describe(&error)));
        if status == 127 && name.iter().any(u8::is_ascii_whitespace) {
            warn("use -[v]S to pass options in shebang lines");
        }
        Ok(status)
    }
}
