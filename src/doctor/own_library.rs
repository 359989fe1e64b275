//! Whether libroctape.so can be unpacked and preloaded.

use std::path::Path;
use std::process::Command;

use anyhow::ensure;

use super::Finding;
use crate::carried;

pub fn check() -> Finding {
    let path = match carried::library() {
        Ok(path) => path,
        Err(error) => {
            let remedy = "set HOME or TMPDIR to a folder of your own that is not mounted noexec";
            return Finding::failed("library", format!("{error:#}"), remedy);
        }
    };
    match preload(&path) {
        Ok(()) => Finding::ok("library", format!("{} loads", path.display())),
        Err(error) => Finding::failed(
            "library",
            format!("{} does not load: {error:#}", path.display()),
            "delete it, so that roctape unpacks its own copy, or build roctape on this system",
        ),
    }
}

/// Into a child, which a damaged library may crash. The loader only complains of one that it skips.
fn preload(library: &Path) -> anyhow::Result<()> {
    let mut child = Command::new(std::env::current_exe()?);
    child.arg("--version").env_clear().env("LD_PRELOAD", library);
    let output = child.envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH")).output()?;
    ensure!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    ensure!(output.status.success(), "{}", output.status);
    Ok(())
}
