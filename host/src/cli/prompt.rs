pub fn interact(_: &tapebox::Sandbox, _: crate::arguments::RunOptions) -> anyhow::Result<u8> {
    todo!()
}
