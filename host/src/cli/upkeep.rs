//! `archive`, `gc` and `export`.

use clap::Subcommand;
use tapebox::Sandbox;

#[derive(Subcommand)]
pub enum UpkeepAction {}

pub fn perform(_: &Sandbox, action: UpkeepAction) -> anyhow::Result<u8> {
    match action {}
}
