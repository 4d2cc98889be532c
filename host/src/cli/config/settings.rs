//! Run options as a table. Each key becomes its flag, so clap's definitions are the only ones.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::Context;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgMatches, Args, FromArgMatches};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::shapes::Values;
use super::{Profile, databases, providers};
use crate::console;
use crate::run_options::Flags;

const PROVIDERS: &str = "providers";
const DATABASES: &str = "databases";

/// A config file, or a table like one. The flags of `More` are further keys.
pub struct Settings<More = ()> {
    flags: Flags,
    #[cfg_attr(
        not(feature = "serve"),
        expect(dead_code, reason = "only the server has any")
    )]
    pub more: More,
    providers: BTreeMap<String, providers::Section>,
    databases: BTreeMap<String, databases::Section>,
}

impl<More> Settings<More> {
    /// Relative host paths start at `base`.
    pub fn profile(self, base: &Path) -> anyhow::Result<Profile> {
        self.profile_over(Profile::default(), base)
    }

    /// The same, with `profile` for the defaults.
    pub fn profile_over(self, mut profile: Profile, base: &Path) -> anyhow::Result<Profile> {
        profile.add(self.flags, base);
        for (path, section) in self.providers {
            (section.add_to(&mut profile, &path, base))
                .with_context(|| format!("{PROVIDERS}.{path:?}"))?;
        }
        for (name, section) in self.databases {
            (section.add_to(&mut profile, &name, base))
                .with_context(|| format!("{DATABASES}.{name}"))?;
        }
        Ok(profile)
    }
}

impl<'de, More: Args> Deserialize<'de> for Settings<More> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Table(PhantomData))
    }
}

/// The message quotes no value, as clap's own would.
fn parse(grammar: &clap::Command, words: &[String]) -> Result<ArgMatches, String> {
    let matches = grammar.clone().try_get_matches_from(words);
    matches.map_err(|error| {
        let flags = [ContextKind::InvalidArg, ContextKind::PriorArg].map(|flag| error.get(flag));
        match (error.kind(), flags, error.source()) {
            (ErrorKind::ArgumentConflict, [Some(one), Some(other)], _) => match one == other {
                true => "is given twice".to_owned(),
                false => format!("{one} cannot be used with {other}"),
            },
            (_, _, Some(cause)) => cause.to_string(),
            (kind, _, None) => kind.to_string(),
        }
    })
}

struct Table<More>(PhantomData<More>);

impl<'de, More: Args> Visitor<'de> for Table<More> {
    type Value = Settings<More>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table of run options")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        let empty = clap::Command::new("config").no_binary_name(true);
        let grammar = More::augment_args(Flags::augment_args(empty));
        let mut words = Vec::new();
        let (mut providers, mut databases) = Default::default();
        while let Some(key) = table.next_key_seed(KeyOf(&grammar))? {
            match key {
                Key::Providers => providers = table.next_value()?,
                Key::Databases => databases = table.next_value()?,
                Key::Flag(flag) => table.next_value_seed(Entry(&grammar, flag, &mut words))?,
            }
        }
        let matches = parse(&grammar, &words).map_err(<A::Error as de::Error>::custom)?;
        let failed = |error: clap::Error| <A::Error as de::Error>::custom(error.kind());
        Ok(Settings {
            flags: Flags::from_arg_matches(&matches).map_err(failed)?,
            more: More::from_arg_matches(&matches).map_err(failed)?,
            providers,
            databases,
        })
    }
}

enum Key<'a> {
    Providers,
    Databases,
    Flag(&'a Arg),
}

fn flag_of<'a>(grammar: &'a clap::Command, key: &str) -> Option<&'a Arg> {
    let name = key.replace('_', "-");
    (grammar.get_arguments()).find(|flag| flag.get_long() == Some(&name))
}

struct KeyOf<'a>(&'a clap::Command);

impl<'de, 'a> DeserializeSeed<'de> for KeyOf<'a> {
    type Value = Key<'a>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Key<'a>, D::Error> {
        let key = String::deserialize(deserializer)?;
        match (&key[..], flag_of(self.0, &key)) {
            (PROVIDERS, _) => Ok(Key::Providers),
            (DATABASES, _) => Ok(Key::Databases),
            (_, Some(flag)) => Ok(Key::Flag(flag)),
            (_, None) => {
                let flags = self.0.get_arguments().filter_map(Arg::get_long);
                let known = flags.chain([PROVIDERS, DATABASES]).collect::<Vec<_>>();
                Err(de::Error::custom(format_args!(
                    "unknown key `{key}`; the keys are {}",
                    known.join(", ")
                )))
            }
        }
    }
}

/// Adds the words that a key's value stands for, and checks them beside the earlier ones.
struct Entry<'a>(&'a clap::Command, &'a Arg, &'a mut Vec<String>);

impl<'de> DeserializeSeed<'de> for Entry<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let Self(grammar, flag, words) = self;
        let name = flag.get_long().unwrap_or_default();
        if flag.get_action().takes_values() {
            let values = Values::of(flag).deserialize(deserializer)?;
            if Values::of(flag) == Values::Variables {
                warn_of_options_among(grammar, &values);
            }
            words.extend(values.iter().map(|value| format!("--{name}={value}")));
        } else if bool::deserialize(deserializer)? {
            words.push(format!("--{name}"));
        }
        parse(grammar, words).map(drop).map_err(de::Error::custom)
    }
}

/// A line that is added below `[env]` sets a variable, though it may be meant as an access rule.
fn warn_of_options_among(grammar: &clap::Command, variables: &[String]) {
    for (name, _) in variables
        .iter()
        .filter_map(|variable| variable.split_once('='))
    {
        if flag_of(grammar, name).is_some() {
            console::say(format_args!(
                "the config's env.{name} is a variable; the option {name} must come before [env]"
            ));
        }
    }
}
