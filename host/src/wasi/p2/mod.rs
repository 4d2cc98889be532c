pub(super) fn link(_: &mut wasmtime::component::Linker<super::Process>) -> wasmtime::Result<()> {
    Ok(())
}
