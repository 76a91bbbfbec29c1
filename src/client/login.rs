//! The client of one API server, made anew when the server no longer takes its credentials.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};

/// A credential plugin may be slow, or ask a person.
const LEAST_BETWEEN_RENEWALS: Duration = Duration::from_secs(2);

/// Where a configuration came from.
#[derive(Clone)]
pub struct Source {
    file: Option<PathBuf>,
    context: Option<String>,
}

impl Source {
    /// Finds the server as kubectl does, or else from inside a Pod.
    pub async fn find(file: Option<&Path>, context: Option<&str>) -> Result<(Config, Self)> {
        // The parser's own messages may quote the file, which holds credentials.
        let unreadable = |error: KubeconfigError| match error {
            KubeconfigError::ReadConfig(cause, path) => {
                anyhow!(
                    "cannot read the kubeconfig {}: {cause}; set KUBECONFIG or --kubeconfig",
                    path.display()
                )
            }
            _ => anyhow!("the kubeconfig is not valid; `kubectl config view` says why"),
        };

        let is_named =
            file.is_some() || context.is_some() || std::env::var_os("KUBECONFIG").is_some();
        let mut source =
            Self { file: file.map(Path::to_owned), context: context.map(str::to_owned) };
        let config = match file.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(read) => {
                // A person who switches contexts later must not switch this process.
                source.context = source.context.or(read.current_context.clone());
                let options = KubeConfigOptions {
                    context: source.context.clone(),
                    ..KubeConfigOptions::default()
                };
                Config::from_custom_kubeconfig(read, &options)
                    .await
                    .context("cannot use the kubeconfig")?
            }
            Err(error) if is_named => return Err(unreadable(error)),
            Err(error) => Config::incluster().map_err(|_| unreadable(error))?,
        };
        Ok((config, source))
    }
}

pub struct Login {
    client: RwLock<Client>,
    url: http::Uri,
    /// `None` for a workload cluster, whose Secret is watched.
    source: Option<Source>,
    renewed_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Login {
    pub fn new(config: Config, source: Option<Source>) -> Result<Self> {
        let url = config.cluster_url.clone();
        Ok(Self { client: client(config)?.into(), url, source, renewed_at: None.into() })
    }

    pub fn client(&self) -> Client {
        self.client.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Reads the kubeconfig again, and runs its plugin again.
    /// Returns whether the client is newer than `asked_at`.
    pub async fn renew(&self, asked_at: Instant) -> bool {
        let Some(Source { file, context }) = &self.source else { return false };
        let mut renewed_at = self.renewed_at.lock().await;
        match *renewed_at {
            Some(last) if last > asked_at => return true,
            Some(last) if last.elapsed() < LEAST_BETWEEN_RENEWALS => return false,
            _ => {}
        }

        let fresh = async {
            let (config, _) = Source::find(file.as_deref(), context.as_deref()).await?;
            anyhow::ensure!(
                config.cluster_url == self.url,
                "the kubeconfig now names another server"
            );
            tokio::task::spawn_blocking(|| client(config)).await?
        };
        let outcome = fresh
            .await
            .map(|fresh| *self.client.write().unwrap_or_else(PoisonError::into_inner) = fresh);
        *renewed_at = Some(Instant::now());
        // The cause may quote what a plugin printed.
        outcome.inspect_err(|error| tracing::warn!("cannot renew the credentials: {error}")).is_ok()
    }
}

fn client(mut config: Config) -> Result<Client> {
    config.connect_timeout = Some(Duration::from_secs(10));
    // The client's own retries go on for minutes, past the deadline and past the end of a leader's
    // tenure.
    config.default_retry = false;
    Client::try_from(config).context("cannot use the kubeconfig")
}
