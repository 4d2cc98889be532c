//! `report`.

use clap::Subcommand;
use tapebox::Sandbox;

#[derive(Subcommand)]
pub enum ReportAction {}

pub fn perform(_: &Sandbox, action: ReportAction) -> anyhow::Result<u8> {
    match action {}
}
