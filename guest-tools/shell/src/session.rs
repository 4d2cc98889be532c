//! What a session carries from one run to the next. The state is bash source, which any later
//! release can load.

use tapebox_process::session;

use crate::options::{EXTGLOB, Family, LOGIN_SHELL, Options};
use crate::shell::Shell;
use crate::text::{Bytes, as_name, show};
use crate::variables::{COMPUTED, READONLY};
use crate::{printer, quoting};

/// Every shell sets these for itself.
const FRESH: [&str; 10] = [
    "BASH",
    "BASH_EXECUTION_STRING",
    "BASH_VERSINFO",
    "BASH_VERSION",
    "EUID",
    "OPTIND",
    "PPID",
    "PWD",
    "SHLVL",
    "UID",
];

impl Shell {
    pub fn load_session(&mut self) {
        let Some(saved) = session::load() else {
            return;
        };
        self.in_session = true;
        let names = saved.overrides.iter().filter_map(|name| as_name(name));
        let overrides: Vec<_> = names
            .filter_map(|name| Some((name, self.variables.get(name)?.clone())))
            .collect();
        // The state holds only definitions, and any that fails has said so.
        let _ = self.run_text(saved.state, "session");
        for (name, variable) in overrides {
            *self.variables.entry(name) = variable;
            self.variables.changed(name);
        }
        self.adopt_directory();
        self.status = 0;
        self.pipe_statuses.clear();
    }

    pub fn save_session(&mut self) {
        if self.in_session {
            while self.variables.depth() > 0 {
                self.variables.pop_scope();
            }
            session::save(&show(&self.directory), &self.state());
        }
    }

    fn state(&self) -> Bytes {
        let mut lines: Vec<Bytes> = Vec::new();
        for (name, _) in std::env::vars_os() {
            let name =
                as_name(name.as_encoded_bytes()).filter(|name| self.variables.get(name).is_none());
            lines.extend(name.map(|name| format!("unset -v {name}").into()));
        }
        for (name, variable) in self.variables.visible() {
            if !variable.has(COMPUTED) && !FRESH.contains(&name) {
                lines.push(format!("unset -v {name}").into());
                lines.extend(self.declaration(name));
            }
        }
        if self
            .variables
            .get("PWD")
            .is_some_and(|variable| !variable.has(READONLY))
        {
            lines.push([b"PWD=", &quoting::single(&self.directory)[..]].concat());
        }
        lines.extend(self.directory_stack.iter().map(|directory| {
            [
                b"pushd -n -- ",
                &quoting::single(directory)[..],
                b" >/dev/null",
            ]
            .concat()
        }));
        lines.push(format!("umask {:04o}", self.umask).into());
        lines.extend(self.aliases.iter().map(|(name, value)| {
            [b"alias -- ", &name[..], b"=", &quoting::single(value)].concat()
        }));
        // Functions come last, and in one command, so that none takes the place of a builtin used
        // here, and no alias is expanded in them a second time.
        lines.push(b"shopt -s extglob\n{".to_vec());
        for setting in Family::Shopt
            .all()
            .filter(|&setting| setting != LOGIN_SHELL)
        {
            if self.options.has(setting) != Options::DEFAULT.has(setting) || setting == EXTGLOB {
                lines.push(
                    format!(
                        "shopt -{} {}",
                        if self.options.has(setting) { 's' } else { 'u' },
                        setting.name()
                    )
                    .into(),
                );
            }
        }
        for (name, definition) in self.sorted_functions() {
            lines.push([b"function ", &printer::function(&definition.function)[..]].concat());
            lines.push(
                [
                    b"builtin declare -f",
                    &definition.attribute_letters()[..],
                    b" -- ",
                    name,
                    b" >/dev/null",
                ]
                .concat(),
            );
        }
        lines.push(b"}\n".to_vec());
        lines.join(&b'\n')
    }
}
