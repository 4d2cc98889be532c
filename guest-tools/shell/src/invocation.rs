//! The shell's command line.

use crate::options::{Family, LOGIN_SHELL, POSIX, PRIVILEGED, Setting};
use crate::shell::{Flow, Frame, Input, Interrupt, Shell};
use crate::text::{Bytes, show};
use crate::variables::{VERSION, Value};

const USAGE: &str = "\
Usage: bash [OPTION]... [FILE [ARGUMENT]...]
       bash [OPTION]... -c COMMANDS [NAME [ARGUMENT]...]
Runs a bash script from FILE, from COMMANDS or from standard input.

  -c             take the commands from the first argument
  -s             read standard input even if there are arguments
  -o NAME        turn on an option of `set`; its letters work too, and + turns off
  -O NAME        turn on an option of `shopt`
  -l, --login    read /etc/profile and ~/.bash_profile first, unless --noprofile
  --posix        the same as -o posix
";

/// Scripts parse the first line, so it keeps bash's form.
fn version() -> String {
    format!(
        "GNU bash, version {VERSION} (tapebox)\nThis is tapebox's own interpreter, which follows that version.\n"
    )
}

#[derive(Default)]
struct Request {
    command: bool,
    stdin: bool,
    no_profile: bool,
    settings: Vec<(Setting, bool)>,
}

impl Shell {
    /// Obeys the command line, and runs the script.
    pub fn start_up(&mut self, mut arguments: &[Bytes]) -> Flow {
        self.import_environment();
        let request = self.parse_invocation(&mut arguments)?;
        self.load_session();
        let is_sh = self.name.rsplit(|&byte| byte == b'/').next() == Some(b"sh");
        for (setting, on) in is_sh
            .then_some((POSIX, true))
            .into_iter()
            .chain(request.settings)
        {
            self.options.set(setting, on);
        }
        let mut text = Vec::new();
        if request.command {
            text = arguments
                .split_off_first()
                .ok_or_else(|| self.fail(2, "-c: option requires an argument"))?
                .clone();
            self.input = Input::Argument;
            self.variables
                .define("BASH_EXECUTION_STRING", Value::Scalar(text.clone()), 0);
            if let Some(name) = arguments.split_off_first() {
                self.name.clone_from(name);
            }
        } else if !request.stdin
            && let Some(file) = arguments.split_off_first()
        {
            let source;
            (source, text) = self.read_script(file)?;
            self.input = Input::File;
            self.name.clone_from(file);
            self.frames.push(Frame {
                function: None,
                source: source.into(),
                call_line: 0,
            });
        }
        self.arguments = arguments.to_vec().into();
        self.read_start_up_files(request.no_profile)?;
        self.run_main(text)
    }

    fn parse_invocation(&mut self, arguments: &mut &[Bytes]) -> Flow<Request> {
        let mut request = Request::default();
        while let Some(argument) = arguments
            .first()
            .filter(|argument| matches!(argument[..], [b'-' | b'+', ..]))
        {
            *arguments = &arguments[1..];
            match argument.as_slice() {
                b"-" | b"--" => break,
                b"--help" => return self.print(USAGE).and(Err(Interrupt::Exit(0))),
                b"--version" => {
                    return self.print(version()).and(Err(Interrupt::Exit(0)));
                }
                b"--login" => request.settings.push((LOGIN_SHELL, true)),
                b"--posix" => request.settings.push((POSIX, true)),
                b"--verbose" => request.settings.push((crate::options::VERBOSE, true)),
                b"--noprofile" => request.no_profile = true,
                // These concern only an interactive shell.
                b"--norc" | b"--noediting" => {}
                b"--rcfile" | b"--init-file" => drop(arguments.split_off_first()),
                [b'-', b'-', ..] => {
                    return Err(self.fail(2, format_args!("{}: invalid option", show(argument))));
                }
                _ => {
                    for &letter in &argument[1..] {
                        self.parse_letter(argument[0], letter, arguments, &mut request)?;
                    }
                }
            }
        }
        Ok(request)
    }

    fn parse_letter(
        &mut self,
        sign: u8,
        letter: u8,
        arguments: &mut &[Bytes],
        request: &mut Request,
    ) -> Flow<()> {
        let option = format!("{}{}", char::from(sign), char::from(letter));
        let setting = match letter {
            b'c' | b's' => {
                request.command |= letter == b'c';
                request.stdin |= letter == b's';
                return Ok(());
            }
            b'i' => {
                self.report("no job control or prompt in this shell");
                Some(crate::options::EXPAND_ALIASES)
            }
            b'r' | b'D' => {
                return Err(self.fail(2, format_args!("{option} is not supported in tapebox")));
            }
            b'l' => Some(LOGIN_SHELL),
            b'o' | b'O' => {
                let name = arguments.split_off_first().ok_or_else(|| {
                    self.fail(2, format_args!("{option}: option requires an argument"))
                })?;
                let (family, kind) = if letter == b'o' {
                    (Family::Set, "option")
                } else {
                    (Family::Shopt, "shell option")
                };
                Some(family.find(name).ok_or_else(|| {
                    self.fail(2, format_args!("{}: invalid {kind} name", show(name)))
                })?)
            }
            _ => Setting::lettered(letter),
        };
        let setting =
            setting.ok_or_else(|| self.fail(2, format_args!("{option}: invalid option")))?;
        if let Some(message) = setting.refusal(sign == b'-') {
            return Err(self.fail(2, message));
        }
        request.settings.push((setting, sign == b'-'));
        Ok(())
    }

    /// Where the script was found, and its text.
    fn read_script(&mut self, file: &[u8]) -> Flow<(Bytes, Bytes)> {
        let mut source = file.to_vec();
        let read = self.descriptors.read_file(file).or_else(|error| {
            match self.files_on_path(file, None).next() {
                Some((found, _)) => {
                    source = found;
                    self.descriptors.read_file(&source)
                }
                None => Err(error),
            }
        });
        let mut text = read.map_err(|error| {
            let status = if error.kind() == std::io::ErrorKind::NotFound {
                127
            } else {
                126
            };
            self.fail(
                status,
                format_args!("{}: {}", show(file), tapebox_sys::describe(&error)),
            )
        })?;
        if text
            .iter()
            .take(80)
            .take_while(|&&byte| byte != b'\n')
            .any(|&byte| byte == 0)
        {
            return Err(self.fail(
                126,
                format_args!("{}: cannot execute binary file", show(file)),
            ));
        }
        text.retain(|&byte| byte != 0);
        Ok((source, text))
    }

    fn read_start_up_files(&mut self, no_profile: bool) -> Flow<()> {
        if self.options.has(LOGIN_SHELL) && !no_profile {
            self.source_first(&[b"/etc/profile".to_vec()])?;
            let home = self.get("HOME").unwrap_or_default();
            self.source_first(
                &["/.bash_profile", "/.bash_login", "/.profile"]
                    .map(|name| [&home, name.as_bytes()].concat()),
            )?;
        }
        if let Some(name) = self
            .get("BASH_ENV")
            .filter(|_| !self.options.has(POSIX) && !self.options.has(PRIVILEGED))
        {
            let name = self.expand_string(&name)?;
            self.source_first(&[name])?;
        }
        Ok(())
    }

    fn source_first(&mut self, names: &[Bytes]) -> Flow<()> {
        match names
            .iter()
            .find_map(|name| Some((name, self.descriptors.read_file(name).ok()?)))
        {
            Some((name, text)) => self.run_sourced(name, text).map(drop),
            None => Ok(()),
        }
    }
}
