//! pykern is a dependency, but is never named, so none of it is linked.

fn main() -> anyhow::Result<()> {
    assert!(!opencl3::platform::get_platforms()?.is_empty());
    Ok(())
}
