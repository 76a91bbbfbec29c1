//! Requests that stay below the allowed sources at every redirect. A login goes only to its own host.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Certificate, Client, Response, StatusCode, Url, redirect};
use serde_json::Value;

use super::sources::Sources;
use crate::object::Json;

const MOST_REDIRECTS: usize = 8;

/// It says nothing of the chart, so a copy in the cache may stand in.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreachable(pub String);

pub struct Web {
    pub sources: Sources,
    http: Client,
    credentials: Option<PathBuf>,
}

/// Without its query, which may be a signature.
fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn unreachable(url: &Url, error: reqwest::Error) -> Unreachable {
    let cause = anyhow::Error::from(error.without_url());
    Unreachable(format!("{} cannot be reached: {}", shown(url), cause.root_cause()))
}

impl Web {
    pub fn new(
        sources: Sources,
        credentials: Option<PathBuf>,
        authorities: Option<&Path>,
    ) -> Result<Self> {
        let mut http = Client::builder()
            .user_agent(concat!("remuda/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none());
        if let Some(file) = authorities {
            let text =
                std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let found = Certificate::from_pem_bundle(&text).ok().filter(|all| !all.is_empty());
            http = http.tls_certs_merge(
                found.with_context(|| format!("{} holds no certificate in PEM", file.display()))?,
            );
        }
        Ok(Self { sources, http: http.build()?, credentials })
    }

    /// The `Authorization` for this URL. The file is read anew each time, so logins can rotate.
    pub fn login(&self, url: &Url) -> Result<Option<String>> {
        let basic = |pair: &[u8]| format!("Basic {}", BASE64_STANDARD.encode(pair));
        if let Some(source) = self.sources.covering(url).filter(|it| !it.username().is_empty()) {
            let pair = format!("{}:{}", source.username(), source.password().unwrap_or_default());
            let pair: Vec<u8> = percent_encoding::percent_decode_str(&pair).collect();
            return Ok(Some(basic(&pair)));
        }

        let Some(file) = &self.credentials else { return Ok(None) };
        let bytes =
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        let config: Option<Value> = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok();
        let config = config.filter(|it| it.has("/auths")).with_context(|| {
            format!(
                "{} has no `auths`; give a file that `helm registry login` wrote",
                file.display()
            )
        })?;

        let is_its_host = |name: &str| {
            let host = name.split_once("://").map_or(name, |(_, rest)| rest).split('/').next();
            host == Some(url.authority())
                || url.authority() == "registry-1.docker.io"
                    && matches!(host, Some("docker.io" | "index.docker.io"))
        };
        let entry = config.entries("/auths").find(|(name, _)| is_its_host(name));
        Ok(entry.and_then(|(_, entry)| {
            match entry.text("/username").zip(entry.text("/password")) {
                Some((user, password)) => Some(basic(format!("{user}:{password}").as_bytes())),
                None => Some(format!("Basic {}", entry.text("/auth")?)),
            }
        }))
    }

    /// One request, which the caller has found to be allowed.
    pub async fn send(
        &self,
        url: &Url,
        accept: &str,
        authorization: Option<&str>,
    ) -> Result<Response> {
        let mut request = self.http.get(url.clone()).header("accept", accept);
        if let Some(authorization) = authorization {
            request = request.header("authorization", authorization);
        }
        Ok(request.send().await.map_err(|error| unreachable(url, error))?)
    }

    pub fn check(&self, url: &Url) -> Result<()> {
        let folder = shown(&url.join(".")?);
        // GitHub has a folder for each version.
        let folder = folder.split_inclusive("/releases/download/").next().unwrap_or_default();
        ensure!(
            self.sources.covering(url).is_some(),
            "it leads to {}, which is below no --chart-source; if you trust that, add --chart-source {}",
            shown(url),
            folder
        );
        Ok(())
    }

    /// `token` takes the place of the login, at the first URL's host.
    pub async fn get(&self, start: &Url, accept: &str, token: Option<&str>) -> Result<Response> {
        let mut url = start.clone();
        for _ in 0..MOST_REDIRECTS {
            self.check(&url)?;
            let authorization = match token.filter(|_| url.origin() == start.origin()) {
                Some(token) => Some(format!("Bearer {token}")),
                None => self.login(&url)?,
            };
            let response = self.send(&url, accept, authorization.as_deref()).await?;
            let next =
                response.headers().get("location").and_then(|it| url.join(it.to_str().ok()?).ok());
            match next.filter(|_| response.status().is_redirection()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        bail!("{} redirects over {MOST_REDIRECTS} times", shown(start))
    }
}

pub async fn body(mut response: Response, most_bytes: usize) -> Result<Vec<u8>> {
    let (url, status) = (response.url().clone(), response.status());
    let answer = format!("{} answered {status}", shown(&url));
    match status {
        StatusCode::OK => {}
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            bail!("{answer}; check the name, and --chart-credentials-file")
        }
        _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            bail!(Unreachable(answer))
        }
        _ => bail!("{answer}; check the chart's repository, name and version"),
    }

    let mut bytes = Vec::new();
    let mut size = response.content_length().unwrap_or_default();
    while size <= most_bytes as u64 {
        let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&url, error))? else {
            return Ok(bytes);
        };
        bytes.extend_from_slice(&chunk);
        size = bytes.len() as u64;
    }
    bail!("{} is over the limit of {} MiB", shown(&url), most_bytes >> 20)
}
