//! The options of `set` and `shopt`.

/// Each with its letter, or a space.
const SET: [(&str, u8); 27] = [
    ("allexport", b'a'),
    ("braceexpand", b'B'),
    ("emacs", b' '),
    ("errexit", b'e'),
    ("errtrace", b'E'),
    ("functrace", b'T'),
    ("hashall", b'h'),
    ("histexpand", b'H'),
    ("history", b' '),
    ("ignoreeof", b' '),
    ("interactive-comments", b' '),
    ("keyword", b'k'),
    ("monitor", b'm'),
    ("noclobber", b'C'),
    ("noexec", b'n'),
    ("noglob", b'f'),
    ("nolog", b' '),
    ("notify", b'b'),
    ("nounset", b'u'),
    ("onecmd", b't'),
    ("physical", b'P'),
    ("pipefail", b' '),
    ("posix", b' '),
    ("privileged", b'p'),
    ("verbose", b'v'),
    ("vi", b' '),
    ("xtrace", b'x'),
];

const SHOPT: [&str; 57] = [
    "autocd",
    "assoc_expand_once",
    "cdable_vars",
    "cdspell",
    "checkhash",
    "checkjobs",
    "checkwinsize",
    "cmdhist",
    "compat31",
    "compat32",
    "compat40",
    "compat41",
    "compat42",
    "compat43",
    "compat44",
    "complete_fullquote",
    "direxpand",
    "dirspell",
    "dotglob",
    "execfail",
    "expand_aliases",
    "extdebug",
    "extglob",
    "extquote",
    "failglob",
    "force_fignore",
    "globasciiranges",
    "globskipdots",
    "globstar",
    "gnu_errfmt",
    "histappend",
    "histreedit",
    "histverify",
    "hostcomplete",
    "huponexit",
    "inherit_errexit",
    "interactive_comments",
    "lastpipe",
    "lithist",
    "localvar_inherit",
    "localvar_unset",
    "login_shell",
    "mailwarn",
    "no_empty_cmd_completion",
    "nocaseglob",
    "nocasematch",
    "noexpand_translation",
    "nullglob",
    "patsub_replacement",
    "progcomp",
    "progcomp_alias",
    "promptvars",
    "restricted_shell",
    "shift_verbose",
    "sourcepath",
    "varredir_close",
    "xpg_echo",
];

/// An index into `SET` followed by `SHOPT`.
#[derive(Clone, Copy, PartialEq)]
pub struct Setting(usize);

pub const ALLEXPORT: Setting = known("allexport");
pub const BRACEEXPAND: Setting = known("braceexpand");
pub const ERREXIT: Setting = known("errexit");
pub const ERRTRACE: Setting = known("errtrace");
pub const FUNCTRACE: Setting = known("functrace");
pub const HASHALL: Setting = known("hashall");
pub const KEYWORD: Setting = known("keyword");
pub const NOCLOBBER: Setting = known("noclobber");
pub const NOEXEC: Setting = known("noexec");
pub const NOGLOB: Setting = known("noglob");
pub const NOUNSET: Setting = known("nounset");
pub const ONECMD: Setting = known("onecmd");
pub const PHYSICAL: Setting = known("physical");
pub const PIPEFAIL: Setting = known("pipefail");
pub const POSIX: Setting = known("posix");
pub const PRIVILEGED: Setting = known("privileged");
pub const VERBOSE: Setting = known("verbose");
pub const XTRACE: Setting = known("xtrace");
pub const CDABLE_VARS: Setting = known("cdable_vars");
pub const CHECKHASH: Setting = known("checkhash");
pub const DOTGLOB: Setting = known("dotglob");
pub const EXECFAIL: Setting = known("execfail");
pub const EXPAND_ALIASES: Setting = known("expand_aliases");
pub const EXTDEBUG: Setting = known("extdebug");
pub const EXTGLOB: Setting = known("extglob");
pub const FAILGLOB: Setting = known("failglob");
pub const GLOBSKIPDOTS: Setting = known("globskipdots");
pub const GLOBSTAR: Setting = known("globstar");
pub const GNU_ERRFMT: Setting = known("gnu_errfmt");
pub const INHERIT_ERREXIT: Setting = known("inherit_errexit");
pub const LASTPIPE: Setting = known("lastpipe");
pub const LOCALVAR_INHERIT: Setting = known("localvar_inherit");
pub const LOGIN_SHELL: Setting = known("login_shell");
pub const NOCASEGLOB: Setting = known("nocaseglob");
pub const NOCASEMATCH: Setting = known("nocasematch");
pub const NULLGLOB: Setting = known("nullglob");
pub const PATSUB_REPLACEMENT: Setting = known("patsub_replacement");
pub const SHIFT_VERBOSE: Setting = known("shift_verbose");
pub const SOURCEPATH: Setting = known("sourcepath");
pub const VARREDIR_CLOSE: Setting = known("varredir_close");
pub const XPG_ECHO: Setting = known("xpg_echo");

