//! `mcp`.

#[derive(clap::Args)]
pub struct McpOptions {}

pub fn mcp(_: &tapebox::Runtime, _: tapebox::Sandbox, _: McpOptions) -> anyhow::Result<u8> {
    anyhow::bail!("mcp is not built yet")
}
