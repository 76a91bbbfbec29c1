//! The official envtest archive.

use std::io::{Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use ring::digest::{Context as Digest, SHA512};

const RELEASE: &str = "envtest-v1.34.1";
const MAX_BYTES: u64 = 512 << 20;

/// The archive for this machine, and its SHA-512.
pub fn official() -> Result<(String, &'static str)> {
    let (platform, checksum) = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => (
            "linux-amd64",
            "c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd",
        ),
        ("linux", "aarch64") => (
            "linux-arm64",
            "bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903",
        ),
        ("macos", "x86_64") => (
            "darwin-amd64",
            "d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0",
        ),
        ("macos", "aarch64") => (
            "darwin-arm64",
            "43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809",
        ),
        (system, processor) => bail!("no envtest archive is published for {system} on {processor}"),
    };

    let releases = std::env::var("REMUDA_ENVTEST_MIRROR").unwrap_or_else(|_| {
        "https://github.com/kubernetes-sigs/controller-tools/releases/download".to_owned()
    });
    Ok((
        format!("{}/{RELEASE}/{RELEASE}-{platform}.tar.gz", releases.trim_end_matches('/')),
        checksum,
    ))
}

/// Nothing is unpacked unless the checksum is right.
pub async fn install(url: &str, checksum: &str, folder: &Path) -> Result<()> {
    let client = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(20))
        .read_timeout(Duration::from_secs(60))
        .build()?;
    let failure = |error: reqwest::Error| {
        anyhow::Error::new(error.without_url())
            .context(format!("cannot download the {RELEASE} archive"))
    };
    let mut response = client
        .get(url)
        .send()
        .await
        .and_then(reqwest::Response::error_for_status)
        .map_err(failure)?;

    let mut file = tempfile::tempfile()?;
    let mut digest = Digest::new(&SHA512);
    let mut size = 0;
    let total =
        response.content_length().map_or_else(String::new, |bytes| format!(" of {}", bytes >> 20));

    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        let before = size;
        size += chunk.len() as u64;
        ensure!(
            size <= MAX_BYTES,
            "the download is over {} MiB, so it is not the {RELEASE} archive",
            MAX_BYTES >> 20
        );
        if size >> 23 > before >> 23 {
            eprintln!("  downloaded {}{total} MiB", size >> 20);
        }
        digest.update(&chunk);
        file.write_all(&chunk)?;
    }

    ensure!(
        hex::encode(digest.finish()) == checksum,
        "the download does not have the checksum of the {RELEASE} archive, and was thrown away"
    );
    file.rewind()?;
    std::fs::create_dir_all(folder)?;

    for entry in tar::Archive::new(flate2::read::GzDecoder::new(file)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(name) =
            ["etcd", "kube-apiserver", "kubectl"].into_iter().find(|name| path.ends_with(name))
        {
            let mut program = std::fs::File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o755)
                .open(folder.join(name))?;
            std::io::copy(&mut entry, &mut program)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_an_archive_with_the_pinned_checksum_is_unpacked() {
        crate::process::tls::choose_cryptography();
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(
            Vec::new(),
            flate2::Compression::fast(),
        ));
        for name in ["etcd", "kube-apiserver", "kubectl", "README"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(name.len() as u64);
            builder
                .append_data(
                    &mut header,
                    format!("controller-tools/envtest/{name}"),
                    name.as_bytes(),
                )
                .unwrap();
        }
        let bytes = builder.into_inner().unwrap().finish().unwrap();
        let checksum = hex::encode(ring::digest::digest(&SHA512, &bytes));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let routes = axum::Router::new()
            .route("/stored", axum::routing::get(async move || bytes.clone()))
            .route(
                "/release",
                axum::routing::get(async || axum::response::Redirect::temporary("/stored")),
            );
        tokio::spawn(axum::serve(listener, routes).into_future());
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("bin");

        for (path, checksum, cause) in
            [("release", "00", "checksum"), ("missing", &checksum, "404")]
        {
            let error = install(&format!("{base}/{path}"), checksum, &folder).await.unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
            assert!(!folder.exists());
        }
        install(&format!("{base}/release"), &checksum, &folder).await.unwrap();
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 3);
        assert_eq!(
            std::fs::read(which::which(folder.join("kube-apiserver")).unwrap()).unwrap(),
            b"kube-apiserver"
        );
    }
}
