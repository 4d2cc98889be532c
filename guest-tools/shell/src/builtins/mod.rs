//! The table of builtins, and the option syntax that they share.

mod completion;
mod control;
mod declare;
mod directories;
mod getopts;
mod limits;
mod lookup;
mod printf;
mod processes;
mod read;
mod settings;
mod test;
mod time;
mod unset;

use crate::shell::{Flow, Interrupt, Shell, contained};
use crate::text::{Bytes, integer, show, stack_is_low};

pub struct Builtin {
    pub name: &'static str,
    run: fn(&mut Shell, &[Bytes]) -> Flow,
    /// What follows the name in a usage message.
    synopsis: &'static str,
}

const fn builtin(
    name: &'static str,
    run: fn(&mut Shell, &[Bytes]) -> Flow,
    synopsis: &'static str,
) -> Builtin {
    Builtin {
        name,
        run,
        synopsis,
    }
}

/// Sorted by name.
#[rustfmt::skip]
static BUILTINS: [Builtin; 61] = [
    builtin(".", control::source, "filename [arguments]"),
    builtin(":", |_, _| Ok(0), ""),
    builtin("[", test::bracket, "arg... ]"),
    builtin("alias", lookup::alias, "[-p] [name[=value] ... ]"),
    builtin("bg", processes::no_job_control, "[job_spec ...]"),
    builtin("bind", completion::interactive_only, "[keyseq:function]"),
    builtin("break", control::break_loop, "[n]"),
    builtin("builtin", lookup::builtin, "[shell-builtin [arg ...]]"),
    builtin("caller", control::caller, "[expr]"),
    builtin("cd", directories::cd, "[-L|[-P [-e]] [-@]] [dir]"),
    builtin("command", lookup::command, "[-pVv] command [arg ...]"),
    builtin("compgen", completion::compgen, "[-abcdefkv] [-A action] [-G globpat] [-W wordlist] [-X filterpat] [-P prefix] [-S suffix] [word]"),
    builtin("complete", completion::complete, "[option ...] name ..."),
    builtin("compopt", completion::interactive_only, "[-o|+o option] [name ...]"),
    builtin("continue", control::continue_loop, "[n]"),
    builtin("declare", declare::declare, "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]"),
    builtin("dirs", directories::dirs, "[-clpv] [+N] [-N]"),
    builtin("disown", processes::disown, "[-h] [-ar] [jobspec ... | pid ...]"),
    builtin("echo", printf::echo, "[-neE] [arg ...]"),
    builtin("enable", lookup::enable, "[-a] [-nps] [name ...]"),
    builtin("eval", control::eval, "[arg ...]"),
    builtin("exec", control::exec, "[-cl] [-a name] [command [argument ...]] [redirection ...]"),
    builtin("exit", control::exit, "[n]"),
    builtin("export", declare::export, "[-fn] [name[=value] ...] or export -p"),
    builtin("false", |_, _| Ok(1), ""),
    builtin("fc", completion::interactive_only, "[-lnr] [first] [last]"),
    builtin("fg", processes::no_job_control, "[job_spec]"),
    builtin("getopts", getopts::getopts, "optstring name [arg ...]"),
    builtin("hash", lookup::hash, "[-lr] [-p pathname] [-dt] [name ...]"),
    builtin("help", help, "[-s] [pattern ...]"),
    builtin("history", completion::history, "[-c] [n]"),
    builtin("jobs", processes::jobs, "[-lnprs] [jobspec ...]"),
    builtin("kill", processes::kill, "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"),
    builtin("let", control::evaluate, "arg [arg ...]"),
    builtin("local", declare::local, "[option] name[=value] ..."),
    builtin("logout", control::logout, "[n]"),
    builtin("mapfile", read::mapfile, "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]"),
    builtin("popd", directories::popd, "[-n] [+N | -N]"),
    builtin("printf", printf::printf, "[-v var] format [arguments]"),
    builtin("pushd", directories::pushd, "[-n] [+N | -N | dir]"),
    builtin("pwd", directories::pwd, "[-LP]"),
    builtin("read", read::read, "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...]"),
    builtin("readarray", read::mapfile, "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]"),
    builtin("readonly", declare::readonly, "[-aAf] [name[=value] ...] or readonly -p"),
    builtin("return", control::return_from, "[n]"),
    builtin("set", settings::set, "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]"),
    builtin("shift", settings::shift, "[n]"),
    builtin("shopt", settings::shopt, "[-pqsu] [-o] [optname ...]"),
    builtin("source", control::source, "filename [arguments]"),
    builtin("suspend", processes::no_job_control, "[-f]"),
    builtin("test", test::test, "[expr]"),
    builtin("times", limits::times, ""),
    builtin("trap", processes::trap, "[-lp] [[arg] signal_spec ...]"),
    builtin("true", |_, _| Ok(0), ""),
    builtin("type", lookup::describe, "[-afptP] name [name ...]"),
    builtin("typeset", declare::declare, "[-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...]"),
    builtin("ulimit", limits::ulimit, "[-SHacdfnstuv] [limit]"),
    builtin("umask", limits::umask, "[-p] [-S] [mode]"),
    builtin("unalias", lookup::unalias, "[-a] name [name ...]"),
    builtin("unset", unset::unset, "[-f] [-v] [-n] [name ...]"),
    builtin("wait", processes::wait, "[-fn] [-p var] [id ...]"),
];

