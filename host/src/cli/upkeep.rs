//! `archive`, `gc` and `export`.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{ArgGroup, Args, Subcommand};
use indicatif::BinaryBytes;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use tapebox::{ArchivePolicy, Error, Sandbox};

use crate::arguments::examples;
use crate::console::{self, count};
use crate::select::Select;
use crate::values;

const SELECTING: [&str; 4] = ["runs", "session", "since", "until"];

#[derive(Subcommand)]
pub enum UpkeepAction {
    /// Pack the calls of runs, by default all, into a small part of their space, without loss
    #[command(after_help = examples::ARCHIVE)]
    Archive(Archive),
    /// Free the payloads and journal of runs, which then cannot be replayed or undone
    #[command(after_help = examples::GC)]
    Gc(Gc),
    /// Write a small store that replays the selected runs and holds nothing else
    #[command(allow_missing_positional = true, after_help = examples::EXPORT)]
    Export(Export),
}

#[derive(Args)]
#[command(group = ArgGroup::new("policy").multiple(true).conflicts_with_all(SELECTING))]
pub struct Archive {
    #[command(flatten)]
    select: Select,
    /// From now on, archive runs as they reach this age, such as 12h or 7d
    #[arg(long, group = "policy", value_name = "AGE", value_parser = age)]
    auto_age: Option<Duration>,
    /// From now on, archive all runs whenever their rows take more than this, such as 100M
    #[arg(long, group = "policy", value_name = "SIZE", value_parser = values::size)]
    auto_size: Option<u64>,
    /// Drop the age and the size that were set before
    #[arg(long, group = "policy")]
    no_auto: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("which").args(SELECTING).arg("all").required(true).multiple(true))]
pub struct Gc {
    #[command(flatten)]
    select: Select,
    /// Every run
    #[arg(long, conflicts_with = "runs")]
    all: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("which").args(SELECTING).arg("all").required(true).multiple(true))]
pub struct Export {
    #[command(flatten)]
    select: Select,
    /// The new store, which must not exist
    file: PathBuf,
    /// Every run
    #[arg(long, conflicts_with = "runs")]
    all: bool,
}

pub fn perform(sandbox: &Sandbox, action: UpkeepAction) -> anyhow::Result<u8> {
    let selection = |select: &Select| select.require_named(sandbox).map(|()| select.selection());
    let change = |before, after| {
        format!(
            "the store went from {} to {}",
            BinaryBytes(before),
            BinaryBytes(after)
        )
    };
    console::say(match action {
        UpkeepAction::Archive(options) if options.is_policy() => set_policy(sandbox, &options)?,
        UpkeepAction::Archive(options) => {
            let done = sandbox.archive(&selection(&options.select)?)?;
            let (runs, calls) = (count(done.runs, "run"), count(done.calls, "call"));
            format!(
                "archived {runs} with {calls}; {}",
                change(done.size_before, done.size)
            )
        }
        UpkeepAction::Gc(options) => {
            let done = sandbox.gc(&selection(&options.select)?)?;
            let (runs, payloads) = (count(done.runs, "run"), count(done.payloads, "payload"));
            format!(
                "collected {runs} and freed {payloads}; {}",
                change(done.size_before, done.size)
            )
        }
        UpkeepAction::Export(Export { select, file, .. }) => {
            let done = sandbox.export(&selection(&select)?, &file)?;
            let (runs, calls) = (count(done.runs, "run"), count(done.calls, "call"));
            format!(
                "exported {runs} with {calls} to {} ({})",
                file.display(),
                BinaryBytes(done.size)
            )
        }
    });
    Ok(0)
}

impl Archive {
    fn is_policy(&self) -> bool {
        self.no_auto || self.auto_age.is_some() || self.auto_size.is_some()
    }
}

/// Returns the whole policy in words.
fn set_policy(sandbox: &Sandbox, options: &Archive) -> anyhow::Result<String> {
    let mut policy = match sandbox.archive_policy() {
        Ok(_) if options.no_auto => ArchivePolicy::default(),
        Err(Error::NoStore { .. }) => ArchivePolicy::default(),
        earlier => earlier?,
    };
    policy.age = options.auto_age.or(policy.age);
    policy.size = options.auto_size.or(policy.size);
    sandbox.set_archive_policy(policy)?;
    let age = policy.age.map(jiff::SignedDuration::try_from).transpose()?;
    let reasons = [
        age.map(|age| format!("at the age of {age:#}")),
        (policy.size).map(|size| format!("when their rows take over {}", BinaryBytes(size))),
    ];
    let reasons: Vec<_> = reasons.into_iter().flatten().collect();
    Ok(match reasons[..] {
        [] => "runs are archived only on demand".into(),
        _ => format!("runs are archived {}", reasons.join(", or ")),
    })
}

/// A duration that may also have days, weeks, months or years.
fn age(text: &str) -> Result<Duration, &'static str> {
    let with_days = || {
        let start = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        let end = start.checked_add(text.parse::<Span>().ok()?).ok()?;
        let end = SystemTime::try_from(end.timestamp()).ok()?;
        end.duration_since(SystemTime::UNIX_EPOCH).ok()
    };
    (values::duration(text).ok().or_else(with_days)).ok_or("expected an age such as 12h or 7d")
}