const fn known(name: &str) -> Setting {
    let mut index = 0;
    while !Setting(index).name().eq_ignore_ascii_case(name) {
        index += 1;
    }
    Setting(index)
}

/// The builtin that an option belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Set,
    Shopt,
}

impl Family {
    pub fn all(self) -> impl Iterator<Item = Setting> {
        let range = match self {
            Self::Set => 0..SET.len(),
            Self::Shopt => SET.len()..SET.len() + SHOPT.len(),
        };
        range.map(Setting)
    }

    pub fn find(self, name: &[u8]) -> Option<Setting> {
        self.all().find(|setting| setting.name().as_bytes() == name)
    }
}

impl Setting {
    pub const fn name(self) -> &'static str {
        if self.0 < SET.len() {
            SET[self.0].0
        } else {
            SHOPT[self.0 - SET.len()]
        }
    }

    /// The message for a state that would change what a script does in bash, and cannot here.
    pub fn refusal(self, on: bool) -> Option<String> {
        let name = self.name();
        let refused = match name {
            "assoc_expand_once" | "history" | "localvar_unset" => on,
            "extquote" | "promptvars" => !on,
            _ => on && name.starts_with("compat"),
        };
        let change = if on { "" } else { "turning off " };
        refused.then(|| format!("{change}{name} is not supported in tapebox"))
    }

    pub fn lettered(letter: u8) -> Option<Self> {
        SET.iter()
            .position(|entry| entry.1 == letter && letter != b' ')
            .map(Self)
    }
}

#[derive(Clone, Copy)]
pub struct Options(u128);

impl Options {
    pub const DEFAULT: Self = {
        let mut names: &[&str] = &[
            "braceexpand",
            "hashall",
            "interactive-comments",
            "checkwinsize",
            "cmdhist",
            "complete_fullquote",
            "extquote",
            "force_fignore",
            "globasciiranges",
            "globskipdots",
            "hostcomplete",
            "interactive_comments",
            "patsub_replacement",
            "progcomp",
            "promptvars",
            "sourcepath",
        ];
        let mut bits = 0;
        while let [name, rest @ ..] = names {
            bits |= 1 << known(name).0;
            names = rest;
        }
        Self(bits)
    };

    pub fn has(self, setting: Setting) -> bool {
        self.0 & (1 << setting.0) != 0
    }

    pub fn set(&mut self, setting: Setting, on: bool) {
        if setting == POSIX && on != self.has(POSIX) {
            self.set(EXPAND_ALIASES, on);
            self.set(SHIFT_VERBOSE, on);
            self.set(INHERIT_ERREXIT, on || self.has(INHERIT_ERREXIT));
        }
        self.0 = self.0 & !(1 << setting.0) | u128::from(on) << setting.0;
    }

    /// The start of `$-`.
    pub fn letters(self) -> Vec<u8> {
        let is_on =
            |&letter: &u8| Setting::lettered(letter).is_some_and(|setting| self.has(setting));
        b"abefhkmnptuvxBCEHPT"
            .iter()
            .copied()
            .filter(is_on)
            .collect()
    }

    /// `$SHELLOPTS` or `$BASHOPTS`.
    pub fn names(self, family: Family) -> Vec<u8> {
        let names: Vec<_> = family
            .all()
            .filter(|&setting| self.has(setting))
            .map(Setting::name)
            .collect();
        names.join(":").into_bytes()
    }
}
