//! One `--notify`. Its URL is a secret, so only its file is ever named.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::ValueEnum;
use jiff::Timestamp;
use reqwest::Url;
use ring::hmac;
use serde_json::json;

use super::formats;
use crate::object::digest::digest;
use crate::plan::Agent;
use crate::plan::records::history::Notice;
use crate::render::decode;

const LONGEST_WAIT: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Receiver {
    kind: Kind,
    file: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Kind {
    Slack,
    Teams,
    Webhook,
}

pub struct Refusal {
    pub cause: String,
    /// The message itself is refused.
    pub is_final: bool,
    pub retry_after: Duration,
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self { cause: format!("{error:#}"), is_final: false, retry_after: Duration::ZERO }
    }
}

impl FromStr for Receiver {
    type Err = anyhow::Error;

    /// No message quotes `text`, which may be a URL by mistake.
    fn from_str(text: &str) -> Result<Self> {
        let parts = text
            .split_once('=')
            .and_then(|(kind, file)| Some((Kind::from_str(kind, true).ok()?, file)));
        let (kind, file) =
            parts.context("--notify takes slack=FILE, teams=FILE or webhook=FILE")?;
        ensure!(
            !file.contains("://"),
            "--notify takes the name of a file; put the URL into one, since it is a secret"
        );

        let receiver = Self { kind, file: file.into() };
        receiver.address().with_context(|| format!("--notify {receiver}"))?;
        Ok(receiver)
    }
}

impl fmt::Display for Receiver {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.kind(), self.file.display())
    }
}

impl Receiver {
    pub fn kind(&self) -> String {
        format!("{:?}", self.kind).to_lowercase()
    }

    /// It stays the same when the URL is rotated.
    pub fn id(&self) -> String {
        format!("{}-{}", self.kind(), digest(&json!(self.to_string()), 8))
    }

    /// Read anew for each message.
    fn address(&self) -> Result<(Url, Option<hmac::Key>)> {
        let bytes = std::fs::read(&self.file).context("cannot read the file")?;
        let text = decode(&bytes).context("the file is no text; save it as UTF-8")?;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());

        let url = lines.next().and_then(|line| Url::parse(line).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("its first line has to be an https:// or http:// URL")?;
        let Some(secret) = lines.next() else { return Ok((url, None)) };
        if self.kind != Kind::Webhook || lines.next().is_some() {
            bail!(
                "it has too many lines; give one URL, and for a webhook perhaps a secret after it"
            );
        }

        let secret = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok();
        let secret = secret.context(
            "the secret has to be `whsec_` and base64, such as that of `openssl rand -base64 32`",
        )?;
        Ok((url, Some(hmac::Key::new(hmac::HMAC_SHA256, &secret))))
    }

    pub async fn send(
        &self,
        http: &reqwest::Client,
        agent: &Agent,
        notice: &Notice,
    ) -> Result<(), Refusal> {
        let (url, key) = self.address()?;
        let (media, body) = match self.kind {
            Kind::Slack => ("application/json", formats::slack(agent, notice)),
            Kind::Teams => ("application/json", formats::teams(agent, notice)),
            Kind::Webhook => ("application/cloudevents+json", formats::cloud_event(agent, notice)),
        };
        let body = body.to_string();

        let mut request = http.post(url).header("content-type", media);
        if self.kind == Kind::Webhook {
            let (id, time) = (formats::id(agent, notice), Timestamp::now().as_second());
            if let Some(key) = key {
                request = request.header("webhook-signature", signature(&key, &id, time, &body));
            }
            request = request.header("webhook-id", id).header("webhook-timestamp", time);
        }

        let answer = request
            .body(body)
            .send()
            .await
            .map_err(|error| anyhow::Error::from(error.without_url()))?;
        let status = answer.status();
        if status.is_success() {
            return Ok(());
        }
        let seconds = answer
            .headers()
            .get("retry-after")
            .and_then(|it| it.to_str().ok()?.trim().parse().ok());
        Err(Refusal {
            cause: format!("it answered {status}"),
            is_final: matches!(status.as_u16(), 400 | 413 | 415 | 422),
            retry_after: Duration::from_secs(seconds.unwrap_or_default()).min(LONGEST_WAIT),
        })
    }
}

/// As Standard Webhooks has it.
fn signature(key: &hmac::Key, id: &str, time: i64, body: &str) -> String {
    let tag = hmac::sign(key, format!("{id}.{time}.{body}").as_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}
