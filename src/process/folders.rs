//! The folders that this process may write to.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

pub fn cache_folder() -> Result<PathBuf> {
    Ok(dirs::cache_dir()
        .context("there is no cache folder; set XDG_CACHE_HOME or HOME")?
        .join("remuda"))
}

pub fn private_folder(prefix: &str) -> Result<TempDir> {
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(permissions)
        .tempdir()
        .context("cannot make a temporary folder; check TMPDIR")
}
