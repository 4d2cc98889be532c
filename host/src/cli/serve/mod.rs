//! `serve`.

#[derive(clap::Args)]
pub struct ServeOptions {}

pub fn serve(
    _: &tapebox::Runtime,
    _lock_wait: std::time::Duration,
    _: ServeOptions,
) -> anyhow::Result<u8> {
    anyhow::bail!("serve is not built yet")
}
