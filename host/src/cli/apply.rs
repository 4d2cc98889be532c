//! `apply`.

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use tapebox::{Error, Overlay, Sandbox};

use crate::changes::list;
use crate::console::{self, count};
use crate::values::{self, HostMount};

const HOST_CHANGED: u8 = 1;

#[derive(Args)]
pub struct ApplyOptions {
    /// The mount, as it was given to --mount
    #[arg(value_name = "HOST:PATH", value_parser = OsStringValueParser::new().try_map(values::mount))]
    mount: HostMount,
    /// Only these files or directories, absolute or relative to the mount
    #[arg(value_name = "FILE")]
    only: Vec<String>,
    /// Show the changes as a patch, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run: list the paths, each after A, M or D and a tab
    #[arg(long, requires = "dry_run")]
    name_status: bool,
    /// Drop the changes instead, as a run that undo can revert
    #[arg(long, conflicts_with_all = ["dry_run", "git"])]
    discard: bool,
    /// Apply changes in .git too, though its hooks run outside the sandbox
    #[arg(long)]
    git: bool,
}

pub fn apply(sandbox: &Sandbox, options: ApplyOptions) -> anyhow::Result<u8> {
    let HostMount {
        host,
        path,
        read_only,
    } = &options.mount;
    anyhow::ensure!(!read_only, "nothing can be applied to a mount with :ro");
    let mut overlay = (options.only.iter()).fold(Overlay::new(host, path), Overlay::only);
    if options.git {
        overlay = overlay.with_git();
    }
    let outcome = match options {
        ApplyOptions {
            name_status: true, ..
        } => list_pending(sandbox, &overlay),
        ApplyOptions { dry_run: true, .. } => {
            console::patch(|out| sandbox.pending_patch(&overlay, out))
        }
        ApplyOptions { discard: true, .. } => report("discarded", sandbox.discard(&overlay)),
        _ => report("applied", sandbox.apply(&overlay)),
    };
    match outcome.as_ref().map_err(anyhow::Error::downcast_ref) {
        Err(Some(Error::HostChanged { paths, .. })) => {
            console::say("nothing can be applied, because the host has changed");
            for path in paths {
                console::say_indented(format_args!("  {path}"));
            }
            console::say("discard those changes with --discard, or name the other files to apply");
            Ok(HOST_CHANGED)
        }
        _ => outcome,
    }
}

fn list_pending(sandbox: &Sandbox, overlay: &Overlay) -> anyhow::Result<u8> {
    let status = list(&sandbox.pending(overlay)?)?;
    // The warnings have been given, and a sink without room spares the work of the patch.
    let quiet = sandbox.clone().on_event(|_| {});
    match quiet.pending_patch(overlay, &mut [][..]) {
        Err(conflict @ Error::HostChanged { .. }) => Err(conflict.into()),
        _ => Ok(status),
    }
}

fn report(verb: &str, settled: tapebox::Result<tapebox::Settled>) -> anyhow::Result<u8> {
    let settled = settled?;
    let changes = count(settled.changes.len() as u64, "change");
    match settled.run {
        Some(run) => console::say(format_args!("{verb} {changes}, as run {run}")),
        None => console::say(format_args!("nothing was {verb}")),
    }
    Ok(0)
}
