//! Finds etcd and kube-apiserver, or installs them once.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::archive;

const PACKAGES: [&str; 3] = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"];

#[derive(Clone)]
pub struct Binaries {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub kubectl: Option<PathBuf>,
}

impl Binaries {
    pub async fn provide() -> Result<Self> {
        if let Some(folder) = std::env::var_os("KUBEBUILDER_ASSETS")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from)
        {
            return Self::inside(&folder).with_context(|| {
                format!(
                    "KUBEBUILDER_ASSETS names {}, which lacks etcd or kube-apiserver; correct or \
                     unset it",
                    folder.display()
                )
            });
        }

        if let Some(found) = Self::found(|name| which::which(name).ok()) {
            return Ok(found);
        }
        let cache = crate::process::folders::cache_folder()?;
        let prefix = cache.join("kubernetes-1.34");
        let stamp = cache.join("kubernetes-1.34.installed");
        std::fs::create_dir_all(&cache)
            .with_context(|| format!("cannot create {}", cache.display()))?;

        let lock = File::create(cache.join("kubernetes-1.34.lock"))?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        if stamp.exists()
            && let Some(found) = Self::inside(&prefix.join("bin"))
        {
            return Ok(found);
        }

        std::fs::remove_file(&stamp).ok();
        install(&prefix).await.context(
            "cannot install etcd and kube-apiserver; put them on PATH, or name their folder in \
             KUBEBUILDER_ASSETS",
        )?;
        File::create(&stamp)?;
        Self::inside(&prefix.join("bin")).with_context(|| {
            format!("the installation in {} lacks etcd or kube-apiserver", prefix.display())
        })
    }

    fn inside(folder: &Path) -> Option<Self> {
        Self::found(|name| which::which(std::path::absolute(folder.join(name)).ok()?).ok())
    }

    fn found(find: impl Fn(&str) -> Option<PathBuf>) -> Option<Self> {
        let kubectl = find("kubectl").or_else(|| which::which("kubectl").ok());
        Some(Self { etcd: find("etcd")?, api_server: find("kube-apiserver")?, kubectl })
    }
}

async fn install(prefix: &Path) -> Result<()> {
    eprintln!(
        "Installing etcd, kube-apiserver and kubectl into {}. This happens once.",
        prefix.display()
    );

    // What is there is from an installation that was cut off.
    std::fs::remove_dir_all(prefix).ok();
    let Some(program) =
        ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok())
    else {
        let (url, checksum) = archive::official()?;
        return archive::install(&url, checksum, &prefix.join("bin")).await;
    };

    let mut command = tokio::process::Command::new(&program);
    command
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(PACKAGES);

    let status =
        command.stdin(Stdio::null()).stdout(std::io::stderr()).kill_on_drop(true).status().await?;
    ensure!(status.success(), "{} failed ({status})", program.display());
    Ok(())
}
