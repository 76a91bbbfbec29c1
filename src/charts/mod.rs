//! Fetches charts from Helm repositories and OCI registries, for the renderer, which has no network.
//!
//! Only the operator's flags say from where. A version that has had one content never has another.

mod cache;
mod oci;
mod repository;
mod sources;
mod web;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::cache::Cache;
use self::repository::Index;
use self::sources::Sources;
pub use self::sources::without_login;
use self::web::{Unreachable, Web};
use crate::process::waiting::Waiter;

/// Flux has the same limit.
const MAX_CHART_BYTES: usize = 10 << 20;
/// Many releases name one chart, and must not each wait for a dead registry.
const FRESH_FOR: Duration = Duration::from_secs(5);
const MOST_IN_MEMORY: usize = 32;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Charts")]
pub struct Flags {
    /// Charts may be fetched from below this https://, http:// or oci:// URL; may be repeated
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    chart_source: Vec<String>,
    /// Logins by host, as `helm registry login` and `docker login` write them
    #[arg(long, value_name = "FILE")]
    chart_credentials_file: Option<PathBuf>,
    /// Further certificate authorities to trust, in PEM
    #[arg(long, value_name = "FILE")]
    chart_ca_file: Option<PathBuf>,
    /// The deadline for fetching one chart
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = crate::text::duration::parse)]
    chart_timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// Without a slash at its end.
    pub repository: String,
    pub name: String,
    /// One version, or in a registry also a tag or a digest.
    pub version: String,
}

#[derive(Clone)]
pub struct Archive {
    pub bytes: Arc<[u8]>,
    /// That of the bytes, or in a registry that of their manifest.
    pub digest: String,
}

pub struct Charts {
    web: Web,
    cache: Cache,
    deadline: Duration,
    waiter: Waiter,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// By address and locked digest.
    archives: HashMap<(Address, Option<String>), Archive>,
    failures: HashMap<Address, (Instant, String)>,
    index: Option<(Instant, Index)>,
}

impl Address {
    pub fn new(repository: &str, name: &str, version: &str) -> Self {
        let repository = repository.trim().trim_end_matches('/').to_owned();
        Self { repository, name: name.to_owned(), version: version.trim().to_owned() }
    }

    /// From a URL that ends in the chart's name.
    pub fn of_artifact(url: &str, version: &str) -> Self {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        Self::new(repository, name, version)
    }

    pub fn is_oci(&self) -> bool {
        self.repository.starts_with("oci://")
    }

    /// What would allow it.
    pub fn flag(&self) -> String {
        format!("--chart-source {}", without_login(&self.repository))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let repository = without_login(&self.repository);
        write!(out, "{repository}/{} {}", self.name, self.version)
    }
}

fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes)))
}

impl Flags {
    /// `None` where no source is allowed. Charts are kept below `cache`.
    pub fn charts(&self, cache: Option<PathBuf>) -> Result<Option<Arc<Charts>>> {
        if self.chart_source.is_empty() {
            return Ok(None);
        }
        let sources = Sources::parse(&self.chart_source, self.chart_ca_file.is_some())?;
        let credentials = self.chart_credentials_file.clone();
        Ok(Some(Arc::new(Charts {
            web: Web::new(sources, credentials, self.chart_ca_file.as_deref())?,
            cache: Cache(cache.map(|folder| folder.join("charts"))),
            deadline: self.chart_timeout,
            waiter: Waiter::new(),
            memory: Mutex::default(),
        })))
    }
}

impl Charts {
    pub fn allows(&self, address: &Address) -> bool {
        self.web.sources.entrance(address).is_some()
    }

    /// `locked` is the digest that Git gives for it. This blocks on the network.
    pub fn fetch(&self, address: &Address, locked: Option<&str>) -> Result<Archive> {
        let mut memory = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (address.clone(), locked.map(str::to_owned));
        if let Some(archive) = memory.archives.get(&key) {
            return Ok(archive.clone());
        }
        memory.failures.retain(|_, (time, _)| time.elapsed() < FRESH_FOR);
        if let Some((_, failure)) = memory.failures.get(address) {
            bail!("{failure}");
        }

        let outcome = self.verified(address, locked, &mut memory.index);
        match outcome.with_context(|| format!("cannot use the chart {address}")) {
            Ok(archive) => {
                if memory.archives.len() == MOST_IN_MEMORY {
                    memory.archives.clear();
                }
                memory.archives.insert(key, archive.clone());
                Ok(archive)
            }
            Err(error) => {
                if error.is::<Unreachable>() {
                    memory.failures.insert(key.0, (Instant::now(), format!("{error:#}")));
                }
                Err(error)
            }
        }
    }

    fn verified(
        &self,
        address: &Address,
        locked: Option<&str>,
        index: &mut Option<(Instant, Index)>,
    ) -> Result<Archive> {
        let entrance = self.web.sources.entrance(address);
        let entrance = entrance.ok_or_else(|| anyhow!("to allow it, add {}", address.flag()))?;
        let (first, known) = self.cache.recall(address);
        if let Some(known) = known.as_ref().filter(|it| Some(&*it.digest) == locked) {
            return Ok(known.clone());
        }

        let download = async {
            if address.is_oci() {
                return oci::pull(&self.web, &entrance, address, known.as_ref()).await;
            }
            let fresh =
                index.take().filter(|(time, it)| time.elapsed() < FRESH_FOR && it.url == entrance);
            let fresh = match fresh {
                Some(fresh) => fresh,
                None => {
                    let read = Index::read(&self.web, &entrance).await?;
                    (Instant::now(), read)
                }
            };
            index.insert(fresh).1.download(&self.web, address, known.as_ref()).await
        };
        let outcome =
            self.waiter.wait(async { tokio::time::timeout(self.deadline, download).await });
        let late = || {
            let deadline = humantime::format_duration(self.deadline);
            Unreachable(format!("it took over {deadline}, which is --chart-timeout")).into()
        };
        let archive = match (outcome.unwrap_or_else(|_| Err(late())), known) {
            (Err(error), Some(known)) if locked.is_none() && error.is::<Unreachable>() => {
                tracing::warn!("the chart {address} is taken from the cache, since {error}");
                return Ok(known);
            }
            (outcome, _) => outcome?,
        };

        let digest = &archive.digest;
        match locked {
            Some(locked) => ensure!(
                locked == digest,
                "remuda.yaml locks it to {locked}, but its content is now {digest}; publish that as \
                 a new version, or correct the lock"
            ),
            None => ensure!(
                first.is_none_or(|first| first == *digest),
                "{}",
                crate::desired::charts::republished(digest)
            ),
        }
        self.cache.keep(address, &archive);
        Ok(archive)
    }
}
