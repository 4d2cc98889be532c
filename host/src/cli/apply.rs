//! `apply`.

#[derive(clap::Args)]
pub struct ApplyOptions {}

pub fn apply(_: &tapebox::Sandbox, _: ApplyOptions) -> anyhow::Result<u8> {
    anyhow::bail!("apply is not built yet")
}
