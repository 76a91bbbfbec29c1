//! A Helm repository: an index, and the archives that it links to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;

use super::web::{Web, body};
use super::{Address, Archive, MAX_CHART_BYTES, sha256};

/// Flux has the same limit.
const MAX_INDEX_BYTES: usize = 50 << 20;

pub struct Index {
    pub url: Url,
    entries: BTreeMap<String, Vec<Entry>>,
}

#[derive(Deserialize)]
struct Document {
    entries: BTreeMap<String, Vec<Entry>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    version: String,
    urls: Vec<String>,
    digest: String,
}

impl Index {
    pub async fn read(web: &Web, url: &Url) -> Result<Self> {
        let bytes = body(web.get(url, "*/*", None).await?, MAX_INDEX_BYTES).await?;
        let document = serde_yaml::from_slice(&bytes).ok();
        let Document { entries } = document
            .with_context(|| format!("{url} is no index of charts; check the repository's URL"))?;
        Ok(Self { url: url.clone(), entries })
    }

    /// `known` spares the download, if it is what the index lists.
    pub async fn download(
        &self,
        web: &Web,
        address: &Address,
        known: Option<&Archive>,
    ) -> Result<Archive> {
        let versions =
            self.entries.get(&address.name).context("its repository has no chart of this name")?;
        let plain = |version: &str| version.trim_start_matches('v').to_owned();
        let exact = versions.iter().find(|entry| entry.version == address.version);
        let entry = exact
            .or(versions.iter().find(|entry| plain(&entry.version) == plain(&address.version)));
        let entry = entry.context("its repository does not have this version")?;

        let listed =
            format!("sha256:{}", entry.digest.trim_start_matches("sha256:").to_lowercase());
        if let Some(known) = known.filter(|known| known.digest == listed) {
            return Ok(known.clone());
        }
        let url = entry.urls.first().and_then(|url| self.url.join(url).ok());
        let url = url.context("its repository gives no URL for it")?;
        let bytes = body(web.get(&url, "*/*", None).await?, MAX_CHART_BYTES).await?;

        let digest = sha256(&bytes);
        ensure!(
            entry.digest.is_empty() || digest == listed,
            "its content does not have the digest that its repository's index lists; publish it as a new version"
        );
        Ok(Archive { bytes: bytes.into(), digest })
    }
}