fn named(name: &[u8]) -> Option<&'static Builtin> {
    BUILTINS
        .binary_search_by(|builtin| builtin.name.bytes().cmp(name.iter().copied()))
        .ok()
        .map(|index| &BUILTINS[index])
}

/// Whether POSIX counts the builtin as special.
pub fn is_special(name: &[u8]) -> bool {
    matches!(
        name,
        b"." | b":"
            | b"break"
            | b"continue"
            | b"eval"
            | b"exec"
            | b"exit"
            | b"export"
            | b"readonly"
            | b"return"
            | b"set"
            | b"shift"
            | b"source"
            | b"times"
            | b"trap"
            | b"unset"
    )
}

/// The options that a builtin was given, and the arguments after them.
struct Flags<'a> {
    given: Vec<(u8, &'a [u8])>,
    operands: &'a [Bytes],
}

impl<'a> Flags<'a> {
    fn has(&self, letter: u8) -> bool {
        self.value(letter).is_some()
    }

    fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.given
            .iter()
            .rfind(|flag| flag.0 == letter)
            .map(|flag| flag.1)
    }

    /// Whichever of `letters` came last.
    fn last_of(&self, letters: &[u8]) -> Option<u8> {
        self.given
            .iter()
            .map(|flag| flag.0)
            .rfind(|letter| letters.contains(letter))
    }
}

impl Shell {
    pub fn find_builtin(&self, name: &[u8]) -> Option<&'static Builtin> {
        named(name).filter(|builtin| !self.disabled_builtins.contains(&builtin.name))
    }

    pub fn run_builtin(&mut self, builtin: &Builtin, arguments: &[Bytes]) -> Flow {
        if stack_is_low() {
            return Err(self.abort("commands nested too deeply"));
        }
        match self.as_builtin(builtin.name, |shell| (builtin.run)(shell, arguments)) {
            flow @ Err(Interrupt::Abort)
                if matches!(builtin.name, "eval" | "source" | "." | "shift") =>
            {
                flow
            }
            flow => contained(flow),
        }
    }

    pub fn run_builtin_named(&mut self, name: &str, arguments: &[Bytes]) -> Flow {
        named(name.as_bytes()).map_or(Ok(127), |builtin| self.run_builtin(builtin, arguments))
    }

    /// Writes to standard output, and succeeds.
    pub fn print(&mut self, text: impl AsRef<[u8]>) -> Flow {
        let Err(error) = self.descriptors.write(1, text.as_ref()) else {
            return Ok(0);
        };
        // A broken pipe comes with a signal.
        self.traps.check_soon();
        self.collect_signals()?;
        Err(self.fail(
            1,
            format_args!("write error: {}", tapebox_sys::describe(&error)),
        ))
    }

    fn print_line(&mut self, text: impl AsRef<[u8]>) -> Flow {
        self.print([text.as_ref(), b"\n"].concat())
    }

    fn usage(&mut self) -> Interrupt {
        let (name, synopsis) = (
            self.builtin,
            named(self.builtin.as_bytes()).map_or("", |builtin| builtin.synopsis),
        );
        self.write_error(format!("{name}: usage: {name} {synopsis}\n"));
        Interrupt::Fail(2)
    }

    fn invalid_option(&mut self, sign: u8, letter: u8) -> Interrupt {
        self.complain(format_args!("{}: invalid option", show(&[sign, letter])));
        self.usage()
    }

    /// Parses options in the manner of `getopts`: a colon follows each letter that takes a value.
    fn flags<'a>(&mut self, mut operands: &'a [Bytes], letters: &str) -> Flow<Flags<'a>> {
        let mut given = Vec::new();
        while let Some([b'-', group @ ..]) = operands
            .first()
            .map(Vec::as_slice)
            .filter(|argument| argument.len() > 1)
        {
            operands = &operands[1..];
            let mut group = match group {
                b"-" => break,
                b"-help" => return help(self, &[self.builtin.into()]).and(Err(Interrupt::Fail(2))),
                group => group,
            };
            while let Some(&letter) = group.split_off_first() {
                let at = letters
                    .bytes()
                    .position(|known| known == letter && letter != b':')
                    .ok_or_else(|| self.invalid_option(b'-', letter))?;
                if !letters[at + 1..].starts_with(':') {
                    given.push((letter, &group[..0]));
                } else if !group.is_empty() {
                    given.push((letter, std::mem::take(&mut group)));
                } else if let Some(value) = operands.split_off_first() {
                    given.push((letter, value));
                } else {
                    self.complain(format_args!(
                        "-{}: option requires an argument",
                        char::from(letter)
                    ));
                    return Err(self.usage());
                }
            }
        }
        Ok(Flags { given, operands })
    }

    /// A count that cannot be negative. `what` names it in the complaint.
    fn count(&mut self, text: &[u8], what: &str) -> Flow<usize> {
        let count = integer(text)
            .filter(|&count| count >= 0)
            .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        count.ok_or_else(|| self.fail(1, format_args!("{}: invalid {what}", show(text))))
    }

    /// Does `action` for every operand, and fails if any did.
    fn for_each(
        &mut self,
        operands: &[Bytes],
        mut action: impl FnMut(&mut Self, &[u8]) -> Flow,
    ) -> Flow {
        operands.iter().try_fold(0, |status, operand| {
            Ok(contained(action(self, operand))?.max(status))
        })
    }
}

fn without_dashes(arguments: &[Bytes]) -> &[Bytes] {
    match arguments {
        [first, rest @ ..] if first == b"--" => rest,
        _ => arguments,
    }
}

fn help(shell: &mut Shell, arguments: &[Bytes]) -> Flow {
    let everything = [Vec::new()];
    let topics = Some(shell.flags(arguments, "dms")?.operands).filter(|topics| !topics.is_empty());
    shell.for_each(topics.unwrap_or(&everything), |shell, topic| {
        let pattern = shell.pattern(
            &[topic, if named(topic).is_some() { b"" } else { b"*" }].concat(),
            false,
            false,
        )?;
        let matching = BUILTINS
            .iter()
            .filter(|builtin| pattern.matches(builtin.name.as_bytes()));
        let lines: Vec<_> = matching
            .map(|Builtin { name, synopsis, .. }| format!("{name}: {name} {synopsis}\n"))
            .collect();
        if lines.is_empty() {
            return Err(shell.fail(1, format_args!("no help topics match `{}'.", show(topic))));
        }
        shell.print(lines.concat())
    })
}
